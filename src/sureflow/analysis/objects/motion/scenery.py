"""The flow of whatever stands still: the camera's homography, with parallax added."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.threads import run
from sureflow.analysis.objects.cells import CELL, grown
from sureflow.analysis.objects.motion.camera import LEAST_SPEED, Camera
from sureflow.analysis.objects.motion.parallax import Parallax, Rim, find_parallax, parallax_step
from sureflow.analysis.samples import Window
from sureflow.flow import Bools, Floats
from sureflow.imaging.planes import Planes, as_planes, new_planes, zero_planes

_DEEPEST = 0.2  # of the view, by which the rim may draw in to stay within the last frame


class Scenery(NamedTuple):
    """Flows lead back to the last frame, in px."""

    camera: Camera
    window: Window
    """The cells that show the scene, and any holes between them."""
    plane: Planes
    """By the camera's homography..."""
    likely: Planes
    possible: Planes
    """...and with parallax, as `parallax_step` gives it."""
    parallax: Parallax = Parallax()


def fixed_scenery(camera: Camera, window: Window, shape: tuple[int, int]) -> Scenery:
    rest = zero_planes(2, shape)
    return Scenery(camera, window, rest, rest, rest)


def moving_scenery(
    camera: Camera,
    window: Window,
    flow: Planes,
    matched: Bools,
    taken: Bools,
    before: Scenery | None,
) -> Scenery:
    """From the flow of the cells that `matched`, and those that objects had `taken`."""
    plane = as_planes(camera.vectors(flow.shape))
    places = _rim(window, plane.inside)
    good = places[:, matched[*places]]
    rim = Rim(good, grown(taken)[*good], places.shape[1])
    share = before.parallax.share if before else None
    parallax = find_parallax(
        flow.inside, plane.inside, max(camera.scatter, LEAST_SPEED), rim, share
    )
    if parallax.low == parallax.high:
        return Scenery(camera, window, plane, plane, plane, parallax)
    likely, possible = new_planes(2, flow.shape), new_planes(2, flow.shape)
    run([parallax_step(flow, plane, parallax, likely, possible)], 1)
    return Scenery(camera, window, plane, likely, possible, parallax)


def compile_scenery() -> None:
    """So that a camera that starts to travel stalls nothing."""
    cell = zero_planes(2, (1, 1))
    run([parallax_step(cell, cell, Parallax(), cell, cell)], 1)


def _rim(window: Window, plane: Floats) -> NDArray[np.intp]:
    """(2, N): the rows and columns of a ring two cells thick, just within both frames."""
    spans = []
    for side, steps in zip(window, (plane[1], plane[0].T), strict=True):
        most = _DEEPEST * (side.stop - side.start)
        first, last = steps[side.start].min() / CELL, steps[side.stop - 1].max() / CELL
        before, after = (1 + int(min(max(each, 0), most)) for each in (-first, last))
        spans.append(np.arange(side.start + before, side.stop - after))
    rows, columns = spans
    ends = [np.concatenate([span[:2], span[2:][-2:]]) for span in spans]
    strips = np.meshgrid(ends[0], columns), np.meshgrid(rows[2:-2], ends[1])
    return np.hstack([np.reshape(strip, (2, -1)) for strip in strips])
