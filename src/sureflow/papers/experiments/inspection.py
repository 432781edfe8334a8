"""What the two papers see at one pixel."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sureflow.flow import Floats
from sureflow.imaging.planes import zero_planes
from sureflow.papers.experiments.drawing import Figure, draw_image, draw_likelihood, panels
from sureflow.papers.methods.clustering import cluster
from sureflow.papers.methods.constraints import polar_lines
from sureflow.papers.methods.likelihood import Likelihood, likelihood
from sureflow.papers.methods.options import ConstraintLines
from sureflow.papers.methods.stage import single_stage


class Inspection(NamedTuple):
    clustered: Floats
    """Schunck's (u, v), before smoothing."""
    likelihood: Likelihood


def inspect_pixel(
    figure: Figure, first: ArrayLike, second: ArrayLike, at: tuple[int, int], size: int, radius: int
) -> Inspection:
    """Draw the constraint lines and the likelihood of the `size` x `size` patch around (x, y)."""
    found = likelihood(first, second, at, patch=size, radius=radius)
    stage, (x, y), half = single_stage(first, second), at, size // 2
    lines = np.pad(polar_lines(stage, 0, ConstraintLines.min_gradient), [(0,), (half,), (half,)])
    lines, flow = lines[:, y : y + size, x : x + size], zero_planes(2, (size, size))
    cluster(lines, flow, size, spacing=1, threads=1)
    clustered = flow.inside[:, half, half]

    frame, plane, odds = panels(figure, 1, 3, inches=4.5)
    draw_image(frame, stage.frames[0], f"first frame around ({x}, {y})")
    corners = size / 2 * np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    frame.plot(x + corners[0], y + corners[1], "r")
    frame.set(xlim=(x - 5 * size, x + 5 * size), ylim=(y + 5 * size, y - 5 * size))

    for index, (cos, sin, d) in enumerate(lines.reshape(3, -1).T.tolist()):
        if cos or sin:
            colour, width = ("tab:blue", 2) if index == size**2 // 2 else ("0.6", 0.7)
            foot = d * cos, d * sin
            plane.axline(foot, (foot[0] - sin, foot[1] + cos), color=colour, linewidth=width)
    plane.plot(*clustered, "ro")
    reach = radius + 0.5
    plane.set(xlim=(-reach, reach), ylim=(reach, -reach), xlabel="u", ylabel="v", aspect="equal")
    plane.set_title("constraint lines; the pixel's own in blue")
    draw_likelihood(odds, found, f"likelihood: {found.kind}")
    return Inspection(clustered, found)
