"""A picture of the scene without its objects, which outlines them more finely than flow can."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, band_rows, bands_of, run
from sureflow.analysis.camera import dense_flow
from sureflow.analysis.objects.cells import CELL, to_cells, widened
from sureflow.analysis.objects.movers import CellMotion
from sureflow.analysis.potential import Carrier, lengths
from sureflow.flow import Bools, Floats
from sureflow.imaging.warp import warp_step

_VARIANCE = 3  # the plate's channel after red, green and blue
_FIXED = 0.25  # px: a camera that moves less leaves the plate as it is, and so sharp
_RATE, _MOVING_RATE = 0.1, 0.5  # of learning, for each sighting
_TURNS = 4  # frames between the sightings of a fixed camera
_LEARNT = 3  # sightings after which the plate counts in full
_NOISE = 0.012  # the least deviation, as a share of the frame's range...
_FLICKER = 0.03  # ...and of a pixel's brightness
_REACH = 8  # cells around a sure mover in which its outline is sought
_SHARE = 0.35  # of that mover's speed, above which a pixel's motion speaks for it
_CHANGE = 2.0  # deviations from the plate, above which its colour does
_STILLEST, _FASTEST, _COLOUR = -0.6, 1.0, 1.75  # the limits of each vote
_BAND = 4  # rows of cells


class _Votes(NamedTuple):
    """What the pixels of each cell are judged by."""

    speed: Floats
    """Of the mover nearby; 0 if there is none."""
    camera: Floats
    doubt: Floats
    """px by which the flow may overstate their speed."""
    trust: Floats
    """In the plate, from 0 to 1."""


class Background:
    """Each pixel's mean colour and its variance, kept in step with the camera."""

    def __init__(self, shape: tuple[int, int], threads: int) -> None:
        self._threads, self._count, self._rate, self._floor = threads, 0, _RATE, 0.0
        self._plate = np.zeros((*shape, 4), np.float32)
        self._votes = np.zeros((shape[0] + 2, shape[1] + 2), np.float32)
        self._sightings = np.zeros_like(to_cells(self._plate[..., 0]))
        self._carrier = Carrier(self._sightings.shape)

    def outline(
        self, image: NDArray[Any], back: Floats, motion: CellMotion, sure: Bools
    ) -> tuple[Bools, Bools]:
        """The pixels near sure movers that move or look like them, and the cells that hold any."""
        self._follow_camera(motion)
        self._follow_exposure(image)
        groups, _ = ndimage.label(sure)
        group, speed = groups[sure], motion.speed[sure]
        typical = np.zeros_like(motion.speed)  # weighted by speed, since the flow's rim is slow
        typical[sure] = np.bincount(group, speed**2)[group] / np.bincount(group, speed)[group]
        trust = np.minimum(self._sightings / _LEARNT, 1)
        cells = _Votes(widened(typical, _REACH), motion.camera, motion.sigma, trust)
        mask, touched = np.zeros(image.shape[:2], bool), np.zeros_like(sure)
        vote = _vote, image, back, self._plate, self._floor, cells, self._votes
        run([vote, (_count_votes, self._votes, cells.speed, mask, touched)], self._threads)
        return mask, touched

    def learn(self, image: NDArray[Any], busy: Bools) -> None:
        """Take in the cells that are not `busy`, nor next to one that is."""
        free = ~widened(busy, 1)
        if self._rate == _RATE:  # the settled rows of a fixed camera take turns, to save time
            self._count += 1
            due = np.arange(len(free))[:, None] % _TURNS == self._count % _TURNS
            free &= due | (self._sightings < 1 / _RATE)
        rates = np.maximum(1 / (self._sightings + 1), self._rate) * free
        self._sightings += free
        run([(_learn, image, rates, self._floor, self._plate)], self._threads)

    def _follow_camera(self, motion: CellMotion) -> None:
        self._rate = _RATE
        if lengths(motion.camera).max() > _FIXED:
            self._rate = _MOVING_RATE
            back = dense_flow(motion.matrix, self._plate.shape)
            old, self._plate = self._plate, np.empty_like(self._plate)
            run([warp_step(old, back, self._plate)], self._threads)
            inside = self._carrier.advance(motion.camera / np.float32(CELL))
            self._sightings = self._carrier(self._sightings) * inside

    def _follow_exposure(self, image: NDArray[Any]) -> None:
        sparse, green = np.s_[:: 4 * CELL, :: 4 * CELL], min(image.shape[2] - 1, 1)
        now, before = image[sparse][..., green].astype(float), self._plate[sparse][..., green]
        self._floor = float(_NOISE * np.ptp(now)) ** 2 + 1e-30
        known = (self._sightings[::4, ::4] > 0) & (before != 0)
        gain = np.median(now[known] / before[known]) if known.any() else 1
        if abs(gain - 1) > _FLICKER:
            self._plate *= np.float32(gain)


