"""Find the cells that are going somewhere, as opposed to still, noisy or swaying."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.analysis.camera import homography_flow
from sureflow.analysis.fitting import robust_fit
from sureflow.analysis.objects.cells import CELL, centres, to_cells, widened
from sureflow.analysis.potential import MotionPotential, lengths
from sureflow.analysis.samples import Doubles, sample
from sureflow.flow import Bools, Floats, Flow, sigma_of

_CAMERA_SAMPLES = 600
_LEAST_BACKGROUND = 0.25  # share of the view, below which the objects may be the real background
_LEAST_SPEED = 0.1  # px a frame
_MISFIT = 0.1  # of the camera's motion: what lens distortion and a rolling shutter leave over
_KEPT = 0.5  # of the speed that makes an object, which is enough to stay one
_PAN_RATE = 0.3  # the newest frame's share in that motion, since shaking cancels anyway

# The potential in px that makes a mover: the first where nothing has swayed of late, and the
# second at most, which a sway of 4 px each way cannot reach.
_CALM, _RESTLESS = 2.5, 9.0
_SWAY_MEMORY = 100  # frames
_GUST = 2.0  # times the path that a place has wasted, which its next sway may reach
_STRAIGHT = 0.7  # potential over path
_PROVEN = 2 * _RESTLESS  # px, after which a mover may turn or reverse...
_GRACE = 25  # ...for this many frames


class CellMotion(NamedTuple):
    """How each cell came to be where it is. Vectors are (2, rows, columns), in px."""

    matrix: Doubles
    """The homography from this frame back to the last."""
    camera: Floats
    own: Floats
    speed: Floats
    sigma: Floats
    scatter: float
    """Of the background's vectors about the camera's."""
    valid: Bools


def cell_motion(back: Flow, taken: Bools) -> CellMotion | None:
    """Split the flow back to the last frame; None if unknown. `taken` is where objects were."""
    free = ~taken if np.count_nonzero(taken) < (1 - _LEAST_BACKGROUND) * taken.size else None
    if back.cut or (fit := robust_fit(sample(back, _CAMERA_SAMPLES, free), "homography")) is None:
        return None
    matrix, valid = fit.model.matrix(fit.parameters), to_cells(back.valid)
    camera = -homography_flow(matrix, centres(back.shape[1]), centres(back.shape[0]))
    own = np.ascontiguousarray(-camera - np.moveaxis(to_cells(back.vectors), -1, 0)) * valid
    assert back.covariance is not None
    sigma = sigma_of(to_cells(back.covariance))
    return CellMotion(matrix, camera, own, lengths(own), sigma, fit.scatter, valid)


class Movers:
    """Judges each cell by its motion potential."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._potential = MotionPotential()
        self._sway = np.full(shape, _RESTLESS, np.float32)  # until a place has shown itself calm
        self._grace = np.zeros(shape, np.int8)
        self._covered = np.zeros(shape, bool)
        self._pan = np.zeros((2, *shape), np.float32)  # the camera's motion, without its shaking

    def update(self, motion: CellMotion) -> tuple[Bools, Bools]:
        """The cells that surely move, and those that may yet prove to."""
        sums, speed = self._potential, motion.speed
        sums.add((motion.camera + motion.own) / CELL, motion.own, motion.valid)
        self._pan += _PAN_RATE * (motion.camera - self._pan)
        noise = max(3 * motion.scatter, _LEAST_SPEED)
        covered = sums.carried(self._covered)
        least = np.maximum(_MISFIT * lengths(self._pan), noise)
        stirring = speed > np.where(covered, _KEPT * least, least)
        sums.catch_up(motion.own, stirring)
        potential = sums.potential()
        faded = sums.carried(self._sway) * (1 - 1 / _SWAY_MEMORY)
        self._sway = np.minimum(np.maximum(faded, _GUST * (sums.path - potential)), _RESTLESS)
        self._grace = sums.carried(self._grace)

        # Still on its way: within 60 degrees of its course, at half of its usual speed or more.
        along = (np.moveaxis(sums.displacement, -1, 0) * motion.own).sum(axis=0)
        onward = 2 * along > potential * np.maximum(speed, potential / sums.memory)
        straight = potential > np.minimum(_STRAIGHT * sums.path, _PROVEN)
        going = stirring & straight & onward
        needed = np.maximum(widened(self._sway, 1), _CALM)
        far = going & (speed > motion.sigma) & (potential > needed)
        # One cell that has come far, or was an object's, vouches for its neighbours.
        going &= widened(far | covered, 1)
        sure = _without_specks(going | (stirring & (self._grace > 0)))
        self._grace = np.maximum(self._grace - 1, (sure & (potential > _PROVEN)) * np.int8(_GRACE))
        return sure, stirring & straight

    def settle(self, covered: Bools) -> None:
        """Learn which cells objects cover, so that what they uncover inherits nothing from them."""
        self._potential.forget((self._grace > 0) & ~covered)
        self._grace, self._covered = self._grace * covered, covered


def _without_specks(cells: Bools) -> Bools:
    """Only the cells that belong to a full square of four."""
    padded = np.pad(cells, 1)
    full = padded[:-1, :-1] & padded[:-1, 1:] & padded[1:, :-1] & padded[1:, 1:]
    kept: Bools = full[:-1, :-1] | full[:-1, 1:] | full[1:, :-1] | full[1:, 1:]
    return kept
