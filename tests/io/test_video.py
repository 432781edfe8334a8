from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import sureflow as sf
from sureflow.io.mp4 import VideoWriter
from sureflow.io.sources.video.pixels import as_array

SHARED = Path(__file__).parents[3] / "shared" / "data" / "video"


def pixels(path, **options):
    return np.array([frame.pixels for frame in sf.read_frames(path, **options)])


def times(path, **options):
    return [frame.time for frame in sf.read_frames(path, **options)]


def distance(one, other):
    assert np.shape(one) == np.shape(other)
    return np.abs(np.subtract(one, other, dtype=float)).mean()


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi", "ts", "mov", "flv"])
def test_every_container_gives_the_frames_and_their_times(tmp_path, clip, write_video, ending):
    path = write_video(tmp_path / f"a.{ending}", clip, crf="5")
    assert distance(pixels(path, grey=True), clip) < 1.5
    assert distance(pixels(path), np.stack(3 * [clip], axis=-1)) < 2
    assert times(path) == pytest.approx(np.arange(12) / 10)
    assert sf.read_frames(path).source.interval == pytest.approx(0.1)


def test_a_title_in_another_encoding_does_no_harm(tmp_path, clip, write_video):
    def name(stream):
        stream.metadata["title"] = stream.container.metadata["title"] = "Gruesse"

    path = write_video(tmp_path / "a.avi", clip, prepare=name)
    assert b"Gruesse" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Gruesse", "Grüße!!".encode("latin-1")))
    assert len(pixels(path)) == len(clip)


def test_a_bare_stream_has_no_times(tmp_path, clip, write_video):
    path = write_video(tmp_path / "a.h264", clip)
    assert times(path) == 12 * [None]
    assert sf.read_frames(path).source.interval is None


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
def test_variable_frame_rate(tmp_path, clip, write_video, ending):
    stamps = [0, 40, 50, 300, 333, 1000]
    path = write_video(tmp_path / f"a.{ending}", clip[:6], times=stamps)
    assert times(path) == pytest.approx(np.divide(stamps, 1000))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_tags_are_applied(tmp_path, clip, write_video, turns, mirrored):
    def tag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    path = write_video(tmp_path / "a.mp4", clip[:3], prepare=tag, crf="5")
    shown = np.rot90(clip[:3], turns, axes=(1, 2))
    assert distance(pixels(path, grey=True), shown[..., ::-1] if mirrored else shown) < 1.5


def test_ten_bits_and_odd_sizes_are_kept(tmp_path, write_video):
    ramp = np.tile(20_000 + 80 * np.arange(127, dtype=np.uint16), (95, 1))
    path = write_video(tmp_path / "a.mkv", [ramp, ramp], "ffv1", "yuv420p10le")
    grey, colour = pixels(path, grey=True), pixels(path)
    assert (grey.shape, colour.shape, colour.dtype) == ((2, 95, 127), (2, 95, 127, 3), np.uint16)
    assert len(np.unique(grey)) == 127


def test_interlaced_video_is_not_combed(tmp_path, clip, write_video):
    earlier = clip[:10:2]
    woven = earlier.copy()
    woven[:, ::2] = np.roll(earlier, 9, axis=2)[:, ::2]
    path = write_video(tmp_path / "a.mp4", woven, crf="5", **{"x264-params": "bff=1"})
    assert distance(pixels(path, grey=True), earlier) < distance(woven, earlier) / 3
    assert times(path) == pytest.approx(np.arange(5) / 10)


@pytest.mark.parametrize("name", ["cam-12:30:00.mp4", "é 猫 [1] 100%d #?.mp4"])
def test_odd_names(tmp_path, monkeypatch, clip, write_video, name):
    monkeypatch.chdir(tmp_path)
    write_video(Path(name), clip)
    assert len(pixels(name)) == 12


