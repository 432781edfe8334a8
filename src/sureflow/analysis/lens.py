"""A calibrated camera, in OpenCV's conventions."""

from __future__ import annotations

import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, band_rows, bands_of, run
from sureflow.errors import InputError
from sureflow.flow import Doubles
from sureflow.options import described

_COUNTS, _FISHEYE_COUNTS = (0, 4, 5, 8, 12, 14), (0, 4)
_STEPS, _SETTLED = 20, 1e-9  # of Newton's method; the second in focal lengths
_NUDGE = 1e-6
_BAND = 256  # points


class Lens:
    """What `cv2.calibrateCamera` or `cv2.fisheye.calibrate` gives, for frames of that size.

    Parameters
    ----------
    matrix : (3, 3) array
        [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], in px.
    distortion : array, optional
        k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4[, tau_x, tau_y]]]].
    fisheye : bool
        The distortion is then k1, k2, k3, k4 of the equidistant model.
    """

    def __init__(
        self, matrix: ArrayLike, distortion: ArrayLike = (), fisheye: bool = False
    ) -> None:
        self.matrix, self.fisheye = _checked_matrix(matrix), bool(fisheye)
        self.distortion = _checked_distortion(distortion, self.fisheye)
        terms = np.pad(self.distortion, (0, _COUNTS[-1] - len(self.distortion)))
        self._terms, self._to_pixels = terms[:12], self.matrix @ _tilt(*terms[12:])
        self._from_pixels: Doubles = np.linalg.inv(self._to_pixels).astype(float)

    def __repr__(self) -> str:
        return f"Lens({self.matrix.tolist()}, {self.distortion.tolist()}, fisheye={self.fisheye})"

    def project(self, rays: ArrayLike) -> Doubles:
        """The (N, 2) pixels at which rays (x / z, y / z) are seen."""
        bent = np.array(rays, float, order="C").reshape(-1, 2)
        run([(_distort_all, bent, self._terms, self.fisheye)], 1)
        return _mapped(self._to_pixels, bent)

    def unproject(self, pixels: ArrayLike) -> Doubles:
        """The (N, 2) rays (x / z, y / z) of pixels; NaN where none from in front lands."""
        rays = _mapped(self._from_pixels, np.asarray(pixels, float).reshape(-1, 2))
        run([(_undistort_all, rays, self._terms, self.fisheye)], 1)
        return rays


def _checked_matrix(matrix: ArrayLike) -> Doubles:
    array = np.array(matrix, float)
    if array.shape != (3, 3):
        raise InputError(f"the camera matrix must be 3x3, not {described(array)}")
    upright = not np.tril(array, -1).any() and array[2, 2] == 1
    if not (upright and np.isfinite(array).all() and (np.diag(array) > 0).all()):
        raise InputError(
            "the camera matrix must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] "
            f"with positive fx and fy, not {array.tolist()}"
        )
    return array


def _checked_distortion(distortion: ArrayLike, fisheye: bool) -> Doubles:
    terms, counts = np.array(distortion, float).ravel(), _FISHEYE_COUNTS if fisheye else _COUNTS
    if len(terms) not in counts:
        kind, wanted = "a fisheye's" if fisheye else "the", ", ".join(map(str, counts[1:]))
        raise InputError(f"{kind} distortion takes {wanted} numbers, not {len(terms)}")
    if not np.isfinite(terms).all():
        raise InputError(f"the distortion must be finite, not {terms.tolist()}")
    return terms


def _tilt(about_x: float, about_y: float) -> Doubles:
    """The homography of a sensor that is not square to the lens."""
    turn = scipy.spatial.transform.Rotation.from_euler("xy", (-about_x, -about_y)).as_matrix()
    x, y, z = turn[:, 2]
    tilt: Doubles = np.array([[z, 0, -x], [0, z, -y], [0, 0, 1]]) @ turn
    return tilt


def _mapped(homography: Doubles, points: Doubles) -> Doubles:
    x, y, z = homography[:, :2] @ points.T + homography[:, 2:]
    return np.column_stack([x / z, y / z])


@kernel
def _distort_all(crew: Crew, points: Doubles, terms: Doubles, fisheye: bool) -> None:
    for band in bands_of(crew, len(points), _BAND):
        for k in band_rows(band, len(points), _BAND):
            x, y = points[k, 0], points[k, 1]
            if fisheye:
                radius = math.sqrt(x * x + y * y) + 1e-12
                x, y = x * math.atan(radius) / radius, y * math.atan(radius) / radius
            points[k, 0], points[k, 1] = _bent(x, y, terms, fisheye)


@kernel
def _undistort_all(crew: Crew, points: Doubles, terms: Doubles, fisheye: bool) -> None:
    for band in bands_of(crew, len(points), _BAND):
        for k in band_rows(band, len(points), _BAND):
            x, y = _straightened(points[k, 0], points[k, 1], terms, fisheye)
            if fisheye:
                angle = math.sqrt(x * x + y * y) + 1e-12
                gain = math.tan(angle) / angle if angle < math.pi / 2 else math.nan
                x, y = x * gain, y * gain
            points[k, 0], points[k, 1] = x, y


@inline
def _bent(x: float, y: float, k: Doubles, fisheye: bool) -> tuple[float, float]:
    """The distortion's polynomial. A fisheye's acts on angles."""
    r2 = x * x + y * y
    if fisheye:
        gain = 1 + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3])))
        return x * gain, y * gain
    gain = 1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))
    gain /= 1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7]))
    return (
        x * gain + 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x) + r2 * (k[8] + r2 * k[9]),
        y * gain + 2 * k[3] * x * y + k[2] * (r2 + 2 * y * y) + r2 * (k[10] + r2 * k[11]),
    )


@inline
def _straightened(to_x: float, to_y: float, terms: Doubles, fisheye: bool) -> tuple[float, float]:
    """The inverse of `_bent`, by Newton's method; NaN past where the polynomial folds back."""
    x, y = to_x, to_y
    for _ in range(_STEPS):
        at_x, at_y = _bent(x, y, terms, fisheye)
        miss_x, miss_y = to_x - at_x, to_y - at_y
        if abs(miss_x) + abs(miss_y) < _SETTLED:
            return x, y
        right, down = _bent(x + _NUDGE, y, terms, fisheye), _bent(x, y + _NUDGE, terms, fisheye)
        xx, yx, xy, yy = right[0] - at_x, right[1] - at_y, down[0] - at_x, down[1] - at_y
        determinant = (xx * yy - xy * yx) / _NUDGE
        if not (determinant > 0 and xx > 0):
            break
        x += (yy * miss_x - xy * miss_y) / determinant
        y += (xx * miss_y - yx * miss_x) / determinant
    return math.nan, math.nan
