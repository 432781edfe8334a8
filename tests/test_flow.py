import io
import pickle

import numpy as np
import pytest
from PIL import Image

import sureflow as sf
from sureflow.flow import as_flow


def test_unknown_vectors_become_zero_and_invalid():
    vectors = np.ma.array(np.ones((2, 3, 2)))
    vectors[0, 0, 0], vectors[0, 1, 1], vectors[0, 2, 0] = np.nan, -np.inf, 1e300
    vectors[1, 0, 1] = np.ma.masked
    flow = sf.Flow(vectors, valid=[[1, 1, 1], [1, 0, 1]])
    assert flow.valid.tolist() == [[False] * 3, [False, False, True]]
    assert flow.vectors.dtype == np.float32
    assert flow.vectors.sum(axis=-1).tolist() == [[0, 0, 0], [0, 2, 2]]


def test_absent_fields_are_none():
    flow = as_flow(np.zeros((2, 3, 2), np.int16))
    assert (flow.covariance, flow.sigma, flow.boundaries, flow.occluded) == (None,) * 4
    assert list(flow.fields()) == ["valid"]
    assert as_flow(flow) is flow


def test_sigma_is_the_root_of_the_trace():
    flow = sf.Flow(np.zeros((1, 1, 2)), covariance=[[[[9, 1], [1, 16]]]])
    assert flow.sigma.tolist() == [[5]]
    assert flow.covariance[0, 0].tolist() == [[9, 1], [1, 16]]


def test_a_flow_does_not_change_with_the_arrays_it_was_made_from():
    vectors, occluded = np.ones((2, 2, 2), np.float32), np.zeros((2, 2), bool)
    flow = sf.Flow(vectors, occluded=occluded)
    vectors[:], occluded[:] = 7, True
    assert (np.asarray(flow) == 1).all()
    assert not flow.occluded.any()


def test_deferred_fields_are_computed_once_and_pickled_as_arrays():
    asked = []

    def supply(name):
        asked.append(name)
        return np.eye(2, dtype=bool) if name == "occluded" else None

    flow = sf.Flow.deferred(np.ones((2, 2, 2), np.float32), supply)
    assert asked == []
    assert flow.occluded is flow.occluded
    assert asked == ["occluded"]
    copy = pickle.loads(pickle.dumps(flow))
    assert np.array_equal(copy.occluded, np.eye(2))
    assert np.array_equal(copy, flow)


@pytest.mark.parametrize("cut", [None, False, True])
def test_a_cut_survives_pickling_and_our_own_file(cut, tmp_path):
    flow = sf.Flow(np.zeros((2, 3, 2)), cut=cut)
    sf.write_flow(tmp_path / "a.npz", flow)
    assert pickle.loads(pickle.dumps(flow)).cut is cut
    assert sf.read_flow(tmp_path / "a.npz").cut is cut


@pytest.mark.parametrize(
    ("vectors", "fields", "cause"),
    [
        (np.zeros((2, 5, 6)), {}, "axis last"),
        (np.zeros((0, 5, 2)), {}, "shape"),
        (np.zeros((4, 5, 2), complex), {}, "real numbers"),
        (np.zeros((4, 5, 2)), {"boundaries": np.zeros((5, 4))}, "boundaries must have shape"),
    ],
)
def test_unusable_arrays_are_refused(vectors, fields, cause):
    with pytest.raises(sf.InputError, match=cause):
        sf.Flow(vectors, **fields)


def test_repr_describes_the_valid_vectors():
    flow = sf.Flow([[[3, 4], [np.nan, 0]]])
    assert repr(flow) == "<Flow 2x1, speed median 5.00 px, max 5.00 px, 50.0% valid>"
    assert repr(sf.Flow([[[np.nan, 0]]])) == "<Flow 1x1, nothing valid>"


def test_a_notebook_shows_the_colour_wheel():
    picture = Image.open(io.BytesIO(sf.Flow(np.full((8, 8, 2), (2, 0)))._repr_png_()))
    assert picture.getpixel((0, 0)) == (255, 0, 0)
