"""A velocity field on a regular grid, in real units, as particle image velocimetry reports it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureflow._runtime.threads import thread_count
from sureflow.analysis.derivatives import green_strain
from sureflow.analysis.groups import tiled
from sureflow.analysis.means import Evidence, in_units, mean_vectors, pixel_sides
from sureflow.flow import Doubles, FlowLike, as_flow
from sureflow.options import whole_number

_LEAST_SPACING = 8  # px
_LINES = 1024  # of a cell, at most
_FINEST_STEP = 2  # px: closer lines share most of their blurred pixels


class GridField(NamedTuple):
    """The result of `measure_grid`: (rows, columns) arrays, with NaN for what is unknown."""

    x: Doubles
    y: Doubles
    """Each cell's centre, from the centre of the top left pixel."""
    u: Doubles
    v: Doubles
    sigma: Doubles
    """The root-mean-square error of (u, v)."""
    strain: Doubles
    """(rows, columns, 2, 2): Green-Lagrange, for this step, from the neighbouring cells."""


def measure_grid(
    flow: FlowLike,
    spacing: int,
    *,
    frames: tuple[ArrayLike, ArrayLike] | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    interval: float | None = None,
    threads: int | None = None,
) -> GridField:
    """The mean velocity of each whole square of `spacing` px, from the top left.

    The other parameters are those of `measure_regions`.
    """
    flow, sides = as_flow(flow), pixel_sides(pixel_size)
    spacing = whole_number("spacing", spacing, _LEAST_SPACING, max(min(flow.shape), _LEAST_SPACING))
    shape = flow.shape[0] // spacing, flow.shape[1] // spacing
    cells = tiled(flow.shape, (spacing, spacing), _LINES, min(spacing // 8, _FINEST_STEP))
    threads = thread_count(threads, math.prod(flow.shape))
    means = mean_vectors(Evidence.of(flow, frames), cells, None, threads)
    velocity, covariance, _ = in_units(means, sides, interval)
    columns = (
        *(cells.centres * sides).T,
        *velocity.T,
        np.sqrt(covariance[:, 0, 0] + covariance[:, 1, 1]),
    )
    x, y, u, v, sigma = (each.reshape(shape) for each in columns)
    return GridField(
        x, y, u, v, sigma, _strain((means.vectors * sides).reshape(*shape, 2), spacing * sides)
    )


def _strain(displacement: Doubles, steps: Doubles) -> Doubles:
    if min(displacement.shape[:2]) < 2:
        return np.full((*displacement.shape, 2), np.nan)
    down, across = np.array(np.gradient(displacement, steps[1], steps[0], axis=(0, 1)))
    xx, xy, yy = green_strain(across[..., 0], down[..., 0], across[..., 1], down[..., 1])
    strain: Doubles = np.stack([xx, xy, xy, yy], axis=-1).reshape(*displacement.shape, 2)
    strain[np.isnan(displacement[..., 0])] = np.nan
    return strain