def test_an_animated_gif(tmp_path, clip, cut_off):
    first, *rest = map(Image.fromarray, clip[:3])
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[50, 200, 100])
    assert np.array_equal(pixels(tmp_path / "a.gif")[..., 0], clip[:3])
    assert times(tmp_path / "a.gif") == pytest.approx([0, 0.05, 0.25])
    with pytest.raises(sf.FileError, match=r"cut off.*read 2 frames"):
        pixels(cut_off(tmp_path / "a.gif", 0.85))


def test_frames_are_chosen_as_in_a_slice_and_resized(tmp_path, clip, write_video):
    path = write_video(tmp_path / "a.mkv", clip, "ffv1", "gray")
    frames = sf.read_frames(path, start=2, end=9, step=3)
    assert frames.expected == 3
    assert [(frame.number, frame.time) for frame in frames] == [(2, 0.2), (5, 0.5), (8, 0.8)]
    assert np.array_equal(pixels(path, start=2, end=9, step=3), clip[2:9:3])
    assert distance(pixels(path, resize=0.5), clip.reshape(12, 32, 2, 48, 2).mean((2, 4))) < 5
    assert pixels(path, resize=(50, 20)).shape == (12, 20, 50)


@pytest.mark.parametrize(
    "options",
    [{"start": -1}, {"step": 0}, {"start": 5, "end": 5}, {"resize": 0}, {"resize": (4, 0.5)}],
)
def test_unusable_choices_are_refused(options):
    with pytest.raises(sf.InputError, match="must be"):
        sf.read_frames("a.mp4", **options)


@pytest.mark.parametrize(
    ("ending", "missing"),
    [("mp4", "of 12"), ("mkv", "of 1.2 s"), ("avi", "of 12"), ("ts", "does not say")],
)
def test_a_cut_off_video_gives_its_frames_and_then_says_so(
    tmp_path, clip, write_video, cut_off, ending, missing
):
    path = write_video(tmp_path / f"a.{ending}", clip, faststart=ending == "mp4", g="1", crf="5")
    whole, kept = pixels(path), []
    with pytest.raises(sf.FileError, match="cut off") as caught:
        kept.extend(frame.pixels for frame in sf.read_frames(cut_off(path)))
    assert len(kept) >= 5
    assert np.array_equal(kept, whole[: len(kept)])
    assert f"read {len(kept)} " in str(caught.value)
    assert missing in str(caught.value)


def test_sound_that_outlasts_the_picture_is_not_a_cut(tmp_path, clip, write_video):
    def add_sound(stream):
        sound = stream.container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.int16), layout="mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux(sound.encode(silence))

    assert len(pixels(write_video(tmp_path / "a.mkv", clip, prepare=add_sound))) == 12


def test_unreadable_files_are_refused_at_once(tmp_path, clip, write_video, cut_off):
    with pytest.raises(sf.FileError, match="cut off before its index"):
        sf.read_frames(cut_off(write_video(tmp_path / "a.mp4", clip, crf="5")))
    with pytest.raises(sf.FileError, match=r"b\.mp4: No such file"):
        sf.read_frames(tmp_path / "b.mp4")
    with pytest.raises(sf.InputError, match="for TIFF stacks"):
        sf.read_frames(tmp_path / "a.mp4", channel=1)


def test_a_change_of_size_names_the_frame(tmp_path, clip, write_video):
    parts = write_video(tmp_path / "a.ts", clip), write_video(tmp_path / "b.ts", clip[:, :32])
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with pytest.raises(sf.FileError, match=r"frame 12 of .* is 96x32, but the first is 96x64"):
        pixels(tmp_path / "joined.ts")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")
@pytest.mark.parametrize(("name", "count"), [("bikes.mp4", 250), ("vtest.avi", 795)])
def test_real_videos_are_whole(name, count):
    assert [frame.number for frame in sf.read_frames(SHARED / name, start=count - 1)] == [count - 1]


