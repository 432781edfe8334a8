"""Zelek's moving square (section 5), with his 5x5 patch, 7x7 search and linear likelihood."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from sureflow.estimation import estimate
from sureflow.papers.experiments.claim import Claim
from sureflow.papers.experiments.drawing import Figure, draw_arrows, draw_likelihood, panels
from sureflow.papers.experiments.stimuli import PLAIN_MOTION, PLAIN_SQUARE, plain_square
from sureflow.papers.methods.likelihood import Doubles, Likelihood, likelihood
from sureflow.papers.methods.options import Bayesian, HornSchunck, SumDifference

_NOISES = {"clean": 1.0, "noisy": 10.0}  # his clean square is itself a little noisy
_STEP = 3  # px between the vectors that are drawn and scored
_FLOOR = 0.4  # the linear likelihood stays above about this share of its maximum
_PLACES = {
    "top edge": ((30, 20), "aperture"),
    "right edge": ((39, 30), "aperture"),
    "corner": ((39, 39), "peak"),
    "blank wall": ((30, 30), "blank wall"),
    "zero flow": ((50, 8), "blank wall"),
}


def fields(figure: Figure) -> Iterator[Claim]:
    """Figures 4, 5 and 9 to 11, beside the propagation that the paper proposes."""
    clean, noisy = (_fields(plain_square(noise)) for noise in _NOISES.values())
    grid = iter(panels(figure, 2, len(clean)))
    for case, found in zip(_NOISES, (clean, noisy), strict=True):
        for name, field in found.items():
            gain = {"maximum": 0.4, "expectation": 2}.get(name, 1)
            draw_arrows(next(grid), field, f"{name}, {case} (x{gain})", _STEP, gain)

    square = PLAIN_SQUARE[::_STEP, ::_STEP]
    for name in ("maximum", "expectation", "propagated"):
        right = np.mean(np.linalg.norm(clean[name][square] - PLAIN_MOTION, axis=1) < 0.25)
        measure = "share of the square within 0.25 px of the truth"
        if name == "propagated":
            statement = "Propagating in two steps gives edges and interior the true motion"
            yield Claim("Zelek 5", statement, measure, right, "at least", 0.99)
        else:
            yield Claim("Zelek 5", f"The {name} is not enough", measure, right, "at most", 0.5)

    top = np.abs(clean["expectation"][21 // _STEP, 27 // _STEP : 36 // _STEP]).sum(axis=0)
    statement = "On an edge the expectation is normal to it"
    yield Claim("Zelek fig. 5", statement, "|u| / |v| on top", top[0] / top[1], "at most", 0.1)
    measure = "cosine between the clean and noisy fields"
    kept = {name: _cosine(clean[name], noisy[name]) for name in clean}
    statement = "Noise changes the maximum completely"
    yield Claim("Zelek fig. 9", statement, measure, kept["maximum"], "at most", 0.5)
    statement = "Noise hardly changes the expectation"
    yield Claim("Zelek fig. 10", statement, measure, kept["expectation"], "at least", 0.9)

    # The expectation is too short, so only directions and proportions can be compared.
    truth = np.multiply(square[..., None], PLAIN_MOTION, dtype=float)
    for case, found in zip(_NOISES, (clean, noisy), strict=True):
        ours, theirs = (_cosine(found[name], truth) for name in ("expectation", "Horn-Schunck"))
        statement = f"On the {case} square the expectation is better than Horn-Schunck"
        measure = f"lead in the cosine with the true field, {ours:.2f} to {theirs:.2f}"
        yield Claim("Zelek fig. 11", statement, measure, ours - theirs, "at least", 0)


def likelihoods(figure: Figure) -> Iterator[Claim]:
    """Figures 6 and 12."""
    grid, found = iter(panels(figure, 2, len(_PLACES), inches=2.8)), {}
    for case, noise in _NOISES.items():
        for place, (at, _) in _PLACES.items():
            found[case, place] = each = _linear(plain_square(noise), at)
            draw_likelihood(next(grid), each, f"{place}, {case}\nclass: {each.kind}", _FLOOR)
    right = [each.kind == _PLACES[place][1] for (_, place), each in found.items()]
    statement = "The shape of a likelihood tells a corner, an edge and a blank wall apart"
    yield Claim("Zelek 3", statement, "share classed right", np.mean(right), "at least", 1)

    odds = {key: each.probabilities.ravel() for key, each in found.items()}
    distance = np.abs(odds["clean", "blank wall"] - odds["clean", "zero flow"]).sum() / 2
    statement = "A moving blank wall cannot be told from zero flow"
    yield Claim("Zelek fig. 6", statement, "total variation distance", distance, "at most", 0.01)
    shaped = [place for place, (_, kind) in _PLACES.items() if kind != "blank wall"]
    least = min(np.corrcoef(odds["clean", place], odds["noisy", place])[0, 1] for place in shaped)
    statement = "Noise leaves the shapes almost unchanged"
    yield Claim("Zelek fig. 12", statement, "least correlation", least, "at least", 0.95)


def path_across_corner(figure: Figure) -> Iterator[Claim]:
    """Figure 7: from inside the square, out across its top right corner."""
    frames, along = plain_square(_NOISES["clean"]), []
    for step, axes in enumerate(panels(figure, 2, 4, inches=2.8)):
        at = 36 + step, 23 - step
        each = _linear(frames, at)
        draw_likelihood(axes, each, f"{at}: {each.kind}", _FLOOR)
        along.append(each.expectation @ PLAIN_MOTION > 0.01)
    statement = "Along most of the path, the likelihood leans away from the bottom left"
    measure = "share of places whose expectation points along the motion"
    yield Claim("Zelek fig. 7", statement, measure, np.mean(along), "at least", 5 / 8)


def _linear(frames: Doubles, at: tuple[int, int]) -> Likelihood:
    return likelihood(frames[0], frames[1], at, model="sum-difference")


def _fields(frames: Doubles) -> dict[str, Doubles]:
    def sampled(method: Bayesian | HornSchunck | SumDifference) -> Doubles:
        return estimate(frames[0], frames[1], method=method).vectors[::_STEP, ::_STEP].astype(float)

    places = range(0, len(PLAIN_SQUARE), _STEP)
    expectation = [[_linear(frames, (x, y)).expectation for x in places] for y in places]
    return {
        "maximum": sampled(SumDifference(levels=1, reliability=0)),
        "expectation": np.array(expectation),
        "Horn-Schunck": sampled(HornSchunck(levels=1)),
        "propagated": sampled(Bayesian(levels=1)),
    }


def _cosine(one: Doubles, other: Doubles) -> float:
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other)))
