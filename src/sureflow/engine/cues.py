"""Small measures that the fitted networks judge a cell by. Most are logarithms."""

from __future__ import annotations

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import Lanes, load, maximum
from sureflow._runtime.simd.rough import rough_log2
from sureflow.engine.layout import ENERGY, GREY, RESIDUAL, SHAPE, load_vector
from sureflow.flow import Floats


@inline
def log_length(du: Lanes, dv: Lanes) -> Lanes:
    """Of a vector's squared length, with a floor at 0.03 px."""
    return rough_log2(du * du + dv * dv + 1e-3)


@inline
def log_across(cells: Floats, y: int, x: int, du: Lanes, dv: Lanes) -> Lanes:
    """As `log_length`, in the directions that the cell's patch can measure."""
    xx, xy = load_vector(cells, y, SHAPE, x)
    return rough_log2(maximum(xx * du * du + 2 * xy * du * dv + (1 - xx) * dv * dv, 0) + 1e-3)


@inline
def log_contrast(cells: Floats, y: int, x: int, other_y: int, other_x: int) -> Lanes:
    """Of the difference in brightness between two cells."""
    return rough_log2(abs(load(cells, (other_y, GREY, other_x)) - load(cells, (y, GREY, x))) + 2)


@inline
def log_jump(cells: Floats, plane: int, y: int, x: int, other_y: int, other_x: int) -> Lanes:
    """Of the difference between two cells' vectors."""
    u, v = load_vector(cells, y, plane, x)
    other_u, other_v = load_vector(cells, other_y, plane, other_x)
    return log_length(other_u - u, other_v - v)


@inline
def patch_cues(cells: Floats, y: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """The patch's energy, its residual, and how far it is a corner rather than an edge."""
    xx, xy = load_vector(cells, y, SHAPE, x)
    return (
        rough_log2(load(cells, (y, ENERGY, x)) + 0.02),
        rough_log2(load(cells, (y, RESIDUAL, x)) + 0.02),
        rough_log2(maximum(xx * (1 - xx) - xy * xy, 0) + 2e-3),
    )
