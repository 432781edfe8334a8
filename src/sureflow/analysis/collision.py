"""Time to collision, from the rate at which surfaces grow in the view."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from sureflow.analysis.fitting import Errors, Fit, correlated_errors, refit, robust_fit
from sureflow.analysis.heading import Lens, fit_heading
from sureflow.analysis.samples import Doubles, Samples, as_region, sample
from sureflow.errors import InputError
from sureflow.flow import Flow, FlowLike, as_flow
from sureflow.options import positive, whole_number

State: TypeAlias = Literal["approaching", "receding", "still", "unknown"]
Pair: TypeAlias = tuple[float, float]

HORIZON = 1000  # frames: a surface that takes longer to arrive, or to double its distance, is still

_SAMPLES, _HEADING_SAMPLES, _TILE_SAMPLES = 12_000, 2000, 256
_SURE = 0.99  # the confidence that a state needs
_LEAST_SAMPLES, _LEAST_AREA = 12, 256  # of a surface; the area in px
_MOST_SURFACES = 12
_VAGUEST = 3.0  # px of sigma: beyond it a slow vector is a guess, however smooth its neighbours
_NEARER = 1.25  # times the main surface's rate, for another to be reported in its place
_MEASURED_PATCH = 6.0  # px that one measurement reads, and so shares its error over
_BIAS = 0.01  # of the growth: what aliasing adds to all the measurements alike
_FLATTENING = 0.06  # of the growth: what smoothing may have taken, where nothing shows how much
_UNKNOWN = math.nan, math.nan


@dataclass(frozen=True)
class Approach:
    """The result of `time_to_collision`. What is not known is NaN."""

    state: State = "unknown"
    frames: float = math.nan
    """Until contact, from the second frame; infinite if receding or still."""
    frames_range: Pair = _UNKNOWN
    """The 90% interval."""
    seconds: float = math.nan
    seconds_range: Pair = _UNKNOWN
    box: tuple[int, int, int, int] | None = None
    """x, y, width and height of the surface that the time is for."""
    focus: Pair = _UNKNOWN
    """x and y of the focus of expansion, or of contraction if receding."""
    focus_margin: Pair = _UNKNOWN
    """Half the width of its 90% intervals."""
    rotation: tuple[float, float, float] | None = None
    """What was removed, in radians about the right, down and forward axes."""


class CollisionMap(NamedTuple):
    """The result of `collision_map`: a value for each tile, with the meanings of `Approach`."""

    state: NDArray[np.str_]
    frames: Doubles
    frames_range: Doubles


class _Growth(NamedTuple):
    """A surface's growth in size for each frame, which is one over the frames that are left."""

    rate: float
    errors: Errors
    points: Doubles

    def bounds(self, level: float) -> Pair:
        margin = float(self.errors.margin(level)[0])
        return self.rate - margin, self.rate + margin


class _View(NamedTuple):
    """A flow, and the camera's rotation if that is to be removed."""

    flow: Flow
    lens: Lens
    turn: Doubles | None

    def steadied(self, samples: Samples) -> Samples:
        return samples if self.turn is None else self.lens.steadied(samples, self.turn)

    def measured(self, points: Doubles) -> Samples | None:
        found = self.flow.measured_near(points)
        return None if found is None else self.steadied(Samples(*found))


