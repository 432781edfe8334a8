"""Read an image that gives each region a number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow.errors import FileError
from sureflow.io.failures import reading
from sureflow.io.images import decode
from sureflow.io.paths import PathLike


def read_labels(path: PathLike) -> NDArray[Any]:
    """The (H, W) numbers that an image stores, whatever colour table it is shown through.

    Raises
    ------
    FileError
        Also for a JPEG or a colour image, in which the regions' numbers cannot be told.
    """
    with reading(path) as file:
        stored = np.atleast_3d(decode(file, as_labels=True))
        if (stored[..., 1:] != stored[..., :1]).any():
            raise FileError("it is in colour; regions need a number for each pixel, and 0 outside")
    return stored[..., 0]
