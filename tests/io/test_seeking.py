"""A frame is the same, with the same number and time, however it was reached."""

import av
import numpy as np
import pytest

import sureflow as sf
from sureflow.io.sources.video import decoding

OPEN = {"x264-params": "open-gop=1:keyint=12:min-keyint=12:scenecut=0:b-adapt=0:repeat-headers=1"}
HEVC = {"x265-params": "keyint=12:min-keyint=12:bframes=4:b-adapt=0:log-level=0:pools=none"}
UNEVEN = np.cumsum(np.random.default_rng(0).integers(20, 90, 72)).tolist()

SEEKING = {
    "h264.mp4": {"g": "12"},
    "h264.mkv": {"g": "12"},
    "h264.ts": {"g": "12"},
    "h264.flv": {"g": "12"},
    "h264.avi": {"g": "12", "bf": "0"},
    "uneven.mp4": {"g": "12", "times": UNEVEN},
    "uneven.mkv": {"g": "12", "times": UNEVEN},
    "open.mp4": OPEN,
    "open.ts": OPEN,
    "hevc.mp4": {"codec": "libx265", **HEVC},
    "vp9.webm": {"codec": "libvpx-vp9", "g": "12", "cpu-used": "8"},
    "mpeg2.ts": {"codec": "mpeg2video", "g": "12", "bf": "2"},
    "mpeg4.avi": {"codec": "mpeg4", "g": "12"},
    "msmpeg4.avi": {"codec": "msmpeg4", "g": "12"},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj420p"},
    "ffv1.mkv": {"codec": "ffv1", "layout": "gray"},
}
DECODING_ALL = {
    "bare.h264": {"g": "12"},
    "reordered.avi": {"g": "12"},
    "refresh.mp4": {"x264-params": "intra-refresh=1:keyint=12"},
    "interlaced.mp4": {"g": "12", "x264-params": "tff=1"},
    "mpeg2.mpg": {"codec": "mpeg2video", "g": "12", "bf": "2"},
}


@pytest.fixture(scope="module")
def long_clip(clip):
    return [np.roll(clip[0], 3 * k, axis=1) for k in range(72)]


@pytest.fixture
def decoded(monkeypatch):
    """The packets that reach the decoder."""
    packets, decode = [], decoding._Decoder._decode
    monkeypatch.setattr(
        decoding._Decoder, "_decode", lambda self, each: packets.append(each) or decode(self, each)
    )
    return packets


def described(frames):
    return [(frame.number, frame.time, frame.pixels.tobytes()) for frame in frames]


def check_every_way(path):
    whole = described(sf.read_frames(path, grey=True))
    for start in [*range(9, 27), len(whole) - 1, len(whole) + 5]:
        part = sf.read_frames(path, start=start, end=start + 2, grey=True)
        assert described(part) == whole[start : start + 2]
    for step in (2, 7, 25):
        assert described(sf.read_frames(path, step=step, grey=True)) == whole[::step]
    assert described(sf.read_frames(path, grey=True).again({3, 4, 40})) == [*whole[3:5], whole[40]]
    return whole


@pytest.mark.parametrize("name", [*SEEKING, *DECODING_ALL])
def test_a_start_gives_the_frames_of_a_whole_read(tmp_path, long_clip, write_video, decoded, name):
    path = write_video(tmp_path / name, long_clip, **(SEEKING | DECODING_ALL)[name])
    assert len(check_every_way(path)) == 72
    decoded.clear()
    next(sf.read_frames(path, start=66))
    assert len(decoded) < 25 or name in DECODING_ALL


@pytest.mark.parametrize("options", [{"g": "12"}, OPEN], ids=["closed", "open"])
@pytest.mark.parametrize("name", ["trimmed.mp4", "late.ts"])
def test_a_clip_that_starts_between_key_frames(tmp_path, long_clip, write_video, name, options):
    with (
        av.open(write_video(tmp_path / "whole.mp4", long_clip, **options)) as whole,
        av.open(tmp_path / name, "w") as part,
    ):
        stream = part.add_stream_from_template(whole.streams.video[0])
        packets = [packet for packet in whole.demux() if packet.size]
        for packet in packets[5:] if name == "late.ts" else packets:
            if name == "trimmed.mp4":  # which gives it an edit list
                packet.pts -= 5 * packet.duration
                packet.dts -= 5 * packet.duration
            packet.stream = stream
            part.mux(packet)
    assert len(check_every_way(tmp_path / name)) == (60 if name == "late.ts" else 67)


@pytest.mark.parametrize("threaded_pixels", [0, 10**9])
def test_recordings_that_were_joined(
    tmp_path, long_clip, write_video, monkeypatch, threaded_pixels
):
    monkeypatch.setattr(decoding, "THREADED_PIXELS", threaded_pixels)
    part = write_video(tmp_path / "a.ts", long_clip[:22], g="12")
    (tmp_path / "joined.ts").write_bytes(3 * part.read_bytes())
    assert len(check_every_way(tmp_path / "joined.ts")) == 66


def test_a_start_beyond_a_cut_says_so(tmp_path, long_clip, write_video, cut_off):
    path = cut_off(write_video(tmp_path / "a.mkv", long_clip, g="12", crf="5"))
    with pytest.raises(sf.FileError, match="cut off"):
        next(sf.read_frames(path, start=70))


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_threads_give_the_same_frames_up_to_a_cut(
    tmp_path, long_clip, write_video, cut_off, monkeypatch, ending
):
    path = write_video(tmp_path / f"a.{ending}", long_clip, faststart=ending == "mp4", crf="5")
    whole, kept = described(sf.read_frames(path)), {}
    cut_off(path, 0.873)
    for pixels in (0, 10**9):
        monkeypatch.setattr(decoding, "THREADED_PIXELS", pixels)
        with pytest.raises(sf.FileError, match="cut off"):
            kept.setdefault(pixels, []).extend(sf.read_frames(path))
    assert described(kept[0]) == described(kept[10**9]) == whole[: len(kept[0])]
    assert kept[0]
