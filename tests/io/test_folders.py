import shlex

import numpy as np
import pytest
import tifffile
from PIL import Image

import sureflow as sf

STACK = np.random.default_rng(0).integers(0, 2**16, (10, 24, 30), np.uint16)


def pixels(path, **options):
    return np.array([frame.pixels for frame in sf.read_frames(path, **options)])


def filled(folder, names):
    """An image for each name, which holds its place in the list. PNG, unless the name says."""
    folder.mkdir(exist_ok=True)
    for k, name in enumerate(names.split("|") if "|" in names else names.split()):
        known = name[name.rfind(".") :].lower() in Image.registered_extensions()
        path = folder / (name if known else name + ".png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), 10 * k).save(path)
    return folder


def places(source, **options):
    return [round(frame.pixels.mean() / 10) for frame in sf.read_frames(source, **options)]


def numbers(source, **options):
    return [frame.number for frame in sf.read_frames(source, **options)]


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


@pytest.mark.parametrize(
    "names",
    [
        "a b c",
        "frameA frameB",
        "cell_before cell_after",
        "prev next",
        "exp1_001_a exp1_001_b",
        "f0 f5 f10 f15",
        "t0.00 t0.50 t1.00 t1.50",
        "f1.png f2.jpg f3.avif f4.gif f5.jp2 f6.tga f7.tif",
        "clip (1)|clip (2)|clip (3)",
        # Counters that start again
        "IMG_9998 IMG_9999 IMG_0001 IMG_0002",
        "f998 f999 f000 f001",
        "65534 65535 00000 00001",
        # Dates
        "30-01-2024 31-01-2024 01-02-2024 02-02-2024",
        "12-30-2023 12-31-2023 01-01-2024",
        "01.11.2023 01.12.2023 01.01.2024 01.02.2024",
        "30122023 31122023 01012024",
        "30-12-23 31-12-23 01-01-24",
        "9.1.2024 10.1.2024 11.1.2024",
        "30Apr2024 01May2024 02May2024",
        "Mar 31, 2024|Apr 1, 2024|Apr 2, 2024",
        "20231230 20231231 20240101",
        "231230 231231 240101",
        "ice_2023-11 ice_2023-12 ice_2024-01",
        "A2023364 A2023365 A2024001",
        # Clocks
        "radar_202401312350 radar_202401312355 radar_202402010000",
        "2024-01-05_11-59-58 2024-01-05_11-59-59 2024-01-05_12-00-00",
        "20240105T115959.900 20240105T120000.001 20240105T120000.099",
        "2024-01-05 at 11.30.00 AM|2024-01-05 at 12.30.00 PM|2024-01-05 at 1.30.00 PM",
        "23-59-58 23-59-59 00-00-00",
        "12h59m58s 12h59m59s 13h00m00s",
        "120058 120059 120100 120101",
        "0950 0955 1000 1005",
        "20240105_0000 20240105_0050 20240105_0100 20240105_0150",
        "1403636579763555584 1403636579813555456 1403636579863555584",
        "1305031102.975304 1305031103.011214 1305031103.047124",
        "1700000000_900 1700000001_000 1700000001_100",
        # A counter with company
        "f1_t0.033 f2_t0.067 f3_t0.1",
        "f1_37.5C f2_37.1C f3_37.3C",
        "2024-01-05_120001_0007 2024-01-05_120001_0008 2024-01-05_120002_0009",
        "channel000_position001_time000_z000 channel000_position001_time001_z000",
    ],
)
def test_names_of_an_even_run(tmp_path, names):
    count = len(list(filled(tmp_path, names).iterdir()))
    assert places(tmp_path) == numbers(tmp_path) == list(range(count))
    assert sf.read_frames(tmp_path).source.interval is None


def test_a_glob_follows_a_camera_into_its_next_folder(tmp_path):
    filled(tmp_path, "100CAM/IMG_9998 100CAM/IMG_9999 101CAM/IMG_0001")
    assert places(tmp_path / "*" / "*.png") == numbers(tmp_path / "*" / "*.png") == [0, 1, 2]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("f7 f8 f9 f12 f13", [0, 1, 2, 5, 6]),
        ("f10 f20 f40 f50", [0, 1, 3, 4]),
        ("f000 f001 f002 f900 f901", [0, 1, 2, 900, 901]),
        ("f0057 f0058 f0100 f0101", [0, 1, 43, 44]),
        ("1000 1033 1067 1133 1167", [0, 1, 2, 4, 5]),
        ("IMG_9997 IMG_9999 IMG_0001", [0, 2, 3]),
        ("30-01-2024 31-01-2024 03-02-2024", [0, 1, 4]),
        ("120058 120059 120100 120102", [0, 1, 2, 4]),
    ],
)
def test_missing_frames_keep_their_numbers(tmp_path, names, expected):
    frames = sf.read_frames(filled(tmp_path, names))
    assert (frames.expected, frames.expected_flows) == (len(expected), len(expected) - 1)
    assert [frame.number for frame in frames] == expected
    assert places(tmp_path) == list(range(len(expected)))


