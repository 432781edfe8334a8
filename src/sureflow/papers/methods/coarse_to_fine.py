"""Run any method on a pyramid, each level starting from the one above."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from sureflow._runtime.threads import run
from sureflow.flow import Flow
from sureflow.frames import FramePair
from sureflow.imaging.filters import add_enlarged, blurred, median_filtered
from sureflow.imaging.planes import Planes
from sureflow.options import MethodName
from sureflow.papers.methods.bayesian import bayesian
from sureflow.papers.methods.clustering import constraint_lines
from sureflow.papers.methods.horn_schunck import horn_schunck
from sureflow.papers.methods.options import (
    Bayesian,
    ConstraintLines,
    HornSchunck,
    Options,
    SumDifference,
    look_up,
)
from sureflow.papers.methods.stage import Estimate, Stage, load_stages, with_prior
from sureflow.papers.methods.sum_difference import sum_difference

Method: TypeAlias = MethodName | Options

_METHODS: dict[str, tuple[type[Options], Callable[[Stage, Any], Estimate]]] = {
    "constraint-lines": (ConstraintLines, constraint_lines),
    "sum-difference": (SumDifference, sum_difference),
    "bayesian": (Bayesian, bayesian),
    "horn-schunck": (HornSchunck, horn_schunck),
}
_PRIOR_BLUR = 3.0  # px
_NEARLY_WHOLE = 0.125  # px


def solve(pair: FramePair, method: Method, threads: int) -> Flow:
    """Estimate flow by a method, given by its name or as its options."""
    return descend(pair, method, threads).as_flow(pair, threads)


def descend(pair: FramePair, method: Method, threads: int) -> Estimate:
    """A method's estimate at full size, by way of all the coarser levels."""
    options, refine = look_up(method, _METHODS)
    stages = load_stages(pair, options.levels, threads)
    finest, estimate = stages[0], refine(stages.pop(), options)
    while stages:
        prior = _prior(estimate.flow, stages[-1], whole=isinstance(options, SumDifference))
        estimate = refine(with_prior(stages.pop(), prior), options)
    for _ in range(options.passes - 1 if isinstance(options, ConstraintLines) else 0):
        estimate = refine(with_prior(finest, _snapped(estimate.flow)), options)
    return estimate


def smoothed(flow: Planes, threads: int) -> Planes:
    """A flow that a frame can be pulled along without tearing."""
    return blurred(median_filtered(flow, threads), _PRIOR_BLUR, threads)


def _prior(coarse: Planes, stage: Stage, whole: bool) -> Planes:
    """Fill the stage's prior from a coarser flow.

    A method that finds only whole pixels could not correct a fraction, so it gets none.
    """
    prior = stage.prior
    run([(add_enlarged, smoothed(coarse, stage.threads), prior, 2.0)], stage.threads)
    if whole:
        np.rint(prior.values, out=prior.values)
    return prior


def _snapped(flow: Planes) -> Planes:
    """Round what is nearly whole, since interpolation hides small shifts of fine texture."""
    whole = np.rint(flow.values)
    near = abs(flow.values - whole) < _NEARLY_WHOLE
    return Planes(np.where(near, whole, flow.values), flow.width)
