"""Find and follow the things that move through a clip."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureflow._runtime.threads import thread_count
from sureflow.analysis.objects.scene import Scene
from sureflow.analysis.objects.shots import Shot, empty_scene
from sureflow.engine.presets import find_preset
from sureflow.estimation import estimate
from sureflow.flow import Flow
from sureflow.frames import CheckedFrame, TimedFrame, as_mask, next_frame, paired
from sureflow.options import PresetName

_LEAST_SHOWN = 0.01  # of the pixels in use; a frame with fewer is blank


class _State(NamedTuple):
    """All that a tracker knows. It is replaced in one assignment, and never changed."""

    latest: TimedFrame | None = None
    shot: Shot | None = None
    flow: Flow | None = None


class ObjectTracker:
    """Finds moving objects before a fixed, shaking, turning or travelling camera.

    An object is reported once it has gone 2.5 to 9 px, the more where things have been swaying.
    It keeps its id while it rests or is hidden for a while. A scene cut ends all ids.

    Parameters
    ----------
    preset : {"fast", "balanced", "accurate"}
    mask : (H, W) array, optional
        True where pixels are to be used.
    threads : int, optional
        The most threads to use; all cores by default. The result does not depend on it.

    Examples
    --------
    >>> from sureflow.synthetic import park
    >>> clip, tracker = park(velocity=(3, 0), side=24), ObjectTracker()
    >>> scenes = [tracker.update(clip.frame(k)) for k in range(10)]
    >>> [(each.id, round(each.velocity.speed)) for each in scenes[-1].objects]
    [(1, 3)]
    """

    def __init__(
        self,
        preset: PresetName = "balanced",
        *,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> None:
        thread_count(threads, 0)
        find_preset(preset)
        self._preset, self._threads, self._mask = preset, threads, as_mask(mask)
        self.reset()

    def reset(self) -> None:
        """Forget the frames and ids so far, so that another clip can start."""
        self._state = _State()

    @property
    def flow(self) -> Flow | None:
        """From the latest frame back to the one before; None if there was nothing to match."""
        return self._state.flow

    def update(self, frame: ArrayLike, time: float | None = None) -> Scene:
        """Take the next frame.

        Parameters
        ----------
        frame : (H, W), (H, W, 3) or (H, W, 4) array
            As for `estimate`. It is copied, so its buffer can be used again.
        time : float, optional
            When it was taken, in any unit. Without times, frames are taken as evenly spaced.

        Returns
        -------
        Scene
            Without objects for the first frame, and for one that is all NaN or masked. A repeated
            frame has the last one's objects, with unknown velocities.

        Raises
        ------
        InputError
            If the frame cannot be used or its size has changed. The tracker is then as it was.
            After Ctrl-C too, the same frame can be given again.
        """
        latest, shot, _ = self._state
        current, flow = next_frame(latest, frame, time, self._mask), None
        threads = thread_count(self._threads, current.frame.pixels[..., 0].size)
        if self._is_blank(current.frame):
            shot, scene = shot and shot.after_blank(current), empty_scene(current)
        elif shot is None:
            shot, scene = Shot.begun(current.frame, 0, threads), empty_scene(current)
        else:
            # The pair runs backwards, so that its flow lies on this frame's grid.
            pair = paired(current.frame, shot.frame)
            flow = estimate(pair.first, pair.second, self._preset, pair.valid, threads)
            shot, scene = shot.after(current, pair, flow, threads)
        self._state = _State(current, shot, flow)
        return scene

    def _is_blank(self, frame: CheckedFrame) -> bool:
        if frame.valid is None:
            return False
        in_use = frame.valid.size if self._mask is None else np.count_nonzero(self._mask)
        return bool(np.count_nonzero(frame.valid) <= _LEAST_SHOWN * in_use)
