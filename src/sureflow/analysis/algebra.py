"""Small linear algebra for kernels, which cannot call LAPACK."""

from __future__ import annotations

from typing import TypeAlias

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import LANES, Lanes
from sureflow.flow import Doubles

Pair: TypeAlias = tuple[float, float]
Symmetric: TypeAlias = tuple[float, float, float]  # xx, xy and yy of a 2x2 matrix


@inline
def solve_in_place(system: Doubles) -> None:
    """Turn (N, N + 1) normal equations into their inverse and, in the last column, the solution.

    This is the sweep operator (Goodnight, 1979). The matrix must be positive definite.
    """
    size = len(system)
    for k in range(size):
        inverse = 1 / system[k, k]
        system[k, k] = 1.0
        for column in range(size + 1):
            system[k, column] *= inverse
        for row in range(size):
            if row != k:
                share, system[row, k] = system[row, k], 0.0
                for column in range(size + 1):
                    system[row, column] -= share * system[k, column]


@inline
def total(lanes: Lanes) -> float:
    found = 0.0
    for k in range(LANES):
        found += lanes[k]
    return found


@inline
def inverted(matrix: Symmetric) -> Symmetric:
    xx, xy, yy = matrix
    scale = 1 / (xx * yy - xy * xy)
    return yy * scale, -xy * scale, xx * scale


@inline
def times(matrix: Symmetric, vector: Pair) -> Pair:
    (xx, xy, yy), (x, y) = matrix, vector
    return xx * x + xy * y, xy * x + yy * y


@inline
def along(matrix: Symmetric, x: float, y: float) -> float:
    """The quadratic form."""
    return matrix[0] * x * x + 2 * matrix[1] * x * y + matrix[2] * y * y


@inline
def sandwich(outer: Symmetric, inner: Symmetric) -> Symmetric:
    """outer @ inner @ outer."""
    xx, xy, yy = outer
    x, y = times(inner, (xx, xy))
    return xx * x + xy * y, xy * x + yy * y, along(inner, xy, yy)
