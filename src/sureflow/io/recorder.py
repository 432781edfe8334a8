"""A single file that is written a piece at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, Self

from sureflow.io.outputs import partial_name, writing
from sureflow.io.paths import PathLike


class Recorder:
    """Base of the writers whose file appears when their `with` block ends.

    If the block raised, as it does when Ctrl-C ends a camera's run, the pieces so far are kept
    under a `partial_name`, which `path` then gives. So they neither pass for a whole file nor
    replace one. A failure to write leaves no file.
    """

    def __init__(self, path: PathLike) -> None:
        self.path, self.count = Path(path), 0
        self._open, self._whole = ExitStack(), True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._whole = failure is None
        if not (self._whole or self.count):
            self._open.__exit__(GeneratorExit, GeneratorExit(), None)  # discards the file
        with self._discarding_on_failure():
            if self.count:
                self._flush()
            self._open.close()

    def _flush(self) -> None:
        """Write what is still held back."""

    def _open_file(self) -> BinaryIO:
        return self._open.enter_context(writing(self.path, self._final_name))

    def _final_name(self, target: Path) -> Path:
        if self._whole:
            return target
        kept = partial_name(target)
        self.path = kept if self.path.is_symlink() else self.path.with_name(kept.name)
        return kept

    @contextmanager
    def _discarding_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.count = 0
            with self._open:  # which removes the temporary file, and names it in the error
                raise
