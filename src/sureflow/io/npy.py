"""NumPy's .npy: an image, a run of frames, or flow that is NaN where unknown."""

from typing import Any, BinaryIO

import numpy as np
from numpy.lib.format import MAGIC_PREFIX, open_memmap
from numpy.typing import NDArray

from sureflow.errors import FileError
from sureflow.flow import Flow
from sureflow.io.headers import check_size
from sureflow.io.vectors import filled

SIGNATURE = MAGIC_PREFIX


def mapped(file: BinaryIO) -> NDArray[Any]:
    """The array as a memory map, so that nothing is set aside on the word of its header."""
    array: NDArray[Any] = open_memmap(file.name, "r")
    if array.dtype.kind not in "biuf":
        raise FileError(f"it holds {array.dtype}, not real numbers")
    return array


def decode(file: BinaryIO) -> NDArray[Any]:
    pixels = mapped(file)
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FileError(f"its shape is {pixels.shape}, and one image is (H, W) or (H, W, 3)")
    check_size(*pixels.shape[:2])
    return np.array(pixels, pixels.dtype.newbyteorder("="))


def read(file: BinaryIO) -> Flow:
    stored = mapped(file)
    vectors = stored[0] if stored.ndim == 4 and len(stored) == 1 else stored  # a batch of one
    if vectors.ndim != 3 or 2 not in (vectors.shape[0], vectors.shape[2]):
        raise FileError(f"its shape is {stored.shape}, and flow is (H, W, 2) or (2, H, W)")
    if vectors.shape[2] != 2:
        vectors = np.moveaxis(vectors, 0, -1)
    check_size(*vectors.shape[:2])
    return Flow(np.array(vectors))


def write(file: BinaryIO, flow: Flow) -> None:
    np.save(file, filled(flow), allow_pickle=False)
