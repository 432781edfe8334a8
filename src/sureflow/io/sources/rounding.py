"""Undo the rounding of a coarse clock.

Matroska counts milliseconds, so 240 frames a second come 4, 4, 5, 4 ms apart, and a speed from one
interval is off by up to 17%. Where stamps keep a steady rate to within a tick, that rate is used.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

WINDOW = 256  # stamps that are fitted together; the first half of them is then settled
TICK = 1 + 1e-6


def steadied(stamps: Iterable[int], period: float | None = None) -> Iterator[tuple[int, float]]:
    """Each of these rising stamps, and its likely value before rounding.

    `period` is the one that a header states, in ticks. It is used only where it fits.
    """
    coming = iter(stamps)
    window = list(islice(coming, WINDOW))
    start = float(window[0]) if window else 0.0
    while window:
        times = _fitted(np.array([start, *window[1:]]), period).tolist()
        more = list(islice(coming, WINDOW // 2))
        settled = WINDOW // 2 if more else len(window)
        yield from zip(window[:settled], times, strict=False)
        window, start = window[settled:] + more, times[settled] if more else 0.0


def _fitted(stamps: NDArray[np.float64], period: float | None) -> NDArray[np.float64]:
    """Straight pieces that stay within a tick of the stamps, as by Douglas and Peucker."""
    if len(stamps) < 2:
        return stamps
    if period:
        # A frame that was dropped shows only if a period is well over a tick.
        periods = np.maximum(np.rint(np.diff(stamps) / period), 1) if period > 2 else 1
        times = stamps[0] + period * np.cumsum(np.r_[0, np.ones(len(stamps) - 1) * periods])
        if np.abs(times - stamps).max() <= TICK:
            return np.asarray(times)
    line = np.linspace(stamps[0], stamps[-1], len(stamps))
    worst = int(np.abs(line - stamps).argmax())
    if abs(line[worst] - stamps[worst]) <= TICK:
        return line
    before = _fitted(stamps[: worst + 1], period)
    after = _fitted(np.r_[before[-1], stamps[worst + 1 :]], period)
    return np.concatenate([before[:-1], after])
