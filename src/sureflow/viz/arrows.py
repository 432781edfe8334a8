"""Arrows over the frame, each with its 90% ellipse if asked."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from sureflow.flow import Floats, FlowLike, as_flow
from sureflow.metrics import ellipse_radius
from sureflow.viz.colours import UNKNOWN, Colour, backdrop, flow_scale
from sureflow.viz.layout import fit, missing_note, panel, unknown_notes

Points: TypeAlias = NDArray[np.complex128]  # x + iy

ARROW: Colour = (255, 230, 0)
ELLIPSE: Colour = (70, 220, 255)
UNSURE: Colour = (255, 95, 85)

# Sizes in px of the picture.
SPACING = 28
HEAD = 5
MAX_LENGTH = 4096  # leaves any picture, yet fits the integers that Pillow draws with
OVERSAMPLING = 3  # Pillow's lines are not smoothed
VAST = 1e30  # px², for a variance that is not finite
BARB = np.exp(2.7j)
CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 25))


def arrow_picture(
    flow: FlowLike,
    frame: ArrayLike | None = None,
    scale: float | None = None,
    *,
    ellipses: bool = False,
) -> Image.Image:
    """Draw a grid of arrows, each from its pixel in the first frame.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
    frame : array, optional
        The first frame, to draw over.
    scale : float, optional
        The speed in px whose arrow reaches the next one. By default see `flow_scale`.
    ellipses : bool
        Draw the 90% ellipse round each tip, magnified as the arrows are. An ellipse that would
        cover its neighbours is left out, and its arrow is red.
    """
    flow = as_flow(flow)
    scale = flow_scale(flow, scale)
    pixels = backdrop(frame, flow.shape, 30, 170)
    pixels[~flow.valid] = UNKNOWN
    image = fit(pixels)
    zoom = max(image.size) / max(flow.shape)

    rows, columns = np.meshgrid(*(_places(side, SPACING / zoom) for side in flow.shape))
    known = flow.valid[rows, columns]
    rows, columns = rows[known], columns[known]
    tails = (columns + 0.5 + 1j * (rows + 0.5)) * zoom
    tips = tails + _complex(flow.vectors[rows, columns]) * SPACING / scale

    key = f"{scale:g} px of motion reaches the next arrow"
    notes = ["; ".join([key, *unknown_notes(flow.valid)])]
    unsure = np.zeros(tails.size, bool)
    if ellipses and flow.covariance is None:
        notes.append(missing_note("covariance"))
    elif ellipses and flow.covariance is not None:
        outlines = _outlines(flow.covariance[rows, columns]) * SPACING / scale
        unsure = np.abs(outlines).max(axis=1) > SPACING
        _stroke(image, (tips[:, None] + outlines)[~unsure], ELLIPSE, width=1)
        notes.append("blue: 90% ellipse; red: its ellipse is too large to draw")
    for chosen, colour in ((unsure, UNSURE), (~unsure, ARROW)):
        _stroke(image, _arrows(tails[chosen], tips[chosen]), colour, width=1.4)
    return panel(image, "Flow", notes)


def _places(side: int, step: float) -> NDArray[np.intp]:
    """Evenly spaced pixels, centred along a side."""
    count = max(1, int(side / step))
    return (side / 2 + (np.arange(count) - (count - 1) / 2) * step).astype(np.intp)


def _complex(vectors: NDArray[np.floating]) -> Points:
    return np.ascontiguousarray(vectors, float).view(complex)[..., 0]


def _arrows(tails: Points, tips: Points) -> Points:
    """One line for each arrow: its shaft, then its head. A still pixel's is a dot."""
    direction = np.exp(1j * np.angle(tips - tails))
    length = np.abs(tips - tails).clip(1, MAX_LENGTH)
    tips = tails + length * direction
    head = np.minimum(HEAD, length / 2) * direction
    return np.stack([tails, tips, tips + head * BARB, tips, tips + head / BARB], axis=1)


def _outlines(covariances: Floats) -> Points:
    """Points round each 90% ellipse, in px from its centre."""
    variances, axes = np.linalg.eigh(np.where(np.isfinite(covariances), covariances, VAST))
    semi_axes = ellipse_radius() * np.sqrt(variances.clip(0)) * _complex(axes.swapaxes(1, 2))
    return np.asarray(semi_axes @ np.array([CIRCLE.real, CIRCLE.imag]))


def _stroke(image: Image.Image, lines: Points, colour: Colour, width: float) -> None:
    mask = Image.new("L", (image.width * OVERSAMPLING, image.height * OVERSAMPLING))
    draw = ImageDraw.Draw(mask)
    for line in lines * OVERSAMPLING:
        draw.line(line.view(float).tolist(), 255, round(width * OVERSAMPLING))
    image.paste(colour, mask=mask.reduce(OVERSAMPLING))
