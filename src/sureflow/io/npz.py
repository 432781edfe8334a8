"""sureflow's .npz: the vectors, every other field of a `Flow`, and a format version."""

import math
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from sureflow.errors import FileError
from sureflow.flow import FIELDS, Flow
from sureflow.io.headers import VERSION_KEY, check_length, check_size, check_version

VERSION = 1


def read(file: BinaryIO) -> Flow:
    with ZipFile(file) as archive:
        names = {name.removesuffix(".npy") for name in archive.namelist()}
        if VERSION_KEY not in names:
            raise FileError(f"it has no '{VERSION_KEY}' entry, so sureflow did not write it")
        check_version(_read_array(archive, VERSION_KEY).item(), VERSION)
        fields: dict[str, Any]
        fields = {name: _read_array(archive, name) for name in FIELDS if name in names}
        return Flow(_read_array(archive, "vectors"), **fields)


def write(file: BinaryIO, flow: Flow) -> None:
    arrays = {VERSION_KEY: np.array(VERSION), "vectors": flow.vectors, **flow.fields()}
    np.savez(file, allow_pickle=False, **arrays)


def _read_array(archive: ZipFile, name: str) -> NDArray[Any]:
    """Check an entry's header first: NumPy allocates whatever that promises."""
    entry = archive.getinfo(f"{name}.npy")
    with archive.open(entry) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)  # later ones are for huge records
        if dtype.kind not in "biuf":
            raise FileError(f"its entry '{name}' holds {dtype}, not numbers")
        if len(shape) >= 2:
            check_size(*shape[:2])
        check_length(math.prod(shape) * dtype.itemsize, entry.file_size - member.tell())
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
