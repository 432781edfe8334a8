"""Panels: pixels at a readable size, above a strip with a title, notes and a legend."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sureflow.flow import Bools
from sureflow.viz.colours import (
    LENGTH_RANGE,
    Colour,
    Pixels,
    colour_flow,
    colour_lengths,
    length_place,
)

PAPER: Colour = (243, 244, 246)
INK: Colour = (24, 28, 36)
FAINT_INK: Colour = (84, 92, 106)

# Sizes in px. Text has one size, so the data is resized to suit it.
MIN_SIDE, MAX_SIDE = 480, 2048
STRIP_HEIGHT = 76
MARGIN = 10
GAP = 8
WHEEL_SIDE = 64
BAR_SIZE = (170, 12)


def fit(pixels: Pixels) -> Image.Image:
    """Enlarge or reduce by a whole factor, until the longer side is a readable size."""
    image = Image.fromarray(pixels)
    side = max(image.size)
    if side > MAX_SIDE:
        return image.reduce(math.ceil(side / MAX_SIDE))
    if side >= MIN_SIDE:
        return image
    zoom = math.ceil(MIN_SIDE / side)
    return image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)


def panel(
    image: Image.Image, title: str, notes: Sequence[str], legend: Image.Image | None = None
) -> Image.Image:
    """Label an image from below, so that no data is covered. There is room for two notes."""
    canvas = Image.new("RGB", (max(image.width, MIN_SIDE), image.height + STRIP_HEIGHT), PAPER)
    canvas.paste(image)
    draw = ImageDraw.Draw(canvas)
    draw.text((MARGIN, image.height + 8), title, INK, _font(17))
    for row, note in enumerate(notes):
        draw.text((MARGIN, image.height + 33 + 18 * row), note, FAINT_INK, _font(14))
    if legend is not None:
        top = image.height + (STRIP_HEIGHT - legend.height) // 2
        canvas.paste(legend, (canvas.width - legend.width - MARGIN, top))
    return canvas


def grid(panels: Sequence[Image.Image], columns: int) -> Image.Image:
    """Arrange panels of one size in rows."""
    across, down = (side + GAP for side in panels[0].size)
    rows = math.ceil(len(panels) / columns)
    canvas = Image.new("RGB", (columns * across - GAP, rows * down - GAP), PAPER)
    for place, image in enumerate(panels):
        canvas.paste(image, (place % columns * across, place // columns * down))
    return canvas


def unknown_notes(known: Bools) -> list[str]:
    """A note on what black means, if there is any."""
    return [] if known.all() else [f"black: unknown ({1 - known.mean():.1%})"]


def missing_note(field: str) -> str:
    """A note that a field is None, so that a blank panel is not taken for a result."""
    return f"missing: this flow has no '{field}' field"


@lru_cache(maxsize=1)  # a video draws the same one on every frame
def wheel_legend(scale: float) -> Image.Image:
    """The colour wheel, with the speed at its rim."""
    label = f"{scale:g} px"
    canvas = Image.new("RGB", (WHEEL_SIDE + 8 + int(_font(14).getlength(label)), WHEEL_SIDE), PAPER)
    axis = np.linspace(-1, 1, WHEEL_SIDE)
    vectors = np.dstack(np.meshgrid(axis, axis))
    radius = np.linalg.norm(vectors, axis=-1)
    colours = colour_flow(vectors / np.maximum(radius, 1)[..., None], scale=1.001)
    opacity = 255 * np.clip((1 - radius) * WHEEL_SIDE / 2 + 0.5, 0, 1)
    canvas.paste(Image.fromarray(colours), mask=Image.fromarray(opacity.astype(np.uint8)))
    middle = WHEEL_SIDE // 2
    draw = ImageDraw.Draw(canvas)
    draw.line([(middle, middle), (WHEEL_SIDE + 3, middle)], INK)
    draw.text((WHEEL_SIDE + 7, middle), label, INK, _font(14), anchor="lm")
    return canvas


def length_legend() -> Image.Image:
    """The colour bar of errors and sigmas."""
    width, height = BAR_SIZE
    canvas = Image.new("RGB", (width, height + 24), PAPER)
    lengths = np.geomspace(*LENGTH_RANGE, width, dtype=np.float32)
    canvas.paste(Image.fromarray(colour_lengths(np.tile(lengths, (height, 1)))))
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((0, 0, width - 1, height), outline=FAINT_INK)
    for length, label in ((0.1, "0.1"), (1, "1"), (10, "10 px")):
        x = round(float(length_place(length)) * (width - 1))
        draw.line([(x, height), (x, height + 3)], INK)
        draw.text((x, height + 5), label, INK, _font(14), anchor="ma")
    return canvas


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
