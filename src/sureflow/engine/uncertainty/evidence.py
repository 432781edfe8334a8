"""What is kept of a run, and the signs of trouble that are read from it at each node."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import ONE, ZERO, inline, kernel, variable
from sureflow._runtime.memory import recycled
from sureflow._runtime.simd import LANES, Lanes, add_at, cast, clamp, full, load, rint, store, where
from sureflow._runtime.simd.rough import rough_log2
from sureflow._runtime.threads import Crew, Step, band_rows, bands, bands_of
from sureflow.engine.cues import log_across, log_length, patch_cues
from sureflow.engine.layout import (
    ENERGY,
    FLOW,
    MARGIN,
    MASS,
    MATCH,
    MEAN,
    RESIDUAL,
    SHAPE,
    SUPPORT,
    TRUST,
    Grid,
    column_numbers,
    gather_vector,
    groups,
    interpolated,
    load_vector,
    nearest,
    repeated,
    seal,
)
from sureflow.engine.plan import Workspace
from sureflow.engine.refine.snap import difference
from sureflow.flow import Floats
from sureflow.imaging.level import Bytes

# What is kept of the nodes, and of the finest cells forwards and backwards.
_NODE_PLANES = np.arange(TRUST + 1)
_FORWARD = np.array([MEAN, MEAN + 1, TRUST, MASS, SUPPORT])
_BACKWARD = np.array([MATCH, MATCH + 1])
CELL_MEAN, CELL_TRUST, CELL_MASS, CELL_SUPPORT = (variable(k) for k in (0, 2, 3, 4))

# The planes of signs. The first few are also averaged over the whole frame.
SIGNS, WIDE_SIGNS = 7, 3
AVERAGES = WIDE_SIGNS + 2
STRUCTURE = variable(7)  # xx, xy, yy of the patch's gradients over its noise
_CROWD = variable(10)  # on the second frame: how many nodes land here...
_RIVALS = variable(11)  # ...and how well they match
SIGN_PLANES = 12

_BAND = 8  # rows of nodes


class Evidence(NamedTuple):
    """Copies, so that the workspace can move on to other frames."""

    nodes: Grid
    cells: Floats
    backward: Grid
    image: Bytes
    """The first frame, with its border."""


def keep_evidence(workspace: Workspace) -> tuple[Evidence, list[Step]]:
    """Room for what the fields will need, and the steps that copy it there after a run."""
    nodes, cells = workspace.nodes, workspace.grids[workspace.search_level]
    image = workspace.levels[0].pixels[0]
    wanted = (
        (nodes.planes[0], _NODE_PLANES),
        (cells.planes[0], _FORWARD),
        (cells.planes[1], _BACKWARD),
        (image.view(np.float32)[:, None], _NODE_PLANES[:1]),
    )
    kept = [recycled((len(rows), len(which), rows.shape[2])) for rows, which in wanted]
    evidence = Evidence(
        Grid(kept[0][None], nodes.columns, nodes.step),
        kept[1],
        Grid(kept[2][None], cells.columns, cells.step),
        kept[3][:, 0].view(np.uint8),
    )
    return evidence, [(_copy, *each, copy) for each, copy in zip(wanted, kept, strict=True)]


@kernel
def _copy(crew: Crew, source: Floats, which: NDArray[np.int64], target: Floats) -> None:
    for band in bands_of(crew, len(source), _BAND):
        for y in band_rows(band, len(source), _BAND):
            for k in range(len(which)):
                for x in range(0, source.shape[2], LANES):
                    store(target, (y, k, x), load(source, (y, which[k], x)))


def frame_averages(signs: Floats) -> Floats:
    """The first signs over the whole frame, and its strongest and weakest texture by direction."""
    means = np.einsum("ypx->p", signs[::3, : STRUCTURE + 3]) / signs[::3, 0].size
    xx, xy, yy = means[STRUCTURE:]
    texture = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy) * np.array([1, -1], np.float32)
    return np.concatenate([means[:WIDE_SIGNS], np.log2(np.maximum(texture, 0.01))])


@kernel
def read_signs(crew: Crew, evidence: Evidence, signs: Floats, arrivals: Floats) -> None:
    """Fill `signs`. `arrivals` is scratch: one plane over the cells."""
    grid, rows = evidence.nodes, len(signs)
    for task in bands(crew, 3):  # scattered sums have one order each, whatever the threads
        if task == 1:
            _land_backward_cells(evidence.backward, arrivals)
        else:
            _land_nodes(grid, signs, _RIVALS if task else _CROWD)
    for band in bands_of(crew, rows, _BAND):
        for y in band_rows(band, rows, _BAND):
            for x in groups(grid.columns):
                found = _signs(evidence, signs, arrivals, y, x)
                for k in range(len(found)):
                    store(signs, (y, k, x), found[k])
            seal(signs, y, ZERO, STRUCTURE + 2, grid.columns)


@inline
def _signs(
    evidence: Evidence, signs: Floats, arrivals: Floats, y: int, x: int
) -> tuple[Lanes, ...]:
    grid, cells, backward, _ = evidence
    nodes, scale = grid.planes[0], grid.step / 2  # the nodes' pixels in one of the cells'
    u, v = load_vector(nodes, y, FLOW, x)
    mean_u, mean_v = load_vector(nodes, y, MEAN, x)
    energy, residual, _ = patch_cues(nodes, y, x)
    column, row = column_numbers(x) + u * (1 / grid.step), v * (1 / grid.step) + y

    at_cell = nearest(backward, column * 0.5 - 0.25, row * 0.5 - 0.25)
    back_u, back_v = gather_vector(backward, ZERO, at_cell)
    back_u, back_v = back_u * scale, back_v * scale
    over_signs = Grid(signs[None], grid.columns, grid.step)
    crowd, rivals = gather_vector(over_signs, _CROWD, nearest(over_signs, column, row))
    right_u, right_v = difference(nodes, y, x, ONE, ZERO)
    down_u, down_v = difference(nodes, y, x, ZERO, ONE)
    cell_u, cell_v = repeated(cells, y, CELL_MEAN, x), repeated(cells, y, CELL_MEAN + 1, x)

    own_energy, own_residual = load(nodes, (y, ENERGY, x)), load(nodes, (y, RESIDUAL, x))
    xx, xy = load_vector(nodes, y, SHAPE, x)
    strength = own_energy / (own_residual + own_energy * 0.02 + 0.1)
    return (
        residual - energy + 0.25 * log_across(nodes, y, x, mean_u - u, mean_v - v),
        rough_log2((u + back_u) * (u + back_u) + (v + back_v) * (v + back_v) + 1),
        log_length(cell_u * scale - u, cell_v * scale - v),
        log_length(abs(right_u) + abs(down_u), abs(right_v) + abs(down_v)),
        rough_log2(load(nodes, (y, TRUST, x)) + 1e-3),
        rough_log2(crowd + 0.1)
        + 0.3 * rough_log2((rivals + 0.02) / (_quality(nodes, y, x) + 0.02)),
        rough_log2(interpolated(arrivals, y, ZERO, x) + 0.1),
        xx * strength,
        xy * strength,
        (1 - xx) * strength,
    )


@inline
def _land_nodes(grid: Grid, signs: Floats, plane: int) -> None:
    nodes = grid.planes[0]
    _clear(signs, plane)
    for y in range(len(nodes)):
        for x in groups(grid.columns):
            u, v = load_vector(nodes, y, FLOW, x)
            amount = full(1, np.float32) if plane == _CROWD else _quality(nodes, y, x)
            _land(signs, plane, grid, y, x, u, v, amount)


@inline
def _clear(planes: Floats, plane: int) -> None:
    for y in range(len(planes)):
        for x in range(0, planes.shape[2], LANES):
            store(planes, (y, plane, x), full(0, np.float32))


@inline
def _quality(nodes: Floats, y: int, x: int) -> Lanes:
    """How well a group's patches match, from 0 to 1."""
    energy = load(nodes, (y, ENERGY, x))
    return energy / (energy + 8 * load(nodes, (y, RESIDUAL, x)) + 0.1)


