"""Schunck's run on camera frames (figures 7 to 11, 16 and 17), on any pair."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from sureflow.estimation import estimate
from sureflow.imaging.warp import warp
from sureflow.papers.experiments.claim import Claim
from sureflow.papers.experiments.drawing import Figure, draw_arrows, draw_image, panels
from sureflow.papers.methods.constraints import polar_lines
from sureflow.papers.methods.options import ConstraintLines
from sureflow.papers.methods.stage import single_stage

_OPTIONS = ConstraintLines(levels=1, prefilter=3, downsample=4)  # about his 16x16 Gaussian
_MOVING = 0.25  # px a frame


def real_pair(figure: Figure, first: ArrayLike, second: ArrayLike) -> Iterator[Claim]:
    """There is no true flow here, so the claims are judged by the frames themselves."""
    stage, step = single_stage(first, second), _OPTIONS.downsample
    raw = estimate(first, second, method=replace(_OPTIONS, smoothing=None)).vectors
    flow = estimate(first, second, method=_OPTIONS)
    cos, sin, d = polar_lines(stage, _OPTIONS.prefilter, _OPTIONS.min_gradient)
    u, v = np.moveaxis(flow.vectors, -1, 0)
    speed = np.hypot(u, v)

    frame, scatter, clustered, smoothed = panels(figure, 2, 2, inches=5.5)
    draw_image(frame, stage.frames[0], "first frame, with the boundaries found")
    frame.imshow(np.multiply.outer(np.asarray(flow.boundaries), [1.0, 0, 0, 0.7]))
    scatter.plot(np.degrees(np.arctan2(sin, cos))[::2, ::2].ravel(), d[::2, ::2].ravel(), "k,")
    scatter.set(title="constraint lines", xlabel="angle in degrees", ylabel="d in px", ylim=(0, 5))
    every = step * -(-max(flow.shape) // (64 * step))
    draw_arrows(clustered, raw[::every, ::every], f"clustered, downsampled by {step}", every)
    draw_arrows(smoothed, flow.vectors[::every, ::every], "smoothed", every)

    moving = (speed > _MOVING) & (d > 0)
    if not moving.any():
        return
    yield Claim(
        "Schunck IV-D",
        "Even after filtering, real constraint lines scatter widely about eq. 6",
        "median distance of a moving pixel's line from its vector, as a share of its speed",
        float(np.median(abs(d - u * cos - v * sin)[moving] / speed[moving])),
        "at least",
        0.1,
    )
    before, after = stage.frames.astype(np.float32)
    yield Claim(
        "Schunck IV-D",
        "Clustering downsampled lines still finds the motion",
        "share of the moving pixels' frame difference that is left after warping",
        abs(warp(after, flow) - before)[moving].sum() / abs(after - before)[moving].sum(),
        "at most",
        0.75,
    )