@kernel
def _vote(
    crew: Crew,
    image: NDArray[Any],
    back: Floats,
    plate: Floats,
    floor: float,
    cells: _Votes,
    votes: Floats,
) -> None:
    """Fill `votes`, which has a margin of 1 px, with each pixel's evidence for being an object."""
    height, width = plate.shape[:2]
    for band in bands_of(crew, height, _BAND * CELL):
        for y in band_rows(band, height, _BAND * CELL):
            votes[y + 1] = _STILLEST
            row = y // CELL
            for column in range(cells.speed.shape[1]):
                if cells.speed[row, column] == 0:
                    continue
                for x in band_rows(column, width, CELL):
                    u = back[y, x, 0] + cells.camera[0, row, column]
                    v = back[y, x, 1] + cells.camera[1, row, column]
                    speed = math.sqrt(u * u + v * v) - cells.doubt[row, column]
                    moves = speed / (_SHARE * cells.speed[row, column]) - 1
                    moves = min(max(moves, _STILLEST), _FASTEST)
                    change, expected = _change(image, plate, floor, y, x)
                    differs = (change - _CHANGE**2 * expected) / (change + _CHANGE**2 * expected)
                    votes[y + 1, x + 1] = moves + cells.trust[row, column] * _COLOUR * differs


@kernel
def _count_votes(crew: Crew, votes: Floats, speed: Floats, mask: Bools, touched: Bools) -> None:
    """Mark the pixels whose 3x3 neighbourhood votes for an object, and their cells."""
    height, width = mask.shape
    for band in bands_of(crew, height, _BAND * CELL):
        for y in band_rows(band, height, _BAND * CELL):
            for column in range(speed.shape[1]):
                if speed[y // CELL, column] == 0:
                    continue
                for x in band_rows(column, width, CELL):
                    total = 0.0
                    for row in range(y, y + 3):
                        total += votes[row, x] + votes[row, x + 1] + votes[row, x + 2]
                    if total > 0:
                        mask[y, x] = touched[y // CELL, column] = True


@kernel
def _learn(crew: Crew, image: NDArray[Any], rates: Floats, floor: float, plate: Floats) -> None:
    height, width = plate.shape[:2]
    for band in bands_of(crew, height, _BAND * CELL):
        for y in band_rows(band, height, _BAND * CELL):
            for column in range(rates.shape[1]):
                if rates[y // CELL, column] > 0:
                    for x in band_rows(column, width, CELL):
                        _learn_pixel(image, rates[y // CELL, column], floor, plate, y, x)


@inline
def _learn_pixel(
    image: NDArray[Any], rate: float, floor: float, plate: Floats, y: int, x: int
) -> None:
    change, expected = _change(image, plate, floor, y, x)
    # A first sighting has no variance, and a stray one must not blind the pixel.
    change = min(change, 9 * expected) if rate < 1 else 0
    plate[y, x, _VARIANCE] += rate * (change - plate[y, x, _VARIANCE])
    for k in range(3):
        plate[y, x, k] += rate * (image[y, x, min(k, image.shape[2] - 1)] - plate[y, x, k])


@inline
def _change(
    image: NDArray[Any], plate: Floats, floor: float, y: int, x: int
) -> tuple[float, float]:
    """A pixel's mean squared difference from the plate, and what is usual for the background."""
    change = brightness = 0.0
    for k in range(3):
        change += (image[y, x, min(k, image.shape[2] - 1)] - plate[y, x, k]) ** 2
        brightness += plate[y, x, k] ** 2
    return change / 3, plate[y, x, _VARIANCE] + floor + _FLICKER**2 / 3 * brightness
