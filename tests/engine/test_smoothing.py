"""The stages that work on grids alone, against plain NumPy twins."""

import numpy as np
import pytest
from scipy import ndimage

from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import store
from sureflow._runtime.threads import run
from sureflow.engine import layout as planes
from sureflow.engine.layout import DOWN, FLOW, MARGIN, MEAN, RIGHT, SHAPE, TRUST
from sureflow.engine.networks import UNITS, activate, new_network, output
from sureflow.engine.refine.expand import expansion
from sureflow.engine.refine.median import median
from sureflow.engine.refine.relax import relax
from sureflow.engine.refine.sharpen import CANDIDATES, SIDE_CUES, sharpen
from sureflow.engine.smooth.domain_transform import line_shape, sums_shape
from sureflow.engine.smooth.propagate import ISOTROPY, propagate
from sureflow.engine.uncertainty.occlusion import mark_occluded

SHAPES = [(1, 1), (3, 8), (19, 13)]


def measurements(rng, shape):
    """Random planes, and each cell's precision as a 2x2 matrix."""
    xx, xy = rng.uniform(0.2, 0.8, shape), rng.uniform(-0.3, 0.3, shape)
    given = {plane: rng.uniform(0.1, 0.9, shape) for plane in (TRUST, RIGHT, DOWN)}
    given |= {FLOW: rng.normal(0, 3, (*shape, 2)), MEAN: rng.normal(0, 3, (*shape, 2))}
    given[SHAPE] = np.dstack([xx, xy])
    return given, np.dstack([xx, xy, xy, 1 - xx]).reshape(*shape, 2, 2)


def reach(ties):
    """For a line of cells, the product of the ties between each two."""
    distance = np.append(0, np.cumsum(-np.log(ties[:-1])))
    return np.exp(-np.abs(distance[:, None] - distance))


def diffused(values, right, down):
    """Along the rows, then along the columns."""
    along = np.einsum("yij,yj...->yi...", [reach(row) for row in right], values)
    return np.einsum("xij,jx...->ix...", [reach(column) for column in down.T], along)