def test_a_start_within_a_gap_takes_the_next_frame(tmp_path):
    frames = sf.read_frames(filled(tmp_path, "f0 f1 f4 f5 f6"), start=2, end=6)
    assert [(frame.number, frame.follows) for frame in frames] == [(4, False), (5, True)]


def test_uneven_dates_give_times(tmp_path):
    frames = sf.read_frames(filled(tmp_path, "S2_20240101 S2_20240112 S2_20240129 S2_20240309"))
    assert [frame.time / 86_400 for frame in frames] == [0, 11, 28, 68]


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("t0_c1 t0_c2 t1_c1 t1_c2", [0, 2]),
        ("s1_t1 s1_t2 s2_t1 s2_t2 s3_t1 s3_t2", [0, 1]),
        ("0_1 0_11 1_1 1_11 2_1 2_11", [0, 2, 4]),
        ("2024-01-05_01_01 2024-01-05_01_02 2024-01-05_02_01 2024-01-05_02_02", None),
        ("f1 f2 f3 f1_mask f2_mask", [0, 1, 2]),
        ("1 2 3 mask", [0, 1, 2]),
        ("f1 f2 m1 m2", [0, 1]),
        ("left1 left2 right1 right2", [0, 1]),
        ("f1.jpg f2.jpg f1.png f2.png", [0, 1]),
        ("x_a x_b mask", [0, 1]),
        ("a b mask", [0, 1]),
    ],
)
def test_the_glob_that_a_refusal_offers_gives_one_clip(tmp_path, names, chosen):
    with pytest.raises(sf.FileError, match="choose with a glob") as caught:
        sf.read_frames(filled(tmp_path / "Ann's [1]", names))
    advice = str(caught.value).partition("such as ")[2].partition(", or give")[0]
    taken = places(*shlex.split(advice))
    assert taken == chosen if chosen else len(taken) == 2


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("cat dog", "no order"),
        ("first second mask", "no order"),
        ("01-02-2024 02-01-2024", "several ways"),
        ("f1_c1 f2_c2 f3_c1 f4_c2", "numbers vary"),
        ("pos1_f1 pos1_f2 pos2_f3 pos2_f4", "numbers vary"),
        ("f1 f01 f2", "same frame"),
        ("r1_a r1_b r2_a r2_b", "give --pairs$"),
        ("c001A c001B c002A c002B", "give --pairs$"),
    ],
)
@pytest.mark.parametrize("pattern", ["", "*.png"])
def test_names_that_are_not_one_clip(tmp_path, names, cause, pattern):
    with pytest.raises(sf.FileError, match=cause):
        sf.read_frames(filled(tmp_path, names) / pattern)


def test_a_list_is_read_in_its_own_order(tmp_path):
    filled(tmp_path, "dog cat")
    assert places([tmp_path / "dog.png", str(tmp_path / "cat.png")]) == [0, 1]


