import numpy as np
import pytest
import tifffile
from PIL import Image

import sureflow as sf

STACK = np.random.default_rng(0).integers(0, 2**16, (10, 24, 30), np.uint16)
TWO_CHANNELS = np.stack([STACK // 2, STACK], axis=1)


def pixels(path, **options):
    return np.array([frame.pixels for frame in sf.read_frames(path, **options)])


def appended(path, frames, **options):
    for frame in frames:
        tifffile.imwrite(path, frame, append=True, **options)


def imagej(path, data, axes="TYX", resolution=None, truncate=False, **metadata):
    metadata["axes"] = axes
    tifffile.imwrite(
        path, data, imagej=True, truncate=truncate, resolution=resolution, metadata=metadata
    )


def ome(path, data, axes="TYX", **metadata):
    tifffile.imwrite(path, data, ome=True, metadata={"axes": axes, **metadata})


def with_pillow(path, frames):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")


WRITERS = {
    "tifffile": tifffile.imwrite,
    "compressed": lambda path, data: tifffile.imwrite(path, data, compression="zlib"),
    "big-endian": lambda path, data: tifffile.imwrite(path, data, byteorder=">", truncate=True),
    "plain": lambda path, data: tifffile.imwrite(path, data, metadata=None, bigtiff=True),
    "pillow": with_pillow,
    "appended": appended,
    "imagej": imagej,
    "imagej with one header": lambda path, data: imagej(path, data, truncate=True),
    "ome": ome,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stack.tif"


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_of_stack_gives_the_same_frames(path, kind):
    WRITERS[kind](path, STACK)
    assert np.array_equal(pixels(path), STACK)
    source = sf.read_frames(path).source
    assert (source.count, source.interval, source.pixel_size) == (10, None, None)
    assert next(sf.read_frames(path)).time is None


@pytest.mark.parametrize("kind", sorted(WRITERS.keys() - {"plain", "ome"}))
def test_a_cut_off_stack_gives_its_frames_and_then_says_so(path, cut_off, kind):
    WRITERS[kind](path, STACK)
    kept = []
    with pytest.raises(sf.FileError, match=r"(cut off|truncated).*; read 5 (of \d+ )?frames"):
        kept.extend(frame.pixels for frame in sf.read_frames(cut_off(path, 0.55)))
    assert np.array_equal(kept, STACK[:5])


@pytest.mark.parametrize("kind", ["plain", "ome"])
def test_a_stack_that_lost_its_description_is_refused(path, cut_off, kind):
    WRITERS[kind](path, STACK)
    with pytest.raises(sf.FileError, match="cut off"):
        sf.read_frames(cut_off(path))


@pytest.mark.parametrize("write", [imagej, ome])
def test_a_channel_has_to_be_chosen(path, write):
    write(path, TWO_CHANNELS, "TCYX")
    assert np.array_equal(pixels(path, channel=1), STACK)
    for channel in (None, 2):
        with pytest.raises(sf.FileError, match="choose a channel from 0 to 1"):
            sf.read_frames(path, channel=channel)


def test_channels_may_come_before_time(path):
    ome(path, TWO_CHANNELS.swapaxes(0, 1), "CTYX")
    assert np.array_equal(pixels(path, channel=1), STACK)


def test_an_ome_stack_may_span_files(tmp_path):
    planes = "".join(
        f'<TiffData FirstT="{k}" PlaneCount="1"><UUID FileName="{k}.tif">urn:uuid:{k}</UUID>'
        "</TiffData>"
        for k in range(3)
    )
    for k in range(3):
        xml = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{k}"><Image><Pixels DimensionOrder="XYCZT" '
            f'Type="uint16" SizeX="30" SizeY="24" SizeC="1" SizeZ="1" SizeT="3">{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(tmp_path / f"{k}.tif", STACK[k], description=xml, metadata=None)
    assert np.array_equal(pixels(tmp_path / "0.tif"), STACK[:3])


@pytest.mark.parametrize(
    ("write", "options", "count"),
    [
        (lambda path: imagej(path, STACK, "ZYX"), {"axes": "TYX"}, 10),
        (lambda path: imagej(path, STACK, "CYX"), {"axes": "tyx"}, 10),
        (lambda path: ome(path, TWO_CHANNELS, "TZYX"), {"axes": "TCYX", "channel": 1}, 10),
        (lambda path: tifffile.imwrite(path, TWO_CHANNELS), {"axes": "TCYX", "channel": 1}, 10),
        (lambda path: appended(path, TWO_CHANNELS), {"axes": "TCYX", "channel": 1}, 10),
        (
            lambda path: tifffile.imwrite(path, STACK[:3], photometric="rgb", planarconfig=2),
            {"axes": "TYX"},
            3,
        ),
    ],
)
def test_no_other_axis_is_taken_for_time_unless_the_user_says(path, write, options, count):
    write(path)
    with pytest.raises(sf.FileError, match=r"its axes are .*YX"):
        sf.read_frames(path)
    with pytest.raises(sf.FileError, match="name them"):
        sf.read_frames(path, axes="YXT")
    assert np.array_equal(pixels(path, **options), STACK[:count])


@pytest.mark.parametrize("planar", [False, True])
def test_colour_stays_colour(path, planar):
    colour = np.stack([STACK, STACK // 2, STACK // 3], axis=-1)
    stored = np.moveaxis(colour, -1, 1) if planar else colour
    tifffile.imwrite(path, stored, photometric="rgb", planarconfig=1 + planar)
    assert np.array_equal(pixels(path), colour)
    assert np.array_equal(pixels(path, channel=1), STACK // 2)
    assert pixels(path, resize=0.5).shape == (10, 12, 15, 3)


def test_imagej_calibration(path):
    imagej(path, STACK, resolution=(4, 2), unit=r"\u00B5m", finterval=1.5, tunit="min", fps=7)
    frames = sf.read_frames(path, step=4)
    assert (frames.source.pixel_size, frames.source.interval) == ((0.25, 0.5, "µm"), 90)
    assert [frame.time for frame in frames] == [0, 360, 720]


def test_ome_calibration_prefers_the_times_that_were_measured(path):
    sizes = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2, "TimeIncrement": 500}
    ome(path, STACK[:5], TimeIncrementUnit="ms", **sizes)
    source = sf.read_frames(path).source
    assert (source.pixel_size, source.interval) == ((0.2, 0.2, "µm"), 0.5)
    ome(path, STACK[:5], Plane={"DeltaT": [3, 4, 6, 7, 11]}, **sizes)
    assert [frame.time for frame in sf.read_frames(path)] == [0, 1, 3, 4, 8]


@pytest.mark.parametrize("read", [sf.read_frames, sf.read_image])
def test_pages_that_run_in_a_circle_are_refused(tmp_path, read):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, byteorder="<")
    with tifffile.TiffFile(path) as tiff:
        last_link, first = tiff.pages.next_page_offset, tiff.pages.first.offset
    with path.open("r+b") as file:
        file.seek(last_link)
        file.write(first.to_bytes(4, "little"))
    with pytest.raises(sf.FileError, match="circle"):
        read(path)


@pytest.mark.parametrize(
    ("tag", "cause"), [("ImageLength", "too few strips"), ("ImageWidth", "header promises")]
)
def test_a_page_larger_than_its_data_is_refused_before_decoding(tmp_path, tag, cause):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK[0], rowsperstrip=8, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[tag].overwrite(60_000)
    with pytest.raises(sf.FileError, match=cause):
        sf.read_image(path)


@pytest.mark.parametrize(
    ("ends", "options"),
    [
        ([5], {}),
        ([2, 9], {}),
        ([6], {"truncate": True}),
        ([2, 4, 6, 8], {"metadata": {"axes": "TYX"}}),
    ],
)
def test_a_stack_may_be_appended_in_chunks(path, ends, options):
    appended(path, np.split(STACK, ends), photometric="minisblack", **options)
    assert np.array_equal(pixels(path), STACK)


def test_a_chunk_of_three_that_was_saved_as_colours_is_frames(path):
    appended(path, [STACK[:7]])
    appended(path, [STACK[7:]], photometric="rgb", planarconfig=2)
    assert np.array_equal(pixels(path), STACK)


@pytest.mark.parametrize(
    ("size", "options"), [(2, {}), (3, {"photometric": "rgb", "planarconfig": 2})]
)
def test_small_chunks_may_be_channels_so_the_user_says(path, size, options):
    appended(path, np.split(STACK[:6], 6 // size), **options)
    with pytest.raises(sf.FileError, match="its axes are"):
        sf.read_frames(path)
    assert np.array_equal(pixels(path, axes="TTYX"), STACK[:6])


def test_chunks_keep_their_channels(path):
    appended(path, np.split(TWO_CHANNELS, [7]), metadata={"axes": "TCYX"})
    assert np.array_equal(pixels(path, channel=1), STACK)


def test_each_page_has_its_own_palette_and_layout(path):
    colour = np.stack([STACK[0], STACK[1], STACK[2]], axis=-1) // 256 * 257
    table, indices = np.unique(colour[:8, :30].reshape(-1, 3), axis=0, return_inverse=True)
    table, shown = np.resize(table, (256, 3)), colour[:8]
    indices = indices.reshape(8, 30).astype(np.uint8)
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(indices, colormap=table.T, metadata=None)
        tiff.write(255 - indices, colormap=table[::-1].T, metadata=None)
        tiff.write(np.moveaxis(shown, -1, 0), photometric="rgb", planarconfig=2, metadata=None)
        tiff.write(shown[::-1, ::-1], extratags=[(274, "H", 1, 3, True)], metadata=None)
    assert np.array_equal(pixels(path), 4 * [shown])


def test_a_geotiff_stack_has_nan_where_it_has_no_data(path):
    stack = np.where(STACK < 9000, 0, STACK)
    tifffile.imwrite(path, stack, extratags=[(42113, "s", 0, "0", True)])
    assert np.array_equal(pixels(path), np.where(stack, stack, np.nan), equal_nan=True)


@pytest.mark.parametrize("order", ["czt", "tzc", "xytcz"])
def test_imagej_states_the_order_of_its_pages(path, order):
    data = TWO_CHANNELS if order == "czt" else TWO_CHANNELS.swapaxes(0, 1)
    text = f"ImageJ=1.54\nimages=20\nchannels=2\nframes=10\norder={order}\n"
    tifffile.imwrite(path, data.reshape(20, 24, 30), description=text, metadata=None)
    assert np.array_equal(pixels(path, channel=1), STACK)


@pytest.mark.parametrize(("yunit", "size"), [("nm", (0.25, 0.0005, "µm")), ("sec", None)])
def test_imagej_may_give_y_a_unit_of_its_own(path, yunit, size):
    imagej(path, STACK, resolution=(4, 2), unit="micron", yunit=yunit)
    assert sf.read_frames(path).source.pixel_size == (size and pytest.approx(size))


def test_each_channel_and_slice_has_its_own_times(path):
    taken = {"DeltaT": [0, 1, 2, 3, 10, 12, 14, 16]}
    ome(path, STACK[:8].reshape(2, 2, 2, 24, 30), "TZCYX", Plane=taken)
    for channel in range(4):
        frames = list(sf.read_frames(path, axes="TCCYX", channel=channel))
        assert [frame.time for frame in frames] == [0, 10 + channel]
        assert np.array_equal([frame.pixels for frame in frames], STACK[channel:8:4])


@pytest.mark.parametrize("write", [imagej, ome])
def test_an_interval_belongs_to_the_axis_that_the_file_calls_time(path, write):
    write(path, TWO_CHANNELS, "TZYX", finterval=2, TimeIncrement=2)
    assert sf.read_frames(path, axes="TCYX", channel=0).source.interval == 2
    frames = sf.read_frames(path, axes="CTYX", channel=0)
    assert [frames.source.interval, *(frame.time for frame in frames)] == 3 * [None]


def scanimage(path, pages, settings, channels, first=0):
    """Newer releases keep their settings under Software, and older ones in the description."""
    new = settings.startswith("SI.")
    with tifffile.TiffWriter(path, bigtiff=new) as tiff:
        for index, page in enumerate(pages):
            k = first + index // channels
            varying = f"frameNumbers = {k + 1}\nframeTimestamps_sec = {k / 4}\n"
            text = (
                {"description": varying, "software": settings} if new else {"description": settings}
            )
            tiff.write(page, metadata=None, **text)


@pytest.mark.parametrize(
    "settings",
    [
        "SI.hChannels.channelSave = [1;2]\nSI.hStackManager.enable = false\n"
        "SI.hStackManager.numSlices = 5",
        "SI.hChannels.channelSave = [1 3]\nSI.hStackManager.framesPerSlice = Inf",
        "scanimage.SI4.channelsSave = [1;2]\nscanimage.SI4.scanFrameRate = 4\n",
        "state.acq.numberOfChannelsSave=2\rstate.acq.frameRate=4\rstate.acq.numberOfZSlices=1\r",
    ],
)
def test_scanimage_saves_its_channels_in_turn(path, settings):
    scanimage(path, TWO_CHANNELS.reshape(20, 24, 30), settings, 2)
    with pytest.raises(sf.FileError, match="choose a channel"):
        sf.read_frames(path)
    assert np.array_equal(pixels(path, channel=1), STACK)
    assert [frame.time for frame in sf.read_frames(path, channel=1)] == [k / 4 for k in range(10)]


def test_scanimages_slices_are_not_time_even_across_files(tmp_path):
    settings = (
        "SI.hChannels.channelSave = 1\nSI.hFastZ.enable = true\n"
        "SI.hStackManager.numSlices = 2\nSI.hFastZ.numFramesPerVolume = 2"
    )
    scanimage(tmp_path / "a_00001.tif", STACK[:5], settings, 1)
    scanimage(tmp_path / "a_00002.tif", STACK[5:], settings, 1, first=5)
    with pytest.raises(sf.FileError, match="its axes are TZYX"):
        sf.read_frames(tmp_path)
    frames = list(sf.read_frames(tmp_path, axes="TCYX", channel=0))
    assert np.array_equal([frame.pixels for frame in frames], STACK[[0, 2, 6, 8]])
    assert [frame.time for frame in frames] == [0, 0.5, 1.5, 2]


def test_ome_pages_whose_description_is_lost_are_not_taken_for_time(path):
    xml = '<?xml version="1.0"?><OME><BinaryOnly MetadataFile="lost.companion.ome"/></OME>'
    tifffile.imwrite(path, STACK, description=xml, metadata=None)
    with pytest.raises(sf.FileError, match="name them"):
        sf.read_frames(path)
    assert np.array_equal(pixels(path, axes="TYX"), STACK)
