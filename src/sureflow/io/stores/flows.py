"""A stored run of flows, as it is read back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from sureflow.flow import Flow


class Row(NamedTuple):
    """What is kept beside a flow. NaN is unknown."""

    frame: int
    time: float
    interval: float
    cut: bool | None


class Flows(Sequence[Flow]):
    """A stored run of flows, each read when it is asked for. What a store lacks is None.

    It can be pickled, so that a data loader's workers read the flows themselves.
    """

    numbers: NDArray[np.int64] | None
    """The number, in the source, of each flow's first frame."""
    times: NDArray[np.float64] | None
    """The time of that frame, in seconds."""
    intervals: NDArray[np.float64] | None
    """Seconds from each flow's first frame to its second."""
    cuts: NDArray[np.bool_] | None
    """Whether each flow spans a scene cut."""
    complete: bool | None
    """False if the writing was stopped, or the source was cut off."""
    settings: dict[str, Any] | None
    """The options that the flows were made with."""

    def __init__(
        self,
        read: Callable[[int], Flow],
        count: int,
        columns: Mapping[str, NDArray[Any]],
        record: Mapping[str, Any],
    ) -> None:
        self._read, self._count = read, count
        known = {name: data for name, data in columns.items() if not np.isnan(data).all()}
        self.numbers, self.times, self.intervals, self.cuts = map(known.get, Row._fields)
        self.complete, self.settings = record.get("complete"), record.get("settings")

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Flow: ...
    @overload
    def __getitem__(self, index: slice) -> list[Flow]: ...
    def __getitem__(self, index: int | slice) -> Flow | list[Flow]:
        place = range(self._count)[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        flow = self._read(place)
        flow.cut = None if self.cuts is None else bool(self.cuts[place])
        return flow

    def __repr__(self) -> str:
        return f"<Flows: {self._count}{', incomplete' if self.complete is False else ''}>"
