"""Read an image that gives each region a number."""

from __future__ import annotations

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from tifffile import TiffFile

from sureflow.errors import FileError
from sureflow.io.failures import reading
from sureflow.io.images import TIFF_SIGNATURES, read_image, upright
from sureflow.io.paths import PathLike

_JPEG = b"\xff\xd8"


def read_labels(path: PathLike) -> NDArray[Any]:
    """The (H, W) numbers that an image stores, whatever colour table it is shown through.

    Raises
    ------
    FileError
        Also for a JPEG or a colour image, in which the regions' numbers cannot be told.
    """
    shown = np.atleast_3d(read_image(path))  # which refuses stacks and damaged files
    with reading(path) as file:
        stored = _stored(file)
        if stored is not None and stored.ndim == 2:
            return stored
        if (shown != shown[..., :1]).any():
            raise FileError("it is in colour; regions need a number for each pixel, and 0 outside")
    return shown[..., 0]


def _stored(file: BinaryIO) -> NDArray[Any] | None:
    """The pixels before any colour table, for the formats in which labels come with one."""
    start = file.read(4)
    file.seek(0)
    if start.startswith(_JPEG):
        raise FileError("JPEG blurs the numbers of regions; save them as PNG or TIFF")
    if start in TIFF_SIGNATURES:  # ImageJ shows its masks inverted
        with TiffFile(file) as tiff:
            page = tiff.pages.first
            return upright(page.asarray(), page.tags.valueof("Orientation", 1))
    with Image.open(file) as image:
        return np.asarray(ImageOps.exif_transpose(image)) if image.mode == "P" else None
