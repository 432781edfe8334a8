"""The papers' experiments. Each draws on a Matplotlib figure and yields the claims it tests."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

from sureflow.papers.experiments import baselines, cauchy, over_time, plain_square, random_dots
from sureflow.papers.experiments.claim import Claim
from sureflow.papers.experiments.drawing import Figure, new_figure
from sureflow.papers.experiments.inspection import inspect_pixel
from sureflow.papers.experiments.real_pair import real_pair

Experiment: TypeAlias = Callable[[Figure], Iterator[Claim]]

EXPERIMENTS: dict[str, Experiment] = {
    "schunck-neighbourhoods": random_dots.neighbourhoods,
    "schunck-smoothing": random_dots.smoothing,
    "schunck-corners": random_dots.corners,
    "schunck-cauchy": cauchy.one_motion,
    "schunck-two-motions": cauchy.two_motions,
    "schunck-baselines": baselines.at_a_boundary,
    "schunck-comet-tail": baselines.comet_tail,
    "zelek-fields": plain_square.fields,
    "zelek-likelihoods": plain_square.likelihoods,
    "zelek-path": plain_square.path_across_corner,
    "zelek-two-hypotheses": over_time.two_hypotheses,
    "camus-slow-speeds": over_time.slow_speeds,
}

__all__ = ["EXPERIMENTS", "Claim", "Experiment", "inspect_pixel", "new_figure", "real_pair"]
