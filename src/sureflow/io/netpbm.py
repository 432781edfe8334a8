"""PGM and PPM with their counts unchanged: Pillow rescales them, and cuts colour to 8 bits."""

import re
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from sureflow.errors import FileError
from sureflow.io.headers import check_size, read_raster

SIGNATURES = (b"P2", b"P3", b"P5", b"P6")
COMMENT = rb"#[^\r\n]*+"
NUMBER = rb"(?:\s|%b)++(\d+)" % COMMENT
HEADER = re.compile(rb"P(\d)" + 3 * NUMBER + rb"(?:\r\n|\s)")


def decode(file: BinaryIO) -> NDArray[Any]:
    header = HEADER.match(file.read(2**16))
    if header is None:
        raise FileError("its PGM or PPM header is incomplete")
    kind, width, height, white = map(int, header.groups())
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    dtype = np.dtype(np.uint8 if white < 256 else np.uint16)
    file.seek(header.end())
    if kind in (5, 6):
        return read_raster(file, shape, dtype.newbyteorder(">")).astype(dtype, copy=False)
    check_size(height, width)
    return np.array(re.sub(COMMENT, b"", file.read()).split(), dtype).reshape(shape)
