"""A folder or a glob of still images."""

import glob
import re
from collections import Counter
from collections.abc import Generator, Iterable
from functools import partial
from pathlib import Path

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.images import IMAGE_SUFFIXES, read_image
from sureflow.io.paths import in_natural_order
from sureflow.io.sources.source import Pending, Source


def open_folder(folder: Path) -> Source:
    with naming(folder, "read"):
        paths = _images(folder.iterdir())
        patterns = [re.sub(r"\d+(\.\d+)?", "*", path.stem) + path.suffix for path in paths]
        spellings = {pattern.casefold(): pattern for pattern in patterns}
        series = Counter(spellings[pattern.casefold()] for pattern in patterns)
        if 1 < len(series) < len(paths):  # masks or previews among the frames
            (most, _), (other, _) = series.most_common(2)
            raise FileError(
                f"it holds both {most} and {other}; choose with a glob, such as '{folder / most}'"
            )
    return _source(str(folder), paths)


def open_glob(pattern: str) -> Source:
    matches = glob.iglob(pattern, recursive=True)  # noqa: PTH207 (Path takes no absolute pattern)
    with naming(pattern, "read"):
        return _source(pattern, _images(map(Path, matches)))


def _images(paths: Iterable[Path]) -> list[Path]:
    if images := in_natural_order(paths, IMAGE_SUFFIXES):
        return images
    raise FileError("there are no images there")


def _source(name: str, paths: list[Path]) -> Source:
    def read() -> Generator[Pending, None, None]:
        return ((None, partial(read_image, path)) for path in paths)

    return Source(name, "images", read, len(paths))
