"""PNG through libpng, since Pillow keeps only the high byte of 16-bit colour."""

import struct
from typing import Any, BinaryIO

import imagecodecs
from numpy.typing import NDArray

from sureflow.errors import FileError
from sureflow.io.headers import MAX_DEFLATE_RATIO, check_length, check_size

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER = struct.Struct(">16xIIB")  # width, height, bits a sample


def decode(file: BinaryIO) -> NDArray[Any]:
    """The pixels as stored, but with a palette looked up."""
    file.seek(0)
    data = file.read()
    if not data.startswith(SIGNATURE):
        raise FileError("it is not a PNG file")
    width, height, bits = HEADER.unpack_from(data)
    check_size(height, width)
    check_length(height * width * bits // 8, len(data) * MAX_DEFLATE_RATIO)
    if data.rfind(b"IEND") < 0:
        raise FileError("it is truncated: the closing chunk is missing")
    return imagecodecs.png_decode(data)


def encode(file: BinaryIO, pixels: NDArray[Any]) -> None:
    # One filter and light compression: several times as quick as libpng's defaults.
    file.write(imagecodecs.png_encode(pixels, level=1, filter=imagecodecs.PNG.FILTER.SUB))
