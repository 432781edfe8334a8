"""Moving objects, tinted and boxed over their frame."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from sureflow.viz.colours import Colour, backdrop
from sureflow.viz.layout import INK, fit, panel

Box = tuple[int, int, int, int]
Line = tuple[float, float, float, float]

TINTS: tuple[Colour, ...] = (
    (255, 214, 0),
    (64, 210, 255),
    (255, 110, 110),
    (130, 240, 110),
    (235, 140, 255),
    (255, 165, 60),
    (90, 245, 210),
)


def objects_picture(
    frame: ArrayLike,
    labels: NDArray[np.int32],
    boxes: Mapping[int, tuple[Box, str]],
    lines: Sequence[Line] = (),
) -> Image.Image:
    """Tint each id's pixels in `labels`, and draw its box (x, y, width, height) with a caption.

    The counting `lines` (x1, y1, x2, y2) are numbered from 1 at their first ends.
    """
    pixels, marked = backdrop(frame, labels.shape, 0, 235), labels > 0
    pixels[marked] = (pixels[marked] + np.array(TINTS)[labels[marked] % len(TINTS)]) // 2
    image = fit(pixels)
    draw, zoom = ImageDraw.Draw(image), image.width / labels.shape[1]
    for number, line in enumerate(lines, 1):
        ends = [zoom * end for end in line]
        draw.line(ends, "white", 2)
        draw.text((ends[0], ends[1]), f" line {number}", "white")
    for id, ((x, y, width, height), caption) in boxes.items():
        tint = TINTS[id % len(TINTS)]
        draw.rectangle((x * zoom, y * zoom, (x + width) * zoom, (y + height) * zoom), outline=tint)
        corner = x * zoom, max(y * zoom - 13, 0)
        draw.rectangle(draw.textbbox(corner, f" {caption} "), tint)
        draw.text(corner, f" {caption} ", INK)
    return panel(image, f"Moving objects: {len(boxes)}", ["id: speed in px a frame"])
