"""What is known of one object, and how each sighting changes that. Lengths are in cells."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sureflow._runtime.jit import kernel
from sureflow.analysis.objects.tracking.blobs import (
    BANDS,
    COLOUR,
    SUPPORT,
    Blob,
    Box,
    U,
    V,
    X,
    Y,
    band_of,
)
from sureflow.flow import Doubles, Floats

# The newest frame's share in...
_VELOCITY_RATE, _APPEARANCE_RATE = 0.4, 0.05
_GROWING, _SHRINKING = 0.3, 0.08  # ...and in the size: what shrinks may just be hidden
_LONGEST_KEPT = 0.995
_CENTRING = 0.3  # of the way to the middle of what is seen, when that leaves the box free to slide
_COASTING = 0.97  # of its velocity that an unseen object keeps in each frame
_LEEWAY, _LEEWAY_SHARE = 0.1, 0.3  # of a cell's velocity: in cells, and of the track's speed
_RARE = 0.01  # share of a colour that has not been seen
_WHOLE = 0.6  # of its area, that must be seen to learn its looks


class Gap(NamedTuple):
    """Nearly empty columns or rows within an object."""

    axis: int
    """0 for columns, and 1 for rows."""
    place: float
    """From 0 to 1 along the object."""
    extent: int
    """Of the object when the gap began."""
    frames: int = 1
    carried: complex = 0j
    """How far the object has gone since."""


class Track(NamedTuple):
    """Vectors are x + iy."""

    box: Box
    velocity: complex
    """Its own, over one frame."""
    area: float
    appearance: Doubles
    longest: complex
    """Its greatest width and height of late."""
    seeds: int
    """Its cells that surely moved, summed over its frames."""
    id: int = 0
    """0 until it has proved itself."""
    age: int = 0
    """Frames in which it was seen, after the first."""
    unseen: int = 0
    """Frames since it was last seen."""
    merged: bool = False
    """Whether it touched another object then."""
    ahead: complex = 0j
    """How far its hidden front may lie beyond its box."""
    rest: float = 0
    """Frames for which it may yet stand still."""
    overlapped: int = 0
    """Frames for which it has lain on an older track."""
    profile: Doubles | None = None
    """How much of it has lately been seen at each place across it and down it."""
    gap: Gap | None = None
    bimodal: int = 0
    """Frames for which two parts of it have moved differently."""

    @classmethod
    def of(cls, blob: Blob) -> Track:
        return cls(blob.box, blob.velocity, blob.area, blob.appearance, blob.box.size, blob.seeds)

    def predicted(self, camera: complex, pace: float) -> Track:
        """In the next frame, whose interval is `pace` times the last one's."""
        velocity = self.velocity * pace * (_COASTING if self.unseen and not self.merged else 1)
        box = Box(self.box.centre + velocity + camera, self.box.size)
        return self._replace(box=box, velocity=velocity, unseen=self.unseen + 1)

    def costs(self, blob: Blob) -> Doubles:
        """How badly each cell suits this track in place, colour and motion: negative log odds."""
        costs = np.empty(blob.area)
        _fill_costs(blob.cells, *self.box, self.velocity, self.appearance, costs)
        return costs

    def seen(self, blob: Blob, merged: bool, at_edge: bool) -> Track:
        """After a sighting. A part that is hidden leaves the box nearly as large as it was."""
        fresh = 1.0 if at_edge else 1 / (self.age + 1)  # what comes or goes has no settled size
        rates = max(_SHRINKING, fresh), max(_GROWING, fresh)
        if merged:  # it may have been given cells of the other's
            rates = (max(_SHRINKING, at_edge / 2),) * 2
        (centre, size), (seen, extent) = self.box, blob.box
        x, width = _fitted(centre.real, size.real, seen.real, extent.real, rates, merged)
        y, height = _fitted(centre.imag, size.imag, seen.imag, extent.imag, rates, merged)
        area = self.area + rates[blob.area > self.area] / (2 - at_edge) * (blob.area - self.area)
        whole, looks = not merged and self.shows_whole(blob), self.appearance
        if whole:
            looks = looks + max(_APPEARANCE_RATE, 1 / (self.age + 2)) * (blob.appearance - looks)
        # The box's step is truer than a small thing's flow, but it lags once part is cut off.
        lags = at_edge or not (merged or whole)
        change = blob.velocity - self.velocity if lags else (complex(x, y) - centre) / self.unseen
        trust = 0.5 if merged else min(blob.area / self.area, 1) ** 2
        longest = self.longest * _LONGEST_KEPT
        longest = complex(max(longest.real, width), max(longest.imag, height))
        lost, heading = longest - extent, self.velocity / (abs(self.velocity) or 1)
        return self._replace(
            longest=longest,
            ahead=complex(max(lost.real, 0) * heading.real, max(lost.imag, 0) * heading.imag),
            box=Box(complex(x, y), complex(width, height)),
            velocity=self.velocity + _VELOCITY_RATE * trust * change,
            area=area,
            appearance=looks,
            seeds=self.seeds + blob.seeds,
            age=self.age + 1,
            unseen=0,
            merged=merged,
        )

    @property
    def reach(self) -> Box:
        """Its box, with what may be hidden ahead: a car's front comes out beyond a post."""
        ahead = self.ahead
        return Box(
            self.box.centre + ahead / 2, self.box.size + complex(abs(ahead.real), abs(ahead.imag))
        )

    def shows_whole(self, blob: Blob) -> bool:
        return blob.area > _WHOLE * self.area

    def likeness(self, other: Track) -> float:
        """Of their colours, from 0 to 1 (Bhattacharyya). A part is compared without its bands."""
        ours, theirs = self.appearance, other.appearance
        if 2 * min(self.area, other.area) < max(self.area, other.area):
            ours, theirs = ours.sum(axis=0), theirs.sum(axis=0)
        return float(np.sqrt(ours * theirs).sum()) / BANDS

    def distance(self, other: Track) -> float:
        """To another track, over how far this one may be from where it is expected."""
        reach = math.sqrt(self.area) + self.unseen * (0.3 + abs(self.velocity) / 2)
        return abs(other.box.centre - self.box.centre) / reach


@kernel
def _fill_costs(
    cells: Floats, centre: complex, size: complex, velocity: complex, looks: Doubles, costs: Doubles
) -> None:
    half, leeway = size / 2, _LEEWAY + _LEEWAY_SHARE * abs(velocity)
    for k, cell in enumerate(cells):
        across, down = abs(cell[X] - centre.real), abs(cell[Y] - centre.imag)
        beyond = max(across - half.real, 0) ** 2 + max(down - half.imag, 0) ** 2
        place = beyond / 2 + (across / half.real) ** 2 + (down / half.imag) ** 2
        colour = -math.log(looks[band_of(cell[Y], centre, size), int(cell[COLOUR])] + _RARE)
        astray = (cell[U] - velocity.real) ** 2 + (cell[V] - velocity.imag) ** 2
        trust = min(max(4 * cell[SUPPORT] + 0.25, 0), 1)
        costs[k] = place + colour + trust * math.log1p(astray / leeway**2)


def _fitted(
    centre: float,
    size: float,
    seen_centre: float,
    seen_size: float,
    rates: tuple[float, float],
    merged: bool,
) -> tuple[float, float]:
    """A box's centre and size along one axis, moved just enough to hold what is seen."""
    size += rates[seen_size > size] * (seen_size - size)
    slack = max(size - seen_size, 0) / 2
    centre = min(max(centre, seen_centre - slack), seen_centre + slack)
    return centre + _CENTRING / (1 + merged) * (seen_centre - centre), size