@inline
def _land_backward_cells(backward: Grid, arrivals: Floats) -> None:
    """What no cell of the second frame leads back to is hidden in it."""
    cells = backward.planes[0]
    _clear(arrivals, ZERO)
    for y in range(len(cells)):
        for x in groups(backward.columns):
            u, v = load_vector(cells, y, ZERO, x)
            _land(arrivals, ZERO, backward, y, x, u, v, full(1, np.float32))
    for y in range(len(cells)):
        seal(arrivals, y, ZERO, ZERO, backward.columns)


@inline
def _land(
    cells: Floats, plane: int, grid: Grid, y: int, x: int, u: Lanes, v: Lanes, amount: Lanes
) -> None:
    """Share each amount among the four cells around where (u, v) leads, if that is in the frame."""
    rows, planes, pitch = cells.shape
    column, row = column_numbers(x) + u * (1 / grid.step), v * (1 / grid.step) + y
    inside = (column > -1) & (column < grid.columns) & (row > -1) & (row < rows)
    amount = where(inside & (column_numbers(x) < grid.columns), amount, 0)
    column, row = clamp(column, -1, grid.columns), clamp(row, 0, rows - 1)
    left, top = rint(column - 0.5), clamp(rint(row - 0.5), 0, max(rows - 2, 0))
    places = (
        cast(top, np.int32) * (planes * pitch) + cast(left, np.int32) + (plane * pitch + MARGIN)
    )
    lower = amount * (row - top)
    upper, right = amount - lower, column - left
    add_at(cells, places, upper - upper * right)
    add_at(cells, places + 1, upper * right)
    places += planes * pitch * min(rows - 1, 1)
    add_at(cells, places, lower - lower * right)
    add_at(cells, places + 1, lower * right)
