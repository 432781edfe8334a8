"""Schunck's error analysis (section V), by simulation. The centre line is u = 0."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy import stats

from sureflow.imaging.planes import zero_planes
from sureflow.papers.experiments.claim import Claim
from sureflow.papers.experiments.drawing import Axes, Figure, panels
from sureflow.papers.methods.clustering import cluster
from sureflow.papers.methods.likelihood import Doubles

_LINES = 200_000


def one_motion(figure: Figure) -> Iterator[Claim]:
    """Lines through a motion that lies at a distance d from the centre line."""
    d = 0.5
    b = _crossings(np.tile((d, 0.0), (_LINES, 1)))
    density, widths = panels(figure, 1, 2, inches=4.5)
    yield _compare(density, b, stats.cauchy(0, d).cdf, "22", "a Cauchy law")

    shares = np.linspace(0.1, 0.8, 8)
    measured, predicted = 2 * np.quantile(abs(b), shares), 2 * d * np.tan(shares * np.pi / 2)
    widths.plot(shares, measured, "o", label="simulated")
    widths.plot(shares, predicted, label="eq. 27")
    widths.set(xlabel="share P of the intersections", ylabel="width s of their interval")
    widths.legend()
    yield Claim(
        "Schunck eq. 27",
        "A share P of the intersections spans 2d tan(P pi / 2)",
        "greatest relative difference for P from 0.1 to 0.8",
        np.abs(measured / predicted - 1).max(),
        "at most",
        0.02,
    )


def two_motions(figure: Figure) -> Iterator[Claim]:
    """A majority of lines through a motion near the centre line, and the rest through a far one."""
    near, far, share = (0.1, -1.0), (1.0, 1.5), 0.6
    laws = [stats.cauchy(v, u).cdf for u, v in (near, far)]
    rng = np.random.default_rng(1)
    motions = np.where(rng.random((_LINES, 1)) < share, near, far)
    [axes] = panels(figure, 1, 1, inches=5)

    def mixture(b: Doubles) -> Doubles:
        return np.asarray(share * laws[0](b) + (1 - share) * laws[1](b))

    yield _compare(axes, _crossings(motions), mixture, "28", "a mixture of two Cauchy laws")

    # Side by side, 5x5 neighbourhoods whose left two columns have the far motion.
    trials = 1000
    columns = np.tile([far, far, near, near, near], (5, trials, 1))
    lines = _lines_through(columns).astype(np.float32)
    lines[:, 2, 2::5] = [[1], [0], [0]]
    flow = zero_planes(2, (5, 5 * trials))
    cluster(lines, flow, size=5, spacing=1, threads=1)
    chosen = flow.inside[1, 2, 2::5]
    yield Claim(
        "Schunck V-B",
        "The tightest cluster is that of the majority",
        f"share of {trials} neighbourhoods that choose nearer to it",
        np.mean(abs(chosen - near[1]) < abs(chosen - far[1])),
        "at least",
        0.95,
    )


def _lines_through(motions: Doubles) -> Doubles:
    """The cosine, sine and d of a line at a uniform angle through each (u, v)."""
    angles = np.random.default_rng(0).uniform(-np.pi, np.pi, motions.shape[:-1])
    cos, sin = np.cos(angles), np.sin(angles)
    return np.array([cos, sin, motions[..., 0] * cos + motions[..., 1] * sin])


def _crossings(motions: Doubles) -> Doubles:
    _, sin, d = _lines_through(motions)
    return np.asarray(d / sin)  # eq. 11, for a centre line whose d and angle are zero


def _compare(
    axes: Axes, b: Doubles, cdf: Callable[[Doubles], Doubles], equation: str, law: str
) -> Claim:
    edges = np.linspace(-4, 4, 161)
    axes.stairs(np.histogram(b, edges)[0] / len(b), edges, fill=True, alpha=0.4, label="simulated")
    axes.stairs(np.diff(cdf(edges)), edges, label=f"eq. {equation}")
    axes.set(xlabel="intersection b", ylabel="share in each bin")
    axes.legend()
    distance = stats.kstest(b, cdf, method="asymp").statistic
    statement, measure = f"Intersections follow {law}", "Kolmogorov-Smirnov distance"
    return Claim(f"Schunck eq. {equation}", statement, measure, distance, "at most", 0.005)
