"""What `objects`, `collision` and `measure` share."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sureflow.cli.options import positive
from sureflow.cli.outputs import reported
from sureflow.cli.run_options import SOURCES

if TYPE_CHECKING:
    from sureflow.io.tables import TableWriter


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


def table(path: Path, columns: Sequence[str]) -> AbstractContextManager[TableWriter]:
    """Write a table within the block, and say what it holds, even after an error."""
    from sureflow.io.tables import TableWriter

    return reported(TableWriter(path, columns), "rows")
