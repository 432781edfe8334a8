"""What the writers of both kinds of store share: the rules that keep a result safe."""

from __future__ import annotations

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from sureflow.errors import FileError, InputError
from sureflow.flow import Flow, FlowLike, as_flow
from sureflow.io.failures import naming
from sureflow.io.headers import VERSION_KEY
from sureflow.io.outputs import TEMPORARY, check_folder, partial_name, write_json
from sureflow.io.stores.flows import Row
from sureflow.io.stores.record import (
    OURS,
    VERSION,
    ZARR_INDEX,
    read_record,
    remove_ours,
    remove_result,
)

StoreName: TypeAlias = Literal["zarr", "flo", "kitti"]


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


class FlowWriter(ABC):
    """Writes a run of flows. The result is complete only if its `with` block ends normally.

    Nothing is written before the first flow. A complete older result stays until the new one is
    complete too, which meanwhile grows under a `partial_name` that `path` then gives.
    """

    records: tuple[str, ...]
    """The files that say whether the result is complete. The first is the record itself."""

    def __init__(
        self, path: Path, storage: Storage, about: Mapping[str, Any], overwrite: bool
    ) -> None:
        self.path, self.storage, self._overwrite = path, storage, overwrite
        self.about = dict(about)  # what is added to it goes into the finished record
        self.count = 0
        self._shape: tuple[int, int] | None = None
        self._target = path
        with naming(path, "write"):
            check_folder(path)
            self._check_replaceable(_held(path))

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if not self.count:
            return
        if failure is not None:
            with suppress(OSError):  # the first failure is the one to tell
                self._flush()
            return
        self._flush()
        self._mark(complete=True)
        if self.path != self._target:
            self._move_to_target()

    @abstractmethod
    def _append(self, flow: Flow, row: Row) -> None:
        """Store a flow, and count it."""

    def _flush(self) -> None:  # noqa: B027 (a folder holds nothing back)
        """Write the flows that are still held back."""

    def _begin(self) -> None:
        with naming(self.path, "write"):  # another run may have come first; a picture is no matter
            self._check_replaceable([name for name in _held(self.path) if OURS.fullmatch(name)])
        if (read_record(self.path) or {}).get("complete"):
            beside = self.path if self.path.name not in ("", "..") else self.path.resolve()
            self.path = partial_name(beside)
        self._claim()

    def _move_to_target(self) -> None:
        """File by file, since the target may be a link, a mount point or the working folder.

        The new result stays whole where it grew until it is whole at the target too.
        """
        grown, self.path = self.path, self._target
        try:
            self._claim()
            with naming(self.path, "write"):
                for entry in grown.iterdir():
                    if entry.is_dir():
                        shutil.copytree(entry, self.path / entry.name, copy_function=_link)
                    elif OURS.fullmatch(entry.name) and entry.name not in self.records:
                        _link(str(entry), str(self.path / entry.name))
            self._mark(complete=True)
        except BaseException:
            self.path = grown
            raise
        with naming(grown, "remove"):
            write_json(grown / self.records[0], self._record(complete=False))
            remove_result(grown)

    def _record(self, complete: bool) -> dict[str, Any]:
        return {VERSION_KEY: VERSION, "complete": complete, **self.about}

    def _mark(self, complete: bool) -> None:
        write_json(self.path / self.records[0], self._record(complete))

    def _check_replaceable(self, held: list[str]) -> None:
        if held and read_record(self.path) is None:
            raise FileError("it holds files that sureflow did not write; choose a new folder")
        if held and not self._overwrite:
            raise FileError("it holds a result already; ask to overwrite it, or choose another")
        if others := [name for name in held if not OURS.fullmatch(name)]:
            raise FileError(f"sureflow did not write {others[0]} in it; move that first")

    def _claim(self) -> None:
        """Mark the folder incomplete before anything in it is removed."""
        with naming(self.path, "write"):
            self.path.mkdir(exist_ok=True)
        write_json(self.path / self.records[0], self._record(complete=False))
        with naming(self.path, "write"):
            (self.path / ZARR_INDEX).unlink(missing_ok=True)  # which repeats the record
            remove_ours(self.path, but=self.records[:1])


def _held(folder: Path) -> list[str]:
    """Of hidden files only Zarr's count, so that a file manager's .DS_Store is no obstacle."""
    names = sorted(entry.name for entry in folder.iterdir()) if folder.exists() else []
    return [name for name in names if not re.match(rf"\.[^z]|{TEMPORARY}$", name)]


def _link(source: str, target: str) -> None:
    """Give a file a second name, or else copy it: not every disk has links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
