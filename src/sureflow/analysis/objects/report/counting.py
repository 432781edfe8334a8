"""Count the crossings of a line. Points are x + iy, in px."""

from __future__ import annotations

from typing import NamedTuple


class Crossing(NamedTuple):
    """An object's centre passing a counting line."""

    line: int
    """Its place among the survey's lines, from 0."""
    direction: int
    """1 from left to right, for someone who looks along the line from its first point; else -1."""
    frame: int
    """The first on the far side."""
    time: float
    """Between that frame and the one before. NaN if the frames have no times."""


class Fix(NamedTuple):
    """Where an object was, and when."""

    place: complex
    frame: int
    time: float


class Gate:
    """Watches one object at one line. A crossing counts once the object is clear of the line."""

    def __init__(self, number: int, start: complex, end: complex) -> None:
        self._number, self._start, self._along = number, start, end - start
        self._side, self._pending = 0, list[Crossing]()
        self._counted: list[Crossing] = []

    @property
    def crossings(self) -> list[Crossing]:
        """With the last one too, if the object is not yet clear."""
        return self._counted + self._pending

    def follow(self, before: Fix, now: Fix, clearance: float) -> None:
        """Take a step. An outline that flickers by less than `clearance` px counts only once."""
        one, other = ((fix.place - self._start) / self._along for fix in (before, now))
        was, side = (1 if place.imag > 0 else -1 for place in (one, other))
        self._side = self._side or was
        if side != was:
            share = one.imag / (one.imag - other.imag)
            meets = side != self._side and 0 <= (one + share * (other - one)).real <= 1
            time = before.time + share * (now.time - before.time)
            self._pending = [Crossing(self._number, side, now.frame, time)] if meets else []
        if abs(other.imag * self._along) > clearance:
            self._side, self._counted, self._pending = side, self.crossings, []
