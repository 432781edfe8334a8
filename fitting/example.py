"""One pair to fit on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

SHAPE = (384, 768)
PLACES = np.stack(np.indices(SHAPE, np.float32)[::-1], axis=-1)  # each pixel's (x, y)


class Example(NamedTuple):
    """Two grey frames and the truth between them."""

    kind: str
    first: np.ndarray
    second: np.ndarray
    truth: np.ndarray
    occluded: np.ndarray
    earlier: tuple[np.ndarray, ...] = ()
    """In a clip, the frames before the first."""


def outside(places: np.ndarray) -> np.ndarray:
    """Which (x, y) lie beyond the frame."""
    return ((places < -0.5) | (places > np.array(SHAPE[::-1]) - 0.5)).any(axis=-1)
