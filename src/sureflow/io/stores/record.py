"""The record that marks a folder as our result, and which files in that folder are ours."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path
from typing import Any

from sureflow.io.headers import VERSION_KEY, check_version
from sureflow.io.outputs import TEMPORARY

VERSION = 1

ZARR_RECORD, FOLDER_RECORD = ".zattrs", "sureflow.json"
ZARR_INDEX = ".zmetadata"
RECORDS = ZARR_RECORD, FOLDER_RECORD
FLOW_FILE = re.compile(r"flow_-?\d+\.(flo|png)")
OURS = re.compile(
    r"\.zattrs|\.zgroup|\.zmetadata|vectors|sigma|frame|time|interval|cut|x|y"
    rf"|sureflow\.json|frames\.csv|{FLOW_FILE.pattern}"
    rf"|{TEMPORARY}|\.sureflow-\w+\.part|\.z\w+\.\w+\.partial"  # what a kill can leave
)


def read_record(folder: Path) -> dict[str, Any] | None:
    """A result's format version, completeness, source and settings; None if it is not ours."""
    paths = (folder / name for name in RECORDS)
    records = [json.loads(path.read_bytes()) for path in paths if path.is_file()]
    ours = [record for record in records if isinstance(record, dict) and VERSION_KEY in record]
    for record in ours:
        check_version(record[VERSION_KEY], VERSION)
    return min(ours, key=lambda record: record["complete"], default=None)  # two while replacing


def remove_ours(folder: Path, but: tuple[str, ...] = ()) -> None:
    """Empty a result of our files. The record goes last, since it says whose the others are."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name in RECORDS):
        if OURS.fullmatch(entry.name) and entry.name not in but:
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def remove_result(folder: Path) -> None:
    """Remove a result, if there is one, and its folder unless that holds other files."""
    if read_record(folder) is not None:
        remove_ours(folder)
        if not (folder.is_symlink() or any(folder.iterdir())):
            folder.rmdir()