@pytest.mark.parametrize("shape", SHAPES)
def test_propagate_multiplies_the_gaussians_that_reach_a_cell(grid_of, rng, shape):
    given, unit = measurements(rng, shape)
    hold, slopes = rng.uniform(0, 0.2, shape), rng.normal(0, 0.1, (*shape, 4))
    carry = rng.random((*shape, 1))
    grid = grid_of(shape, given | {planes.HOLD: hold, planes.SLOPE: slopes, planes.CARRY: carry})
    sums = np.full(sums_shape(1, *shape), np.nan, np.float32)
    lines = np.full((2, *line_shape(*shape)), np.nan, np.float32)
    run([(propagate, grid, 1, sums, lines)], 2)

    measured, hold = unit * given[TRUST][..., None, None], hold + ISOTROPY * given[TRUST]
    precision = measured + hold[..., None, None] * np.eye(2)
    pull = np.matvec(measured, given[MEAN]) + hold[..., None] * given[FLOW]
    mass, place = np.linalg.trace(precision)[..., None], np.dstack(np.indices(shape)[::-1])
    precision, pull, moment, mass, trust = (
        diffused(each, given[RIGHT], given[DOWN])
        for each in (precision, pull, mass * place, mass, given[TRUST][..., None])
    )
    carried = np.vecmat(4 * carry * (place - moment / mass), slopes.reshape(*shape, 2, 2))
    expected = np.matvec(np.linalg.inv(precision), pull) + carried
    np.testing.assert_allclose(grid.read(FLOW, 2), expected, atol=1e-4)
    np.testing.assert_allclose(grid.read(planes.MASS), mass, rtol=1e-4)
    np.testing.assert_allclose(grid.read(planes.SUPPORT), trust / mass, rtol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_relax_converges_to_the_least_squares_flow(grid_of, rng, shape):
    given, unit = measurements(rng, shape)
    given[RIGHT][:, -1] = given[DOWN][-1] = 0
    grid = grid_of(shape, given)
    grid.planes[:, :, RIGHT, :MARGIN] = 0
    run([(relax, grid, 100)], 2)

    precision = unit * given[TRUST][..., None, None]
    system = np.zeros((*shape, 2, *shape, 2))
    for here in np.ndindex(shape):
        system[*here, :, *here] += precision[here]
        for plane, step in ((RIGHT, (0, 1)), (DOWN, (1, 0))):
            if tie := given[plane][here]:
                there = np.add(here, step)
                for one, other in ((here, there), (there, here)):
                    system[*one, :, *one] += tie * np.eye(2)
                    system[*one, :, *other] -= tie * np.eye(2)
    pull = np.matvec(precision, given[MEAN]).ravel()
    expected = np.linalg.solve(system.reshape(len(pull), -1), pull).reshape(*shape, 2)
    np.testing.assert_allclose(grid.read(FLOW, 2), expected, atol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_median(grid_of, rng, shape):
    flow = rng.normal(0, 3, (*shape, 2)).astype(np.float32)
    grid = grid_of(shape, {FLOW: flow})
    run([(median, grid)], 2)
    expected = ndimage.median_filter(flow, (3, 3, 1), mode="nearest")
    np.testing.assert_array_equal(grid.read(FLOW, 2), expected)


@pytest.mark.parametrize("shape", [(1, 1), (16, 64), (75, 37)])
@pytest.mark.parametrize("size", [2, 4, 8])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_expand_is_bilinear_between_the_nodes(grid_of, rng, shape, size, count):
    nodes = rng.normal(0, 3, (-(-shape[0] // size), -(-shape[1] // size), count))
    out = np.full((*shape, count), np.nan, np.float32)
    run([expansion(grid_of(nodes.shape[:2], {MEAN: nodes}), size, MEAN, 1.5, out, 2)], 2)
    places = (np.indices(shape) + 0.5) / size - 0.5
    for k in range(count):
        expected = ndimage.map_coordinates(1.5 * nodes[..., k], places, order=1, mode="nearest")
        np.testing.assert_allclose(out[..., k], expected, atol=1e-5)


@kernel
def infer(network, cues, out):
    for x in range(0, cues.shape[1], 8):
        units = activate(network, cues, x)
        for k in range(len(out)):
            store(out, (k, x), output(network, units, k))


def test_network_is_one_rectified_layer(rng):
    hidden, last = rng.normal(size=(6, UNITS)), rng.normal(size=(UNITS + 1, 3))
    cues, out = rng.normal(size=(5, 24)).astype(np.float32), np.empty((3, 24), np.float32)
    infer(new_network(hidden, last), cues, out)
    expected = np.maximum(cues.T @ hidden[:-1] + hidden[-1], 0) @ last[:-1] + last[-1]
    np.testing.assert_allclose(out.T, expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (16, 64), (75, 37)])
@pytest.mark.parametrize(("size", "step"), [(2, 2), (4, 4), (8, 4)])
def test_occluded_is_what_is_likely_covered_or_leaves(grid_of, rng, shape, size, step):
    nodes = rng.normal(0, 4, (-(-shape[0] // size), -(-shape[1] // size), 2)).astype(np.float32)
    covered, out = rng.random(shape) < 0.2, np.empty(shape, bool)
    odds = np.where(covered, 1, -5).astype(np.float32)
    run([(mark_occluded, odds, grid_of(nodes.shape[:2], {FLOW: nodes}, step), size, out)], 2)
    y, x = np.indices(shape)
    landing = np.dstack([x, y]) + nodes[y // size, x // size] * size / step
    leaves = ((landing < -0.5) | (landing > np.subtract(shape[::-1], 0.5))).any(axis=-1)
    np.testing.assert_array_equal(out, covered | leaves)


def test_sharpen_gives_each_node_the_side_that_matches(grid_of, level_of, rng):
    """With a network whose cost is the first cue, the sum of differences."""
    first = rng.integers(0, 256, (48, 96), np.uint8)
    second = np.hstack([first[:, :44], np.roll(first, 5, axis=0)[:, 44:]])  # parts within a cell
    flow, ones = np.zeros((6, 12, 2)), np.ones((6, 12))
    flow[:, 5:, 1] = 2.5
    cells = grid_of((6, 12), {FLOW: flow, TRUST: ones, planes.GREY: ones, planes.ENERGY: ones})
    nodes, scratch = grid_of((12, 24), {}), np.empty((2, SIDE_CUES + 2, CANDIDATES * 8), np.float32)
    network = new_network(np.eye(SIDE_CUES + 1, UNITS), np.eye(UNITS + 1, 1))
    run([(sharpen, level_of(np.stack([first, second])), cells, nodes, scratch, network)], 2)
    assert (nodes.read(FLOW + 1)[:10, :, 0] == [0] * 11 + [5] * 13).all()
