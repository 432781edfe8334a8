"""Any still image that Pillow decodes."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from sureflow.errors import FileError
from sureflow.io.headers import check_size

# Pillow only recognises or writes these, or hands them to another program.
NOT_DECODED = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "PALM", "PDF", "WMF"}
# What Pillow counts as further frames of these are a phone's depth maps, and layers.
ONE_PICTURE = {"MPO", "PSD"}


def suffixes() -> set[str]:
    known = Image.registered_extensions().items()
    return {suffix for suffix, name in known if name not in NOT_DECODED}


def header(file: BinaryIO) -> Image.Image | None:
    """As `Image.open`, whose own pixel limit is lower than ours, and is global to the process."""
    file.seek(0)
    start = file.read(16)
    for name in _formats():
        parse, accept = Image.OPEN[name]
        with suppress(SyntaxError, IndexError, TypeError, struct.error):  # "not of my format"
            if name not in NOT_DECODED and (accept is None or accept(start)):
                file.seek(0)
                image = parse(file, "")
                check_size(image.height, image.width)
                return image
    return None


def _formats() -> Iterator[str]:
    Image.preinit()  # the common ones; the rest take 30 ms to load
    yield from ("PNG", "JPEG", "BMP")
    Image.init()
    yield from Image.ID


def is_animated(image: Image.Image) -> bool:
    return image.format not in ONE_PICTURE and getattr(image, "is_animated", False)


def orientation(image: Image.Image) -> int:
    # The base method reads the header alone, where PNG's own would decode the image.
    return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))


def decode(file: BinaryIO, image: Image.Image) -> NDArray[Any]:
    """Grey at its own depth, or 8-bit RGB."""
    if image.format == "FITS":
        return _fits(file, image)
    if image.mode.startswith(("I", "F")):  # `convert` would clip these at 255
        pixels = np.array(image)
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    image.info.pop("transparency", None)
    return np.array(image.convert("L" if image.mode in ("1", "L", "LA") else "RGB"))


def _fits(file: BinaryIO, image: Image.Image) -> NDArray[Any]:
    """Pillow takes a cube for its first plane, and FITS's signed 16 bits for unsigned."""
    pixels = np.array(image)
    file.seek(0)
    planes = re.search(rb"NAXIS3 *= *(\d+)", file.read(2**16))
    if planes and int(planes[1]) > 1:
        raise FileError(f"it holds {int(planes[1])} images, not one")
    return pixels.view(np.int16) if pixels.dtype == np.uint16 else pixels
