"""Write objects' boxes as the text of the MOTChallenge benchmark."""

from __future__ import annotations

from typing import Self

from sureflow.analysis.objects.scene import Scene
from sureflow.io.paths import PathLike, by_suffix
from sureflow.io.recorder import Recorder
from sureflow.io.tables import append_whole


class MotWriter(Recorder):
    """Writes a .txt file within a `with` block. The format counts frames and pixels from 1."""

    def __init__(self, path: PathLike) -> None:
        by_suffix(path, {".txt": None}, "MOTChallenge text")
        super().__init__(path)
        self._frame = -1

    def __enter__(self) -> Self:
        with self._writing():
            self._file = self._begin().open("wb", buffering=0)
        return self

    def append(self, scene: Scene, frame: int | None = None) -> None:
        """Add a line for each object. `frame` counts from 0, and is by default the next."""
        self._frame = self._frame + 1 if frame is None else frame
        boxes = ((each.id, *each.box) for each in scene.objects)
        lines = [
            f"{self._frame + 1},{id},{x + 1},{y + 1},{width},{height},1,-1,-1,-1\n"
            for id, x, y, width, height in boxes
        ]
        with self._writing():
            append_whole(self._file, "".join(lines).encode())
        self.count += len(lines)

    def _close(self) -> None:
        self._file.close()
