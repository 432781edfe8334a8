"""The differential methods against the papers' equations, written out in NumPy."""

import math

import numpy as np
import pytest
from scipy import ndimage

import sureflow as sf
from sureflow.papers.experiments.stimuli import DOTS_SQUARE, random_dots
from sureflow.papers.methods.clustering import PARALLEL, sorting_network
from sureflow.papers.methods.stage import single_stage
from sureflow.synthetic import moving_texture

FRAMES = random_dots(0)[:, 8:30, 5:42]


def cube_derivatives(frames):
    grey = single_stage(*frames).frames.astype(float)
    cubes = np.lib.stride_tricks.sliding_window_view(grey, (2, 2, 2))[0]
    slopes = [np.diff(cubes, axis=axis).mean(axis=(2, 3, 4)) for axis in (4, 3, 2)]
    return np.pad(slopes, [(0, 0), (0, 1), (0, 1)], "edge")


def clustering_twin(frames, neighbourhood=5, spacing=1, downsample=1, min_gradient=1):
    ex, ey, et = cube_derivatives(frames)[:, ::downsample, ::downsample]
    d = np.where(np.hypot(ex, ey) < min_gradient, 0, abs(et) / np.hypot(ex, ey))
    alpha = np.where(et > 0, np.arctan2(-ey, -ex), np.arctan2(ey, ex))
    k, flow = neighbourhood // 2, np.zeros((*d.shape, 2))
    steps = spacing * np.arange(-k, k + 1)
    for y, x in np.ndindex(d.shape):
        near = np.ix_(
            *(np.intersect1d(at + steps, range(n)) for at, n in zip((y, x), d.shape, strict=True))
        )
        phi = alpha[near] - alpha[y, x]
        meets = abs(np.sin(phi)) > PARALLEL
        b = np.sort((d[near] - d[y, x] * np.cos(phi))[meets] / np.sin(phi)[meets])
        b = b if len(b) else np.zeros(1)
        span = math.ceil(len(b) * (2 * k + 3) / (4 * k + 4)) - 1
        first = np.argmin(b[span:] - b[: len(b) - span])
        middle = (b[first] + b[first + span]) / 2
        speed, direction = np.hypot(d[y, x], middle), alpha[y, x] + np.arctan2(middle, d[y, x])
        flow[y, x] = speed * np.cos(direction), speed * np.sin(direction)
    return flow.repeat(downsample, 0).repeat(downsample, 1)[: frames.shape[1], : frames.shape[2]]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"neighbourhood": 3},
        {"neighbourhood": 9},
        {"spacing": 3},
        {"downsample": 3},
        {"min_gradient": 20},
    ],
    ids=str,
)
def test_clustering_matches_the_polar_equations(options):
    flow = sf.estimate(*FRAMES, method=sf.ConstraintLines(levels=1, smoothing=None, **options))
    close = np.isclose(flow.vectors, clustering_twin(FRAMES, **options), atol=1e-3)
    assert close.mean() > 0.99  # rounding decides between intervals of equal length


@pytest.mark.parametrize("count", [8, 24, 48, 168])
def test_the_network_sorts(count):
    values = np.random.default_rng(0).random((count, 500))
    expected = np.sort(values, axis=0)
    for pair in sorting_network(count):
        values[pair] = np.sort(values[pair], axis=0)
    np.testing.assert_array_equal(values, expected)


def test_parallel_lines_give_the_normal_flow():
    first, second = (np.tile(np.arange(40) < end, (9, 1)) for end in (20, 21))
    flow = sf.estimate(first, second, method=sf.ConstraintLines(levels=1, smoothing=None))
    expected = np.zeros((9, 40, 2))
    expected[:, 19:21, 0] = 1  # the cubes that the edge passes through; the rest have no line
    np.testing.assert_allclose(flow.vectors, expected, atol=1e-6)


def test_a_prefilter_extends_the_reach_of_one_level():
    scene = moving_texture((80, 80), (2.5, 0))
    errors = []
    for prefilter in (0, 3):
        method = sf.ConstraintLines(levels=1, prefilter=prefilter, spacing=3)
        flow = sf.estimate(scene.frame(0), scene.frame(1), method=method)
        errors.append(np.median(abs(flow.vectors[..., 0] - 2.5)))
    assert errors[1] < 0.3 < errors[0]


