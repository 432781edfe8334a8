"""Resize flows, chain them, and follow points through them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.memory import recycled
from sureflow._runtime.threads import Crew, band_rows, bands_of, run, thread_count
from sureflow.analysis.samples import Doubles, round_covariance
from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, Flow, FlowLike, as_flow, sigma_of
from sureflow.frames import checked_shape
from sureflow.imaging.planes import BAND

_JUMP = 0.25  # px: a mixture further than this from the nearest vector spans two surfaces
_LONGEST = float(np.finfo(np.float32).max)


class _Fields(NamedTuple):
    """A flow as kernels take it. A field that it lacks has no rows."""

    vectors: Floats
    valid: Bools
    covariance: Floats
    occluded: Bools
    cut: bool


def resize_flow(flow: FlowLike, shape: tuple[int, int], threads: int | None = None) -> Flow:
    """The flow that frames resized to `shape`, as (height, width), would have.

    Vectors and covariance are scaled to the new pixels. No vector is mixed across a motion
    boundary or with one that is not valid. `boundaries` would not stay thin, so it is None.
    """
    flow = as_flow(flow)
    shape = checked_shape(shape)
    source = _fields(flow)
    resized = _new_fields(shape, source)
    run([(_resize, source, resized)], thread_count(threads, resized.valid.size))
    return _as_flow(resized, flow)


def chain_flows(flows: Iterable[FlowLike], threads: int | None = None) -> Flow:
    """The flow from the first frame of a run of flows to its last frame.

    A pixel is not `valid` if it met an invalid vector or a cut, or if it was hidden or left the
    frame before the last flow, as nothing says where it went then. Covariances add, as if each
    flow's errors were independent; a bias that the flows share grows faster.
    """
    checked = _of_one_shape(flows)
    if (total := next(checked, None)) is None:
        raise InputError("there are no flows to chain")
    for flow in checked:
        first, second = _fields(total), _fields(flow)
        both = _new_fields(flow.shape, first, second)
        run([(_chain, first, second, both)], thread_count(threads, both.valid.size))
        total = _as_flow(both, total, flow)
    return total


def follow_points(flows: Iterable[FlowLike], points: ArrayLike) -> Doubles:
    """Carry points through a run of flows, until each is hidden or leaves the frame.

    Parameters
    ----------
    flows : iterable of Flow or of (H, W, 2) arrays
        One for each step of a clip. Only those with `occluded` can tell when a point is hidden.
    points : (N, 2) array
        x and y in the first frame.

    Returns
    -------
    (flows + 1, N, 2) array
        Each point's place in each frame; NaN from the frame in which it is lost.
    """
    places = [np.array(points, float)]
    if places[0].ndim != 2 or places[0].shape[1] != 2:
        raise InputError(f"points must have shape (N, 2), not {places[0].shape}")
    for flow in _of_one_shape(flows):
        places.append(places[-1].copy())
        _follow(_fields(flow, with_covariance=False), places[-1])
    return np.array(places)


def _of_one_shape(flows: Iterable[FlowLike]) -> Iterator[Flow]:
    if isinstance(flows, Flow) or getattr(flows, "ndim", None) == 3:
        raise InputError("give a run of flows, such as [flow], and not a single one")
    shape = None
    for flow in map(as_flow, flows):
        shape = shape or flow.shape
        if flow.shape != shape:
            raise InputError(f"the flows differ in shape: {shape} and {flow.shape}")
        yield flow


def _fields(flow: Flow, with_covariance: bool = True) -> _Fields:
    covariance = flow.covariance if with_covariance else None
    if with_covariance and covariance is None and flow.sigma is not None:
        covariance = round_covariance(flow.sigma)
    return _Fields(
        flow.vectors,
        flow.valid,
        np.empty((0, 0, 2, 2), np.float32) if covariance is None else covariance,
        np.empty((0, 0), bool) if flow.occluded is None else flow.occluded,
        bool(flow.cut),
    )


def _as_flow(result: _Fields, *sources: Flow) -> Flow:
    fields = {name: data for name, data in result._asdict().items() if np.size(data)}
    fields["cut"] = sources[0].cut or sources[-1].cut
    if "covariance" in fields and any(each.covariance is None for each in sources):
        fields["sigma"] = sigma_of(fields.pop("covariance"))  # the ellipses' shapes are unknown
    return Flow.deferred(result.vectors, fields.get)


def _new_fields(shape: tuple[int, int], *sources: _Fields) -> _Fields:
    """Room for the fields that all of the sources have."""
    sure = all(each.covariance.size for each in sources)
    hiding = all(each.occluded.size for each in sources)
    height, width = map(int, shape)
    return _Fields(
        recycled((height, width, 2)),
        recycled((height, width), bool),
        recycled((height * sure, width, 2, 2)),
        recycled((height * hiding, width), bool),
        cut=False,
    )


@kernel
def _resize(crew: Crew, source: _Fields, out: _Fields) -> None:
    height, width = out.valid.shape
    gains = width / source.valid.shape[1], height / source.valid.shape[0]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in range(width):
                at, u, v = _read(source, (x + 0.5) / gains[0] - 0.5, (y + 0.5) / gains[1] - 0.5)
                _put(out, y, x, u * gains[0], v * gains[1], source.valid[at], source.valid[at])
                if out.occluded.size:
                    out.occluded[y, x] = source.occluded[at]
                if out.covariance.size:
                    for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
                        term = source.covariance[at[0], at[1], i, j]
                        out.covariance[y, x, i, j] = term * (gains[i] * gains[j])


@kernel
def _chain(crew: Crew, first: _Fields, second: _Fields, out: _Fields) -> None:
    height, width = out.valid.shape
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in range(width):
                so_far = np.float64(first.vectors[y, x, 0]), np.float64(first.vectors[y, x, 1])
                end = x + so_far[0], y + so_far[1]
                at, u, v = _read(second, *end)
                known = second.valid[at]
                followed = known and not second.cut and _kept(first, (y, x), *end)
                _put(out, y, x, so_far[0] + u, so_far[1] + v, known, followed)
                if out.occluded.size:
                    out.occluded[y, x] = first.occluded[y, x] | second.occluded[at]
                if out.covariance.size:
                    for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
                        added = second.covariance[at[0], at[1], i, j]
                        out.covariance[y, x, i, j] = first.covariance[y, x, i, j] + added


@kernel
def _follow(flow: _Fields, places: Doubles) -> None:
    for place in places:
        kept = _inside(flow, place[0], place[1])
        if kept:
            at, u, v = _read(flow, place[0], place[1])
            place[0], place[1] = place[0] + u, place[1] + v
            kept = _kept(flow, at, place[0], place[1])
        if not kept:
            place[:] = np.nan


@inline
def _read(flow: _Fields, x: float, y: float) -> tuple[tuple[int, int], float, float]:
    """The nearest pixel, and the vector: bilinear on one surface, and else that pixel's."""
    height, width = flow.valid.shape
    x, y = min(x, width - 1.0) if x > 0 else 0.0, min(y, height - 1.0) if y > 0 else 0.0
    left, top = int(x), int(y)
    across, down = x - left, y - top
    right, bottom = left + (across > 0), top + (down > 0)
    at = bottom if down > 0.5 else top, right if across > 0.5 else left
    u, v = np.float64(flow.vectors[at[0], at[1], 0]), np.float64(flow.vectors[at[0], at[1], 1])
    mixed_u, mixed_v, known = 0.0, 0.0, True
    for row, tall in ((top, 1 - down), (bottom, down)):
        for column, wide in ((left, 1 - across), (right, across)):
            mixed_u += tall * wide * flow.vectors[row, column, 0]
            mixed_v += tall * wide * flow.vectors[row, column, 1]
            known &= flow.valid[row, column]
    if known and (mixed_u - u) ** 2 + (mixed_v - v) ** 2 < _JUMP**2:
        return at, mixed_u, mixed_v
    return at, u, v


@inline
def _put(out: _Fields, y: int, x: int, u: float, v: float, known: bool, valid: bool) -> None:
    """Write a vector. One that is not `known`, or too long for float32, becomes zero."""
    known = known and max(abs(u), abs(v)) <= _LONGEST
    out.vectors[y, x, 0], out.vectors[y, x, 1] = (u, v) if known else (0.0, 0.0)
    out.valid[y, x] = valid and known


@inline
def _kept(flow: _Fields, start: tuple[int, int], x: float, y: float) -> bool:
    """Whether a pixel that the flow takes to (x, y) is still seen there."""
    hidden = flow.occluded.size > 0 and flow.occluded[start]
    return bool(flow.valid[start] and _inside(flow, x, y) and not (hidden or flow.cut))


@inline
def _inside(flow: _Fields, x: float, y: float) -> bool:
    height, width = flow.valid.shape
    return bool(-0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5)