def test_a_frame_of_a_type_that_is_not_read_is_not_passed_over(tmp_path):
    (filled(tmp_path, "f0 f1") / "f2.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(sf.FileError, match=r"f2\.HEIC: it is a HEIC photo"):
        places(tmp_path)


def test_extras_of_other_types_are_left_out(tmp_path):
    filled(tmp_path, "f0 f1 f2 preview.gif")
    for name in ("f0.CR2", "f1.npy", "depth0.pfm", "depth1.pfm", "f3.json"):
        (tmp_path / name).write_text("extra")
    assert places(tmp_path) == [0, 1, 2]


@pytest.mark.parametrize(
    "names",
    [
        "r9_a r9_b r10_a r10_b",
        "A7 B7 A8 B8",
        "B001_0 B001_1 B002_0 B002_1",
        "r1_a r1_b r5_a r5_b",
        "f1 f2 f3 f4",
        "f1 f2 f6 f7",
        "12-00-00.000 12-00-00.002 12-00-00.200 12-00-00.202",
    ],
)
def test_double_exposures(tmp_path, names):
    frames = list(sf.read_frames(filled(tmp_path, names), pairs=True))
    assert [frame.follows for frame in frames] == [False, True, False, True]
    assert places(tmp_path, pairs=True) == [0, 1, 2, 3]


@pytest.mark.parametrize("names", ["r1_a r1_b r2_b r3_a r3_b", "f1 f2 f3 f5 f6"])
def test_a_missing_exposure_does_not_shift_the_pairs(tmp_path, names):
    with pytest.raises(sf.FileError, match=r"(r2_b|f3)\.png has no twin"):
        sf.read_frames(filled(tmp_path, names), pairs=True)


def test_pairs_cannot_start_with_a_second_exposure(tmp_path):
    with pytest.raises(sf.InputError, match="even frames"):
        sf.read_frames(filled(tmp_path, "r1_a r1_b r2_a r2_b"), pairs=True, start=1)


def test_frames_may_differ_in_size_if_they_are_resized(tmp_path):
    Image.new("L", (16, 12)).save(filled(tmp_path, "f0 f1") / "f2.png")
    with pytest.raises(sf.FileError, match="resize to 8x8"):
        pixels(tmp_path)
    assert pixels(tmp_path, resize=(6, 4)).shape == (3, 4, 6)
    assert pixels(tmp_path, resize=0.5).shape == (3, 4, 4)


@pytest.mark.parametrize("names", [(1, 2, 3), (0, 5, 9)])
@pytest.mark.parametrize("ending", [".tif", ".npy"])
def test_a_folder_of_stacks_is_one_clip(tmp_path, names, ending):
    for name, part in zip(names, np.split(STACK, [5, 9]), strict=True):
        if ending == ".tif":
            tifffile.imwrite(tmp_path / f"part{name}.tif", part, photometric="minisblack")
        else:
            np.save(tmp_path / f"part{name}.npy", part)
    assert np.array_equal(pixels(tmp_path), STACK)
    assert np.array_equal(pixels(tmp_path, start=3, step=3), STACK[3::3])
    assert numbers(tmp_path) == list(range(10))


def test_a_missing_stack_leaves_a_gap_in_time(tmp_path):
    for name in (1, 2, 4):
        stated = {"axes": "TYX", "finterval": 0.5}
        tifffile.imwrite(tmp_path / f"{name}.tif", STACK[:2], imagej=True, metadata=stated)
    assert [frame.time for frame in sf.read_frames(tmp_path)] == [0, 0.5, 1, 1.5, 3, 3.5]


@pytest.mark.parametrize("named", [True, False])
def test_a_file_for_each_moment_may_hold_its_channels(tmp_path, named):
    for k, frame in enumerate(STACK):
        stated = {"axes": "CYX"} if named else {}
        tifffile.imwrite(tmp_path / f"t{k}.tif", [frame // 2, frame], metadata=stated)
    with pytest.raises(sf.FileError, match="channel"):
        sf.read_frames(tmp_path)
    assert np.array_equal(pixels(tmp_path, channel=1, axes=None if named else "CYX"), STACK)


def test_stills_bring_their_pixel_size(tmp_path):
    for k in range(2):
        options = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": "um"}}
        tifffile.imwrite(tmp_path / f"{k}.tif", STACK[k], **options)
    assert sf.read_frames(tmp_path).source.pixel_size == (0.25, 0.25, "µm")


def test_a_folder_of_npy_frames(tmp_path):
    for k, frame in enumerate(STACK):
        np.save(tmp_path / f"{k}.npy", frame)
    assert np.array_equal(pixels(tmp_path), STACK)


@pytest.mark.parametrize("described_in", ["each", "t2_c1.ome.tif", "set.companion.ome"])
def test_an_ome_set_with_a_file_for_each_plane(tmp_path, described_in):
    planes = [(t, c, f"t{t}_c{c}.ome.tif") for t in range(3) for c in range(2)]
    links = "".join(
        f'<TiffData FirstT="{t}" FirstC="{c}" PlaneCount="1"><UUID FileName="{name}">'
        f"urn:uuid:{name}</UUID></TiffData>"
        f'<Plane TheT="{t}" TheC="{c}" TheZ="0" DeltaT="{t * (2 + c)}"/>'
        for t, c, name in planes
    )
    image = (
        '<Image><Pixels DimensionOrder="XYCZT" Type="uint16" SizeX="30" SizeY="24" SizeC="2" '
        f'SizeZ="1" SizeT="3">{links}</Pixels></Image>'
    )
    xml = '<?xml version="1.0"?><OME UUID="urn:uuid:{}">{}</OME>'.format
    (tmp_path / "set.companion.ome").write_text(xml("set", image))
    for t, c, name in planes:
        pointer = f'<BinaryOnly MetadataFile="{described_in}"/>'
        text = xml(name, image if described_in in ("each", name) else pointer)
        tifffile.imwrite(tmp_path / name, STACK[3 * c + t], description=text, metadata=None)
    for source in (tmp_path, tmp_path / "t0_c0.ome.tif"):
        assert np.array_equal(pixels(source, channel=1), STACK[3:6])
        assert [frame.time for frame in sf.read_frames(source, channel=1)] == [0, 3, 6]
    assert np.array_equal(pixels(tmp_path / "*_c1.ome.tif"), STACK[3:6])
    assert np.array_equal(sf.read_image(tmp_path / "t2_c1.ome.tif"), STACK[5])
