"""What `objects`, `collision` and `measure` share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sureflow.cli.messages import say
from sureflow.cli.run_options import SOURCES

if TYPE_CHECKING:
    from sureflow.io.tables import TableWriter


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be a positive number")
    return value


Source = Annotated[Path, typer.Argument(help=f"The frames: {SOURCES}.")]
Interval = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        callback=positive,
        help="From one frame of the source to the next.",
        show_default="from the file",
    ),
]


@contextmanager
def table(path: Path, columns: Sequence[str]) -> Iterator[TableWriter]:
    """Write a table within the block, and say what it holds, even after an error."""
    from sureflow.io.tables import TableWriter

    writer = TableWriter(path, columns)
    try:
        with writer:
            yield writer
    except BaseException:
        if writer.count:
            say(f"wrote {path} ({writer.count} rows, incomplete)")
        raise
    say(f"wrote {path} ({writer.count} rows)")
