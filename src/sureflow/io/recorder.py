"""A single file that is written a piece at a time."""

from __future__ import annotations

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from sureflow.io.failures import naming
from sureflow.io.outputs import partial_name, patiently, writable_target
from sureflow.io.paths import PathLike


class Recorder(ABC):
    """Base of the writers whose file takes its name when their `with` block ends normally.

    Until then it grows under a `partial_name`, which `path` gives. So after an error, a full disk,
    Ctrl-C or a kill, the pieces so far are kept, yet neither pass for a whole file nor replace one.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = self._asked = Path(path)
        self.count, self._failed = 0, False
        with naming(path, "write"):
            self._target = writable_target(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self.path == self._asked:  # nothing was begun
            return
        try:
            if failure is None and not self._failed:
                with self._writing():
                    self._close()
                    self._finish()
                self.path = self._asked
            else:
                with suppress(Exception):  # the first failure is the one to tell
                    self._close()
        finally:
            if self.path != self._asked:
                self.count = self._kept()
                if not self.count:
                    self.path.unlink(missing_ok=True)

    @abstractmethod
    def _close(self) -> None:
        """Write what is still held back, and let go of the file."""

    def _kept(self) -> int:
        """How many pieces the unfinished file holds."""
        return self.count

    def _finish(self) -> None:
        patiently(lambda: self.path.replace(self._target))

    def _begin(self) -> Path:
        """Claim the file that is to grow."""
        beside = self._target if self._asked.is_symlink() else self._asked
        (growing := partial_name(beside)).touch(exist_ok=False)
        self.path = growing
        if self._target.exists():
            shutil.copymode(self._target, growing)
        return growing

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Name the file in any failure, after which it can no longer become whole."""
        failed, self._failed = self._failed, True
        with naming(self._asked, "write"):
            yield
        self._failed = failed
