"""What both kinds of store share: their record, and the rules that keep a result safe."""

from __future__ import annotations

import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args, overload

import numpy as np
from numpy.typing import NDArray

from sureflow.errors import FileError, InputError
from sureflow.flow import Flow, FlowLike, as_flow
from sureflow.io.failures import naming
from sureflow.io.headers import VERSION_KEY, check_version
from sureflow.io.outputs import check_folder, partial_name, write_json

StoreName: TypeAlias = Literal["zarr", "flo", "kitti"]

VERSION = 1

# The file that marks a folder as our result and holds its record, and all else that we put there.
ZARR_RECORD, FOLDER_RECORD = ".zattrs", "sureflow.json"
OURS = re.compile(
    r"\.zattrs|\.zgroup|\.zmetadata|vectors|sigma|frame|time|interval|cut"
    r"|sureflow\.json|frames\.csv|flow_\d+\.(flo|png)|\.sureflow-\w+\.part|\.z\w+\.\w+\.partial"
)


@dataclass(frozen=True)
class Storage:
    """How flows are stored. See `create_flows`."""

    format: StoreName = "zarr"
    sigma: bool = False
    exact: bool = False

    def __post_init__(self) -> None:
        if self.format not in get_args(StoreName):
            raise InputError(f"format must be zarr, flo or kitti, not {self.format!r}")
        if (self.sigma or self.exact) and self.format != "zarr":
            raise InputError("sigma and exact are for the zarr format")


class Row(NamedTuple):
    """What is kept beside a flow. NaN is unknown."""

    frame: int
    time: float
    interval: float
    cut: bool | None


class Flows(Sequence[Flow]):
    """A stored run of flows, each read when it is asked for. What a store lacks is None."""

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


class FlowWriter(ABC):
    """Writes a run of flows. The result is complete only if its `with` block ends normally.

    Nothing is written before the first flow. A complete older result stays until the new one is
    complete too, which meanwhile grows under a `partial_name` that `path` then gives.
    """

    record_name: str

    def __init__(
        self, path: Path, storage: Storage, about: Mapping[str, Any], overwrite: bool
    ) -> None:
        self.path, self.storage, self._overwrite = path, storage, overwrite
        self.about = dict(about)  # what is added to it goes into the finished record
        self.count = 0
        self._shape: tuple[int, int] | None = None
        self._target = path
        self._replaceable()

    def append(
        self,
        flow: FlowLike,
        *,
        number: int | None = None,
        time: float | None = None,
        interval: float | None = None,
    ) -> None:
        """Add a flow, with its first frame's number and time, and the seconds to its second."""
        flow = as_flow(flow)
        if self._shape is None:
            self._begin()
            self._shape = flow.shape
        if flow.shape != self._shape:
            raise InputError(f"the flows differ in shape: {self._shape} and {flow.shape}")
        seconds = (np.nan if value is None else float(value) for value in (time, interval))
        row = Row(self.count if number is None else number, next(seconds), next(seconds), flow.cut)
        self._append(flow, row)

    def discard_older(self) -> None:
        """Remove an older result now, because it no longer fits its source."""
        if self._replaceable():
            self._claim()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if not self.count:
            return
        self._flush()
        if failure is None:
            if self.path != self._target:
                self._move_to_target()
            self._finish()

    @abstractmethod
    def _append(self, flow: Flow, row: Row) -> None:
        """Store a flow, and count it."""

    def _flush(self) -> None:  # noqa: B027 (a folder holds nothing back)
        """Write the flows that are still held back."""

    def _finish(self) -> None:
        self._mark(complete=True)

    def _begin(self) -> None:
        if self._replaceable() and (read_record(self.path) or {}).get("complete"):
            beside = self.path if self.path.name not in ("", "..") else self.path.resolve()
            self.path = partial_name(beside)
        self._claim()

    def _move_to_target(self) -> None:
        """Entry by entry, since the target may be a link, a mount point or the working folder."""
        grown, self.path = self.path, self._target
        try:
            self._claim()
        except BaseException:
            self.path = grown
            raise
        with naming(self.path, "write"):
            # Zarr's hidden index goes last, so that it never lists arrays that are not there.
            for entry in sorted(grown.iterdir(), key=lambda entry: (entry.name[0] == ".", entry)):
                shutil.move(entry, self.path / entry.name)
            grown.rmdir()

    def _mark(self, complete: bool) -> None:
        record = {VERSION_KEY: VERSION, "complete": complete, **self.about}
        write_json(self.path / self.record_name, record)

    def _replaceable(self) -> list[Path]:
        """The files of an older result. Raises if the folder may not be written to."""
        with naming(self.path, "write"):
            check_folder(self.path)
            entries = sorted(self.path.iterdir()) if self.path.exists() else []
            # Of hidden files only Zarr's count, so a file manager's .DS_Store is no obstacle.
            held = [entry.name for entry in entries if not re.match(r"\.[^z]", entry.name)]
            if held and read_record(self.path) is None:
                raise FileError("it holds files that sureflow did not write; choose a new folder")
            if held and not self._overwrite:
                raise FileError("it holds a result already; ask to overwrite it, or choose another")
            if others := [name for name in held if not OURS.fullmatch(name)]:
                raise FileError(f"sureflow did not write {others[0]} in it; move that first")
            return [entry for entry in entries if OURS.fullmatch(entry.name)]

    def _claim(self) -> None:
        """Mark the folder incomplete before anything in it is removed."""
        older = self._replaceable()
        with naming(self.path, "write"):
            self.path.mkdir(exist_ok=True)
        self._mark(complete=False)
        with naming(self.path, "write"):
            for entry in older:
                if entry.is_dir() and not entry.is_symlink():
                    shutil.rmtree(entry)
                elif entry.name != self.record_name:
                    entry.unlink()


def read_record(folder: Path) -> dict[str, Any] | None:
    """A result's format version, completeness, source and settings; None if it is not ours."""
    paths = (folder / name for name in (ZARR_RECORD, FOLDER_RECORD))
    records = [json.loads(path.read_bytes()) for path in paths if path.is_file()]
    ours = [record for record in records if isinstance(record, dict) and VERSION_KEY in record]
    for record in ours:
        check_version(record[VERSION_KEY], VERSION)
    return min(ours, key=lambda record: record["complete"], default=None)  # two while replacing
