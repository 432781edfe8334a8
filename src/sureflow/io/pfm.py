"""PFM: a text header, then three float32 channels, bottom row first. Flow is the first two."""

import re
from typing import BinaryIO

import numpy as np

from sureflow.errors import FileError
from sureflow.flow import Flow
from sureflow.io.headers import read_raster
from sureflow.io.vectors import filled

HEADER = re.compile(rb"P([Ff])\s+(\d+)\s+(\d+)\s+(\S+)(?:[ \r]*\n|\s)")


def read(file: BinaryIO) -> Flow:
    header = HEADER.match(file.read(256))
    if header is None:
        raise FileError("it is not a PFM file, which starts with PF, a size and a scale")
    kind, width, height, scale = header.groups()
    if kind == b"f":
        raise FileError("it has one channel, as disparity does; flow has three")
    if not abs(float(scale)) > 0:
        raise FileError(f"its scale, {float(scale)}, gives no byte order")
    file.seek(header.end())
    # The scale's sign gives the byte order. Flow data sets ignore its magnitude.
    channels = read_raster(file, (int(height), int(width), 3), "<f4" if float(scale) < 0 else ">f4")
    return Flow(channels[::-1, :, :2])


def write(file: BinaryIO, flow: Flow) -> None:
    height, width = flow.shape
    channels = np.zeros((height, width, 3), "<f4")
    channels[::-1, :, :2] = filled(flow)
    file.write(b"PF\n%d %d\n-1.0\n" % (width, height))
    file.write(channels.data)
