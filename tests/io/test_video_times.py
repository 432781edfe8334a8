from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import sureflow as sf
from sureflow.io.sources.rounding import steadied

NOISE = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)


def times(path, **options):
    return [frame.time for frame in sf.read_frames(path, **options)]


def written(path, codec, rate, slots, tags=None, sound=False, **options):
    """A frame at each of these multiples of the rate's period."""
    with av.open(str(path), "w", container_options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate, width=16, height=16)
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
            silence.sample_rate, voice = 48_000, container.add_stream("aac", 48_000, layout="mono")
            container.mux(voice.encode(silence) + voice.encode())
        for slot in slots:
            frame = av.VideoFrame.from_ndarray(np.roll(NOISE, slot), "gray")
            frame.pts, frame.time_base = slot, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("rate", [Fraction(30_000, 1001), Fraction(1737, 10), 240, 700])
@pytest.mark.parametrize(
    ("ending", "codec", "options"),
    [
        ("mkv", "libx264", {}),
        ("webm", "libvpx", {}),
        ("wmv", "wmv2", {}),
        ("flv", "flv", {}),
        ("mp4", "libx264", {"video_track_timescale": "1000"}),
    ],
)
def test_rounded_stamps_give_even_intervals(tmp_path, ending, codec, options, rate):
    path = written(tmp_path / f"a.{ending}", codec, rate, range(400), **options)
    whole = times(path)
    assert np.diff(whole) == pytest.approx(float(1 / rate), rel=0.005)
    assert sf.read_frames(path).source.interval == pytest.approx(float(1 / rate), rel=0.005)
    assert times(path, start=390) == whole[390:]


@pytest.mark.parametrize(
    ("ending", "codec", "rate"),
    [
        ("mkv", "ffv1", 240),
        ("mkv", "ffv1", 1000),
        ("wmv", "wmv2", 120),
        ("avi", "mpeg4", 240),
        ("mp4", "mpeg4", 1000),
    ],
)
def test_dropped_frames_stay_dropped(tmp_path, ending, codec, rate):
    slots = [*range(20), 21, 22, *range(25, 40)]
    path = written(tmp_path / f"a.{ending}", codec, rate, slots)
    assert times(path) == pytest.approx(np.divide(slots, rate))


def test_frames_may_share_a_millisecond(tmp_path):
    path = written(tmp_path / "a.mkv", "ffv1", 2000, range(30))
    assert times(path, start=7) == pytest.approx(np.arange(7, 30) / 2000)


@given(st.lists(st.integers(0, 50), max_size=600), st.none() | st.floats(0.5, 50))
def test_a_stamp_moves_by_a_tick_at_most(steps, period):
    stamps = np.cumsum(steps).tolist()
    pairs = list(steadied(stamps, period))
    assert [stamp for stamp, _ in pairs] == stamps
    assert all(abs(stamp - time) < 1.001 for stamp, time in pairs)


@pytest.mark.parametrize(
    ("format", "codec", "layout"),
    [
        ("mjpeg", "mjpeg", "yuvj420p"),
        ("mpjpeg", "mjpeg", "yuvj420p"),
        ("image2pipe", "png", "gray"),
        ("m4v", "mpeg4", "yuv420p"),
    ],
)
def test_pictures_in_a_row_have_no_times(tmp_path, clip, format, codec, layout):
    with av.open(
        str(path := tmp_path / ("a.mjpg" if codec == "mjpeg" else "a")), "w", format
    ) as container:
        stream = container.add_stream(codec, 10, width=96, height=64, pix_fmt=layout)
        for pixels in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        container.mux(stream.encode())
    assert times(path) == 12 * [None]
    assert sf.read_frames(path).source.interval is None


@pytest.mark.parametrize("ending", ["gif", "webp", "png"])
@pytest.mark.parametrize(("delay", "expected"), [(0, 3 * [None]), (10, [0, 0.01, 0.02])])
def test_an_animation_has_the_delays_that_it_states(tmp_path, clip, ending, delay, expected):
    first, *rest = map(Image.fromarray, clip[:3])
    first.save(path := tmp_path / f"a.{ending}", save_all=True, append_images=rest, duration=delay)
    assert times(path) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("played", "captured", "sound", "real"),
    [
        (30, "240.000000", True, 240),
        (240, "240.000000", True, 240),
        (30, "0.5", False, 0.5),  # a time lapse
        (30, "60.000000", True, 30),  # in dim light
        (15, "30.000000", False, 15),
        (30, "0", False, 30),
        (30, "fast", False, 30),
    ],
)
def test_a_phone_states_its_capture_rate(tmp_path, played, captured, sound, real):
    tags, flags = {"com.android.capture.fps": captured}, {"movflags": "use_metadata_tags"}
    path = written(tmp_path / "a.mp4", "libx264", played, range(6), tags, sound, **flags)
    assert times(path) == pytest.approx(np.arange(6) / real)
    source = sf.read_frames(path).source
    assert (source.interval, source.slowed) == pytest.approx((1 / real, real / played))
