"""Schunck's objections to Horn-Schunck (section II-A) and to least squares (section IV-C9)."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import ndimage

from sureflow.flow import Floats
from sureflow.papers.experiments.claim import Claim
from sureflow.papers.experiments.drawing import Figure, draw_image, panels
from sureflow.papers.experiments.random_dots import DISTANCE, SEEDS, clustered, errors, over_seeds
from sureflow.papers.experiments.stimuli import random_dots
from sureflow.papers.methods.constraints import derivatives
from sureflow.papers.methods.horn_schunck import horn_schunck
from sureflow.papers.methods.likelihood import Doubles
from sureflow.papers.methods.options import ConstraintLines, HornSchunck
from sureflow.papers.methods.stage import single_stage


def at_a_boundary(figure: Figure) -> Iterator[Claim]:
    """Each baseline beside its rival, on the random dots within 2 px of the outline."""
    flows = {
        "least squares": np.array([_least_squares(random_dots(seed)) for seed in SEEDS]),
        "clustering": clustered(),
        "Horn-Schunck": over_seeds(HornSchunck(levels=1)),
        "clustering and smoothing": over_seeds(ConstraintLines(levels=1)),
    }
    *images, profile = panels(figure, 1, 5)
    for axes, (name, each) in zip(images, flows.items(), strict=True):
        draw_image(axes, each[0, ..., 0], f"u by {name}", vmin=-0.2, vmax=1.2)
        profile.plot(range(8, 24), np.median(each[:, 24:40, 8:24, 0], (0, 1)), ".-", label=name)
    profile.set(title="median u across the left side", xlabel="x")
    profile.legend(fontsize="x-small")
    near = {name: np.median(errors(each)[:, DISTANCE <= 2]) for name, each in flows.items()}
    for source, baseline, rival in (
        ("Schunck IV-C9", "least squares", "clustering"),
        ("Schunck II-A", "Horn-Schunck", "clustering and smoothing"),
    ):
        statement = f"At a boundary, {baseline} blurs more than {rival}"
        measure = f"ratio of median errors, {near[baseline]:.3f} to {near[rival]:.3f} px"
        yield Claim(source, statement, measure, near[baseline] / near[rival], "at least", 1.25)


def _least_squares(frames: Doubles) -> Floats:
    """The point nearest to all the constraint lines of each 5x5 neighbourhood."""
    slopes = np.moveaxis(derivatives(single_stage(*frames)).inside, 0, -1)
    sums = ndimage.uniform_filter(slopes[..., :2, None] * slopes[..., None, :], 5, axes=(0, 1))
    return np.linalg.solve(sums[..., :2], -sums[..., 2:])[..., 0].astype(np.float32)


def comet_tail(figure: Figure) -> Iterator[Claim]:
    """A textured box crosses a blank frame at 1 px a frame, with one iteration for each frame."""
    side, start, width, gone = 16, 8, 96, 120
    canvas = np.full((3 * side, 2 * gone + width), 128.0)
    box = np.random.default_rng(0).uniform(0, 255, (side, side))
    canvas[side : 2 * side, gone + start : gone + start + side] = box
    frames = [canvas[:, gone - time :][:, :width] for time in range(gone + 1)]
    flow, speeds = None, []
    for first, second in pairwise(frames):
        flow = horn_schunck(single_stage(first, second), HornSchunck(iterations=1), flow).flow
        speeds.append(flow.inside[0])
    for axes, time in zip(panels(figure, 1, 3), (10, 50, gone - 1), strict=True):
        draw_image(axes, speeds[time], f"u at frame {time}", cmap="Reds", vmin=0, vmax=1)
        if np.ptp(frames[time]):
            axes.contour(frames[time] != 128, [0.5], colors="k", linewidths=1)
    figure.set_figheight(2.2)
    yield Claim(
        "Schunck II-A",
        "Horn-Schunck leaves a comet tail that outlasts the moving box",
        f"mean u in px along its path, {gone - width + start} frames after it has gone",
        speeds[-1][side : 2 * side, start:].mean(),
        "at least",
        0.1,
    )
