"""Resize flows, chain them, and follow points through them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from sureflow.analysis.samples import Doubles
from sureflow.errors import InputError
from sureflow.flow import Bools, Flow, FlowLike, as_flow
from sureflow.frames import MAX_PIXELS

_JUMP = 1.0  # px: neighbours that differ by more lie on different surfaces, and are not mixed


def resize_flow(flow: FlowLike, shape: tuple[int, int]) -> Flow:
    """The flow that frames resized to `shape`, as (height, width), would have.

    Vectors and covariance are scaled to the new pixels. No vector is mixed across a motion
    boundary or with one that is not valid. `boundaries` would not stay thin, so it is None.
    """
    flow = as_flow(flow)
    whole = np.shape(shape) == (2,) and all(isinstance(n, Integral) and n > 0 for n in shape)
    if not whole or int(shape[0]) * int(shape[1]) > MAX_PIXELS:
        raise InputError(f"shape must be (height, width) of 1 to {MAX_PIXELS:,} px, not {shape!r}")
    gains = np.divide(shape, flow.shape)[::-1]
    points = (_pixels(shape) + 0.5) / gains - 0.5
    covariance = _nearest(flow.covariance, points)
    return Flow(
        _vectors_at(flow, points) * gains,
        covariance=None if covariance is None else covariance * np.outer(gains, gains),
        occluded=_nearest(flow.occluded, points),
        cut=flow.cut,
    )


def chain_flows(flows: Iterable[FlowLike]) -> Flow:
    """The flow from the first frame of a run of flows to its last frame.

    A pixel is not `valid` if it was hidden, left the frame or met an invalid vector before the
    last flow, as nothing says where it went then. Covariances add, as if each flow's errors were
    independent; a bias that the flows share grows faster.
    """
    run = _of_one_shape(flows)
    if (total := next(run, None)) is None:
        raise InputError("there are no flows to chain")
    for flow in run:
        pixels = _pixels(total.shape)
        points = pixels + total.vectors
        followed = _kept(total, pixels, points)
        before, added = total.covariance, _nearest(flow.covariance, points)
        hidden, hides = total.occluded, _nearest(flow.occluded, points)
        total = Flow(
            total.vectors + _vectors_at(flow, points),
            valid=followed,
            covariance=None if before is None or added is None else before + added,
            occluded=None if hidden is None or hides is None else hidden | hides,
            cut=total.cut or flow.cut,
        )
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
        present = _inside(places[-1], flow.shape)
        start = np.where(present[:, None], places[-1], 0)
        end = start + _vectors_at(flow, start)
        places.append(np.where((present & _kept(flow, start, end))[:, None], end, np.nan))
    return np.array(places)


def _of_one_shape(flows: Iterable[FlowLike]) -> Iterator[Flow]:
    shape = None
    for flow in map(as_flow, flows):
        shape = shape or flow.shape
        if flow.shape != shape:
            raise InputError(f"the flows differ in shape: {shape} and {flow.shape}")
        yield flow


def _kept(flow: Flow, start: Doubles, end: Doubles) -> Bools:
    """Whether points that a flow takes from `start` to `end` are still seen there."""
    lost = ~flow.valid if flow.occluded is None else ~flow.valid | flow.occluded
    kept: Bools = _inside(end, flow.shape) & ~lost[_index(start, flow.shape)] & (not flow.cut)
    return kept


def _vectors_at(flow: Flow, points: Doubles) -> Doubles:
    """Bilinear on one surface, the nearest pixel's at a boundary, and NaN if that is not valid."""
    index, coordinates = _index(points, flow.shape), [points[..., 1], points[..., 0]]
    u, v, known = (
        ndimage.map_coordinates(plane, coordinates, float, order=1, mode="nearest")
        for plane in (*np.moveaxis(flow.vectors, -1, 0), flow.valid.view(np.uint8))
    )
    mixed, nearest = np.stack([u, v], axis=-1), flow.vectors[index]
    smooth = (known > 1 - 1e-9) & (np.linalg.norm(mixed - nearest, axis=-1) < _JUMP / 4)
    return np.where(
        flow.valid[index][..., None], np.where(smooth[..., None], mixed, nearest), np.nan
    )


def _nearest(field: NDArray[Any] | None, points: Doubles) -> NDArray[Any] | None:
    return None if field is None else field[_index(points, field.shape)]


def _index(points: Doubles, shape: tuple[int, ...]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    nearest = np.clip(np.rint(points), 0, (shape[1] - 1, shape[0] - 1)).astype(np.intp)
    return nearest[..., 1], nearest[..., 0]


def _inside(points: Doubles, shape: tuple[int, int]) -> Bools:
    x, y = np.moveaxis(points, -1, 0)
    inside: Bools = (x >= -0.5) & (x <= shape[1] - 0.5) & (y >= -0.5) & (y <= shape[0] - 0.5)
    return inside


def _pixels(shape: tuple[int, int]) -> Doubles:
    return np.moveaxis(np.indices(shape, float)[::-1], 0, -1)
