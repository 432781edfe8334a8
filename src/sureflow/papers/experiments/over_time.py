"""What more than two frames give: Zelek's Condensation, and Camus's search across time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from sureflow.frames import as_pair
from sureflow.papers.experiments.claim import Claim
from sureflow.papers.experiments.drawing import Figure, panels
from sureflow.papers.experiments.stimuli import WEAVE_PERIOD, weave
from sureflow.papers.methods.options import Condensation, SumDifferenceInTime
from sureflow.papers.methods.tracking.condensation import ParticleFilter
from sureflow.synthetic import moving_texture
from sureflow.tracker import Tracker

_DECIDING = 4  # the one pair of frames in which the weave carries marks
_PAIRS = 8
_DELAYS = SumDifferenceInTime.delays


def two_hypotheses(figure: Figure) -> Iterator[Claim]:
    """A weave moves right by half its period, which looks the same as moving left."""
    speed = WEAVE_PERIOD // 2
    particles = ParticleFilter(Condensation(levels=1, samples=512, fresh=0.1, radius=4))
    frames = [weave(time, speed, marked=time - _DECIDING in (0, 1)) for time in range(_PAIRS + 1)]
    shares = []  # of each cell's samples that go left, and right
    for number, (axes, pair) in enumerate(zip(panels(figure, 2, 4), pairwise(frames), strict=True)):
        particles.advance(as_pair(*pair), pace=1, threads=1)
        u = particles.samples[0][8:-8, 8:-8, :, 0]  # the frame's sides each favour one way
        shares.append([np.mean(abs(u - way) < 1, axis=2) for way in (-speed, speed)])
        axes.hist(u.ravel(), 50, range=(-5, 5), weights=np.full(u.size, 1 / u.size))
        title = f"pair {number}, with marks" if number == _DECIDING else f"pair {number}"
        axes.set(title=title, xlabel="u", ylabel="share of the samples", ylim=(0, 0.6))
    left, right = np.swapaxes(np.array(shares), 0, 1)
    yield Claim(
        "Zelek 4",
        "The samples hold two hypotheses while the frames allow both",
        "share of cells that give each a tenth or more, just before the marks",
        np.mean(np.minimum(left, right)[_DECIDING - 1] >= 0.1),
        "at least",
        0.9,
    )
    for when, statement in (
        (_DECIDING, "One later pair of frames decides between them"),
        (_PAIRS - 1, "The decision outlasts the marks"),
    ):
        measure = f"share of the samples with the true motion, in pair {when}"
        yield Claim("Zelek 4", statement, measure, right[when].mean(), "at least", 0.95)


def slow_speeds(figure: Figure) -> Iterator[Claim]:
    """Textures that move 1/k px a frame, searched across all the delays and across one."""
    speeds = 1 / np.arange(1, _DELAYS + 1)
    found = {n: np.array([_median_speed(speed, n) for speed in speeds]) for n in (1, _DELAYS)}
    [axes] = panels(figure, 1, 1, inches=5)
    axes.axline((0, 0), slope=1, color="0.7")
    for (delays, each), marker in zip(found.items(), "xo", strict=True):
        axes.plot(speeds, each, marker, fillstyle="none", label=f"n = {delays}")
    axes.set(xlabel="true speed in px a frame", ylabel="median speed found")
    axes.legend()
    yield Claim(
        "Zelek 1",
        "Shifts of one pixel against the last n frames give the speeds 1/k",
        f"greatest relative error of the median speed, for k up to {_DELAYS}",
        np.abs(found[_DELAYS] / speeds - 1).max(),
        "at most",
        0.01,
    )


def _median_speed(speed: float, delays: int) -> float:
    scene = moving_texture((48, 64), (speed, 0), noise=1)
    tracker = Tracker(method=SumDifferenceInTime(levels=1, delays=delays))
    *_, flow = (tracker.update(scene.frame(time)) for time in range(delays + 1))
    return float(np.median(np.asarray(flow)[..., 0]))
