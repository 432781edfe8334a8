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


@pytest.mark.parametrize("modes", [("L", "RGB"), ("RGB", "L")])
def test_grey_and_colour_files_come_as_the_first(tmp_path, clip, modes):
    for name, mode in zip("ab", modes, strict=True):
        Image.fromarray(clip[0]).convert(mode).save(tmp_path / f"{name}.png")
    assert np.array_equal(*pixels(tmp_path))


def test_a_folder_is_read_in_natural_order_without_its_stray_files(tmp_path):
    (folder := tmp_path / "shots [1]").mkdir()
    for number, frame in enumerate(STACK, 5):
        Image.fromarray(frame).save(folder / f"shot{number}.PNG")
    for stray in (".DS_Store", "._shot5.PNG", "Thumbs.db", "notes.txt"):
        (folder / stray).write_text("stray")
    assert np.array_equal(pixels(folder), STACK)
    assert np.array_equal(pixels(tmp_path / "*" / "shot1?.PNG"), STACK[5:])

    (folder / "shot8.PNG").write_text("broken")
    with pytest.raises(sf.FileError, match=r"shot8\.PNG.*read 3 of 10 frames"):
        pixels(folder)
    Image.fromarray(STACK[0]).save(folder / "mask.png")
    with pytest.raises(sf.FileError, match=r"both shot\*\.PNG and mask\.png; choose with a glob"):
        sf.read_frames(folder)
    with pytest.raises(sf.FileError, match="no images"):
        sf.read_frames(tmp_path / "*.jpg")


@pytest.mark.parametrize(
    "names",
    [
        "t0.png t0.05.png t0.1.png t0.25.png t0.5.png t1.png t1.5.png t10.png",
        "cam1.1.png cam1.2.png cam1.9.png cam1.10.png cam1.11.png",
        "IMG_1.PNG IMG_2.PNG IMG_3.png img_10.png",
    ],
)
def test_a_folder_is_read_in_the_order_that_its_names_mean(tmp_path, names):
    for k, name in enumerate(names.split()):
        Image.new("L", (2, 2), k).save(tmp_path / name)
    assert [frame.pixels[0, 0] for frame in sf.read_frames(tmp_path)] == list(range(k + 1))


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