def time_to_collision(
    flow: FlowLike,
    region: ArrayLike | None = None,
    *,
    interval: float | None = None,
    focal_length: float | None = None,
    centre: Pair | None = None,
    rotation: ArrayLike | None = None,
) -> Approach:
    """How soon the nearest surface reaches the camera's plane, if the closing speed holds.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
        Only a flow with a covariance can tell a blank wall from a still one.
    region : (H, W) bool array, optional
        Where to look, on the first frame's grid; by default everywhere.
    interval : float, optional
        Seconds between the frames.
    focal_length : float, optional
        In px. With it, the camera's rotation is estimated from the whole view and removed.
        Without it, the camera is taken not to pan or tilt, either of which shifts the focus.
    centre : (x, y), optional
        The principal point; by default the middle of the frame.
    rotation : (3,) array, optional
        A gyro's reading between the frames, in place of the estimate: radians about the right,
        down and forward axes, so that tilting up, panning right and rolling clockwise are positive.

    Returns
    -------
    Approach
    """
    flow = as_flow(flow)
    area, seconds = as_region(region, flow.shape), positive("interval", interval) or math.nan
    lens, turn = _camera(flow, focal_length, centre, rotation)
    samples = sample(flow, _SAMPLES, area)
    if flow.cut or samples.count < _LEAST_SAMPLES:
        return Approach()
    approach = _verdict(_nearest(_surfaces(samples, _View(flow, lens, turn))))
    low, high = approach.frames_range
    approach = replace(
        approach,
        seconds=approach.frames * seconds,
        seconds_range=(low * seconds, high * seconds),
        rotation=None if turn is None else tuple(turn.tolist()),
    )
    if approach.state in ("still", "unknown"):
        return approach
    few = sample(flow, _HEADING_SAMPLES, area)
    if turn is None:  # a roll needs no focal length
        heading = fit_heading(few, lens, [2])
    elif rotation is None and area is None:  # so that the margin allows for the rotation's error
        heading = fit_heading(few, lens, [0, 1, 2])
    else:
        heading = fit_heading(lens.steadied(few, turn), lens, [])
    if not heading.margin.max() < max(flow.shape):
        return approach
    (x, y), (x_margin, y_margin) = heading.focus.tolist(), heading.margin.tolist()
    return replace(approach, focus=(x, y), focus_margin=(x_margin, y_margin))


def collision_map(
    flow: FlowLike,
    tile: int = 64,
    *,
    focal_length: float | None = None,
    centre: Pair | None = None,
    rotation: ArrayLike | None = None,
) -> CollisionMap:
    """The time to collision of the main surface in each square of `tile` px.

    The other parameters are those of `time_to_collision`. Entry [i, j] is for the pixels from row
    `i * tile` and column `j * tile`. Larger tiles measure slower approaches.
    """
    flow = as_flow(flow)
    tile = whole_number("tile", tile, 16)
    view = _View(flow, *_camera(flow, focal_length, centre, rotation))

    def judged(top: int, left: int) -> Approach:
        samples = sample(flow, _TILE_SAMPLES, at=np.s_[top : top + tile, left : left + tile])
        return _verdict(None if flow.cut else next(_surfaces(samples, view), None))

    height, width = flow.shape
    rows = [[judged(y, x) for x in range(0, width, tile)] for y in range(0, height, tile)]
    return CollisionMap._make(
        np.array([[getattr(each, name) for each in row] for row in rows])
        for name in CollisionMap._fields
    )


def _camera(
    flow: Flow, focal_length: float | None, centre: Pair | None, rotation: ArrayLike | None
) -> tuple[Lens, Doubles | None]:
    """The lens, and the rotation to remove if a focal length makes that possible."""
    middle = (np.array(flow.shape[::-1]) - 1) / 2
    lens = Lens(
        positive("focal_length", focal_length) or max(flow.shape),
        middle if centre is None else _numbers("centre", centre, 2),
    )
    if rotation is not None:
        if focal_length is None:
            raise InputError("a rotation can be removed only if the focal length is given too")
        return lens, _numbers("rotation", rotation, 3)
    if focal_length is None or (few := sample(flow, _HEADING_SAMPLES)).count < _LEAST_SAMPLES:
        return lens, None
    return lens, fit_heading(few, lens, [0, 1, 2]).rotation


def _numbers(name: str, values: ArrayLike, count: int) -> Doubles:
    array = np.asarray(values, float)
    if array.shape != (count,) or not np.isfinite(array).all():
        raise InputError(f"{name} must be {count} finite numbers, not {array.tolist()}")
    return array


