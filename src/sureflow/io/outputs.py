"""Check outputs before any work, and write them whole or not at all."""

import glob
import itertools
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.paths import PathLike

# On Windows a file cannot be replaced while a reader or a virus scanner has it open.
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)  # s

TEMPORARY = r".+\.[0-9a-f]{8}\.part"  # the names that `writing` uses


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` only if the block succeeds.

    It is not hidden, so that one which a kill leaves behind is seen.
    """
    with naming(path, "write"):
        target = writable_target(path)
        temporary = target.with_name(f"{target.name.lstrip('.')[:50]}.{os.urandom(4).hex()}.part")
        try:
            with temporary.open("x+b") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield file
            patiently(lambda: temporary.replace(target))
        finally:
            temporary.unlink(missing_ok=True)


def patiently(action: Callable[[], object]) -> None:
    """Replace or move something, and try again for two seconds if that is refused."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            action()
            return
        time.sleep(pause)
    action()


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
            target = writable_target(output)
            for other, role in taken:
                if _same_file(target, other):
                    raise FileError(f"it would overwrite {role} {other}")
        taken.append((Path(output), "the other output"))


def check_apart(folder: Path, source: PathLike) -> None:
    """Refuse a folder of results that is or holds a source: a file, a folder or a glob's match."""
    for path in _members(Path(source)) if folder.is_dir() else ():
        if any(map(folder.samefile, (path, *path.resolve().parents))):
            raise FileError(f"cannot write {folder}: it would overwrite the input {source}")


def check_folder(path: Path) -> None:
    """Refuse a folder that can be neither written to nor made."""
    folder = path if path.exists() else path.resolve().parent
    if not folder.is_dir():
        raise FileError(f"{folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise FileError(f"{folder} is read-only")


def writable_target(path: PathLike) -> Path:
    """The file that writing to `path` would make or replace. Raises if that is not allowed."""
    target = Path(path).resolve()  # write through a link, rather than over it
    if not target.parent.is_dir():
        raise FileError(f"there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise FileError("it exists and is not a regular file")
    for needed in (target.parent, target):
        if needed.exists() and not os.access(needed, os.W_OK):
            raise FileError(f"{needed} is read-only")
    return target


def _members(path: Path) -> Iterator[Path]:
    """All that an input stands for. The files of a folder may be links to somewhere else."""
    if path.is_dir():
        yield from (entry for entry in path.iterdir() if entry.is_symlink() and entry.exists())
    if path.exists():
        yield path
    else:
        yield from filter(Path.exists, map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()
