"""The few kinds of panel that the figures are made of."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.extras import require
from sureflow.papers.methods.likelihood import Likelihood

require("plots")

from matplotlib.axes import Axes  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

__all__ = ["Axes", "Figure", "draw_arrows", "draw_image", "draw_likelihood", "new_figure", "panels"]


def new_figure() -> Figure:
    return Figure(dpi=110, layout="constrained")


def panels(figure: Figure, rows: int, columns: int, inches: float = 3.6) -> list[Axes]:
    """A grid of square panels, row by row."""
    figure.set_size_inches(columns * inches, rows * inches)
    return list(figure.subplots(rows, columns, squeeze=False).flat)


def draw_image(axes: Axes, image: NDArray[Any], title: str, **style: Any) -> None:
    axes.imshow(image, **{"cmap": "gray", **style})
    axes.set(title=title, xticks=[], yticks=[])


def draw_arrows(axes: Axes, field: NDArray[Any], title: str, step: int, gain: float = 1) -> None:
    """Arrows for vectors sampled `step` px apart. A speed of 1 / `gain` spans most of a step."""
    y, x = np.indices(field.shape[:2]) * step
    u, v = np.moveaxis(field, -1, 0) * (0.85 * step * gain)
    axes.quiver(x, y, u, v, angles="xy", scale_units="xy", scale=1, width=0.004)
    axes.set(title=title, xticks=[], yticks=[], aspect="equal")
    axes.yaxis.set_inverted(True)


def draw_likelihood(axes: Axes, likelihood: Likelihood, title: str, floor: float = 0) -> None:
    """White at `floor` times the highest probability, and black at that probability."""
    u, v = np.moveaxis(likelihood.displacements, -1, 0)
    shares = likelihood.probabilities / likelihood.probabilities.max()
    axes.pcolormesh(u, v, shares, cmap="Greys", vmin=floor, vmax=1)
    axes.plot(*likelihood.maximum, "r+", markersize=10)
    axes.set(title=title, xlabel="u", ylabel="v", aspect="equal")
    axes.yaxis.set_inverted(True)