def _nearest(surfaces: Iterator[_Growth]) -> _Growth | None:
    """The main surface, unless another surely arrives sooner."""
    if (main := next(surfaces, None)) is None:
        return None
    rival = max(surfaces, key=lambda each: each.bounds(_SURE)[0], default=main)
    bar = max(_NEARER * main.rate, 1 / HORIZON)
    return rival if rival.bounds(_SURE)[0] > bar else main


def _surfaces(samples: Samples, view: _View) -> Iterator[_Growth]:
    """The motion that most samples share, then that of each patch that it leaves out, and so on."""
    samples = view.steadied(samples)
    lengths = np.hypot(*samples.vectors.T)
    samples = samples.only(np.sqrt(2 * samples.variance) < _VAGUEST + lengths / 4)
    pending = [samples] if samples.count >= _LEAST_SAMPLES else []
    for _ in range(_MOST_SURFACES):
        if not pending or (fit := robust_fit(pending.pop(), "similarity")) is None:
            return
        yield _growth(fit, view)
        pending = sorted(pending + _patches(fit.samples.only(~fit.inliers)), key=lambda s: s.count)


def _growth(fit: Fit, view: _View) -> _Growth:
    """Smoothing flattens growth where texture is weak, so prefer what was measured before it."""
    points, (covariance, freedom) = fit.samples.points[fit.inliers], fit.errors()
    variance, radius = covariance[2, 2], fit.model.radius
    measured = view.measured(points) if len(points) else None
    if measured is not None and measured.count >= _LEAST_SAMPLES:
        smoothed, fit = fit, refit(fit, measured)
        own = correlated_errors(fit.jacobian, fit.residuals, measured, _MEASURED_PATCH)
        # Noise flattens the measurements too, by up to as much as they gain on the smoothed flow.
        gain, growth = fit.parameters[2] - smoothed.parameters[2], fit.parameters[2]
        variance = max(variance, own.covariance[2, 2]) + gain**2 + (_BIAS * growth) ** 2
    else:
        variance += (_FLATTENING * fit.parameters[2]) ** 2
    stretch, turn = fit.parameters[2:] / radius
    errors = Errors(np.full((1, 1), variance / radius**2), freedom)
    return _Growth(math.hypot(1 + stretch, turn) - 1, errors, points)


def _patches(samples: Samples) -> list[Samples]:
    """The connected groups of samples that are large enough to be a surface."""
    least = max(_LEAST_SAMPLES, _LEAST_AREA / samples.step**2)
    if samples.count < least:
        return []
    x, y = ((samples.points - samples.points.min(axis=0)) // samples.step).astype(int).T
    lattice = np.zeros((y.max() + 1, x.max() + 1), bool)
    lattice[y, x] = True
    groups = ndimage.label(lattice)[0][y, x]
    return [samples.only(groups == k) for k in np.flatnonzero(np.bincount(groups) >= least)]


def _verdict(growth: _Growth | None) -> Approach:
    if growth is None:
        return Approach()
    (least, most), (low, high) = growth.bounds(_SURE), growth.bounds(0.9)
    state: State
    if max(-least, most) * HORIZON < 1:
        state = "still"
    elif least > 0 and growth.rate * HORIZON > 1:
        state = "approaching"
    elif most < 0 and growth.rate * HORIZON < -1:
        state = "receding"
    else:
        return Approach()
    (left, top), (right, bottom) = growth.points.min(axis=0), growth.points.max(axis=0)
    box = int(left), int(top), int(right - left) + 1, int(bottom - top) + 1
    frames = 1 / growth.rate if state == "approaching" else math.inf
    soonest = 1 / high if high > 0 else math.inf
    latest = 1 / low if state == "approaching" else math.inf
    return Approach(state, frames, (soonest, latest), box=box)
