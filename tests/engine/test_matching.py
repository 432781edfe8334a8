"""The stages that read pixels, against plain NumPy twins."""

import numpy as np
import pytest
from scipy import ndimage

from sureflow._runtime.threads import run
from sureflow.engine import layout as planes
from sureflow.engine.layout import COST, FLOW, MATCH, MEAN, REACH
from sureflow.engine.match.features import describe, features_shape
from sureflow.engine.match.lucas_kanade import MeasureWeights, measure
from sureflow.engine.match.search import Particle, SearchWeights, search
from sureflow.engine.presets import TOP_SWEEPS
from sureflow.imaging.level import BORDER
from sureflow.synthetic import moving_texture

KNEE = 20
WEIGHTS = MeasureWeights(lighting=0.7, damping=0.02, noise=0.5, stride=1.5)


def noise(rng, shape):
    return rng.integers(0, 256, (2, *shape), np.uint8)


def faint(rng, shape):
    return rng.integers(120, 128, (2, *shape), np.uint8)


def saturated(rng, shape):
    """Blocks of black and white, opposite in the two frames, give the largest sums."""
    blocks = rng.integers(0, 2, shape, np.uint8).repeat(5, 0).repeat(3, 1)[: shape[0], : shape[1]]
    return np.stack([blocks, 1 - blocks]) * np.uint8(255)


def features_of(level):
    features = np.zeros(features_shape(level), np.uint8)
    run([(describe, level, features, 0, KNEE)], 2)
    return features


