"""One pair to fit on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

SHAPE = (384, 768)


class Example(NamedTuple):
    """Two grey frames and the truth between them."""

    kind: str
    first: np.ndarray
    second: np.ndarray
    truth: np.ndarray
    occluded: np.ndarray
    earlier: tuple[np.ndarray, ...] = ()
    """In a clip, the frames before the first."""
