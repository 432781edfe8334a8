"""Find and follow the things that move through a clip."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from sureflow._runtime.threads import thread_count
from sureflow.analysis.camera import homography_flow
from sureflow.analysis.fitting import Errors, Model
from sureflow.analysis.lines import crossing, interior
from sureflow.analysis.objects.background import Background
from sureflow.analysis.objects.cells import CELL, to_cells, to_pixels
from sureflow.analysis.objects.identities import Cells, Identities
from sureflow.analysis.objects.movers import CellMotion, Movers, cell_motion
from sureflow.analysis.regions import Velocity, as_velocity
from sureflow.analysis.samples import Window, sample
from sureflow.engine.presets import find_preset
from sureflow.engine.solve import solve
from sureflow.flow import Bools, Flow
from sureflow.frames import FramePair, TimedFrame, as_mask, next_frame, paired
from sureflow.options import PresetName

_LEAST_SURE = 3  # cells of an object that must surely move
_LINES = 200  # pixels that give its velocity...
_PASSES = 2  # ...and how often they are read
_CAMERA_BIAS = 0.5  # of the variance of the background's vectors, which a fit to them keeps


@dataclass(frozen=True)
class MovingObject:
    """One object in one frame."""

    id: int
    """From 1. It stays with the object, and is never given to another."""
    box: tuple[int, int, int, int]
    """x, y, width and height."""
    centre: tuple[float, float]
    area: int
    """px."""
    velocity: Velocity
    """In px since the last frame, with the camera's motion taken out."""


@dataclass(frozen=True, eq=False)
class Scene:
    """What moves in one frame."""

    labels: NDArray[np.int32]
    """int32 (H, W): the id of the object at each pixel of this frame, or 0."""
    objects: tuple[MovingObject, ...] = ()
    interval: float | None = None
    """The time since the last frame, if both have one and it is later."""

    @cached_property
    def mask(self) -> Bools:
        """bool (H, W): the pixels of all the objects."""
        return self.labels > 0


class ObjectTracker:
    """Finds moving objects before a fixed, shaking or moving camera.

    An object is reported from the frame after it has gone 2.5 to 9 px, the more where things have
    been swaying, and for as long as it moves. A scene cut starts everything afresh.

    Parameters
    ----------
    preset : {"fast", "balanced", "accurate"}
    mask : (H, W) array, optional
        True where pixels are to be used.
    threads : int, optional
        The most threads to use; all cores by default. The result does not depend on it.
    """

    def __init__(
        self,
        preset: PresetName = "balanced",
        *,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> None:
        thread_count(threads, 0)
        self._preset, self._threads = find_preset(preset), threads
        self._mask = as_mask(mask)
        self.reset()

    def reset(self) -> None:
        """Forget the frames and ids so far, so that another clip can start."""
        self._last: tuple[TimedFrame, Bools] | None = None
        self._memory: tuple[Movers, Background] | None = None
        self._identities = Identities()

    def update(self, frame: ArrayLike, time: float | None = None) -> Scene:
        """Take the next frame: grey, RGB or RGBA of any real type. The first has no objects."""
        current = next_frame(self._last[0] if self._last else None, frame, time, self._mask)
        labels = np.zeros(current.frame.pixels.shape[:2], np.int32)
        objects: tuple[MovingObject, ...] = ()
        if self._last:
            previous, taken = self._last
            objects = self._find(paired(current.frame, previous.frame), taken, labels)
        self._last = current, labels > 0
        return Scene(labels, objects, current.interval or None)

    def _find(
        self, pair: FramePair, taken: Bools, labels: NDArray[np.int32]
    ) -> tuple[MovingObject, ...]:
        """Fill `labels`. The pair runs backwards, so that its flow lies on this frame's grid."""
        threads = thread_count(self._threads, labels.size)
        back = solve(pair, self._preset, threads)
        if (motion := cell_motion(back, taken)) is None:
            self._memory = None
            self._identities.forget()
            return ()
        self._memory = self._memory or (Movers(motion.speed.shape), Background(pair.shape, threads))
        movers, background = self._memory
        sure, doubtful = movers.update(motion)
        mask, touched = background.outline(pair.first, back.vectors, motion, sure)
        if pair.valid is not None:
            mask &= pair.valid
            touched &= motion.valid & to_cells(mask)
        groups, count = ndimage.label(touched)
        groups *= (np.bincount(groups[sure], minlength=count + 1) >= _LEAST_SURE)[groups]
        movers.settle(groups > 0)
        background.learn(pair.first, (groups > 0) | doubtful | ~motion.valid)

        objects = []
        for id, cells in self._identities.update(groups, motion).items():
            window, shape = _pixels(cells, mask)
            labels[window][shape] = id
            objects.append(_described(id, pair, back, motion, window, shape))
        return tuple(objects)


def _pixels(cells: Cells, mask: Bools) -> tuple[Window, Bools]:
    """The window around some cells, and the marked pixels of those cells within it."""
    (left, top), (right, bottom) = cells.min(axis=1).tolist(), (cells.max(axis=1) + 1).tolist()
    chosen = np.zeros((bottom - top, right - left), bool)
    chosen[cells[1] - top, cells[0] - left] = True
    window = np.s_[top * CELL : bottom * CELL, left * CELL : right * CELL]
    return window, mask[window] & to_pixels(chosen, mask[window].shape)


def _described(
    id: int, pair: FramePair, back: Flow, motion: CellMotion, window: Window, shape: Bools
) -> MovingObject:
    y, x = np.nonzero(shape)
    y, x = y + window[0].start, x + window[1].start
    box = int(x.min()), int(y[0]), int(np.ptp(x)) + 1, int(y[-1] - y[0]) + 1
    centre, velocity = np.array([x.mean(), y.mean()]), Velocity()
    samples = sample(back, _LINES, interior(shape), window)
    if found := crossing(pair, samples, Model("translation", centre, 1.0), _PASSES):
        vector, (covariance, freedom) = found
        camera = homography_flow(motion.matrix, centre[:1], centre[1:]).ravel()
        errors = Errors(covariance + _CAMERA_BIAS * motion.scatter**2 * np.eye(2), freedom)
        velocity = as_velocity(camera - vector, errors)
    return MovingObject(id, box, tuple(centre.tolist()), len(x), velocity)
