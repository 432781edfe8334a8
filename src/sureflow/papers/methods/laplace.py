"""Laplace's equation along rows. Between two known values, its solution is the straight line."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, band_rows, bands_of
from sureflow.flow import Floats
from sureflow.imaging.planes import BAND

OPEN = 2**30  # longer than any gap


@kernel
def bridge_rows(crew: Crew, values: Floats, gaps: NDArray[np.int32]) -> None:
    """Fill (count, H, W) `values` between known ones, wherever no shorter gap has been bridged.

    `gaps` starts as 0 where values are known and `OPEN` elsewhere. It keeps the length of each
    pixel's bridge, so a second call on the transposes can add the columns.
    """
    height, width = gaps.shape
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            left = -1
            for right in range(width):
                if gaps[y, right]:
                    continue
                if 0 <= left < right - 1:
                    _bridge(values, gaps, y, left, right)
                left = right


@inline
def _bridge(values: Floats, gaps: NDArray[np.int32], y: int, left: int, right: int) -> None:
    length = right - left
    for x in range(left + 1, right):
        if length < gaps[y, x]:
            gaps[y, x], share = length, (x - left) / length
            for k in range(len(values)):
                start = values[k, y, left]
                values[k, y, x] = start + (values[k, y, right] - start) * share
