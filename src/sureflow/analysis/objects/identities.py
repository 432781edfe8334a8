"""Keep each object's id from frame to frame, also while it is hidden or touches another."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow.analysis.objects.cells import CELL
from sureflow.analysis.objects.movers import CellMotion
from sureflow.analysis.samples import Doubles

Cells: TypeAlias = NDArray[np.intp]  # (2, N): columns and rows

_PATIENCE = 30  # frames for which an unseen object is expected to go on as it went
_LEAST_OVERLAP = 0.15  # of the smaller of a track and a group
_LEAST_PART = 0.3  # of a track's size, for it to be told apart within a group
_SMOOTHING = 0.3  # the newest frame's share in a track's velocity


@dataclass(eq=False)
class _Track:
    """Lengths are in cells."""

    low: Doubles
    high: Doubles
    size: float
    velocity: Doubles
    """Its own, in px a frame."""
    unseen: int = 0
    id: int = 0
    """0 until it has been seen in two frames running."""

    def advance(self, motion: CellMotion) -> None:
        last = np.array(motion.speed.shape[::-1]) - 1
        x, y = np.clip((self.low + self.high) / 2, 0, last).astype(int)
        step = (self.velocity + motion.camera[:, y, x]) / CELL
        self.low, self.high, self.unseen = self.low + step, self.high + step, self.unseen + 1

    def see(self, cells: Cells, velocity: Doubles) -> None:
        self.low, self.high, self.unseen = cells.min(axis=1) - 0.5, cells.max(axis=1) + 0.5, 0
        self.size += _SMOOTHING * (cells.shape[1] - self.size)
        self.velocity = self.velocity + _SMOOTHING * (velocity - self.velocity)

    def misfit(self, cells: Cells, own: Doubles) -> Doubles:
        """How badly each cell suits this track, in place and in velocity."""
        beyond = np.maximum(np.maximum(self.low[:, None] - cells, cells - self.high[:, None]), 0)
        astray = (own - self.velocity[:, None]) / (np.hypot(*self.velocity) / 2 + 0.1)
        misfit: Doubles = (beyond**2).sum(axis=0) + np.minimum((astray**2).sum(axis=0), 9)
        return misfit


class Identities:
    """Matches each frame's groups of cells to the objects seen so far."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ids = count(1)

    def forget(self) -> None:
        """End every track. No id is ever used again."""
        self._tracks = []

    def update(self, groups: NDArray[np.int32], motion: CellMotion) -> dict[int, Cells]:
        """The cells of each object, by id. `groups` numbers the connected sets of cells."""
        claims = defaultdict(list)
        sizes = np.bincount(groups.ravel())
        for track in self._tracks:  # oldest first
            track.advance(motion)
            claims[_claimed(track, groups, sizes)].append(track)
        found = {}
        everywhere = np.array(np.nonzero(groups)[::-1])
        numbers = groups[everywhere[1], everywhere[0]]
        for number in np.unique(numbers):
            cells = everywhere[:, numbers == number]
            own = motion.own[:, cells[1], cells[0]].astype(float)
            for track, part in _divided(claims[number] or [self._new(own)], cells, own):
                if track.unseen:  # so not new in this frame
                    track.id = track.id or next(self._ids)
                    found[track.id] = cells[:, part]
                track.see(cells[:, part], _typical(own[:, part]))
        self._tracks = [
            each for each in self._tracks if each.unseen < (_PATIENCE if each.id else 1)
        ]
        return dict(sorted(found.items()))

    def _new(self, own: Doubles) -> _Track:
        nowhere = np.zeros(2)
        self._tracks.append(_Track(nowhere, nowhere, own.shape[1], _typical(own)))
        return self._tracks[-1]


def _claimed(track: _Track, groups: NDArray[np.int32], sizes: NDArray[np.intp]) -> int:
    """The group that fills most of the track's box; 0 if none does enough."""
    left, top, right, bottom = (max(round(end + 0.5), 0) for end in (*track.low, *track.high))
    overlaps = np.bincount(groups[top:bottom, left:right].ravel(), minlength=1)
    overlaps[0] = 0
    best = int(overlaps.argmax())
    return best if overlaps[best] > _LEAST_OVERLAP * min(track.size, sizes[best]) else 0


def _divided(
    tracks: list[_Track], cells: Cells, own: Doubles
) -> list[tuple[_Track, NDArray[np.bool_] | slice]]:
    """Share a group among the tracks that claim it, if parts of it really move as they do."""
    if len(tracks) == 1:
        return [(tracks[0], slice(None))]
    heading = _typical(own)
    # Of tracks that move alike, the oldest that is not a mere fragment stands for all.
    least = _LEAST_PART * min(max(track.size for track in tracks), cells.shape[1])
    distinct: list[_Track] = []
    for track in sorted(tracks, key=lambda track: track.size < least):
        if all(_differ(track.velocity, other.velocity) for other in distinct):
            distinct.append(track)
    owners = np.argmin([track.misfit(cells, own) for track in distinct], axis=0)
    present = [
        track
        for k, track in enumerate(distinct)
        if np.count_nonzero(owners == k) > _LEAST_PART * max(track.size, least)
        and not _differ(_typical(own[:, owners == k]), track.velocity)
    ] or [min(distinct, key=lambda track: _differ(track.velocity, heading))]
    owners = np.argmin([track.misfit(cells, own) for track in present], axis=0)
    return [(track, owners == k) for k, track in enumerate(present)]


def _differ(one: Doubles, other: Doubles) -> bool:
    return bool(np.hypot(*(one - other)) > 0.7 * max(np.hypot(*one), np.hypot(*other)))


def _typical(own: Doubles) -> Doubles:
    """The mean vector weighted by speed, so that still cells at the rim have no say."""
    speeds = np.hypot(*own) + 1e-9
    typical: Doubles = own @ speeds / speeds.sum()
    return typical
