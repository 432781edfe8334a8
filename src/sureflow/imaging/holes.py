"""Paint over unusable pixels smoothly, so that a hole's outline is not mistaken for texture."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from sureflow._runtime.jit import kernel
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of
from sureflow.flow import Bools
from sureflow.imaging.level import BORDER, Level, extend_row, new_level

_BAND = 32  # rows


def fill_holes(level: Level, valid: Bools) -> list[Step]:
    """The steps that average the valid pixels down to one, then interpolate back into the holes."""
    stack = [(level, valid)]
    while stack[-1][1].size > 1:
        height, width = ((length + 1) // 2 for length in stack[-1][1].shape)
        stack.append((new_level(height, width), np.empty((height, width), bool)))
    pairs = list(pairwise(stack))
    down = [(_push, *fine, *coarse) for fine, coarse in pairs]
    return [*down, *((_pull, *fine, coarse) for fine, (coarse, _) in reversed(pairs))]


@kernel
def _push(crew: Crew, fine: Level, known: Bools, coarse: Level, coarse_known: Bools) -> None:
    for band in bands_of(crew, coarse.height, _BAND):
        for y in band_rows(band, coarse.height, _BAND):
            for x in range(coarse.width):
                count = first = second = 0
                for corner in range(4):
                    row = min(2 * y + (corner >> 1), fine.height - 1)
                    column = min(2 * x + (corner & 1), fine.width - 1)
                    if known[row, column]:
                        count += 1
                        first += fine.pixels[0, BORDER + row, BORDER + column]
                        second += fine.pixels[1, BORDER + row, BORDER + column]
                coarse_known[y, x] = count > 0
                coarse.pixels[0, BORDER + y, BORDER + x] = first / max(count, 1) + 0.5
                coarse.pixels[1, BORDER + y, BORDER + x] = second / max(count, 1) + 0.5


@kernel
def _pull(crew: Crew, fine: Level, known: Bools, coarse: Level) -> None:
    for band in bands_of(crew, fine.height, _BAND):
        for side in range(2):
            source = coarse.pixels[side]
            for y in band_rows(band, fine.height, _BAND):
                near = BORDER + y // 2
                far = BORDER + min(max(y // 2 + 2 * (y & 1) - 1, 0), coarse.height - 1)
                for x in range(fine.width):
                    if not known[y, x]:
                        own = BORDER + x // 2
                        other = BORDER + min(max(x // 2 + 2 * (x & 1) - 1, 0), coarse.width - 1)
                        total = 9 * source[near, own] + 3 * source[near, other]
                        total += 3 * source[far, own] + source[far, other]
                        fine.pixels[side, BORDER + y, BORDER + x] = (total + 8) // 16
                extend_row(fine.pixels[side], y, fine.height, fine.width)
