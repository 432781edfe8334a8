"""One size of a pair of frames: 8-bit grey, with a border of repeated pixels."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline
from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import full, load, store

Bytes: TypeAlias = NDArray[np.uint8]

BORDER = 16  # px on each side, and more on the right up to a whole number of vectors


class Level(NamedTuple):
    """Pixel (x, y) of frame `side` is `pixels[side, BORDER + y, BORDER + x]`."""

    pixels: Bytes
    height: int
    width: int

    @property
    def frames(self) -> Bytes:
        """Both frames without their borders, as a (2, H, W) view."""
        return self.pixels[:, BORDER : BORDER + self.height, BORDER : BORDER + self.width]


def new_level(height: int, width: int) -> Level:
    """A level whose pixels are not yet set."""
    shape = 2, height + 2 * BORDER, -(-width // 32) * 32 + 2 * BORDER
    return Level(aligned(shape, np.uint8), height, width)


@inline
def extend_row(image: Bytes, y: int, height: int, width: int) -> None:
    """Repeat a finished row's end pixels into the border, and the first or last row beyond."""
    row, pitch = BORDER + y, image.shape[1]
    store(image, (row, 0), full(image[row, BORDER], np.uint8, 16))
    last = full(image[row, BORDER + width - 1], np.uint8, 16)
    for x in range(BORDER + width, pitch, 16):
        store(image, (row, min(x, pitch - 16)), last)
    if y == 0 or y == height - 1:
        for beyond in range(0 if y == 0 else row, row + 1 + (BORDER if y == height - 1 else 0)):
            for x in range(0, pitch, 32):
                store(image, (beyond, x), load(image, (row, x), 32))
