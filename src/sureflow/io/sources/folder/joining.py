"""One recording that was saved in several stacks."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise

from sureflow.io.sources.source import Frame, Source, Wanted


def joined(name: str, parts: Sequence[Source], places: Sequence[int]) -> Source:
    """`places` number the files, with a gap where one is missing."""
    counts = [part.count or 0 for part in parts]
    firsts = _first_numbers(counts, places)
    numbers = [first + k for first, count in zip(firsts, counts, strict=True) for k in range(count)]
    starts = _starts(parts)
    interval = _interval(parts, starts, firsts)

    def time(index: int, frame: Frame) -> float | None:
        if starts is None:
            return interval and (firsts[index] + frame.number) * interval
        within = frame.time if frame.number else 0.0
        return None if within is None else starts[index] + within

    def read(wanted: Wanted) -> Generator[Frame, None, None]:
        for index, (part, first, count) in enumerate(zip(parts, firsts, counts, strict=True)):
            if (target := wanted(first)) is not None and target < first + count:
                with closing(part.read(partial(_within, wanted, first))) as frames:
                    for frame in frames:
                        yield Frame(frame.pixels, time(index, frame), first + frame.number)

    count = len(numbers)
    return replace(parts[0], name=name, read=read, count=count, interval=interval, numbers=numbers)


def _within(wanted: Wanted, first: int, number: int) -> int | None:
    target = wanted(first + number)
    return None if target is None else target - first


def _first_numbers(counts: list[int], places: Sequence[int]) -> list[int]:
    """Names count either files, and a missing one is as long as the one before it, or frames."""
    steps = [b - a for a, b in pairwise(places)]
    if len({Fraction(count, step) for count, step in zip(counts, steps, strict=False)}) == 1:
        steps = [1] * len(steps)
    return [0, *accumulate(count * step for count, step in zip(counts, steps, strict=False))]


def _starts(parts: Sequence[Source]) -> list[float] | None:
    """When each part began, if one clock runs through all."""
    began = [part.began for part in parts if part.began is not None]
    if len(began) < len(parts) or any(a >= b for a, b in pairwise(began)):
        return None
    return [each - began[0] for each in began]


def _interval(
    parts: Sequence[Source], starts: list[float] | None, firsts: list[int]
) -> float | None:
    """Without one clock, only an interval that all the parts agree on gives times."""
    if starts and firsts[-1]:
        return starts[-1] / firsts[-1]
    stated = [part.interval or math.nan for part in parts if part.count != 1] or [math.nan]
    return (
        stated[0] if all(math.isclose(each, stated[0], rel_tol=0.01) for each in stated) else None
    )
