"""Write rows of numbers as a CSV file."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Self

from sureflow.io.paths import PathLike, by_suffix
from sureflow.io.recorder import Recorder

Row = Sequence[float | None]


class TableWriter(Recorder):
    """Writes a table, within a `with` block. An unknown number leaves its cell empty."""

    def __init__(self, path: PathLike, columns: Sequence[str]) -> None:
        by_suffix(path, {".csv": None}, "a table")
        super().__init__(path)
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(columns)
        self._header = header.getvalue().encode()

    def __enter__(self) -> Self:
        with self._writing():
            self._file = self._begin().open("wb", buffering=0)
        return self

    def extend(self, rows: Iterable[Row]) -> None:
        """Add rows. They reach the file at once, and all together or not at all."""
        lines = [",".join(map(_cell, row)) + "\n" for row in rows]
        with self._writing():
            append_whole(self._file, self._header + "".join(lines).encode())
        self.count, self._header = self.count + len(lines), b""

    def _close(self) -> None:
        with self._file:
            append_whole(self._file, self._header)


def append_whole(file: io.FileIO, data: bytes) -> None:
    """Add to the end of a file. If the disk fills, take back the part that fitted."""
    end = file.tell()
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        file.truncate(file.seek(end))
        raise


def _cell(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return str(value) if isinstance(value, int) else f"{value:.9g}"
