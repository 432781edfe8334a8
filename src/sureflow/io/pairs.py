"""Folders of frame pairs with true flow."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sureflow.errors import FileError
from sureflow.flow import Flow
from sureflow.io.flows import FLOW_FORMATS, read_flow
from sureflow.io.headers import check_same_size
from sureflow.io.images import image_suffixes, read_image_pair, read_mask
from sureflow.io.paths import PathLike


@dataclass(frozen=True)
class Pair:
    """Two frames and the true flow between them."""

    first: NDArray[Any]
    second: NDArray[Any]
    truth: Flow


@dataclass(frozen=True)
class PairFiles:
    """Where a pair is stored. `name` is its folder's path within the folder searched."""

    name: str
    first: Path
    second: Path
    truth: Path
    occluded: Path | None

    def read(self) -> Pair:
        """Read the files, and check that they agree in size."""
        first, second = read_image_pair(self.first, self.second)
        truth = read_flow(self.truth)
        check_same_size(self.truth, truth.shape, self.first, first.shape)
        if self.occluded is not None:
            occluded = read_mask(self.occluded)
            check_same_size(self.occluded, occluded.shape, self.first, first.shape)
            fields: dict[str, Any] = truth.fields() | {"occluded": occluded}
            truth = Flow(truth.vectors, **fields)
        return Pair(first, second, truth)


def find_pairs(folder: PathLike) -> list[PairFiles]:
    """List every pair in a folder and the folders below it, in order of name.

    A pair is a flow file ``flow_K`` with the images ``frame_K`` and ``frame_K+1`` beside it, where
    K is a number. An image ``occ_K`` that is white where pixels are occluded is optional.

    Raises
    ------
    FileError
        If there is no pair, a flow lacks a frame, or two files have the same role and number.
    """
    root = Path(folder)
    pairs = [
        pair
        for place, _, names in sorted(os.walk(root, followlinks=True))
        for pair in _pairs_in(Path(place), sorted(names), root)
    ]
    if not pairs:
        raise FileError(
            f"no pairs under {folder}: a pair is a folder with files such as "
            "frame_000.png, frame_001.png and flow_000.flo"
        )
    return pairs


def _pairs_in(place: Path, names: list[str], root: Path) -> Iterator[PairFiles]:
    images = image_suffixes()
    suffixes = {"frame": images, "occ": images, "flow": set(FLOW_FORMATS)}
    files: dict[str, dict[int, Path]] = defaultdict(dict)
    for path in (place / name for name in names):
        role, _, digits = path.stem.lower().partition("_")
        if digits.isdecimal() and path.suffix.lower() in suffixes.get(role, ()):
            other = files[role].setdefault(int(digits), path)
            if other != path:
                raise FileError(f"{other} and {path.name} are both {role} {digits}; keep one")
    label = root.resolve().name if place == root else place.relative_to(root).as_posix()
    frames, flows = files["frame"], files["flow"]
    for number, truth in sorted(flows.items()):
        if missing := {number, number + 1} - frames.keys():
            raise FileError(f"{truth} has no frame {min(missing)} beside it")
        name = label if len(flows) == 1 else f"{label}/{truth.stem}"
        yield PairFiles(name, frames[number], frames[number + 1], truth, files["occ"].get(number))
