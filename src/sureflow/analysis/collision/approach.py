"""How soon the nearest surface that is in the way will be reached."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sureflow.analysis.collision.rates import HORIZON, LIKELY, Rates, State
from sureflow.analysis.collision.scenery import Scenery
from sureflow.analysis.collision.surfaces import LEAST_SAMPLES
from sureflow.analysis.collision.view import Camera, Lattice, View, look
from sureflow.analysis.lens import Lens
from sureflow.analysis.samples import as_region
from sureflow.flow import FlowLike, as_flow
from sureflow.options import positive

Pair: TypeAlias = tuple[float, float]
Box: TypeAlias = tuple[int, int, int, int]
Side: TypeAlias = Literal["left", "right", "above", "below"]

_PIXELS_PER_SAMPLE, _LEAST_LATTICE, _MOST_LATTICE = 90, 3200, 5300
_REGION_LATTICE = 600
_NEARER = 1.25  # times the main obstacle's rate, for another to be reported in its place
_MOST_TRIED = 3  # obstacles
_SIDES = np.array(["left", "right", "above", "below", None])
_UNKNOWN = math.nan, math.nan


class Surface(NamedTuple):
    """One patch of the view that moves as a plane does."""

    state: State
    frames: float
    """Until it reaches the camera's plane, whether or not it hits."""
    frames_range: Pair
    box: Box
    focus: Pair
    """The pixel at which the camera will meet its plane or pass it."""
    passes: Side | None
    """On which side of the camera; None if it is in the way, or is not approaching."""


@dataclass(frozen=True)
class Approach:
    """The result of `time_to_collision`. What is not known is NaN."""

    state: State = "unknown"
    frames: float = math.nan
    """Until contact, from the second frame; infinite if receding, still or clear."""
    frames_range: Pair = _UNKNOWN
    """The 90% interval."""
    seconds: float = math.nan
    seconds_range: Pair = _UNKNOWN
    box: Box | None = None
    """x, y, width and height of the surface that the time is for."""
    focus: Pair = _UNKNOWN
    """x and y of the focus of expansion, or of contraction if receding."""
    focus_margin: Pair = _UNKNOWN
    """Half the width of its 90% intervals."""
    rotation: tuple[float, float, float] | None = None
    """What was removed, in radians about the right, down and forward axes, if the lens is known."""
    surfaces: tuple[Surface, ...] = field(default=(), repr=False)
    """All of them, in the way or not, the soonest first."""

    def timed(self, interval: float | None) -> Approach:
        """With its seconds, for frames so many seconds apart."""
        seconds, (soonest, latest) = interval or math.nan, self.frames_range
        return replace(
            self, seconds=self.frames * seconds, seconds_range=(soonest * seconds, latest * seconds)
        )