def plain_features(frame):
    """(H, W, 2) with a margin of REACH px."""
    padded = np.pad(frame.astype(int), REACH, "edge")
    gradients = np.dstack([ndimage.sobel(padded, axis, mode="nearest") for axis in (1, 0)])
    return np.clip(2 * np.clip(gradients, -KNEE, KNEE) + gradients // 4 + 128, 0, 255)


def patch(padded, left, top, side):
    """From an image with a margin of REACH px. A patch beyond the margin is moved into it."""
    top, left = np.clip(np.add((top, left), REACH), 0, np.subtract(padded.shape[:2], REACH))
    return padded[top : top + side, left : left + side]


def searched(level, grid, sweeps):
    features, weights = features_of(level), SearchWeights(pull=0.0, reach=1.0)
    tables = (np.array(particles, np.int64) for particles in sweeps)
    run([(search, level, features, grid, each, k, weights) for k, each in enumerate(tables)], 2)


@pytest.mark.parametrize("frames", [noise, faint, saturated])
@pytest.mark.parametrize("shape", [(1, 1), (37, 32), (9, 75)])
def test_features_are_compressed_sobel_gradients(level_of, rng, frames, shape):
    given, start = frames(rng, shape), BORDER - REACH
    features = features_of(level_of(given))
    for side in (0, 1):
        expected = plain_features(given[side])
        found = features[side].reshape(features.shape[1], -1, 2)[start:, start:]
        np.testing.assert_array_equal(found[: len(expected), : expected.shape[1]], expected)


def test_search_cost_is_the_sum_of_differences(level_of, grid_of, rng):
    frames, cells = noise(rng, (75, 43)), (19, 11)
    shifts = rng.integers(-30, 30, (*cells, 2))
    shifts[0, :2] = (10**9, -(10**9)), (-(10**9), 10**9)
    grid = grid_of(cells, {FLOW: shifts, MATCH: shifts * 0, COST: np.full(cells, 1e9)}, sides=2)
    searched(level_of(frames), grid, [[Particle(FLOW)]])
    for side in (0, 1):
        ours, theirs = plain_features(frames[side]), plain_features(frames[1 - side])
        expected = np.empty(cells)
        for y, x in np.ndindex(cells):
            left, top, (u, v) = 4 * x - 2, 4 * y - 2 + y % 2, shifts[y, x]
            differences = patch(ours, left, top, 8) - patch(theirs, left + u, top + v, 8)
            expected[y, x] = np.abs(differences[::2]).sum()
        np.testing.assert_array_equal(grid.read(COST, side=side)[..., 0], expected)
        np.testing.assert_array_equal(grid.read(MATCH, 2, side), shifts)


def test_the_top_search_finds_a_shift_both_ways(level_of, grid_of, rng):
    first, cells = noise(rng, (48, 48))[0], (12, 12)
    still = np.zeros((*cells, 2))
    grid = grid_of(cells, {FLOW: still, MATCH: still, COST: np.full(cells, 1e9)}, sides=2)
    searched(level_of(np.stack([first, np.roll(first, (-3, 4), (0, 1))])), grid, TOP_SWEEPS)
    assert (grid.read(MATCH, 2, side=0)[2:-2, 2:-2] == (4, -3)).all()
    assert (grid.read(MATCH, 2, side=1)[2:-2, 2:-2] == (-4, 3)).all()


def plain_measurement(ours, theirs):
    """The step, the shape, the energy and the residual between two patches of 6x6 px."""
    smooth, slope = np.array([1, 4, 1]) / 6, np.array([-1, 0, 1]) / 2
    mean = (ours + theirs) / 2
    filters = (mean, smooth, slope), (mean, slope, smooth), (theirs - ours, smooth, smooth)
    lines = np.array(
        [ndimage.correlate(image, np.outer(*each))[1:5, 1:5].ravel() for image, *each in filters]
    )
    centre = lines.mean(axis=1)
    moments = lines @ lines.T / 16 - WEIGHTS.lighting * np.outer(centre, centre)
    energy = moments[0, 0] + moments[1, 1]
    precision = moments[:2, :2] + np.eye(2) * (energy * WEIGHTS.damping + WEIGHTS.noise)
    step = np.clip(np.linalg.solve(precision, -moments[:2, 2]), -WEIGHTS.stride, WEIGHTS.stride)
    residual = np.append(step, 1) @ moments @ np.append(step, 1)
    return *step, *precision[0] / np.trace(precision), energy, residual


@pytest.mark.parametrize("frames", [noise, faint, saturated])
@pytest.mark.parametrize("step", [2, 4])
def test_measure_solves_the_constraint_lines(level_of, grid_of, rng, frames, step):
    cells = 6, 11
    given, start = frames(rng, (6 * step, 11 * step)), rng.normal(0, 2, (*cells, 2))
    start[::2], start[1, 1] = 0, (1000, -1000)
    grid = grid_of(cells, {FLOW: start}, step)
    run([(measure, level_of(given), grid, 1, FLOW, WEIGHTS)], 2)

    ours, theirs = (np.pad(frame.astype(float), REACH, "edge") for frame in given)
    shifts, expected = np.rint(start).astype(int), np.empty((*cells, 6))
    for y, x in np.ndindex(cells):
        corner = np.array([x, y]) * step + step // 2 - 3
        patches = patch(ours, *corner, 6), patch(theirs, *corner + shifts[y, x], 6)
        expected[y, x] = plain_measurement(*patches)
    np.testing.assert_allclose(grid.read(MEAN, 2) - shifts, expected[..., :2], atol=0.01)
    np.testing.assert_allclose(grid.read(planes.SHAPE, 2), expected[..., 2:4], atol=1e-4)
    np.testing.assert_allclose(grid.read(planes.ENERGY, 2), expected[..., 4:], 0.01, 0.05)
    assert grid.read(planes.USABLE)[1, 1] == 0
    assert grid.read(planes.USABLE)[2].min() == 1


def test_measure_finds_a_fraction_of_a_pixel(level_of, grid_of):
    scene, grid = moving_texture((64, 64), (0.3, -0.2)), grid_of((16, 16), {})
    grid.planes[:, :, FLOW : FLOW + 2] = 0
    level = level_of(np.stack([scene.frame(0), scene.frame(1)]))
    run([(measure, level, grid, 1, FLOW, WEIGHTS._replace(damping=0.0))], 1)
    np.testing.assert_allclose(np.median(grid.read(MEAN, 2), axis=(0, 1)), (0.3, -0.2), atol=0.03)
