"""Join fragments into regions, weakest border first.

A border is judged by its mean over its whole length. So a gap in a long outline joins nothing,
as it would if regions only had to touch.
"""

from __future__ import annotations

import heapq

import numpy as np
from numpy.typing import NDArray

from sureflow.flow import Floats


def merged(
    areas: NDArray[np.intp], sides: NDArray[np.int32], strengths: Floats, limit: float, least: int
) -> NDArray[np.int32]:
    """For each fragment, of these `areas`, the one that stands for its region.

    `sides` is (2, N): the two fragments at each step along a border, and `strengths` says how much
    each step divides them. A border stays if its mean reaches `limit`, and both areas `least`.
    """
    count, area = len(areas), areas.tolist()
    keys = np.ravel_multi_index(tuple(np.sort(sides, axis=0)), (count, count))
    keys, which, lengths = np.unique(keys, return_inverse=True, return_counts=True)
    totals = np.bincount(which, strengths, len(keys))
    borders: list[dict[int, tuple[float, int]]] = [{} for _ in range(count)]
    queue: list[tuple[float, int, int]] = []

    def extend(one: int, other: int, total: float, length: int) -> None:
        total_so_far, length_so_far = borders[one].get(other, (0.0, 0))
        total, length = total + total_so_far, length + length_so_far
        borders[one][other] = borders[other][one] = total, length
        heapq.heappush(queue, (total / length, one, other))

    for key, total, length in zip(keys.tolist(), totals.tolist(), lengths.tolist(), strict=True):
        extend(key // count, key % count, total, length)
    joins = []
    while queue:
        mean, one, other = heapq.heappop(queue)
        total, length = borders[one].get(other, (np.nan, 1))
        if total / length != mean:  # that border has grown or gone since
            continue
        if mean >= limit and min(area[one], area[other]) >= least:
            continue
        gone, kept = sorted((one, other), key=lambda each: len(borders[each]))
        for neighbour, border in borders[gone].items():
            del borders[neighbour][gone]
            if neighbour != kept:
                extend(kept, neighbour, *border)
        borders[gone], area[kept] = {}, area[kept] + area[gone]
        joins.append((gone, kept))
    regions = np.arange(count, dtype=np.int32)
    for gone, kept in reversed(joins):
        regions[gone] = regions[kept]
    return regions
