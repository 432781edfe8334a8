"""Schunck's surface-based smoothing (section VI): find boundaries, smooth between them, repeat."""

from __future__ import annotations

import math
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, where
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of, run, thread_count
from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, Flow
from sureflow.imaging.filters import blur_step, blurred, filled_from_nearby, median_filtered
from sureflow.imaging.planes import (
    BAND,
    Planes,
    around,
    as_planes,
    columns,
    get,
    new_planes,
    put,
    seal,
)
from sureflow.papers.methods.options import SurfaceSmoothing

_SECTOR = math.tan(math.pi / 8)
_LARGEST = 1e15  # so that a squared gradient fits a float32


class Surface(NamedTuple):
    """A smoothed field and the boundaries that it was not smoothed across."""

    values: Floats
    """float32, in the shape of the field."""
    boundaries: Bools
    """bool (H, W): a boundary in any component."""


def smooth_surface(
    field: ArrayLike, options: SurfaceSmoothing | None = None, threads: int | None = None
) -> Surface:
    """Smooth a noisy field, such as a flow or a depth map, without blurring its steps.

    Parameters
    ----------
    field : (H, W) or (H, W, components) array, or Flow
        Each component has its own boundaries. Pixels that are not finite, masked or not valid are
        not used, and come back as NaN.
    options : SurfaceSmoothing, optional
        Set its `threshold` in the units of the field.
    threads : int, optional
        The most threads to use; all cores by default.
    """
    if not isinstance(options, SurfaceSmoothing | None):
        raise InputError(f"options must be SurfaceSmoothing or None, not {options!r}")
    array = np.asarray(field)
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            "the field must be real numbers of shape (H, W) or (H, W, components), "
            f"not {array.dtype} of shape {array.shape}"
        )
    stack = np.moveaxis(np.atleast_3d(array), -1, 0).astype(np.float64)
    masked = np.atleast_3d(np.ma.getmaskarray(np.ma.asarray(field)))
    known = np.asarray((np.isfinite(np.atleast_3d(array)) & ~masked).all(axis=2))
    if isinstance(field, Flow):
        known &= field.valid
    stack[:, ~known] = 0
    if np.abs(stack).max() > _LARGEST:
        raise InputError(f"the field has values beyond {_LARGEST:g}; mark unknown ones as NaN")
    planes, threads = as_planes(stack), thread_count(threads, known.size)
    planes = filled_from_nearby(planes, known, threads)
    smooth, boundaries = smooth_planes(planes, options or SurfaceSmoothing(), threads)
    values = np.where(known[..., None], np.moveaxis(smooth.inside, 0, -1), np.nan)
    return Surface(np.ascontiguousarray(values).reshape(array.shape), boundaries & known)


def smooth_planes(given: Planes, options: SurfaceSmoothing, threads: int) -> tuple[Planes, Bools]:
    """The smoothed planes, and where any of them has a boundary (section VI-C)."""
    if options.despike:
        given = median_filtered(given, threads)
    soft, edges, slopes = (new_planes(count, given.shape) for count in (1, 1, 2))
    walls = soft if options.widen else edges
    floor = (options.threshold * _step_response(options.sigma)) ** 2

    def detect(field: Planes) -> list[Step]:
        blur = blur_step(field, soft, options.sigma, threads)
        return [blur, (_prewitt, soft, slopes), (_suppress, slopes, floor, edges)]

    smooth, found = new_planes(len(given.values), given.shape), np.zeros(given.shape, bool)
    for k in range(len(given.values)):
        field = data = Planes(given.values[k : k + 1], given.width)
        targets = cycle([new_planes(1, given.shape) for _ in range(2)])
        steps: list[Step] = []
        for _ in range(options.iterations):
            steps += detect(field) + ([(_widen, edges, walls)] if options.widen else [])
            for target in islice(targets, options.sweeps):
                steps.append((_relax, data, field, walls, float(options.weight), target))
                field = target
        run(steps + detect(field), threads)
        smooth.values[k] = field.values[0]
        found |= edges.inside[0] > 0
    return smooth, found


def _step_response(sigma: float) -> float:
    """The gradient that the detector finds at a straight step of height 1."""
    row = blurred(as_planes(np.arange(1024)[None, None] >= 512), sigma, 1).inside[0, 0]
    return 3 * float(row[513] - row[511])


@kernel
def _prewitt(crew: Crew, field: Planes, slopes: Planes) -> None:
    """The squared gradient, and its sector: 0 across, 1 falling diagonal, 2 down, 3 rising."""
    height = field.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in columns(field):
                (nw, n, ne), (w, _, e), (sw, s, se) = around(field, 0, y, x)
                dx, dy = (ne + e + se) - (nw + w + sw), (sw + s + se) - (nw + n + ne)
                sector = where(dx * dy > 0, 1, dx * 0 + 3)
                sector = where(abs(dx) < abs(dy) * _SECTOR, 2, sector)
                put(slopes, 0, y, x, dx * dx + dy * dy)
                put(slopes, 1, y, x, where(abs(dy) < abs(dx) * _SECTOR, 0, sector))
            seal(slopes, 0, y)


@kernel
def _suppress(crew: Crew, slopes: Planes, floor: float, edges: Planes) -> None:
    """1 where the gradient is above `floor` and a maximum along its sector, else 0."""
    height = slopes.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in columns(slopes):
                (nw, n, ne), (w, own, e), (sw, s, se) = around(slopes, 0, y, x)
                sector = get(slopes, 1, y, x)
                before, after = _pick(sector, w, nw, n, ne), _pick(sector, e, se, s, sw)
                peak = (own > floor) & (own > before) & (own >= after)
                put(edges, 0, y, x, where(peak, 1, own * 0))
            seal(edges, 0, y)


@inline
def _pick(sector: Lanes, across: Lanes, falling: Lanes, down: Lanes, rising: Lanes) -> Lanes:
    return where(sector < 2, where(sector < 1, across, falling), where(sector < 3, down, rising))


@kernel
def _widen(crew: Crew, edges: Planes, walls: Planes) -> None:
    height = edges.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in columns(edges):
                (_, n, _), (w, own, e), (_, s, _) = around(edges, 0, y, x)
                put(walls, 0, y, x, own + n + s + w + e)
            seal(walls, 0, y)


@kernel
def _relax(crew: Crew, data: Planes, field: Planes, edges: Planes, k2: float, out: Planes) -> None:
    """One application of eq. 35, whose data term is the original estimate."""
    height = field.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in columns(field):
                (nw, n, ne), (w, own, e), (sw, s, se) = around(field, 0, y, x)
                above, level, below = around(edges, 0, y, x)
                sides = _pull(n, above[1], own) + _pull(s, below[1], own)
                sides += _pull(w, level[0], own) + _pull(e, level[2], own)
                corners = _pull(nw, above[0], own) + _pull(ne, above[2], own)
                corners += _pull(sw, below[0], own) + _pull(se, below[2], own)
                laplacian = sides * 4 + corners  # eq. 34
                change = (get(data, 0, y, x) - own + laplacian * k2) * (1 / (1 + 20 * k2))
                put(out, 0, y, x, own + change)
            seal(out, 0, y)


@inline
def _pull(neighbour: Lanes, edge: Lanes, own: Lanes) -> Lanes:
    """A neighbour on a boundary counts as the centre itself, so it does not pull."""
    return where(edge > 0, 0, neighbour - own)
