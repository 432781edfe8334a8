"""How soon the nearest surface that is in the way will be reached."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sureflow.analysis.collision.closeup import Box, Closeup, Outlined
from sureflow.analysis.collision.rates import HORIZON, LIKELY, State
from sureflow.analysis.collision.scenery import Scenery
from sureflow.analysis.collision.surfaces import LEAST_SAMPLES
from sureflow.analysis.collision.view import Camera, Lattice, View, look
from sureflow.analysis.lens import Lens
from sureflow.analysis.samples import as_region
from sureflow.flow import FlowLike, as_flow
from sureflow.options import positive

Pair: TypeAlias = tuple[float, float]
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
    """The obstacle that fills most of the way, unless another surely arrives sooner."""
    rates = scenery.rates
    left = np.flatnonzero(
        scenery.on_course & (rates.rate > np.maximum(rates.deviation, 1 / HORIZON))
    )
    if not len(left):
        return None
    largest, soonest = left[np.argsort(-scenery.standing[left])], left[rates.least()[left].argmax()]
    seeds = list(dict.fromkeys(map(int, (largest[0], soonest, *largest))))[:_MOST_TRIED]
    closeup = Closeup(scenery, seeds)
    found = [each for k in seeds if (each := closeup.outline(k)) and _is_obstacle(each)]
    if not found:
        return None
    main, rival = found[0], max(found, key=lambda each: each.rates.least().item())
    return _verdict(rival if rival.rates.least() > _NEARER * main.rates.rate else main)


def _is_obstacle(surface: Outlined) -> bool:
    rates = surface.rates
    return bool(surface.on_course and rates.upright() and rates.states() == "approaching")


def _ahead(scenery: Scenery) -> Approach:
    """With no obstacle found, the way is clear only if what lies ahead can be seen."""
    k = scenery.ahead()
    if k is None or (surface := Closeup(scenery, [k]).outline(k)) is None:
        return Approach()
    approach, rates = _verdict(surface), surface.rates
    if approach.state == "approaching" and not _is_obstacle(surface):
        if rates.oblique() or not surface.on_course:
            return Approach("clear", math.inf, (math.inf, math.inf))
        approach = Approach()
    most = (rates.rate + LIKELY * rates.deviation).item()
    if approach.state == "unknown" and most < scenery.way.far_rate:
        return Approach("clear", math.inf, (1 / most if most > 0 else math.inf, math.inf))
    return approach


def _verdict(surface: Outlined) -> Approach:
    state: State = surface.rates.states().tolist()[0]
    frames, soonest, latest = surface.rates.times()[0].tolist()
    return Approach(
        state, frames, (soonest, latest), box=None if state == "unknown" else surface.box
    )


def _with_focus(approach: Approach, view: View, region: Lattice | None) -> Approach:
    focus, deviation = view.heading(region)
    if not LIKELY * deviation.max() < max(view.flow.shape):
        return approach
    (x, y), (x_margin, y_margin) = view.camera.pixels(focus[None])[0], LIKELY * deviation
    return replace(
        approach, focus=(float(x), float(y)), focus_margin=(float(x_margin), float(y_margin))
    )


def _surfaces(scenery: Scenery, camera: Camera) -> tuple[Surface, ...]:
    states, times, (x, y) = scenery.rates.states(), scenery.rates.times(), scenery.growths[2:4]
    sides = np.where(abs(x) > abs(y), x > 0, 2 + (y > 0))
    sides[scenery.on_course & ~scenery.rates.oblique() | (states != "approaching")] = -1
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
