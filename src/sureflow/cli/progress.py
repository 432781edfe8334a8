"""A progress bar on stderr, which shows only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    Task,
    TimeRemainingColumn,
)
from rich.text import Text


@contextmanager
def progress(total: int | None, unit: str) -> Iterator[Callable[[object], None]]:
    """Gives a sink that counts one `unit`, such as "frames", for each thing that it is given."""
    columns = BarColumn(), MofNCompleteColumn(), _Rate(), TimeRemainingColumn(), "left"
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # or piped results would land on the terminal
        disable=not sys.stderr.isatty(),
    )
    with bar:
        task = bar.add_task(unit, total=total)
        yield lambda _: bar.advance(task)


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(f"{task.description}, {f'{task.speed:.1f}' if task.speed else '?'} a second,")
