"""A folder or a glob of still images, of stacks, or of the files of one OME set."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from sureflow.errors import FileError, InputError
from sureflow.io import npy
from sureflow.io.failures import naming, reading
from sureflow.io.foreign import UNREAD_SUFFIXES, refuse_foreign
from sureflow.io.images import (
    COMMON_SUFFIXES,
    TIFF_SIGNATURES,
    image_suffixes,
    read_image,
    starts_with,
)
from sureflow.io.paths import in_natural_order
from sureflow.io.sources.array import open_npy
from sureflow.io.sources.folder.joining import joined
from sureflow.io.sources.folder.names import Names
from sureflow.io.sources.folder.numbering import Numbering, numbering
from sureflow.io.sources.selection import Selection
from sureflow.io.sources.source import Frame, Source, Wanted, indices


def open_folder(folder: Path, selection: Selection) -> Source:
    with naming(folder, "read"):
        paths = _images(folder.iterdir())
    return _open(str(folder), paths, selection)


def open_glob(pattern: str, selection: Selection) -> Source:
    matches = glob.iglob(pattern, recursive=True)  # noqa: PTH207 (Path takes no absolute pattern)
    with naming(pattern, "read"):
        paths = _images(map(Path, matches))
    return _open(pattern, paths, selection)


def open_stills(name: str, paths: Sequence[Path], numbered: Numbering | None = None) -> Source:
    """One frame from each file, in the order given."""
    numbers = numbered.numbers if numbered else range(len(paths))
    times = numbered and numbered.times

    def read(wanted: Wanted) -> Generator[Frame, None, None]:
        for index in indices(numbers, wanted):
            yield Frame(read_image(paths[index]), times[index] if times else None, numbers[index])

    interval = times[-1] / numbers[-1] if times else None
    return Source(name, "images", read, len(paths), interval, numbers=numbers)


def _images(paths: Iterable[Path]) -> list[Path]:
    """Images of the rarer types count unless they are plainly extras, such as depth maps."""
    images = in_natural_order(paths, image_suffixes() | UNREAD_SUFFIXES)
    if not images:
        raise FileError("there are no images there")
    common = [path for path in images if path.suffix.lower() in COMMON_SUFFIXES]
    stems, series = {path.with_suffix("") for path in common}, set(map(_series, common))
    sizes = Counter(map(_series, images))
    most = max((sizes[each] for each in series), default=0)

    def is_extra(path: Path) -> bool:
        outside = _series(path) not in series and sizes[_series(path)] <= most and most > 1
        doubled = path.with_suffix("") in stems
        return path.suffix.lower() not in COMMON_SUFFIXES and (outside or doubled)

    return [path for path in images if not is_extra(path)]


def _series(path: Path) -> str:
    return re.sub(r"\d+(\.\d+)?|(?<![a-z])[a-z]$", "*", path.stem.casefold())


def _open(name: str, paths: list[Path], selection: Selection) -> Source:
    """The first file tells what kind they are."""
    with reading(paths[0]) as file:
        refuse_foreign(file)
        is_tiff, is_npy = starts_with(file, TIFF_SIGNATURES), starts_with(file, npy.SIGNATURE)
    members = _ome_set(paths[0]) if is_tiff else set()
    if members == set(paths):
        return replace(_open_part(paths[0], selection), name=name)
    if members or not (is_tiff or is_npy):
        selection.refuse_axes(name)
        return open_stills(name, *_in_order(name, paths, selection))
    first = _open_part(paths[0], selection)
    if first.count != 1 or selection.axes or selection.channel is not None:
        return _open_stacks(name, paths, selection, first)
    stills = open_stills(name, *_in_order(name, paths, selection))
    return replace(stills, pixel_size=first.pixel_size, aspect=first.aspect, size=first.size)


def _ome_set(path: Path) -> set[Path]:
    from sureflow.io.sources.stack import ome

    with naming(path, "read"):
        return {member for member in ome.members(path) if member.exists()}


def _open_stacks(name: str, paths: list[Path], selection: Selection, first: Source) -> Source:
    by_file = selection if first.count == 1 else replace(selection, pairs=False)
    paths, numbered = _in_order(name, paths, by_file)
    told = selection.axes or selection.pairs
    if first.count != 1 and len(paths) > 1 and paths[0].suffix.lower() != ".npy" and not told:
        from sureflow.io.sources.stack.pages import refuse_few_pages

        refuse_few_pages(paths[0])
    return joined(name, [_open_part(path, selection) for path in paths], numbered.numbers)


def _in_order(name: str, paths: list[Path], selection: Selection) -> tuple[list[Path], Numbering]:
    root = Path(os.path.commonpath([path.parent for path in paths]))
    with naming(name, "read"):
        numbered = numbering(Names(paths, root), selection.pairs)
    if numbered.twins and selection.start % 2:
        raise InputError(f"the pairs of {name} start at even frames, and not at {selection.start}")
    return [paths[index] for index in numbered.order], numbered


def _open_part(path: Path, selection: Selection) -> Source:
    if path.suffix.lower() == ".npy":
        return open_npy(path, selection, timeless=True)
    from sureflow.io.sources.stack.pages import open_stack

    return open_stack(path, selection, timeless=True)
