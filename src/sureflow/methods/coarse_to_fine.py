"""Run any method on a pyramid, each level starting from the one above."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from sureflow.errors import InputError
from sureflow.flow import Flow
from sureflow.frames import FramePair
from sureflow.imaging.filters import add_enlarged, blurred, interleaved, median_filtered
from sureflow.imaging.planes import Planes
from sureflow.methods.bayesian import bayesian
from sureflow.methods.clustering import constraint_lines
from sureflow.methods.horn_schunck import horn_schunck
from sureflow.methods.options import (
    Bayesian,
    ConstraintLines,
    HornSchunck,
    Options,
    SumDifference,
)
from sureflow.methods.stage import Estimate, Stage, load_stages, with_prior
from sureflow.methods.sum_difference import sum_difference
from sureflow.presets import MethodName
from sureflow.threads import run

Method: TypeAlias = MethodName | Options

_METHODS: dict[MethodName, tuple[type[Options], Callable[[Stage, Any], Estimate]]] = {
    "constraint-lines": (ConstraintLines, constraint_lines),
    "sum-difference": (SumDifference, sum_difference),
    "bayesian": (Bayesian, bayesian),
    "horn-schunck": (HornSchunck, horn_schunck),
}
_SMALLEST_SIDE = 12  # px, of the coarsest level by default
_PRIOR_BLUR = 3.0  # px at the coarser level


def solve(pair: FramePair, method: Method, threads: int) -> Flow:
    """Estimate flow by a method, given by its name or as its options."""
    options, refine = _look_up(method)
    levels = options.levels or max((min(pair.shape) // _SMALLEST_SIDE).bit_length(), 1)
    stages = load_stages(pair, levels, threads)
    estimate = refine(stages.pop(), options)
    while stages:
        prior = _prior(estimate.flow, stages[-1], whole=isinstance(options, SumDifference))
        estimate = refine(with_prior(stages.pop(), prior), options)
    fields = {
        "valid": pair.valid,
        "boundaries": estimate.boundaries,
        "covariance": estimate.covariance,
    }
    return Flow.deferred(interleaved(estimate.flow, threads), fields.get)


def _look_up(method: Method) -> tuple[Options, Callable[[Stage, Any], Estimate]]:
    for name, (kind, refine) in _METHODS.items():
        if isinstance(method, kind):
            return method, refine
        if isinstance(method, str) and method == name:
            return kind(), refine
    names = ", ".join(map(repr, _METHODS))
    raise InputError(f"method must be one of {names} or an options object, not {method!r}")


def _prior(coarse: Planes, stage: Stage, whole: bool) -> Planes:
    """Fill the stage's prior from a coarser flow, smoothed so that warping does not tear the frame.

    A method that finds only whole pixels could not correct a fraction, so it gets none.
    """
    smooth = blurred(median_filtered(coarse, stage.threads), _PRIOR_BLUR, stage.threads)
    prior = stage.prior
    run([(add_enlarged, smooth, prior, 2.0)], stage.threads)
    if whole:
        np.rint(prior.values, out=prior.values)
    return prior
