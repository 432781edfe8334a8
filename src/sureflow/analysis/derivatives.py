"""Divergence, vorticity and strain."""

from __future__ import annotations

from typing import Any

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import (
    LANES,
    Lanes,
    cast,
    full,
    load,
    load_clipped,
    store,
    store_clipped,
    where,
)
from sureflow._runtime.threads import Crew, band_rows, bands_of, member, run, thread_count
from sureflow.analysis.overlays import picture_window
from sureflow.analysis.samples import Doubles
from sureflow.flow import Floats, FlowLike, as_flow
from sureflow.imaging.planes import BAND
from sureflow.options import positive

_REACH = 4  # deviations from the window's centre to its edge
_LEAST_SPREAD = 1e-4  # px⁴: the determinant of the window's second moments that a plane needs
_VAGUEST = 1e4  # px of sigma, so that every valid vector keeps some weight
_DIVERGENCE, _VORTICITY, _STRAIN = range(3)
_SUMS = 7  # down a column, each weighted: 1, y, y², u, uy, v and vy


def divergence(flow: FlowLike, radius: float = 4.0, threads: int | None = None) -> Floats:
    """du/dx + dv/dy for each frame: the rate at which areas grow.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
    radius : float
        The deviation in px of the Gaussian window in which a plane is fitted to the flow. Vectors
        weigh by their certainty, and a linear flow comes out exactly, even at a hole or an edge.
    threads : int, optional
        The most threads to use; all cores by default.

    Returns
    -------
    float32 (H, W) array
        NaN where the flow is not valid, in black bars, or where the window holds too little.
    """
    return _derivative(flow, radius, threads, _DIVERGENCE).squeeze(0)


def vorticity(flow: FlowLike, radius: float = 4.0, threads: int | None = None) -> Floats:
    """dv/dx - du/dy for each frame: twice the turn in radians, positive if clockwise on screen.

    The parameters and the result are as for `divergence`.
    """
    return _derivative(flow, radius, threads, _VORTICITY).squeeze(0)


def strain(flow: FlowLike, radius: float = 4.0, threads: int | None = None) -> Floats:
    """The Green-Lagrange strain tensor, which no shift or rotation changes, however large.

    The parameters are as for `divergence`.

    Returns
    -------
    float32 (H, W, 2, 2) array
        [[xx, xy], [xy, yy]], along the first frame's axes. A stretch by 1% gives about 0.01.
    """
    planes = _derivative(flow, radius, threads, _STRAIN)
    return np.moveaxis(planes, 0, -1).reshape(*planes.shape[1:], 2, 2)


def green_strain(u_x: Any, u_y: Any, v_x: Any, v_y: Any) -> tuple[Any, Any, Any]:
    """xx, xy and yy of (F'F - I) / 2, where F is I plus these slopes: arrays or lanes."""
    return (
        u_x + (u_x * u_x + v_x * v_x) * 0.5,
        (u_y + v_x + u_x * u_y + v_x * v_y) * 0.5,
        v_y + (u_y * u_y + v_y * v_y) * 0.5,
    )


_green_strain = inline(green_strain)


def _derivative(flow: FlowLike, radius: float, threads: int | None, kind: int) -> Floats:
    """(1 or 4, H, W)."""
    flow = as_flow(flow)
    positive("radius", radius)
    weights, picture = np.zeros(flow.shape, np.float32), picture_window(flow)
    weights[picture] = flow.valid[picture] & (not flow.cut)
    if flow.sigma is not None:
        weights /= np.fmin(flow.sigma, _VAGUEST) ** 2 + 1e-4  # a store's unknown sigma is NaN
    reach = min(round(_REACH * radius), max(flow.shape))
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / radius) ** 2)
    threads = thread_count(threads, weights.size)
    result = np.empty((4 if kind == _STRAIN else 1, *flow.shape), np.float32)
    scratch = np.zeros((threads, _SUMS, flow.shape[1] + 2 * reach + LANES))
    rows = np.ascontiguousarray(flow.vectors).reshape(len(weights), -1)
    run([(_fit_planes, rows, weights, taps, kind, scratch, result)], threads)
    return result


