"""Small linear algebra for kernels, which cannot call LAPACK."""

from __future__ import annotations

from sureflow._runtime.jit import inline
from sureflow.flow import Doubles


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
