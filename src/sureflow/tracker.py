"""Flow through a clip, one frame at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from sureflow._runtime.threads import thread_count
from sureflow.engine.presets import find_preset
from sureflow.engine.temporal.follower import EngineFollower
from sureflow.errors import InputError
from sureflow.flow import Flow
from sureflow.frames import TimedFrame, as_mask, next_frame, paired
from sureflow.options import PresetName

if TYPE_CHECKING:
    from sureflow.papers.methods.tracking.follower import MethodFollower, TrackerMethod

_WIDEST_PACE = 5.0  # after a longer or shorter interval than this, the past says nothing


class _State(NamedTuple):
    """All that a tracker remembers. An update replaces it in one assignment."""

    last: TimedFrame
    memory: Any = None
    """The follower's own."""
    interval: float = 0.0
    """That the remembered flow spans; 0 if there is none."""
    repeats: float = 0.0
    """The time for which the last frame has been shown again."""

    def pace(self, interval: float) -> float | None:
        """The next interval over the remembered one; None if the past says nothing of it."""
        pace = interval / self.interval if self.interval else 0.0
        return pace if 1 / _WIDEST_PACE <= pace <= _WIDEST_PACE else None


class Tracker:
    """Estimates the flow from each frame of a clip to the next, and learns from the ones before.

    Use one tracker for each clip, from one thread at a time.

    Parameters
    ----------
    preset : {"fast", "balanced", "accurate"}, optional
        How much time to spend; "balanced" by default.
    method : {"condensation", "sum-difference"} or options, optional
        One of the papers' own algorithms in place of a preset, by name or as a `Condensation` or
        `SumDifferenceInTime`. What it cannot measure is not `valid`.
    mask : (H, W) array, optional
        True where pixels are to be used, in every frame.
    threads : int, optional
        The most threads to use; all cores by default. The result does not depend on it.
    """

    def __init__(
        self,
        preset: PresetName | None = None,
        *,
        method: TrackerMethod | None = None,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> None:
        thread_count(threads, 1)
        self._follower = _follower(preset, method)
        self._mask, self._threads = as_mask(mask), threads
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far, so that another clip can start."""
        self._state: _State | None = None

    def update(self, frame: ArrayLike, time: float | None = None) -> Flow | None:
        """Take the next frame.

        Parameters
        ----------
        frame : (H, W), (H, W, 3) or (H, W, 4) array
            As for `estimate`. It is copied, so its buffer can be used again.
        time : float, optional
            When it was taken, in any unit. Without times, frames are taken as evenly spaced. If
            time does not advance, the earlier motion is forgotten.

        Returns
        -------
        Flow or None
            From the previous frame to this one, in pixels; None for the first frame.

        Raises
        ------
        InputError
            If the frame cannot be used or its size has changed. The tracker is then as it was.
            After Ctrl-C too, the same frame can be given again.
        """
        state = self._state
        current = next_frame(state.last if state else None, frame, time, self._mask)
        if state is None:
            self._state = _State(current)
            return None
        pair = paired(state.last.frame, current.frame)
        threads = thread_count(self._threads, pair.shape[0] * pair.shape[1])
        interval = 1.0 if current.interval is None else current.interval
        if pair.repeated:  # the next new frame will have moved on from the last new one
            flow = self._follower.still(pair, threads)
            self._state = state._replace(last=current, repeats=state.repeats + interval)
            return flow
        # The memory changes in place, so an interrupt must find the tracker without it.
        self._state = state._replace(memory=None)
        interval = interval and interval + state.repeats
        flow, memory = self._follower.advance(pair, state.memory, state.pace(interval), threads)
        lost = flow.cut or (pair.valid is not None and not pair.valid.any())
        self._state = _State(current, memory, 0.0 if lost else interval)
        return flow


def _follower(
    preset: PresetName | None, method: TrackerMethod | None
) -> EngineFollower | MethodFollower:
    if method is None:
        return EngineFollower(find_preset(preset))
    if preset is not None:
        raise InputError("give a preset or a method, not both")
    from sureflow.papers.methods.tracking.follower import MethodFollower  # presets need not load it

    return MethodFollower(method)