@kernel
def _fit_planes(
    crew: Crew,
    rows: Floats,
    weights: Floats,
    taps: Doubles,
    kind: int,
    scratch: Doubles,
    result: Floats,
) -> None:
    """The window is separable, so its moments are summed down the columns, then along the row."""
    (height, width), sums = weights.shape, scratch[member(crew)]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in range(0, width, LANES):
                _sum_columns(rows, weights, taps, y, x, sums)
            for x in range(0, width, LANES):
                u_x, u_y, v_x, v_y = _slopes(sums, taps, x)
                xx, xy, yy = _green_strain(u_x, u_y, v_x, v_y)
                if kind != _STRAIN:
                    xx = v_x - u_y if kind == _VORTICITY else u_x + v_y
                known, values = load_clipped(weights, (y, x)) > 0, (xx, xy, xy, yy)
                for k in range(len(result)):
                    store_clipped(
                        result, (k, y, x), where(known, cast(values[k], np.float32), np.nan)
                    )


@inline
def _sum_columns(
    rows: Floats, weights: Floats, taps: Doubles, y: int, x: int, sums: Doubles
) -> None:
    reach = len(taps) // 2
    mass = sy = syy = su = suy = sv = svy = full(0, np.float64)
    for dy in range(max(-reach, -y), min(reach + 1, len(rows) - y)):
        weight = cast(load_clipped(weights, (y + dy, x)), np.float64) * taps[reach + dy]
        pairs = load_clipped(rows, (y + dy, 2 * x), 16)
        u, v = weight * cast(pairs[0::2], np.float64), weight * cast(pairs[1::2], np.float64)
        mass, sy, syy = mass + weight, sy + weight * dy, syy + weight * (dy * dy)
        su, suy, sv, svy = su + u, suy + u * dy, sv + v, svy + v * dy
    for k, total in enumerate((mass, sy, syy, su, suy, sv, svy)):
        store(sums, (k, reach + x), total)


@inline
def _slopes(sums: Doubles, taps: Doubles, x: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The x and y slopes of u, then of v, by weighted least squares."""
    mass, sx, sxx = _along_row(sums[0], taps, x)
    sy, sxy, _ = _along_row(sums[1], taps, x)
    syy = _along_row(sums[2], taps, x)[0]
    mean_x, mean_y = sx / mass, sy / mass
    xx, xy, yy = sxx - sx * mean_x, sxy - sx * mean_y, syy - sy * mean_y
    determinant = xx * yy - xy * xy
    scale = where(determinant > _LEAST_SPREAD * mass * mass, 1 / determinant, np.nan)
    ux, uy = _covariances(sums[3], sums[4], taps, x, mean_x, mean_y)
    vx, vy = _covariances(sums[5], sums[6], taps, x, mean_x, mean_y)
    xx, xy, yy = xx * scale, xy * scale, yy * scale
    return yy * ux - xy * uy, xx * uy - xy * ux, yy * vx - xy * vy, xx * vy - xy * vx


@inline
def _covariances(
    plain: Doubles, by_y: Doubles, taps: Doubles, x: int, mean_x: Lanes, mean_y: Lanes
) -> tuple[Lanes, Lanes]:
    """Of one component with x and with y, times the window's mass."""
    total, by_x, _ = _along_row(plain, taps, x)
    return by_x - total * mean_x, _along_row(by_y, taps, x)[0] - total * mean_y


@inline
def _along_row(sums: Doubles, taps: Doubles, x: int) -> tuple[Lanes, Lanes, Lanes]:
    """The window's sums of the values times 1, x and x², for x from its centre."""
    reach = len(taps) // 2
    plain, by_x, by_xx = load(sums, (x + reach,)), full(0, np.float64), full(0, np.float64)
    for dx in range(1, reach + 1):
        left, right = load(sums, (x + reach - dx,)), load(sums, (x + reach + dx,))
        tap = taps[reach + dx]
        plain, by_xx = plain + (right + left) * tap, by_xx + (right + left) * (tap * dx * dx)
        by_x += (right - left) * (tap * dx)
    return plain, by_x, by_xx
