from dataclasses import replace

import numpy as np
import pytest

import sureflow as sf
from sureflow import metrics


def row(*vectors):
    return np.array([vectors], float)


def step(column, shape=(12, 20)):
    """Flow with one vertical boundary, at `column`."""
    vectors = np.zeros((*shape, 2))
    vectors[:, column + 1 :] = 3
    return vectors


def test_endpoint_error_is_nan_where_either_side_is_unknown():
    error = metrics.endpoint_error(
        row((3, 4), (np.nan, 0), (1, 1)), row((0, 0), (0, 0), (np.nan, 0))
    )
    np.testing.assert_array_equal(error, [[5, np.nan, np.nan]])


def test_angular_error_is_exact_for_large_and_tiny_angles():
    error = metrics.angular_error(row((1, 0), (1, 0), (1e-6, 0)), row((0, 0), (-1, 0), (0, 0)))
    np.testing.assert_allclose(error, [[45, 90, np.degrees(1e-6)]], rtol=1e-6)


def test_an_outlier_misses_by_both_three_pixels_and_five_percent():
    flow, truth = row((3, 0), (3.1, 0), (104, 0), (106, 0)), row((0, 0), (0, 0), (100, 0), (100, 0))
    assert metrics.outliers(flow, truth).tolist() == [[False, True, False, True]]


@pytest.mark.parametrize("seed", range(3))
def test_ause_depends_only_on_the_ranking(seed):
    error, noise = np.random.default_rng(seed).exponential(size=(2, 2000))
    assert metrics.sparsification_error(error, error**3) == 0
    blurred, blind, reversed_ = (
        metrics.sparsification_error(error, doubt) for doubt in (error + noise, noise, -error)
    )
    assert 0 < blurred < blind < reversed_
    assert metrics.sparsification_error(7 * error, np.log(noise)) == pytest.approx(blind)


def test_a_perfect_flow_has_no_sparsification_error():
    assert metrics.sparsification_error(np.zeros(9), np.arange(9)) == 0


@pytest.mark.parametrize("probability", [0.5, 0.9, 0.99])
def test_a_true_covariance_covers_its_share(probability):
    covariance = np.array([[4, -1.5], [-1.5, 1]])
    misses = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (200, 200))
    flow = sf.Flow(misses, covariance=np.broadcast_to(covariance, (200, 200, 2, 2)))
    assert metrics.coverage(flow, 0 * misses, probability) == pytest.approx(probability, abs=0.01)


def test_a_zero_covariance_covers_only_an_exact_vector():
    flow = sf.Flow(row((0, 0), (1, 0)), covariance=np.zeros((1, 2, 2, 2)))
    assert metrics.coverage(flow, row((0, 0), (0, 0))) == 0.5


@pytest.mark.parametrize(("offset", "score"), [(0, 1), (2, 1), (-2, 1), (3, 0)])
def test_a_boundary_counts_within_two_pixels(offset, score):
    assert metrics.boundary_f(metrics.true_boundaries(step(9 + offset)), step(9)) == score


def test_the_edge_of_an_unknown_region_is_no_boundary():
    truth = np.full((6, 6, 2), 5.0)
    truth[2:4, 2:4] = np.nan
    assert not metrics.true_boundaries(truth).any()


def test_evaluate_reports_density_and_invents_no_figure():
    scores = metrics.evaluate(row((1, 0), (np.nan, 0), (9, 9)), row((0, 0), (0, 0), (np.nan, 0)))
    assert scores == metrics.Scores(1, 45, 0, 0.5, None, None, None, None)


def test_evaluate_scores_boundaries_and_occlusion_only_where_the_truth_shows_them():
    marks = metrics.true_boundaries(step(9))
    flow = sf.Flow(step(9), boundaries=marks, occluded=marks | np.roll(marks, 1, axis=1))
    scores = metrics.evaluate(flow, sf.Flow(step(9), occluded=marks))
    assert (scores.boundary_f, scores.occlusion_f) == (1, pytest.approx(2 / 3))
    sparse = sf.Flow(step(9), valid=np.indices(flow.shape)[0] < 4)
    assert metrics.evaluate(flow, sparse).boundary_f is None
    assert metrics.evaluate(flow, 0 * step(9)).boundary_f is None


def test_mean_scores_skips_absent_figures():
    one = metrics.Scores(1, 2, 0, 1, 0.25, None, None, None)
    assert metrics.mean_scores([one, replace(one, endpoint=3, ause=None)]) == replace(
        one, endpoint=2
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.evaluate(step(1), step(1, (4, 5))), "20x12 and 5x4"),
        (lambda: metrics.evaluate(step(1), step(1) * np.nan), "no pixel is valid"),
        (lambda: metrics.coverage(step(1), step(1)), "needs a covariance"),
        (lambda: metrics.ellipse_radius(90), "between 0 and 1"),
        (lambda: metrics.boundary_f(np.ones(20), step(1)), "shape"),
        (lambda: metrics.sparsification_error([1, 2], [1]), "differ in shape"),
    ],
)
def test_unusable_input_is_refused(call, cause):
    with pytest.raises(sf.InputError, match=cause):
        call()


def test_figures_that_can_be_worked_out_on_paper():
    truth, marked = np.zeros((20, 40, 2)), np.zeros((20, 40), bool)
    truth[:, 20:, 0] = 5  # the true boundary is column 19
    marked[:8, 20] = marked[:8, 2] = True  # half are near it, and they cover 9 of its 20 rows
    error = np.where(np.arange(20) < 10, 1.0, 3.0)[:, None] * np.ones(40)
    vectors = truth + error[..., None] * (0, 1)
    scores = metrics.evaluate(sf.Flow(vectors, sigma=1 / error, boundaries=marked), truth)
    kept = np.linspace(1, 0.02, 50)  # the worst half goes last, where it should have gone first
    assert scores.endpoint == pytest.approx(2)
    assert scores.ause == pytest.approx(np.minimum((1 - kept) / kept, 1).mean(), abs=1e-3)
    assert scores.boundary_f == pytest.approx(2 * 0.5 * 0.45 / (0.5 + 0.45))
    assert metrics.ellipse_radius() ** 2 == pytest.approx(-2 * np.log(0.1))
