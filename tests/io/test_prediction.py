import numpy as np
import pytest
import xarray
import zarr

import sureflow as sf
from sureflow.io.stores import prediction
from sureflow.synthetic import random_scene


@pytest.mark.parametrize("components", [1, 2])
@pytest.mark.parametrize("pixels", [1, 2, 3, prediction._BAND + 1, 2 * prediction._BAND + 77])
def test_the_quick_way_gives_the_bytes_of_the_standard_filters(components, pixels):
    rng = np.random.default_rng(pixels)
    field = rng.uniform(-16000, 16000, (pixels, components)).astype(np.float32)
    field *= rng.choice([1, 1e-3, 1e-7, np.nan], (pixels, 1)).astype(np.float32)
    standard = field
    for codec in prediction.filters(components):
        standard = codec.encode(standard)
    quick = prediction.encode(field, components)
    assert quick.tobytes() == standard.tobytes()

    for codec in reversed(prediction.filters(components)):
        standard = codec.decode(standard)
    prediction.decode(quick, components)
    assert quick.tobytes() == standard.tobytes()
    np.testing.assert_array_equal(standard.reshape(field.shape), np.rint(field * 256) / 256)


@pytest.fixture(scope="module")
def flow():
    scene = random_scene(1, (240, 320))
    return sf.estimate(scene.frame(0), scene.frame(1))


@pytest.fixture
def store(tmp_path, flow):
    with sf.io.create_flows(tmp_path / "a.zarr") as writer:
        writer.append(flow)
    return writer.path


@pytest.mark.parametrize("size", [(240, 320), (239, 319)])
def test_an_estimated_flow_takes_far_less_room_than_its_rounded_floats(tmp_path, flow, size):
    vectors, room = np.rint(flow.vectors[: size[0], : size[1]] * 256) / 256, {}
    for exact in (False, True):
        with sf.io.create_flows(tmp_path / f"{exact}", sf.io.Storage(exact=exact)) as writer:
            writer.append(vectors)
        room[exact] = (writer.path / "vectors/0.0.0.0").stat().st_size
    assert room[False] < 0.6 * room[True]


@pytest.mark.parametrize("kept", [0, 10, 500])
def test_a_chunk_that_is_cut_off_says_so(store, kept):
    chunk = store / "vectors/0.0.0.0"
    chunk.write_bytes(chunk.read_bytes()[:kept])
    with pytest.raises(sf.FileError, match="cut off or damaged"):
        sf.open_flows(store)[0]


def test_what_plain_zarr_writes_into_a_store_is_read(store):
    zarr.open_array(store / "vectors", mode="r+")[0, :9] = 1.5
    assert (sf.open_flows(store)[0].vectors[:9] == 1.5).all()


@pytest.mark.parametrize("encoding", [{}, {"chunks": (1, 100, 100, 2)}, {"compressors": None}])
def test_a_copy_that_xarray_made_is_read(store, encoding):
    data, copy = xarray.open_zarr(store, chunks=None), store.with_name("copy.zarr")
    data.vectors.encoding |= encoding
    data.to_zarr(copy, zarr_format=2, consolidated=True, write_empty_chunks=True)
    assert np.array_equal(sf.open_flows(copy), sf.open_flows(store))
