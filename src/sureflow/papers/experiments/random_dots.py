"""Schunck's random-dot square: sections IV-C1, IV-D and VI-D."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from sureflow.estimation import estimate
from sureflow.flow import Floats, Flow
from sureflow.papers.experiments.claim import Claim
from sureflow.papers.experiments.drawing import Figure, draw_arrows, draw_image, panels
from sureflow.papers.experiments.stimuli import DOTS_SQUARE, random_dots
from sureflow.papers.methods import Method
from sureflow.papers.methods.options import ConstraintLines, SurfaceSmoothing

SEEDS = range(20)
# Pixels to the nearest pixel on the other side of the square's outline.
DISTANCE = sum(map(ndimage.distance_transform_edt, (DOTS_SQUARE, ~DOTS_SQUARE)))

_SLICES = [24, 32, 40]  # rows
_SMOOTHERS = {
    "as printed": ConstraintLines(levels=1, smoothing=SurfaceSmoothing(despike=False, widen=False)),
    "by default": ConstraintLines(levels=1),
    "in two passes": ConstraintLines(levels=1, passes=2, smoothing=SurfaceSmoothing(sweeps=4)),
}


def over_seeds(method: Method) -> Floats:
    """(seeds, H, W, 2): a method's flow on each draw of the dots."""
    return np.array(_flows(method))


def _flows(method: Method) -> list[Flow]:
    return [estimate(first, second, method=method) for first, second in map(random_dots, SEEDS)]


def clustered(neighbourhood: int = 5) -> Floats:
    return over_seeds(ConstraintLines(levels=1, neighbourhood=neighbourhood, smoothing=None))


def errors(flows: Floats) -> Floats:
    """Each vector's distance from the truth."""
    distances: Floats = np.hypot(flows[..., 0] - DOTS_SQUARE, flows[..., 1])
    return distances


def neighbourhoods(figure: Figure) -> Iterator[Claim]:
    """Figures 3 to 6."""
    flows = {size: clustered(size) for size in (3, 5, 9, 13)}
    median = {size: float(np.median(errors(each))) for size, each in flows.items()}
    frame, *others = panels(figure, 1, 4)
    draw_image(frame, random_dots(0)[0], "first frame")
    for axes, size in zip(others, (5, 9, 13), strict=True):
        draw_arrows(axes, flows[size][0, ::2, ::2], f"{size}x{size}: {median[size]:.3f} px", 2)
    measure = "median error in px with 5x5"
    yield Claim(
        "Schunck IV-D", "Clustering recovers the square", measure, median[5], "at most", 0.1
    )
    for size in (3, 9, 13):
        yield Claim(
            "Schunck IV-C4",
            f"A {size}x{size} neighbourhood does about as well as 5x5",
            f"difference of its median error, {median[size]:.3f} px, as a share of 5x5's",
            abs(median[size] / median[5] - 1),
            "at most",
            1 / 3,
        )


def smoothing(figure: Figure) -> Iterator[Claim]:
    """Figures 13 to 15. Pixels within 3 px of the outline are not scored."""
    far = DISTANCE > 3
    grid = iter(panels(figure, len(_SMOOTHERS), 3))
    for name, options in _SMOOTHERS.items():
        flows = _flows(options)
        values, found = np.array(flows), np.array([flow.boundaries for flow in flows])
        draw_arrows(next(grid), values[0, ::2, ::2], f"smoothed {name}", 2)
        draw_image(next(grid), ~found[0], "boundaries")
        axes = next(grid)
        axes.plot(values[0, _SLICES, :, 0].T, linewidth=1)
        axes.set(title="three slices", xlabel="x", ylabel="u", ylim=(-0.2, 1.2))

        misses = np.abs(values[..., 0] - DOTS_SQUARE) * far
        worst = misses[:, _SLICES].max(axis=(1, 2))
        yield Claim(
            "Schunck VI-D",
            f"Smoothed {name}, three slices of u stay within 3% of the truth",
            f"worst over {len(SEEDS)} seeds (median seed {np.median(worst):.3f}, "
            f"{np.sum(worst <= 0.03)} seeds within, mean error {misses[:, far].mean():.3f})",
            worst.max(),
            "at most",
            0.03,
        )
        yield Claim(
            "Schunck VI-D",
            f"Smoothed {name}, there are no false boundary points",
            f"seeds of {len(SEEDS)} that have any",
            (found & far).any(axis=(1, 2)).sum(),
            "at most",
            0,
        )


def corners(figure: Figure) -> Iterator[Claim]:
    """The four cubes that lie just inside the square's corners, where most neighbours differ."""
    right = errors(clustered()) < 0.5
    rows, columns = np.nonzero(DOTS_SQUARE)
    places = np.ix_([rows.min(), rows.max() - 1], [columns.min(), columns.max() - 1])
    [axes] = panels(figure, 1, 1, inches=5)
    draw_image(axes, right.mean(axis=0), "share of seeds within 0.5 px", vmin=0, vmax=1)
    figure.colorbar(axes.images[0], shrink=0.7)
    yield Claim(
        "Schunck IV-C1",
        "Clustering still works just inside a corner",
        "share of corner vectors within 0.5 px of the truth",
        right.mean(axis=0)[places].mean(),
        "at least",
        0.75,
    )
