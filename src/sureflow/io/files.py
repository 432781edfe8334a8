"""What every reader and writer shares: errors that name the file, size checks, safe writes."""

import itertools
import json
import math
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sureflow.errors import FileError, InputError, SureflowError
from sureflow.flow import Floats, Flow
from sureflow.frames import MAX_PIXELS

PathLike: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")

MAX_DEFLATE_RATIO = 1032  # no deflate stream expands further
VERSION_KEY = "sureflow_format"  # in every format of our own


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file, and raise any failure in the block as a `FileError` that names it."""
    with naming(path, "read"), Path(path).open("rb") as file:
        if not file.peek(1):
            raise FileError("the file is empty")
        yield file


@contextmanager
def writing(path: PathLike, rename: Callable[[Path], Path] = Path) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` only if the block succeeds.

    `rename` is asked at the end, and may give the file another name in the same folder.
    """
    with naming(path, "write"):
        target = _writable_target(path)
        temporary = target.with_name(f".sureflow-{os.urandom(8).hex()}.part")
        try:
            with temporary.open("x+b") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield file
            temporary.replace(rename(target))
        finally:
            temporary.unlink(missing_ok=True)


def partial_name(path: Path) -> Path:
    """A free name beside `path` for work that is unfinished: out.partial.mp4, out.partial-2.mp4."""
    marks = itertools.chain([".partial"], (f".partial-{k}" for k in itertools.count(2)))
    names = (path.with_stem(path.stem + mark) for mark in marks)
    return next(name for name in names if not os.path.lexists(name))


def write_json(path: PathLike, value: object) -> None:
    """Write a JSON file, whole or not at all."""
    with writing(path) as file:
        file.write(json.dumps(value, indent=2).encode() + b"\n")


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, outputs that cannot be written or would destroy data.

    Raises
    ------
    FileError
        If an output's folder is missing or read-only, or the output is an input or another
        output under any name, links included.
    """
    taken = [(Path(path), "the input") for path in inputs]
    for output in outputs:
        with naming(output, "write"):
            target = _writable_target(output)
            for other, role in taken:
                if _same_file(target, other):
                    raise FileError(f"it would overwrite {role} {other}")
        taken.append((Path(output), "the other output"))


def check_folder(path: Path) -> None:
    """Refuse a folder that can be neither written to nor made."""
    folder = path if path.exists() else path.resolve().parent
    if not folder.is_dir():
        raise FileError(f"{folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise FileError(f"{folder} is read-only")


def check_version(version: int, newest: int) -> None:
    """Refuse a file of ours that a later sureflow wrote."""
    if version > newest:
        raise FileError(
            f"it has format version {version}, and this sureflow reads up to {newest}; "
            "upgrade sureflow"
        )


def by_suffix(path: PathLike, formats: Mapping[str, T], kind: str) -> T:
    """The entry of `formats` that the path's ending names, in any letter case."""
    suffix = Path(path).suffix.lower()
    if suffix not in formats:
        raise FileError(f"{path}: the name of {kind} must end in one of {', '.join(formats)}")
    return formats[suffix]


def in_natural_order(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """The files with one of these endings, hidden ones aside, in the order of `natural_key`."""
    named = (path for path in paths if path.suffix.lower() in suffixes)
    files = [path for path in named if path.name[0] != "." and not path.is_dir()]
    # Names such as t0.25 and t0.5 give times. In cam1.9 and cam1.10, the last zero shows a count.
    after_points = {digits for path in files for digits in re.findall(r"\d\.(\d+)", path.stem)}
    decimals = not any(len(digits) > 1 and digits[-1] == "0" for digits in after_points)
    return sorted(files, key=lambda path: natural_key(path, decimals))


def natural_key(path: Path, decimals: bool = False) -> tuple[list[str | Decimal], Path]:
    """Sorts 2 before 10, in any letter case. With `decimals`, 0.25 comes before 0.5."""
    parts = re.split(r"(\d+(?:\.\d+)?)" if decimals else r"(\d+)", path.as_posix().casefold())
    return [Decimal(part) if k % 2 else part for k, part in enumerate(parts)], path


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


def filled(flow: Flow, unknown: float = math.nan) -> Floats:
    """The vectors, with a format's marker in the place of those that are unknown."""
    if flow.valid.all():
        return flow.vectors
    return np.where(flow.valid[..., None], flow.vectors, np.float32(unknown))


def check_range(vectors: Floats, low: float, high: float) -> None:
    """Refuse vectors that a format cannot hold. NaN, which stands for unknown, passes."""
    outside = vectors[(vectors < low) | (vectors > high)]
    if outside.size:
        raise InputError(
            f"the format holds {low:g} to {high:g} px, and this flow has {outside[0]:g}; use .npz"
        )


@contextmanager
def naming(path: PathLike, action: str) -> Iterator[None]:
    """Raise any failure in the block as a `FileError` that names the path and the action."""
    try:
        yield
    except Exception as error:  # decoders raise almost any type on a damaged file
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif isinstance(error, SureflowError) or action == "write":
            cause = str(error)
        else:
            cause = f"it is damaged or unsupported ({str(error) or type(error).__name__})"
        raise FileError(f"cannot {action} {path}: {' '.join(cause.splitlines())}") from error


def _writable_target(path: PathLike) -> Path:
    target = Path(path).resolve()  # write through a link, rather than over it
    if not target.parent.is_dir():
        raise FileError(f"there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise FileError("it exists and is not a regular file")
    for needed in (target.parent, target):
        if needed.exists() and not os.access(needed, os.W_OK):
            raise FileError(f"{needed} is read-only")
    return target


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()
