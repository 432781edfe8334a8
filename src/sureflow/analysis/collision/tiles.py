"""The time to collision of each tile of the view."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow._runtime.threads import thread_count
from sureflow.analysis.collision.growth import Growths, fit_growths
from sureflow.analysis.collision.rates import measured_rates, smoothed_rates
from sureflow.analysis.collision.surfaces import LEAST_SAMPLES
from sureflow.analysis.collision.view import Camera, Lattice, look
from sureflow.analysis.lens import Lens
from sureflow.flow import Doubles, FlowLike, as_flow
from sureflow.options import whole_number

_VIEW_SAMPLES = 1000
_SMOOTHED, _MEASURED = 5, 8  # samples along a tile's side


class CollisionMap(NamedTuple):
    """The result of `collision_map`: a value for each tile, with the meanings of `Surface`."""

    state: NDArray[np.str_]
    frames: Doubles
    frames_range: Doubles


def collision_map(
    flow: FlowLike,
    tile: int = 64,
    *,
    lens: Lens | None = None,
    focal_length: float | None = None,
    centre: tuple[float, float] | None = None,
    rotation: ArrayLike | None = None,
    threads: int | None = None,
) -> CollisionMap:
    """How soon each square of `tile` px reaches the camera's plane, in the way or not.

    The other parameters are those of `time_to_collision`. Entry [i, j] is for the pixels from row
    `i * tile` and column `j * tile`. Larger tiles measure slower approaches.
    """
    flow, tile = as_flow(flow), whole_number("tile", tile, 16)
    shape, area = tuple(-(-side // tile) for side in flow.shape), math.prod(flow.shape)
    threads = thread_count(threads, area)
    view = look(flow, Camera(flow.shape, lens, focal_length, centre, rotation), _VIEW_SAMPLES)
    if view is None:
        unknown = np.full((*shape, 3), np.nan)
        return CollisionMap(np.full(shape, "unknown"), unknown[..., 0], unknown[..., 1:])

    lattice = view.within(max(area * _SMOOTHED**2 // tile**2, _VIEW_SAMPLES))
    smoothed, step = _fit_tiles(lattice, tile, shape, threads), lattice.samples.step
    rates, spacing = smoothed_rates(smoothed, step, view.doubt()), tile // _MEASURED
    y, x = (np.arange(side.start + spacing // 2, side.stop, spacing) for side in view.picture)
    pixels = np.column_stack([np.tile(x, len(y)), y.repeat(len(x))]).astype(float)
    if (measured := view.measured(pixels, spacing)) is not None:
        growths = _fit_tiles(measured, tile, shape, threads)
        rates = measured_rates(growths, measured.samples.step, smoothed, step, view.doubt())
    times = rates.times().reshape(*shape, 3)
    return CollisionMap(rates.states().reshape(shape), times[..., 0], times[..., 1:])


def _fit_tiles(lattice: Lattice, tile: int, shape: tuple[int, ...], threads: int) -> Growths:
    column, row = (lattice.pixels / tile).astype(np.intp).T
    tiles = np.minimum(row, shape[0] - 1) * shape[1] + np.minimum(column, shape[1] - 1)
    counts = np.bincount(tiles, minlength=math.prod(shape))
    bounds = np.append(0, counts.cumsum())
    growths = fit_growths(lattice.samples, tiles.argsort(kind="stable"), bounds, 2, threads)
    return growths._replace(rate=np.where(counts < LEAST_SAMPLES, np.nan, growths.rate))
