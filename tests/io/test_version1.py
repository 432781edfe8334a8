"""Files that format version 1 wrote must always open. Never write them again."""

from pathlib import Path

import numpy as np
import pytest

import sureflow as sf

FOLDER = Path(__file__).parent / "version1"


def check_square(flow, left, top, wall):
    """A square of 10 px that moves by (2, -1) before a wall, with three unknown vectors."""
    expected = np.full((24, 32, 2), (wall, 0))
    expected[top : top + 10, left : left + 10] = 2, -1
    np.testing.assert_allclose(flow.vectors[flow.valid], expected[flow.valid], atol=1e-5)
    assert np.argwhere(~flow.valid).tolist() == [[0, 0], [0, 1], [0, 2]]
    np.testing.assert_allclose(flow.sigma[flow.valid], 0.5)


def test_an_npz():
    flow = sf.read_flow(FOLDER / "flow.npz")
    check_square(flow, 11, 7, wall=0.3)
    assert flow.covariance[5, 5] == pytest.approx(np.array([[0.09, 0.02], [0.02, 0.16]]))
    assert (flow.boundaries.sum(), flow.occluded.sum(), flow.cut) == (39, 28, False)


def test_a_zarr_store():
    flows = sf.open_flows(FOLDER / "flows.zarr")
    assert (len(flows), flows.complete, flows.settings) == (2, True, {"step": 2})
    assert (flows.numbers.tolist(), flows.times.tolist()) == ([0, 2], [0, 0.25])
    assert (flows.intervals.tolist(), flows.cuts.tolist()) == ([0.25, 0.25], [False, True])
    check_square(flows[0], 11, 7, wall=77 / 256)
    check_square(flows[1], 13, 6, wall=77 / 256)


def test_a_zarr_store_with_predicting_filters():
    flows = sf.open_flows(FOLDER / "predicted.zarr")
    check_square(flows[0], 11, 7, wall=77 / 256)
    check_square(flows[1], 13, 6, wall=77 / 256)
