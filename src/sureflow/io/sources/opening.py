"""Tell what kind of source a user gave. PyAV and tifffile load only for their own kinds."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from sureflow.errors import InputError
from sureflow.io import npy, pillow
from sureflow.io.failures import reading
from sureflow.io.foreign import refuse_foreign
from sureflow.io.images import TIFF_SIGNATURES, image_suffixes, starts_with
from sureflow.io.paths import PathLike
from sureflow.io.sources.array import Array, open_array, open_list, open_npy
from sureflow.io.sources.folder.images import open_folder, open_glob, open_stills
from sureflow.io.sources.selection import Selection
from sureflow.io.sources.source import Source

SourceLike: TypeAlias = PathLike | Array | Sequence[Any]

VIDEO_SUFFIXES = {".avi", ".mkv", ".mov", ".mp4"}  # for which Pillow need not load its plug-ins


def open_source(given: SourceLike, selection: Selection, grey: bool) -> Source:
    if not isinstance(given, str | os.PathLike):
        _refuse_camera_options("an array", selection)
        return _open_in_memory(given, selection)
    name, path = os.fspath(given), Path(given)
    if name.startswith("camera:") and not path.exists():
        from sureflow.io.sources.video.camera import open_camera

        selection.refuse_axes(name)
        return open_camera(name, selection, grey)
    _refuse_camera_options(name, selection)
    if path.is_dir():
        return open_folder(path, selection)
    if re.search(r"[*?[]", name) and not path.exists():
        return open_glob(name, selection)
    return _open_file(path, selection, grey)


def _open_in_memory(given: Array | Sequence[Any], selection: Selection) -> Source:
    if not isinstance(given, list | tuple):
        return open_array(given, selection)
    selection.refuse_axes("a list")
    if given and all(isinstance(item, str | os.PathLike) for item in given):
        return open_stills("the list", [Path(item) for item in given])
    return open_list(given)


def _open_file(path: Path, selection: Selection, grey: bool) -> Source:
    with reading(path) as file:
        refuse_foreign(file)
        is_tiff, is_npy = map(partial(starts_with, file), (TIFF_SIGNATURES, npy.SIGNATURE))
        is_still = not (is_tiff or is_npy) and _is_still(path, file)
    if is_tiff:
        from sureflow.io.sources.stack.pages import open_stack

        return open_stack(path, selection)
    if is_npy:
        return open_npy(path, selection)
    selection.refuse_axes(str(path))
    if is_still:  # of which FFmpeg might give one tile
        return open_stills(str(path), [path])
    from sureflow.io.sources.video.file import open_video

    return open_video(path, grey)


def _is_still(path: Path, file: BinaryIO) -> bool:
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES or suffix not in image_suffixes():
        return False
    image = pillow.header(file)
    return image is not None and not pillow.is_animated(image)


def _refuse_camera_options(name: str, selection: Selection) -> None:
    if selection.camera_size or selection.camera_rate:
        raise InputError(f"a camera's size and rate are for cameras, and {name} is not one")
