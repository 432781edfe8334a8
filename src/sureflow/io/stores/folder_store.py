"""A run of flows as a folder of flow files, with a table that lists them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sureflow.errors import FileError, InputError
from sureflow.flow import Flow
from sureflow.io.failures import naming
from sureflow.io.flows import FLOW_FORMATS, read_flow, write_flow
from sureflow.io.paths import in_natural_order
from sureflow.io.stores.store import FOLDER_RECORD, Flows, FlowWriter, Row

TABLE = "frames.csv"
SUFFIXES = {"flo": ".flo", "kitti": ".png"}


class FolderWriter(FlowWriter):
    record_name = FOLDER_RECORD

    def _append(self, flow: Flow, row: Row) -> None:
        name = f"flow_{row.frame:06}{SUFFIXES[self.storage.format]}"
        if (self.path / name).exists():
            raise InputError(f"there is a flow from frame {row.frame} already")
        write_flow(self.path / name, flow)
        cells = ["" if value is None or np.isnan(value) else repr(value + 0) for value in row]
        with naming(self.path, "write"), (self.path / TABLE).open("a", newline="") as table:
            if not self.count:
                print("file", *Row._fields, sep=",", file=table)
            print(name, *cells, sep=",", file=table)
        self.count += 1


def open_folder(path: Path, record: Mapping[str, Any]) -> Flows:
    written = record["complete"] or (path / TABLE).exists()
    lines = (path / TABLE).read_text().split("\n")[1:-1] if written else []  # whole lines only
    rows = [line.split(",") for line in lines]
    table = np.array([[float(cell or "nan") for cell in row[1:]] for row in rows]).reshape(-1, 4)
    frames, times, intervals, cuts = table.T
    columns = {"frame": frames.astype(np.int64), "time": times, "interval": intervals}
    if not np.isnan(cuts).all():
        columns["cut"] = cuts == 1
    return Flows(lambda index: read_flow(path / rows[index][0]), len(rows), columns, record)


def open_foreign_folder(path: Path) -> Flows:
    """Flow files from anywhere, of which only the order is known."""
    files = in_natural_order(path.iterdir(), FLOW_FORMATS)
    suffixes = {file.suffix.lower() for file in files}
    if len(suffixes) != 1:
        raise FileError("it is neither a result of sureflow nor a folder of one kind of flow file")
    return Flows(lambda index: read_flow(files[index]), len(files), {}, {})
