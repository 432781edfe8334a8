"""Read an image that gives each region a number."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from sureflow.errors import FileError
from sureflow.io.files import PathLike, reading
from sureflow.io.images import read_image

_JPEG = b"\xff\xd8"


def read_labels(path: PathLike) -> NDArray[Any]:
    """An (H, W) array of a grey image's values, or of a palette image's indices.

    Raises
    ------
    FileError
        Also for a JPEG or a colour image, in which the regions' numbers cannot be told.
    """
    pixels = read_image(path)
    with reading(path) as file:
        if file.read(2) == _JPEG:
            raise FileError("JPEG blurs the numbers of regions; save them as PNG or TIFF")
        if pixels.ndim == 2:
            return pixels
        with Image.open(file) as image:
            if image.mode == "P":  # how ImageJ saves labels that have a colour table
                return np.asarray(ImageOps.exif_transpose(image))
        if (pixels == pixels[..., :1]).all():
            return pixels[..., 0]
        raise FileError("it is in colour; regions need one number for each pixel, and 0 outside")