def test_a_written_video_has_its_colours_and_timing_and_suits_browsers(tmp_path):
    colours, path = [(255, 0, 0), (0, 209, 255), (255, 255, 255), (88, 0, 255)], tmp_path / "a.mp4"
    with VideoWriter(path) as video:
        for colour, duration in zip(colours, [0.1, 0.5, None, 0.02], strict=True):
            video.append(np.full((33, 47, 3), colour, np.uint8), duration)
    assert times(path) == pytest.approx([0, 0.1, 0.6, 1.1])
    assert distance(pixels(path)[:, 9, 9], colours) < 2
    with av.open(path) as container:
        stream = container.streams.video[0]
        assert (stream.name, stream.cctx.pix_fmt, container.duration) == (
            "h264",
            "yuv420p",
            1_120_000,
        )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_only_our_own_picture_is_replaced_and_only_whole(tmp_path, clip, write_video):
    with pytest.raises(sf.FileError, match="did not draw"):
        VideoWriter(write_video(tmp_path / "holiday.mp4", clip), overwrite=True)
    with VideoWriter(path := tmp_path / "a.mp4") as video:
        video.append(np.zeros((16, 16, 3), np.uint8))
    with pytest.raises(sf.FileError, match="ask to overwrite"):
        VideoWriter(path)
    with VideoWriter(path, overwrite=True) as video:
        video.append(np.zeros((32, 32, 3), np.uint8))
        with pytest.raises(sf.FileError, match=r"a\.mp4: its pictures differ in size"):
            video.append(np.zeros((64, 64, 3), np.uint8))
    assert pixels(path).shape == (1, 16, 16, 3)
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        "a.mp4",
        "a.partial.mp4",
        "holiday.mp4",
    ]


@pytest.mark.parametrize("colour_space", [1, 8, 9])  # BT.709, YCgCo and BT.2020
def test_grey_is_the_stored_luma_in_any_colour_space(tmp_path, clip, write_video, colour_space):
    def tag(stream):
        stream.cctx.colorspace = colour_space

    frames = np.stack([clip, 255 - clip, clip[:, ::-1]], axis=-1)
    plain = write_video(tmp_path / "plain.mp4", frames, qp="0")
    tagged = write_video(tmp_path / "tagged.mp4", frames, prepare=tag, qp="0")
    assert np.array_equal(pixels(tagged, grey=True), pixels(plain, grey=True))


def test_a_late_start_is_not_counted_as_frames(tmp_path, clip, write_video):
    path = write_video(tmp_path / "a.mkv", clip, times=range(9000, 10200, 100))
    assert sf.read_frames(path).expected == len(times(path)) == 12


def test_an_animated_webp_keeps_its_frames_and_times(tmp_path, clip):
    path, (first, *rest) = tmp_path / "a.webp", map(Image.fromarray, clip[:3])
    first.save(path, save_all=True, append_images=rest, lossless=True, duration=[40, 80, 40])
    assert distance(pixels(path, grey=True), clip[:3]) < 0.5
    assert times(path) == pytest.approx([0, 0.04, 0.12])


@pytest.mark.parametrize(
    ("options", "numbers", "follows"),
    [
        ({"start": 2, "step": 3}, [2, 5, 8], [False, True, True]),
        ({"pairs": True, "end": 4}, [0, 1, 2, 3], [False, True] * 2),
        ({"pairs": True, "start": 1, "step": 3}, [1, 2, 7, 8], [False, True] * 2),
    ],
)
def test_a_frame_says_whether_a_flow_ends_at_it(tmp_path, write_video, options, numbers, follows):
    write_video(tmp_path / "a.mp4", [np.full((32, 32), 20 * k, np.uint8) for k in range(10)])
    frames = sf.read_frames(tmp_path / "a.mp4", **options)
    assert (frames.expected, frames.expected_flows) == (len(numbers), sum(follows))
    assert [(frame.number, frame.follows) for frame in frames] == [
        *zip(numbers, follows, strict=True)
    ]


