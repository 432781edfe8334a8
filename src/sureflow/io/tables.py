"""Write rows of numbers as a CSV file."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Sequence

from sureflow.io.paths import PathLike, by_suffix
from sureflow.io.recorder import Recorder

Row = Sequence[float | None]


class TableWriter(Recorder):
    """Writes a table, within a `with` block. An unknown number leaves its cell empty."""

    def __init__(self, path: PathLike, columns: Sequence[str]) -> None:
        by_suffix(path, {".csv": None}, "a table")
        super().__init__(path)
        self._file = self._open_file()
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(columns)
        self._file.write(header.getvalue().encode())

    def extend(self, rows: Iterable[Row]) -> None:
        lines = [",".join(map(_cell, row)) + "\n" for row in rows]
        with self._discarding_on_failure():
            self._file.write("".join(lines).encode())
        self.count += len(lines)


def _cell(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return str(value) if isinstance(value, int) else f"{value:.9g}"