def time_to_collision(
    flow: FlowLike,
    region: ArrayLike | None = None,
    *,
    interval: float | None = None,
    lens: Lens | None = None,
    focal_length: float | None = None,
    centre: Pair | None = None,
    rotation: ArrayLike | None = None,
) -> Approach:
    """How soon the nearest surface that is in the way arrives, if the closing speed holds.

    The ground and whatever will pass to one side are not in the way. The camera's rotation is
    estimated from the whole view and removed.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
        Only a flow with a covariance can tell a blank wall from a still one.
    region : (x, y, width, height) or (H, W) bool array, optional
        Where to look, on the first frame's grid. All that stands in it counts as in the way.
    interval : float, optional
        Seconds between the frames.
    lens : Lens, optional
        The camera's calibration. Give it if the lens bends straight lines.
    focal_length, centre : float and (x, y), optional
        In px, in place of a `lens`. By default the focal length is estimated, and the principal
        point is the middle of the frame.
    rotation : (3,) array, optional
        A gyro's reading between the frames, in place of the estimate: radians about the right,
        down and forward axes, so that tilting up, panning right and rolling clockwise are positive.

    Returns
    -------
    Approach
    """
    flow, interval = as_flow(flow), positive("interval", interval)
    camera = Camera(flow.shape, lens, focal_length, centre, rotation)
    area = as_region(region, flow.shape)
    most = min(max(math.prod(flow.shape) // _PIXELS_PER_SAMPLE, _LEAST_LATTICE), _MOST_LATTICE)
    if (view := look(flow, camera, most if area is None else _LEAST_LATTICE)) is None:
        return Approach()
    lattice = None if area is None else view.within(_REGION_LATTICE, area)
    if lattice is not None and lattice.samples.count < LEAST_SAMPLES:
        return Approach()
    scenery = Scenery(view, lattice)
    approach = _nearest(scenery) or _ahead(scenery)
    if approach.state not in ("still", "unknown"):
        approach = _with_focus(approach, view, lattice)
    rotation = tuple(view.egomotion.rotation().tolist()) if camera.calibrated else None
    return replace(approach, rotation=rotation, surfaces=_surfaces(scenery, camera)).timed(interval)


def _nearest(scenery: Scenery) -> Approach | None:
    """The largest obstacle, unless another surely arrives sooner."""
    rates, least = scenery.rates, scenery.rates.least()
    left = scenery.in_way & (rates.rate > np.maximum(LIKELY * rates.deviation, 1 / HORIZON))
    for _ in range(min(_MOST_TRIED, int(left.sum()))):
        main, rival = (scenery.standing * left).argmax(), np.where(left, least, -np.inf).argmax()
        k = int(rival if least[rival] > _NEARER * rates.rate[main] else main)
        own, left[k] = scenery.remeasured(k), False
        if own.upright() and LIKELY * own.deviation < own.rate and own.least() < 0:
            own = rates.only(slice(k, k + 1))  # too unsure by itself, but it bears the flow out
        if own.upright() and (approach := _verdict(own, scenery, k)).state == "approaching":
            return approach
    return None


def _ahead(scenery: Scenery) -> Approach:
    """With no obstacle found, the way is clear only if what lies ahead can be seen."""
    if (k := scenery.ahead()) is None:
        return Approach()
    own = scenery.remeasured(k)
    approach, most = _verdict(own, scenery, k), (own.rate + LIKELY * own.deviation).item()
    if approach.state == "approaching" and not (scenery.in_way[k] and own.upright()):
        if own.oblique() or not scenery.on_course[k]:
            return Approach("clear", math.inf, (math.inf, math.inf))
        approach = Approach()
    if approach.state == "unknown" and most < scenery.far_rate:
        return Approach("clear", math.inf, (1 / most if most > 0 else math.inf, math.inf))
    return approach


def _verdict(rates: Rates, scenery: Scenery, k: int) -> Approach:
    state: State = rates.states().tolist()[0]
    frames, soonest, latest = rates.times()[0].tolist()
    boxes = scenery.boxes[scenery.pieces_of(k)]
    left, top = boxes[:, :2].min(axis=0).tolist()
    right, bottom = (boxes[:, :2] + boxes[:, 2:]).max(axis=0).tolist()
    box = None if state == "unknown" else (left, top, right - left, bottom - top)
    return Approach(state, frames, (soonest, latest), box=box)


def _with_focus(approach: Approach, view: View, region: Lattice | None) -> Approach:
    focus, deviation = view.heading(region)
    if not LIKELY * deviation.max() < max(view.flow.shape):
        return approach
    (x, y), (x_margin, y_margin) = view.camera.pixels(focus[None])[0], LIKELY * deviation
    return replace(
        approach, focus=(float(x), float(y)), focus_margin=(float(x_margin), float(y_margin))
    )


def _surfaces(scenery: Scenery, camera: Camera) -> tuple[Surface, ...]:
    states, times, (x, y) = scenery.rates.states(), scenery.rates.times(), scenery.offsets.T
    sides = np.where(abs(x) > abs(y), x > 0, 2 + (y > 0))
    sides[scenery.in_way | (states != "approaching")] = -1
    focus = camera.pixels(scenery.foci)
    focus[(states == "still") | (states == "unknown")] = np.nan
    order = times[:, 0].argsort(kind="stable")
    columns = states, times[:, 0], times[:, 1:], scenery.boxes, focus, _SIDES[sides]
    return tuple(
        Surface(state, frames, tuple(ends), tuple(box), tuple(place), side)
        for state, frames, ends, box, place, side in zip(
            *(column[order].tolist() for column in columns), strict=True
        )
    )
