import dask.array
import h5py
import numpy as np
import pytest
import xarray
import zarr

import sureflow as sf

STACK = np.random.default_rng(0).integers(0, 2**16, (10, 24, 30), np.uint16)
COLOUR = np.stack([STACK, STACK // 2, STACK // 3], axis=-1)


def pixels(source, **options):
    return np.array([frame.pixels for frame in sf.read_frames(source, **options)])


@pytest.mark.parametrize("frames", [STACK, COLOUR], ids=["grey", "colour"])
def test_every_library_gives_the_same_frames(tmp_path, frames):
    chunks = (4, *frames.shape[1:])
    np.save(tmp_path / "a.npy", np.asfortranarray(frames.astype(">u2")))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for source in (
            frames,
            list(frames),
            tmp_path / "a.npy",
            np.load(tmp_path / "a.npy", mmap_mode="r"),
            file.create_dataset("a", data=frames, chunks=chunks),
            zarr.array(frames, chunks=chunks),
            dask.array.from_array(frames, chunks),
            xarray.DataArray(frames),
            xarray.DataArray(dask.array.from_array(frames, chunks)),
        ):
            assert np.array_equal(pixels(source), frames)
            assert np.array_equal(pixels(source, start=1, step=4), frames[1::4])


def test_a_chunk_is_fetched_once_and_only_when_it_is_due():
    class Endless:
        shape, chunks, fetched = (10**6, 24, 30), (4, 24, 30), 0

        def __getitem__(self, place):
            self.fetched += 1
            return STACK[:4]

    assert len(pixels(array := Endless(), start=400, end=408)) == 8
    assert array.fetched == 2


def test_axes_say_where_channels_and_colours_are():
    planar = np.moveaxis(COLOUR, -1, 1)
    with pytest.raises(sf.InputError, match="name them"):
        sf.read_frames(planar)
    assert np.array_equal(pixels(planar, axes="TSYX"), COLOUR)
    assert np.array_equal(pixels(planar, axes="TCYX", channel=1), STACK // 2)
    assert np.array_equal(pixels(planar[:, :1]), STACK)
    assert np.array_equal(pixels(COLOUR, channel=2), STACK // 3)
    assert np.array_equal(pixels(np.moveaxis(STACK, 0, -1), axes="YXT"), STACK)


def test_an_xarray_brings_its_names_and_times():
    times = np.datetime64("2024-01-01") + np.array([0, 5, 15], "m8[m]")
    array = xarray.DataArray(STACK[:3], dims=("time", "lat", "lon"), coords={"time": times})
    frames = list(sf.read_frames(array.transpose("lat", "lon", "time")))
    assert np.array_equal([frame.pixels for frame in frames], STACK[:3])
    assert [frame.time for frame in frames] == [0, 300, 900]
    with pytest.raises(sf.InputError, match="does not rise"):
        sf.read_frames(array[::-1])
    with pytest.raises(sf.InputError, match="its axes are ZYX"):
        sf.read_frames(array.rename(time="z"))


def test_what_a_masked_array_hides_is_not_data():
    assert np.array_equal(np.isnan(pixels(np.ma.masked_less(STACK, 9000))), STACK < 9000)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (STACK[0], "one image"),
        (COLOUR[0], "one image"),
        (np.zeros((24, 30, 2)), r"not \(24, 30, 2\)"),
        (STACK.astype(complex), "real numbers"),
        (iter(STACK), "a path or an array"),
        (None, "a path or an array"),
    ],
)
def test_what_is_no_run_of_frames_is_refused(source, cause):
    with pytest.raises(sf.InputError, match=cause):
        pixels(source)


def test_a_cut_off_or_pickled_npy_is_refused(tmp_path, cut_off):
    np.save(tmp_path / "cut.npy", STACK)
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    for path in (cut_off(tmp_path / "cut.npy"), tmp_path / "pickled.npy"):
        with pytest.raises(sf.FileError, match=path.name):
            sf.read_frames(path)
