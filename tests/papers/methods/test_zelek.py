"""Matching, likelihoods and their propagation."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import sureflow as sf
from sureflow._runtime.threads import run
from sureflow.papers.experiments.stimuli import PLAIN_MOTION, PLAIN_SQUARE, plain_square
from sureflow.papers.methods import distributions
from sureflow.papers.methods.gradient_test import gradient_test
from sureflow.papers.methods.laplace import OPEN, bridge_rows
from sureflow.papers.methods.matching import by_rank, match, new_matcher
from sureflow.papers.methods.stage import single_stage
from sureflow.synthetic import moving_texture


def sums_twin(frames, shifts, patch, power):
    """Eq. 3 at each of the (2, count) shifts."""
    reach = patch // 2 + abs(shifts).max()
    first, second = np.pad(frames.astype(int), [(0,), (reach,), (reach,)], "edge")
    phi = np.array([abs(first - np.roll(second, (-v, -u), (0, 1))) ** power for u, v in shifts.T])
    return ndimage.correlate(phi, np.ones((1, patch, patch)))[:, reach:-reach, reach:-reach]


@pytest.mark.parametrize(
    ("shape", "patch", "radius", "squared"),
    [
        ((1, 1), 5, 3, False),
        ((130, 21), 5, 3, False),
        ((9, 30), 3, 5, True),
        ((20, 23), 25, 3, True),
    ],
)
def test_running_sums_match_equation_3(shape, patch, radius, squared):
    frames = np.random.default_rng(0).choice(np.uint8([0, 255]), (2, *shape))  # many ties
    matcher = new_matcher(frames, patch, radius, squared, threads=2)
    shifts = by_rank(matcher)
    assert np.all(np.diff(np.hypot(*shifts)) > -1e-9)
    assert len(set(map(tuple, shifts.T))) == (2 * radius + 1) ** 2
    sums = sums_twin(frames, shifts, patch, 1 + squared)
    np.testing.assert_array_equal(match(matcher), [sums.argmin(0), sums.min(0)])


@pytest.mark.parametrize(("shape", "patch"), [((1, 1), 3), ((130, 21), 5), ((20, 37), 9)])
def test_the_gradient_test_counts_weak_eigenvalues(shape, patch):
    frames = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    cells = sliding_window_view(np.pad(frames[0] * 1.0, patch // 2, "edge"), (2, 2))
    slopes = np.stack([np.diff(cells, axis=axis).mean(axis=(2, 3)) for axis in (3, 2)], -1)
    products = slopes[..., None] * slopes[..., None, :]
    means = sliding_window_view(products, (patch - 1,) * 2, axis=(0, 1)).mean(axis=(4, 5))
    matcher = new_matcher(frames, patch, 1, False, threads=2)
    found = gradient_test(matcher, floor=70.1, seen=np.ones(shape, bool))
    np.testing.assert_array_equal(found, (np.linalg.eigvalsh(means) < 70.1**2).sum(axis=-1))


def test_ties_go_to_the_slowest():
    flow = sf.estimate(*plain_square(0), method=sf.SumDifference(levels=1, reliability=0))
    assert flow.vectors[[20, 30, 39, 30], [30, 39, 39, 30]].tolist() == [
        [0, -1],
        [1, 0],
        [1, -1],
        [0, 0],
    ]


def test_unreliable_vectors_are_filled_along_rows():
    flow = sf.estimate(*plain_square(5), method=sf.SumDifference(levels=1))
    np.testing.assert_allclose(flow.vectors[30, 20:40, 0], 1, atol=0.01)
    assert not flow.vectors[:10].any()


def test_bridges_are_straight_and_the_shorter_one_wins():
    values = np.full((1, 3, 6), 9, np.float32)
    gaps = np.full((3, 6), OPEN, np.int32)
    known = [1, 1, 0, 2], [0, 4, 2, 2]
    values[0][known], gaps[known] = [0, 4, 10, 20], 0
    run([(bridge_rows, values, gaps), (bridge_rows, values.transpose(0, 2, 1), gaps.T)], 2)
    assert values[0, 1].tolist() == [0, 1, 15, 3, 4, 9]


@pytest.mark.parametrize("method", ["sum-difference", "bayesian"])
def test_noise_on_a_blank_wall_invents_no_motion(method):
    frames = np.random.default_rng(0).normal(100, 3, (2, 100, 120))
    assert np.abs(sf.estimate(*frames, method=method).vectors).mean() < 0.01


def test_the_compiled_distributions_match_the_public_likelihood():
    frames = plain_square(10)
    moments, kinds = distributions.local_distributions(single_stage(*frames), sf.Bayesian())
    for x, y in [(30, 20), (39, 30), (39, 39), (21, 21)]:
        public, (u, v, uu, uv, vv) = sf.likelihood(*frames, (x, y)), moments.inside[:, y, x]
        covariance = [[uu - u * u, uv - u * v], [uv - u * v, vv - v * v]]
        np.testing.assert_allclose(covariance, public.covariance, atol=0.02)
        assert ["peak", "aperture", "blank wall"][kinds[y, x]] == public.kind


@pytest.mark.parametrize("noise", [0, 3])
def test_propagation_gives_the_whole_square_its_motion(noise):
    flow = sf.estimate(*plain_square(noise), method=sf.Bayesian(levels=1))
    assert abs(flow.vectors[PLAIN_SQUARE] - PLAIN_MOTION).max() < 0.1
    assert not flow.vectors[:15].any()
    assert flow.sigma[PLAIN_SQUARE].max() < flow.sigma[:15].min() / 4
    assert np.linalg.eigvalsh(flow.covariance).min() > 0


def test_propagation_follows_slanted_edges_coarse_to_fine():
    y, x = np.mgrid[-60:60, -60:60]
    first, second = (abs(x - u) + abs(y - v) < 40 for u, v in [(0, 0), (5, -2)])
    flow = sf.estimate(first, second, method="bayesian")
    assert np.linalg.norm(flow.vectors[first] - (5, -2), axis=1).mean() < 0.3


def test_an_edge_without_corners_stays_uncertain_along_itself():
    first, second = (np.tile(np.arange(40) < end, (30, 1)) for end in (20, 22))
    flow = sf.estimate(first, second, method=sf.Bayesian(levels=1))
    np.testing.assert_allclose(flow.vectors[15, 20], (2, 0), atol=0.1)
    assert flow.covariance[15, 20, 1, 1] > 20 * flow.covariance[15, 20, 0, 0]


@pytest.mark.parametrize("model", ["residual", "sum-difference", "constraint-line", "bowtie"])
def test_every_model_peaks_at_the_motion_of_a_region(model):
    scene = moving_texture((40, 40), (0.5, -0.25))
    region = np.pad(np.ones((30, 30), bool), 5)
    found = sf.likelihood(scene.frame(0), scene.frame(1), region, model=model, subdivisions=4)
    assert found.probabilities.shape == (25, 25)
    assert found.probabilities.sum() == pytest.approx(1)
    assert (found.kind, found.maximum.tolist()) == ("peak", [0.5, -0.25])


def test_the_bowtie_is_the_fuzzy_line_widened_with_speed():
    line, bowtie = (
        sf.likelihood(*plain_square(3), (30, 20), model=m) for m in ("constraint-line", "bowtie")
    )
    widening = 1 + np.sum(line.displacements**2, axis=-1)
    np.testing.assert_allclose(bowtie.log_probabilities * widening, line.log_probabilities)


def test_the_slow_prior_narrows_a_ridge_about_the_normal_flow():
    edge = sf.likelihood(*plain_square(0), (30, 20))
    np.testing.assert_allclose(edge.covariance, [[4, 0], [0, 0]], atol=1e-9)
    assert edge.maximum.tolist() == [0, -1]
    slow = edge.with_slow_prior(0.8)
    np.testing.assert_allclose(slow.expectation, (0, -1), atol=1e-9)
    assert slow.covariance[0, 0] == pytest.approx(0.8**2, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": (60, 0)}, "outside"),
        ({"at": (1.5, 2)}, "whole pixels"),
        ({"at": np.zeros((60, 60), bool)}, "no usable pixel"),
        ({"model": "linear"}, "bowtie"),
        ({"patch": 4}, "patch"),
        ({"noise": 0}, "noise"),
    ],
)
def test_the_likelihood_refuses_bad_input(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.likelihood(*plain_square(0), **{"at": (5, 5)} | options)
