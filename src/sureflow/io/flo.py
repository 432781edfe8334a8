"""Middlebury .flo: a tag, width and height, then float32 (u, v), all little-endian."""

import struct
from typing import BinaryIO

import numpy as np

from sureflow.errors import FileError, InputError
from sureflow.flow import Flow
from sureflow.io.headers import read_raster
from sureflow.io.vectors import check_range, filled

TAG = b"PIEH"
SIZE = struct.Struct("<ii")
MAX_SIDE = 99_999  # the reference reader refuses more
MAX_KNOWN = 1e9
UNKNOWN = 1e10


def read(file: BinaryIO) -> Flow:
    if file.read(len(TAG)) != TAG:
        raise FileError(f"it is not a .flo file, which starts with {TAG.decode()}")
    width, height = SIZE.unpack(file.read(SIZE.size))
    vectors = read_raster(file, (height, width, 2), "<f4")
    if vectors.min() >= -MAX_KNOWN and vectors.max() <= MAX_KNOWN:  # False with any NaN
        return Flow.deferred(vectors, lambda field: None)  # the usual case, which needs no copy
    vectors[np.abs(vectors) > MAX_KNOWN] = np.nan
    return Flow(vectors)


def write(file: BinaryIO, flow: Flow) -> None:
    height, width = flow.shape
    if max(height, width) > MAX_SIDE:
        raise InputError(f"the format holds sides of up to {MAX_SIDE:,} px; use .npz")
    check_range(filled(flow), -MAX_KNOWN, MAX_KNOWN)
    file.write(TAG + SIZE.pack(width, height))
    file.write(np.ascontiguousarray(filled(flow, UNKNOWN), "<f4").data)
