"""From FFmpeg's frames to upright arrays."""

from __future__ import annotations

from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from sureflow.io.failures import naming
from sureflow.io.pixels import upright

UNSPECIFIED = 2  # as a colour space
BLACK, WHITE = 16, 235  # of limited-range luma

# The EXIF orientation of a display matrix, by the signs of its upper left 2x2.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def orientation(matrix: Any) -> int:
    """From a display matrix itself, since `frame.rotation` takes a mirror for a turn."""
    if matrix is None:
        return 1
    corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    signs = np.rint(corner / max(np.abs(corner).max(), 1))
    return _ORIENTATIONS.get(tuple(signs), 1)


def as_array(name: str, frame: av.VideoFrame, orientation: int, grey: bool) -> NDArray[Any]:
    format = frame.format
    deep = format.components[0].bits > 8
    if grey and not deep and format.name.startswith(("yuv4", "yuvj4")) and _is_top_down(frame):
        return upright(_luma(frame), orientation)
    if grey or (len(format.components) < 3 and not format.has_palette):
        layout = "gray16le" if deep else "gray"
        # Luma as it is stored: FFmpeg takes 3 to 17 times as long to convert it to BT.601's.
        frame.colorspace = UNSPECIFIED
    else:
        layout = "rgb48le" if deep else "rgb24"
    with naming(name, "decode the colours of"):
        return upright(frame.to_ndarray(format=layout, threads=1), orientation)


def _is_top_down(frame: av.VideoFrame) -> bool:
    return frame.planes[0].line_size > 0


def _luma(frame: av.VideoFrame) -> NDArray[np.uint8]:
    """The same values as FFmpeg's conversion of 8-bit planes to grey, in a third of its time."""
    plane: Any = frame.planes[0]
    stored: NDArray[np.uint8]
    stored = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
    if frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj"):
        return stored.copy()  # the decoder may still predict from it
    luma = np.clip(stored, np.uint8(BLACK), np.uint8(WHITE))
    wide = np.multiply(luma, 85, dtype=np.uint16)  # 255 / 219 = 85 / 73
    wide -= 85 * BLACK - 73 // 2
    wide //= 73
    luma[...] = wide
    return luma
