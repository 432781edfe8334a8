"""Check what a header states, before any memory is set aside for it."""

import math
import os
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sureflow.errors import FileError
from sureflow.frames import MAX_PIXELS
from sureflow.io.paths import PathLike

MAX_DEFLATE_RATIO = 1032  # no deflate stream expands further
VERSION_KEY = "sureflow_format"  # in every format of our own


def check_version(version: int, newest: int) -> None:
    """Refuse a file of ours that a later sureflow wrote."""
    if version > newest:
        raise FileError(
            f"it has format version {version}, and this sureflow reads up to {newest}; "
            "upgrade sureflow"
        )


def check_size(height: int, width: int) -> None:
    """Refuse the size that a header states, if it is empty or over the pixel limit."""
    if min(height, width) < 1:
        raise FileError(f"its header gives an impossible size, {width}x{height}")
    if height * width > MAX_PIXELS:
        raise FileError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def check_same_size(
    path: PathLike, shape: tuple[int, ...], other: PathLike, other_shape: tuple[int, ...]
) -> None:
    """Refuse, by name, two files whose contents differ in height or width."""
    if shape[:2] != other_shape[:2]:
        raise FileError(
            f"{path} is {shape[1]}x{shape[0]}, but {other} is {other_shape[1]}x{other_shape[0]}"
        )


def check_length(promised: int, held: int) -> None:
    """Refuse a file that can hold fewer bytes of data than its header promises."""
    if promised > held:
        raise FileError(f"it is truncated: its header promises {promised:,} bytes of data")


def read_raster(file: BinaryIO, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Read the rest of a file as an array of this shape, which only a line break may follow."""
    check_size(*shape[:2])
    promised = math.prod(shape) * np.dtype(dtype).itemsize
    held = os.fstat(file.fileno()).st_size - file.tell()
    check_length(promised, held)
    raster = np.fromfile(file, dtype, math.prod(shape)).reshape(shape)
    if file.read(3) not in (b"", b"\n", b"\r\n"):
        raise FileError(f"it holds {held:,} bytes of data, but its header says {promised:,}")
    return raster
