"""A flow as a camera would see it that has no distortion and does not turn."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureflow.analysis.collision.descent import CURVATURE, SHIFT, steadied
from sureflow.analysis.collision.egomotion import fit_egomotion
from sureflow.analysis.collision.rates import Doubt
from sureflow.analysis.collision.surfaces import LEAST_SAMPLES
from sureflow.analysis.lens import Lens
from sureflow.analysis.overlays import picture_window
from sureflow.analysis.samples import Samples, Window, sample
from sureflow.errors import InputError
from sureflow.flow import Bools, Doubles, Flow
from sureflow.options import described, positive

_USUAL_FOCAL_LENGTH = 0.8  # of the frame's longer side
_WIDEST = 4.0  # focal lengths from the axis, or 76 degrees, beyond which a flat view stretches far
# Of the growth that a rotation causes, the share that may outlast its removal.
_LEFT_IF_GUESSED, _LEFT_IF_KNOWN = 0.3, 0.02
_RIPPLE = 0.02  # of the shift that a rotation causes, a focal length from the principal point
_FLATTEST = 0.25  # curvature: barrel distortion can hide that much


class Lattice(NamedTuple):
    """Samples in ideal pixels, and where they lie in the frame."""

    samples: Samples
    pixels: Doubles

    def only(self, chosen: Bools) -> Lattice:
        places = np.flatnonzero(chosen)
        return Lattice(self.samples.only(places), self.pixels.take(places, axis=0))


class Camera:
    """Takes a frame's pixels to ideal ones: square, undistorted, and 0 at the principal point."""

    def __init__(
        self,
        shape: tuple[int, int],
        lens: Lens | None,
        focal_length: float | None,
        centre: ArrayLike | None,
        rotation: ArrayLike | None,
    ) -> None:
        self.calibrated = lens is not None or focal_length is not None
        if rotation is not None and not self.calibrated:
            raise InputError("a rotation can be removed only if the focal length is given too")
        self.rotation = None if rotation is None else _numbers("rotation", rotation, 3)
        self._lens, self._centre = lens, (np.array(shape[::-1]) - 1) / 2
        self.focal_length = positive("focal_length", focal_length) or _USUAL_FOCAL_LENGTH * max(
            shape
        )
        if centre is not None:
            self._centre = _numbers("centre", centre, 2)
        if lens is not None:
            _check_lens(lens, shape, alone=focal_length is None and centre is None)
            self.focal_length, self._centre = lens.matrix[0, 0], lens.matrix[:2, 2]

    def lattice(self, samples: Samples) -> Lattice:
        """The samples that have a place in ideal pixels."""
        if self._lens is None:
            return Lattice(samples._replace(points=samples.points - self._centre), samples.points)
        starts, ends, right, below = (
            self._lens.unproject(samples.points + offset) * self.focal_length
            for offset in (0, samples.vectors, (1, 0), (0, 1))
        )
        slopes = np.stack([right - starts, below - starts], axis=-1)
        covariance = slopes @ samples.covariance @ slopes.transpose(0, 2, 1)
        reach = np.maximum(np.hypot(*starts.T), np.hypot(*ends.T))
        placed = (reach < _WIDEST * self.focal_length) & np.isfinite(covariance[:, 0, 0])
        ideal = Samples(starts, ends - starts, covariance, samples.step)
        return Lattice(ideal, samples.points).only(placed)

    def pixels(self, ideal: Doubles) -> Doubles:
        """The frame's pixels for (N, 2) ideal ones."""
        if self._lens is None:
            return np.asarray(ideal + self._centre)
        return self._lens.project(ideal / self.focal_length)


class View:
    """A flow, its camera, and how that moved according to a lattice over the whole picture."""

    def __init__(self, flow: Flow, camera: Camera, picture: Window, lattice: Lattice) -> None:
        self.flow, self.camera, self.picture = flow, camera, picture
        self.egomotion = fit_egomotion(
            lattice.samples, camera.focal_length, camera.calibrated, camera.rotation
        )
        self.whole = self.steadied(lattice)

    def steadied(self, lattice: Lattice) -> Lattice:
        """As it would be had the camera not turned."""
        samples, scale = lattice.samples, self.camera.focal_length
        x, y = np.ascontiguousarray((samples.points + samples.vectors).T) / scale
        ends = np.column_stack(steadied(self.egomotion.motion, x, y)) * scale
        return lattice._replace(samples=samples._replace(vectors=ends - samples.points))

    def within(self, most: int, region: Bools | None = None) -> Lattice:
        """About `most` steadied samples of the picture, or of a region of it."""
        part = None if region is None else region[self.picture]
        return self.steadied(
            _matches(self.flow, self.camera, sample(self.flow, most, part, self.picture))
        )

    def measured(self, pixels: Doubles, step: int) -> Lattice | None:
        """What was measured before smoothing near some pixels about `step` px apart, steadied."""
        inside = np.clip(pixels, 0, np.subtract(self.flow.shape[::-1], 1))
        if (found := self.flow.measured_near(inside)) is None:
            return None
        samples = Samples(found.points, found.vectors, found.covariance, max(found.step, step))
        return self.steadied(self.camera.lattice(samples))

    def heading(self, region: Lattice | None = None) -> tuple[Doubles, Doubles]:
        """The focus of expansion of the view or a steadied region, and its deviations."""
        found, scale = self.egomotion, self.camera.focal_length
        if region is not None:
            found = fit_egomotion(region.samples, scale, True, np.zeros(3))
        focus, deviation = found.focus()
        return focus * scale, deviation * scale

    def doubt(self) -> Doubt:
        motion, scale = self.egomotion.motion, self.camera.focal_length
        shift, left = (
            math.hypot(*motion[SHIFT : SHIFT + 2]),
            _LEFT_IF_KNOWN if self.camera.calibrated else _LEFT_IF_GUESSED,
        )
        return Doubt(left * shift * max(motion[CURVATURE], _FLATTEST) / scale, _RIPPLE * shift)


def look(flow: Flow, camera: Camera, most: int) -> View | None:
    """From about `most` samples of the picture; None if the flow says nothing of the scene."""
    if flow.cut or flow.repeated:
        return None
    picture = picture_window(flow)
    lattice = _matches(flow, camera, sample(flow, most, at=picture))
    return View(flow, camera, picture, lattice) if lattice.samples.count >= LEAST_SAMPLES else None


def _matches(flow: Flow, camera: Camera, samples: Samples) -> Lattice:
    """Without the vectors that are lost, or longer than any that the frames could show."""
    u, v = samples.vectors.T
    return camera.lattice(samples.only(~samples.lost() & (abs(u) + abs(v) < sum(flow.shape))))


def _check_lens(lens: Lens, shape: tuple[int, int], alone: bool) -> None:
    if not isinstance(lens, Lens):
        raise InputError(f"lens must be a Lens(matrix, distortion), not {described(lens)}")
    if not alone:
        raise InputError("give a lens or a focal length and centre, not both")
    (x, y), (height, width) = lens.matrix[:2, 2], shape
    if not (0 <= x < width and 0 <= y < height):
        raise InputError(
            f"the principal point ({x:g}, {y:g}) is outside the {width}x{height} frames; "
            "was the lens calibrated at another size?"
        )


def _numbers(name: str, values: ArrayLike, count: int) -> Doubles:
    array = np.asarray(values, float)
    if array.shape != (count,) or not np.isfinite(array).all():
        raise InputError(f"{name} must be {count} finite numbers, not {array.tolist()}")
    return array
