"""Check outputs before any work, and write them whole or not at all."""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.paths import PathLike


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
