"""What a file's name says: its format, and its place in a run."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import TypeAlias, TypeVar

from sureflow.errors import FileError

PathLike: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")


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
    decimals = have_decimals(path.stem for path in files)
    return sorted(files, key=lambda path: natural_key(path, decimals))


def have_decimals(names: Iterable[str]) -> bool:
    """Names such as t0.25 and t0.5 do. In cam1.9 and cam1.10, the last zero shows a count."""
    after_points = {digits for name in names for digits in re.findall(r"\d\.(\d+)", name)}
    padded = len(set(map(len, after_points))) == 1
    return padded or not any(len(digits) > 1 and digits[-1] == "0" for digits in after_points)


def natural_key(path: Path, decimals: bool = False) -> tuple[list[str | Decimal], Path]:
    """Sorts 2 before 10, in any letter case. With `decimals`, 0.25 comes before 0.5."""
    parts = re.split(r"(\d+(?:\.\d+)?)" if decimals else r"(\d+)", path.as_posix().casefold())
    return [Decimal(part) if k % 2 else part for k, part in enumerate(parts)], path