@pytest.mark.parametrize("layout", ["yuv420p", "yuvj420p", "yuv444p"])
def test_grey_has_ffmpegs_own_values(layout):
    frame = av.VideoFrame(250, 6, layout)
    for plane in frame.planes:
        plane.update(np.arange(plane.buffer_size).astype(np.uint8) + np.uint8(3))
    assert np.array_equal(as_array("a", frame, 1, grey=True), frame.to_ndarray(format="gray"))


def test_an_empty_packet_does_not_end_a_video(tmp_path, clip, write_video):
    with (
        av.open(write_video(tmp_path / "whole.nut", clip, "mjpeg", "yuvj420p")) as whole,
        av.open(tmp_path / "a.nut", "w") as repeating,
    ):
        stream = repeating.add_stream_from_template(whole.streams.video[0])
        for number, packet in enumerate(packet for packet in whole.demux() if packet.size):
            if number == 4:
                full, packet = packet, av.Packet(b"")
                packet.pts, packet.dts, packet.time_base = full.pts, full.dts, full.time_base
            packet.stream = stream
            repeating.mux(packet)
    with av.open(tmp_path / "a.nut") as container:
        assert not list(container.demux())[4].size
    assert times(tmp_path / "a.nut") == pytest.approx(np.delete(np.arange(12), 4) / 10)


@pytest.mark.parametrize(("turn", "aspect"), [(0, 2), (90, 0.5)])
def test_pixels_that_are_not_square(tmp_path, clip, write_video, turn, aspect):
    def tag(stream):
        stream.cctx.sample_aspect_ratio = 2
        stream.set_display_rotation(turn)

    path = write_video(tmp_path / "a.mp4", clip, prepare=tag)
    assert sf.read_frames(path).source.aspect == sf.read_frames(path, resize=0.5).aspect == aspect
    assert sf.read_frames(path, resize=(32, 96) if turn else (96, 32)).aspect == 1


@pytest.mark.parametrize("interlaced", ["tff=1", "no-interlaced=1"])
def test_a_change_of_size_is_fine_when_resizing(tmp_path, clip, write_video, interlaced):
    options = {"x264-params": interlaced}
    parts = [write_video(tmp_path / f"{k}.ts", clip[:, :k], **options) for k in (64, 32)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert pixels(tmp_path / "joined.ts", resize=0.5).shape == (24, 32, 48, 3)


@pytest.mark.parametrize(
    ("name", "start", "cause"),
    [
        ("IM0001", bytes(128) + b"DICM", "it is DICOM; open it with pydicom"),
        ("a.dat", b"a camera maker's header" * 9, "holds JPEGs"),
        ("a.czi", b"ZISRAWFILE", "czi file"),
        ("a.jpg", b"\0\0\0\x18ftypheic", "HEIC photo"),
    ],
)
def test_what_ffmpeg_half_understands_is_refused(tmp_path, clip, write_video, name, start, cause):
    pictures = write_video(tmp_path / "a.mjpeg", clip, "mjpeg", "yuvj420p").read_bytes()
    (tmp_path / name).write_bytes(start + pictures)
    with pytest.raises(sf.FileError, match=cause):
        sf.read_frames(tmp_path / name)


def test_text_is_not_a_video(tmp_path):
    (tmp_path / "notes.txt").write_text("a line of notes\n" * 400)
    with pytest.raises(sf.FileError, match="no video"):
        sf.read_frames(tmp_path / "notes.txt")


@pytest.mark.parametrize("left", [16, 100])
def test_a_transport_stream_that_stops_within_a_packet(tmp_path, clip, write_video, left):
    path = write_video(tmp_path / "a.ts", clip, crf="5")
    path.write_bytes(path.read_bytes()[: left - 2 * 188])
    with pytest.raises(sf.FileError, match="cut off"):
        pixels(path)