def test_horn_schunck_matches_its_iteration():
    ex, ey, et = cube_derivatives(FRAMES)
    flow = np.zeros((2, *ex.shape))
    for _ in range(7):
        u, v = ndimage.correlate(flow, [[[1, 2, 1], [2, 0, 2], [1, 2, 1]]], mode="nearest") / 12
        misfit = (ex * u + ey * v + et) / (20**2 + ex**2 + ey**2)
        flow = np.array([u - ex * misfit, v - ey * misfit])
    found = sf.estimate(*FRAMES, method=sf.HornSchunck(levels=1, smoothness=20, iterations=7))
    np.testing.assert_allclose(found.vectors, np.moveaxis(flow, 0, -1), atol=1e-4)


def boundaries_twin(field, threshold):
    def gradient(image):
        soft = ndimage.gaussian_filter(image, 1, mode="nearest", radius=3)
        return ndimage.prewitt(soft, 1) + 1j * ndimage.prewitt(soft, 0)

    size = abs(gradient(field))
    sector = np.rint(np.angle(gradient(field)) / (np.pi / 4)).astype(int) % 4
    dy, dx = np.array([0, 1, 1, 1])[sector], np.array([1, 1, 0, -1])[sector]
    padded, (y, x) = np.pad(size, 1, "edge"), np.indices(size.shape) + 1
    floor = abs(gradient(np.repeat([[0, threshold]], 10, axis=1))).max()
    return (size > floor) & (size > padded[y - dy, x - dx]) & (size >= padded[y + dy, x + dx])


@pytest.mark.parametrize("widen", [False, True])
def test_smoothing_matches_equation_35(widen):
    data = DOTS_SQUARE[5:45, 3:] + np.random.default_rng(0).normal(0, 0.1, (40, 61))
    field, mask = data, np.array([[1, 4, 1], [4, 0, 4], [1, 4, 1]])
    for _ in range(3):
        walls = boundaries_twin(field, 0.5)
        free = 1.0 - (ndimage.binary_dilation(walls) if widen else walls)
        for _ in range(2):
            others, weight = (
                ndimage.correlate(z, mask, mode="nearest") for z in (field * free, free)
            )
            field = (data + 16 * (others + (20 - weight) * field)) / (1 + 20 * 16)
    surface = sf.smooth_surface(data, sf.SurfaceSmoothing(iterations=3, despike=False, widen=widen))
    np.testing.assert_allclose(surface.values, field, atol=1e-5)
    np.testing.assert_array_equal(surface.boundaries, boundaries_twin(field, 0.5))


def test_a_depth_map_keeps_its_step_and_its_holes():
    truth = np.where(np.arange(60) < 30, 2000.0, 2400.0) * np.ones((40, 1))
    depth = truth + np.random.default_rng(0).normal(0, 20, truth.shape)
    depth[10:15, 10:15] = np.nan
    depth[30, 45] = 9000
    values, boundaries = sf.smooth_surface(depth, sf.SurfaceSmoothing(threshold=200))
    np.testing.assert_array_equal(np.isnan(values), np.isnan(depth))
    assert np.nanmax(abs(np.delete(values - truth, [29, 30], axis=1))) < 12
    assert boundaries.sum() == boundaries[:, 29:31].sum() == 40


@pytest.mark.parametrize(("step", "found"), [(0.49, False), (0.51, True)])
def test_the_threshold_is_the_height_of_a_step(step, found):
    field = np.repeat([[0, step]], 20, axis=1).repeat(9, axis=0)
    assert (
        sf.smooth_surface(field, sf.SurfaceSmoothing(iterations=0, sigma=2)).boundaries.any()
        == found
    )


def test_smoothing_leaves_out_invalid_and_masked_pixels():
    valid = np.eye(6) == 0
    vectors = np.where(valid[..., None], 1.0, [99, 99])
    for field in (sf.Flow(vectors, valid=valid), np.ma.masked_equal(vectors, 99)):
        np.testing.assert_allclose(sf.smooth_surface(field).values[valid], 1, atol=1e-5)


@pytest.mark.parametrize("field", [np.zeros(5), np.zeros((0, 3)), [["a"]], [[1e30]]])
def test_smoothing_refuses_what_is_not_a_field(field):
    with pytest.raises(sf.InputError, match="the field"):
        sf.smooth_surface(field)
