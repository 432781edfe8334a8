"""Every claim that docs/papers.md lists as holding."""

import pytest

from sureflow.papers.experiments import EXPERIMENTS, new_figure, real_pair
from sureflow.synthetic import moving_texture

# The claims that do not hold, and the figure that each must still reach.
SHORT = {
    "Smoothed as printed, three slices of u stay within 3% of the truth": 7,
    "Smoothed as printed, there are no false boundary points": 18,
    "Smoothed by default, three slices of u stay within 3% of the truth": 0.11,
    "Clustering still works just inside a corner": 0.65,
    "On the clean square the expectation is better than Horn-Schunck": -0.5,
}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_claims(name):
    claims = list(EXPERIMENTS[name](new_figure()))
    assert claims
    for claim in claims:
        assert claim.holds == (claim.statement not in SHORT), claim
        assert claim._replace(bound=SHORT.get(claim.statement, claim.bound)).holds, claim


def test_the_real_pair_finds_motion_and_claims_nothing_of_still_frames():
    scene = moving_texture((120, 160), (1.5, 0.5), noise=2)
    *_, motion = real_pair(new_figure(), scene.frame(0), scene.frame(1))
    assert motion.holds
    assert list(real_pair(new_figure(), scene.frame(0), scene.frame(0))) == []
