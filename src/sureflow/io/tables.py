"""Write rows of numbers as a CSV file."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from sureflow.io.files import PathLike, by_suffix, writing

Row = Sequence[float | None]


class TableWriter:
    """Writes a table, within a `with` block. A number that is not known leaves its cell empty.

    The file appears when the block ends. If the block raised, it holds the rows so far, as a
    camera's run needs when Ctrl-C ends it; but those never take the place of an older file.
    """

    def __init__(self, path: PathLike, columns: Sequence[str]) -> None:
        by_suffix(path, {".csv": None}, "a table")
        self.path, self.count, self._open = Path(path), 0, ExitStack()
        self._file = self._open.enter_context(writing(path))
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(columns)
        self._file.write(header.getvalue().encode())

    def extend(self, rows: Iterable[Row]) -> None:
        lines = [",".join(map(_cell, row)) + "\n" for row in rows]
        try:
            self._file.write("".join(lines).encode())
        except OSError:
            self.count = 0
            with self._open:  # which removes the temporary file, and names it in the error
                raise
        self.count += len(lines)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        count, self.count = self.count, 0  # what the file holds, should closing it fail
        if failure and (not count or self.path.exists()):
            self._open.__exit__(GeneratorExit, GeneratorExit(), None)  # discards it
        else:
            self._open.close()
            self.count = count


def _cell(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return str(value) if isinstance(value, int) else f"{value:.9g}"
