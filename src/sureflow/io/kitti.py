"""KITTI PNG: 16-bit RGB that holds u and v in 64ths of a pixel, and 1 where they are known."""

from typing import BinaryIO

import numpy as np

from sureflow.errors import FileError
from sureflow.flow import Flow
from sureflow.io import png
from sureflow.io.vectors import check_range, filled

STEPS_PER_PIXEL = 64
ZERO = 2**15


def read(file: BinaryIO) -> Flow:
    pixels = png.decode(file)
    if pixels.dtype != np.uint16 or pixels.shape[2:] != (3,):
        raise FileError("it is a picture, not KITTI flow, which is 16-bit RGB")
    if pixels[..., 2].max() > 1:
        raise FileError("it is not KITTI flow, whose blue is 0 or 1; are red and blue swapped?")
    vectors = (pixels[..., :2].astype(np.float32) - ZERO) / STEPS_PER_PIXEL
    vectors[pixels[..., 2] == 0] = np.nan
    return Flow(vectors)


def write(file: BinaryIO, flow: Flow) -> None:
    vectors = filled(flow, -ZERO / STEPS_PER_PIXEL)  # unknown is (0, 0, 0), as in the devkit
    check_range(vectors, -ZERO / STEPS_PER_PIXEL, (ZERO - 1) / STEPS_PER_PIXEL)
    steps = np.rint(vectors * STEPS_PER_PIXEL) + ZERO
    png.encode(file, np.dstack([steps, flow.valid]).astype(np.uint16))
