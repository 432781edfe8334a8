"""A pair of frames at halving sizes."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, cast, load, store, view
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of
from sureflow.flow import Bools
from sureflow.frames import FramePair
from sureflow.imaging.holes import fill_holes
from sureflow.imaging.level import BORDER, Bytes, Level, extend_row, new_level
from sureflow.imaging.quantise import quantise
from sureflow.imaging.tone import Tone, choose_tones

_BAND = 16  # rows


def new_pyramid(shape: tuple[int, int], count: int) -> list[Level]:
    """`count` levels, finest first, whose pixels are not yet set."""
    return [new_level(-(-shape[0] >> k), -(-shape[1] >> k)) for k in range(count)]


def load_frames(
    pair: FramePair, levels: list[Level], tones: tuple[Tone, Tone] | None = None
) -> list[Step]:
    """The steps that fill a pyramid. Pixels that are not valid get their surroundings' grey."""
    tones = tones or choose_tones(pair)
    steps = [quantising(frame, tones[side], levels[0], side) for side, frame in enumerate(pair[:2])]
    if pair.valid is not None:
        steps += fill_holes(levels[0], pair.valid)
    return steps + halvings(levels, first_side=0)


def load_coverage(valid: Bools, levels: list[Level]) -> list[Step]:
    """The steps that fill a pyramid with the share of valid pixels, from 0 to 255."""
    rows = valid.view(np.uint8)
    rows.flags.writeable = False
    tone = Tone(centre=0.0, scale=1.0, levels=255.0, base=0.0, bends=False)
    sides = [quantising(rows, tone, levels[0], side) for side in (0, 1)]
    return sides + halvings(levels, first_side=0)


def quantising(frame: NDArray[Any], tone: Tone, level: Level, side: int) -> Step:
    """The step that fills one side of the finest level."""
    return quantise, frame.reshape(level.height, -1), tone, level, side


def halvings(levels: list[Level], first_side: int) -> list[Step]:
    """The steps that fill each level from the one before it."""
    return [(halve, fine, coarse, first_side) for fine, coarse in pairwise(levels)]


@kernel
def halve(crew: Crew, fine: Level, coarse: Level, first_side: int) -> None:
    """Filter by (1, 3, 3, 1) / 8 each way and keep every second pixel."""
    for band in bands_of(crew, coarse.height, _BAND):
        for side in range(first_side, 2):
            source, target = fine.pixels[side], coarse.pixels[side]
            for y in band_rows(band, coarse.height, _BAND):
                top = BORDER + 2 * y - 1
                for x in range(0, coarse.width, 16):
                    left = BORDER + 2 * x - 1
                    outer = _halved_row(source, top, left) + _halved_row(source, top + 3, left)
                    inner = _halved_row(source, top + 1, left) + _halved_row(source, top + 2, left)
                    mean = (outer + inner * 3 + 32) >> 6
                    store(target, (BORDER + y, BORDER + x), cast(mean, np.uint8))
                extend_row(target, y, coarse.height, coarse.width)


@inline
def _halved_row(image: Bytes, y: int, x: int) -> Lanes:
    left = view(load(image, (y, x), 32), np.uint16)
    right = view(load(image, (y, x + 2), 32), np.uint16)
    return (left & 255) + (right >> 8) + ((left >> 8) + (right & 255)) * 3
