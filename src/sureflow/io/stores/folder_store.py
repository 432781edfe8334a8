"""A run of flows as a folder of flow files, with a table that lists them."""

from __future__ import annotations

import csv
import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sureflow.errors import FileError, InputError
from sureflow.flow import Flow
from sureflow.io.failures import naming
from sureflow.io.flows import FLOW_FORMATS, read_flow, write_flow
from sureflow.io.paths import in_natural_order
from sureflow.io.stores.flows import Flows, Row
from sureflow.io.stores.record import FLOW_FILE, FOLDER_RECORD
from sureflow.io.stores.store import FlowWriter
from sureflow.io.tables import append_whole

TABLE = "frames.csv"
COLUMNS = ("file", *Row._fields)
SUFFIXES = {"flo": ".flo", "kitti": ".png"}
WORDS = {"": math.nan, "na": math.nan, "true": 1.0, "false": 0.0}  # as spreadsheets and R write


class FolderWriter(FlowWriter):
    records = (FOLDER_RECORD,)
    _last = -math.inf

    def _append(self, flow: Flow, row: Row) -> None:
        name = f"flow_{row.frame:06}{SUFFIXES[self.storage.format]}"
        if (self.path / name).exists():
            raise InputError(f"there is a flow from frame {row.frame} already")
        write_flow(self.path / name, flow)
        cells = ["" if value is None or np.isnan(value) else repr(value + 0) for value in row]
        lines = [(name, *cells)] if self.count else [COLUMNS, (name, *cells)]
        with naming(self.path, "write"), (self.path / TABLE).open("ab", buffering=0) as table:
            append_whole(table, "".join(",".join(line) + "\n" for line in lines).encode())
        self.about["ascending"] = self.about.get("ascending", True) and row.frame > self._last
        self.count, self._last = self.count + 1, row.frame


def open_folder(path: Path, record: Mapping[str, Any]) -> Flows:
    """The table may have been saved again by an editor, so it is checked against the files."""
    try:
        listed = _listed(path / TABLE, record["complete"])
        held = {entry.name for entry in path.iterdir() if FLOW_FILE.fullmatch(entry.name)}
        if record["complete"] and (unlisted := held - listed.keys()):
            raise ValueError(f"it has no row for {min(unlisted)}")
    except (ValueError, csv.Error, FileNotFoundError) as error:
        cause = "it is missing" if isinstance(error, OSError) else error
        raise FileError(
            f"its table {TABLE} has been changed: {cause}; restore it, or move {FOLDER_RECORD} "
            "away to open the flow files without their times"
        ) from error
    names = list(listed)
    if record.get("ascending", "source" in record):  # as a command's frames always are
        names.sort(key=lambda name: listed[name][0])
    frames, times, intervals, cuts = np.array([listed[name] for name in names]).reshape(-1, 4).T
    columns = {"frame": frames.astype(np.int64), "time": times, "interval": intervals}
    if not np.isnan(cuts).all():
        columns["cut"] = cuts == 1
    return Flows(partial(_read, [path / name for name in names]), len(names), columns, record)


def open_foreign_folder(path: Path) -> Flows:
    """Flow files from anywhere, of which only the order is known."""
    files = in_natural_order(path.iterdir(), FLOW_FORMATS)
    suffixes = {file.suffix.lower() for file in files}
    if len(suffixes) != 1:
        raise FileError("it is neither a result of sureflow nor a folder of one kind of flow file")
    return Flows(partial(_read, files), len(files), {}, {})


def _read(files: Sequence[Path], index: int) -> Flow:
    return read_flow(files[index])


def _listed(table: Path, complete: bool) -> dict[str, list[float]]:
    """Each file's `Row`, whatever the table's separator, quotes, line ends and other columns."""
    text = table.read_text("utf-8-sig", "replace") if complete or table.exists() else ""
    lines = text.splitlines()
    if not complete and len(lines) < 2:
        return {}
    reader = csv.DictReader(lines, delimiter=max(",;\t", key=text.partition("\n")[0].count))
    if absent := [name for name in COLUMNS if name not in (reader.fieldnames or ())]:
        raise ValueError(f"it has no column '{absent[0]}'")
    rows = [row for row in reader if row["file"]]
    if not complete and rows and None in rows[-1].values():
        rows.pop()  # the writing stopped within it
    listed: dict[str, list[float]] = {}
    for row in rows:
        name, values = row["file"], [_number(row[column] or "") for column in Row._fields]
        if name in listed:
            raise ValueError(f"it has two rows for {name}")
        if not (FLOW_FILE.fullmatch(name) and int(Path(name).stem[5:]) == values[0]):
            raise ValueError(f"{name} is not the flow from frame {row['frame']}")
        listed[name] = values
    return listed


def _number(cell: str) -> float:
    word = cell.strip().lower()
    return WORDS[word] if word in WORDS else float(word.replace(",", "."))
