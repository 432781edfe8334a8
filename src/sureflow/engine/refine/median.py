"""Remove lone wrong vectors with a 3x3 median of each component."""

from __future__ import annotations

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, load, maximum, minimum
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.engine.layout import (
    FLOW,
    MEAN,
    Grid,
    groups,
    load_vector,
    row_within,
    seal,
    store_vector,
)
from sureflow.flow import Floats

_BAND = 16  # rows of nodes


@kernel
def median(crew: Crew, grid: Grid) -> None:
    """Update the FLOW plane, by way of the MEAN plane."""
    nodes = grid.planes[0]
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            for x in groups(grid.columns):
                u, v = _median(nodes, y, FLOW, x), _median(nodes, y, FLOW + 1, x)
                store_vector(nodes, y, MEAN, x, u, v)
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            for x in groups(grid.columns):
                u, v = load_vector(nodes, y, MEAN, x)
                store_vector(nodes, y, FLOW, x, u, v)
            seal(nodes, y, FLOW, FLOW + 1, grid.columns)


@inline
def _median(nodes: Floats, y: int, plane: int, x: int) -> Lanes:
    low0, mid0, high0 = _sorted_column(nodes, y, plane, x - 1)
    low1, mid1, high1 = _sorted_column(nodes, y, plane, x)
    low2, mid2, high2 = _sorted_column(nodes, y, plane, x + 1)
    low, high = maximum(maximum(low0, low1), low2), minimum(minimum(high0, high1), high2)
    return _middle(low, _middle(mid0, mid1, mid2), high)


@inline
def _middle(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


@inline
def _sorted_column(nodes: Floats, y: int, plane: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    a, b = load(nodes, (row_within(nodes, y - 1), plane, x)), load(nodes, (y, plane, x))
    c = load(nodes, (row_within(nodes, y + 1), plane, x))
    return minimum(minimum(a, b), c), _middle(a, b, c), maximum(maximum(a, b), c)
