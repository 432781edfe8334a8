"""A clip's run as a command shows it: checked outputs, progress, and what happened."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import sureflow as sf
from sureflow.cli.messages import announcing_compilation, say, warn
from sureflow.cli.run_options import RunOptions
from sureflow.options import TrackerMethodName

if TYPE_CHECKING:
    from PIL.Image import Image

    from sureflow.io.recorder import Recorder
    from sureflow.io.tables import TableWriter
    from sureflow.video.clip import Clip, ClipFlow, Follower, Sink

T = TypeVar("T")
Writer = TypeVar("Writer", bound="sf.io.FlowWriter | Recorder")


@contextmanager
def running(
    source: Path,
    options: RunOptions,
    *,
    outputs: Iterable[Path | None] = (),
    inputs: Iterable[Path | None] = (),
    method: TrackerMethodName | None = None,
    storage: sf.io.Storage | None = None,
    grey: bool = True,
) -> Iterator[Run]:
    """Open a source for a command. The block adds the outputs, then calls `track` or `follow`.

    `outputs` are the single files to come, and `inputs` what the command reads beside the source
    and the mask. At the end each output is closed and named, and the counts go to stderr.
    """
    sf.io.check_outputs(filter(None, outputs), filter(None, (source, options.mask, *inputs)))
    settings = options.settings(method, storage)
    from sureflow.video.clip import Clip  # loads Numba, which a refusal need not wait for

    clip = Clip(source, settings, options.threads, grey)
    try:
        with announcing_compilation(), ExitStack() as stack:
            yield Run(clip, stack)
    except (KeyboardInterrupt, SystemExit):  # which is how a camera's run ends
        _say_counts(clip)
        raise
    _say_counts(clip)


class Run:
    """A `Clip`, with the outputs that stay open until the command ends."""

    def __init__(self, clip: Clip, stack: ExitStack) -> None:
        self.clip, self.frames, self._stack = clip, clip.frames, stack

    def table(self, path: Path, columns: Sequence[str]) -> TableWriter:
        from sureflow.io.tables import TableWriter

        return self._opened(TableWriter(path, columns), "rows")

    def store(self, path: Path, overwrite: bool) -> Sink[ClipFlow]:
        writer = self._opened(self.clip.create_store(path, overwrite), "flows")
        return lambda motion: motion.store(writer)

    def video(self, path: Path, overwrite: bool) -> Callable[[Image, float | None], None]:
        """Gives a call that shows a picture for so many seconds of the source."""
        from sureflow.io.mp4 import VideoWriter  # PyAV loads only when needed

        writer = self._opened(VideoWriter(path, overwrite, self.frames.aspect), "pictures")
        slowed = self.frames.source.slowed  # None for a time lapse, which might take a day to watch
        return lambda picture, seconds: writer.append(
            picture, seconds and slowed and seconds * slowed
        )

    def track(self, *sinks: Sink[ClipFlow]) -> None:
        """As `Clip.track`, with a progress bar."""
        self.clip.track(*sinks, self._progress(self.frames.expected_flows))

    def follow(self, follower: Follower[T], *sinks: Sink[tuple[sf.io.Frame, T]]) -> None:
        """As `Clip.follow`, with a progress bar."""
        self.clip.follow(follower, *sinks, self._progress(self.frames.expected))

    def _progress(self, total: int | None) -> Sink[object]:
        from sureflow.cli.progress import progress

        return self._stack.enter_context(progress(total, "frames"))

    def _opened(self, writer: Writer, things: str) -> Writer:
        return self._stack.enter_context(_reported(writer, things))


@contextmanager
def _reported(writer: Writer, things: str) -> Iterator[Writer]:
    """Close a writer at the end of the block, and say what it holds, even after an error."""
    state = ", incomplete"
    try:
        with writer:
            yield writer
        state = ""
    finally:
        if writer.count or not state:
            say(f"wrote {writer.path} ({writer.count} {things}{state})")


def _say_counts(clip: Clip) -> None:
    if clip.tally.flows:
        warn(str(clip.tally))
