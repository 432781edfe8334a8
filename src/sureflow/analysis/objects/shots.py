"""Carry the object tracker from frame to frame, past repeats, blank frames and scene cuts."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sureflow.analysis.objects.detection import Memory, Timing, detect, first_memory
from sureflow.analysis.objects.motion.cell_motion import cell_motion
from sureflow.analysis.objects.picture import read_picture
from sureflow.analysis.objects.repeats import Activity, Change
from sureflow.analysis.objects.scene import MovingObject, Scene
from sureflow.analysis.regions import Velocity
from sureflow.flow import Flow
from sureflow.frames import CheckedFrame, FramePair, TimedFrame, paired

_MOST_BLANK = 4  # frames that a flow may span
_MOST_REPEATS = 5  # in a row; with more, things have really stopped
_WIDEST_PACE = 5.0


class _Stretch(NamedTuple):
    """Some frames in a row, and the time that they took; NaN if unknown."""

    frames: int = 0
    time: float = 0.0

    def plus(self, frame: TimedFrame) -> _Stretch:
        return _Stretch(self.frames + 1, self.time + (frame.interval or np.nan))

    def over(self, other: _Stretch) -> float:
        """Its length as a multiple of the other's: by time, or failing that by frames."""
        if not other.frames:
            return 1.0
        return self.time / other.time if self.time + other.time > 0 else self.frames / other.frames


class Shot(NamedTuple):
    """The last new frame, and what is known up to it."""

    frame: CheckedFrame
    memory: Memory
    objects: tuple[MovingObject, ...] = ()
    activity: Activity = Activity()
    frozen: bool = False
    """Whether it too was a repeat, one too many."""
    step: _Stretch = _Stretch()
    """From the new frame before it."""
    repeats: _Stretch = _Stretch()
    blanks: _Stretch = _Stretch()
    """Both since it."""

    @classmethod
    def begun(cls, frame: CheckedFrame, ids_given: int, threads: int) -> Shot:
        alone = paired(frame, frame)
        picture = read_picture(alone.first, alone.valid, None, threads)
        return cls(frame, first_memory(picture, ids_given))

    def after_blank(self, current: TimedFrame) -> Shot:
        return self._replace(blanks=self.blanks.plus(current))

    def after(
        self, current: TimedFrame, pair: FramePair, back: Flow, threads: int
    ) -> tuple[Shot, Scene]:
        """With a frame that shows something. The `pair` and its flow lead `back` from it."""
        # The pair has covered up what either frame lacks, and the next pair may need that part.
        alone = pair if self.frame.valid is None else paired(current.frame, current.frame)
        last, taken = self.memory.picture, self.memory.taken
        picture = read_picture(alone.first, alone.valid, last.levels, threads)
        change = Change.between(picture, last, back)
        repeated = (back.repeated and not self.frozen) or change.on(taken).repeats(self.activity)
        if repeated and self.repeats.frames < _MOST_REPEATS:
            return self._replace(repeats=self.repeats.plus(current)), self._held(current, alone)

        motion = None
        if not back.cut and self.blanks.frames <= _MOST_BLANK:
            motion = cell_motion(pair, back, (picture, last), self.memory.scenery, taken, threads)
        if motion is None:
            scene = replace(empty_scene(current), camera=np.full((3, 3), np.nan))
            return Shot.begun(current.frame, self.memory.identities.given, threads), scene

        step, span = self.blanks.plus(current), self.repeats.plus(current)
        pace = min(max(step.over(self.step), 1 / _WIDEST_PACE), _WIDEST_PACE)
        timing = Timing(pace, _Stretch().plus(current).over(step))
        memory, labels, objects = detect(self.memory, pair, picture, motion, timing, threads)
        interval = span.time if span.time > 0 else None
        scene = Scene(
            labels, objects, interval, span.frames, current.time, motion.scenery.camera.forward
        )
        activity = change.on(memory.taken)
        return Shot(current.frame, memory, objects, activity, bool(back.repeated), step), scene

    def _held(self, current: TimedFrame, alone: FramePair) -> Scene:
        """A repeated frame shows where things were, and nothing of how they move."""
        labels, _ = self.memory.outlines(alone)
        objects = tuple(replace(each, velocity=Velocity()) for each in self.objects)
        return Scene(labels, objects, current.interval or None, time=current.time)


def empty_scene(current: TimedFrame) -> Scene:
    labels = np.zeros(current.frame.pixels.shape[:2], np.int32)
    return Scene(labels, interval=current.interval or None, time=current.time)
