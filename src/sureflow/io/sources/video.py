"""Videos, animations and cameras, through PyAV."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.headers import check_size
from sureflow.io.images import upright
from sureflow.io.sources.source import Pending, Source

# FFmpeg's camera driver on each platform, and how it spells a camera.
CAMERAS = {
    "linux": ("v4l2", "/dev/video{}"),
    "darwin": ("avfoundation", "{}:none"),
    "win32": ("dshow", "video={}"),
}
SLACK = 0.1  # s by which a whole file may fall short of its stated duration, or two frames if more
UNSPECIFIED = 2  # as a colour space

# The EXIF orientation of a display matrix, by the signs of its upper left 2x2.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def open_video(path: Path, grey: bool) -> Source:
    def connect() -> InputContainer:
        try:
            return open_container(path)
        except (av.InvalidDataError, av.EOFError):
            raise FileError("it is not a video, or was cut off before its index") from None

    with naming(path, "read"), connect() as container:
        stream = _stream(container)
        interval, duration = _interval(stream), _duration(container, stream)
        if duration and container.format.name.startswith("matroska"):  # which states its end
            duration -= (container.start_time or 0) / av.time_base
        count = stream.frames or (round(duration / interval) if duration and interval else None)
        abrupt = _ends_abruptly(path, container)
        read = partial(_read, str(path), connect, grey, abrupt)
        return Source(str(path), "video", read, count, interval, None, abrupt or not stream.frames)


def open_container(path: Path) -> InputContainer:
    name = str(path.absolute())  # FFmpeg takes the start of cam-12:30.mp4 for a protocol
    options = {"fflags": "-genpts"}  # PyAV's default gives the B-frames of an AVI shuffled times
    return av.open(name, container_options=options)


def open_camera(name: str, grey: bool) -> Source:
    def connect() -> InputContainer:
        driver, spelling = CAMERAS[sys.platform]
        return av.open(spelling.format(name.partition(":")[2]), format=driver)

    return Source(name, "camera", partial(_read, name, connect, grey))


def _read(
    name: str, connect: Callable[[], InputContainer], grey: bool, abrupt: bool = False
) -> Generator[Pending, None, None]:
    with naming(name, "read"), connect() as container:
        packets = _packets(container, _stream(container))
        frames = _decoded(_without_the_last(packets) if abrupt else packets)
        if (first := next(frames, None)) is None:
            raise FileError("none of its frames can be decoded")
        origin, orientation = first.time, _orientation(first)
        frames = chain([first], frames)
        for frame in _deinterlaced(frames, first) if first.interlaced_frame else frames:
            time = None if origin is None or frame.time is None else frame.time - origin
            yield time, partial(_pixels, name, frame, orientation, grey)


def _stream(container: InputContainer) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream):
        raise FileError("it holds no video")
    if stream.cctx is None:
        raise FileError("there is no decoder for its video")
    if not stream.cctx.width:
        raise FileError(f"FFmpeg cannot decode its {stream.name} video")
    check_size(stream.cctx.height, stream.cctx.width)
    stream.cctx.thread_count = 1  # with slice threads, H.264 does not flag damage
    return stream


def _interval(stream: av.VideoStream) -> float | None:
    rate = stream.average_rate or stream.guessed_rate
    return float(1 / rate) if rate and _has_times(stream.container) else None


def _has_times(container: av.container.Container) -> bool:
    """For a bare stream such as .h264, FFmpeg invents a rate and a duration."""
    return av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)


def _duration(container: InputContainer, stream: av.VideoStream) -> float | None:
    """The seconds that the header promises."""
    if container.format.name == "avi" and stream.time_base:  # FFmpeg's own shrinks with the file
        return float(stream.frames * stream.time_base)
    if container.duration and _has_times(container):
        return container.duration / av.time_base
    return None


def _ends_abruptly(path: Path, container: InputContainer) -> bool:
    """For the formats that state no length, whether the last block is incomplete."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 256, 0))
        tail = file.read()
    if container.format.name == "mpegts":  # its packets start with G, and have one of two sizes
        return not any(tail[-size:].startswith(b"G") for size in (188, 204))
    return container.format.name == "gif" and b"\0;" not in tail


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet[Any]]:
    """The stream's packets, and then an error if they stop short of the stated duration."""
    duration, reached = _duration(container, stream), 0.0
    for packet in container.demux():  # every stream, since sound may outlast the picture
        start = packet.dts if packet.pts is None else packet.pts
        if start is not None and packet.time_base:
            reached = max(reached, float((start + (packet.duration or 0)) * packet.time_base))
        if packet.stream is stream:
            if packet.is_corrupt and container.format.name != "mpegts":  # where it marks joins too
                raise FileError("it is cut off or damaged")
            yield packet
    if duration and duration - reached > max(SLACK, 2 * (_interval(stream) or 0)):
        raise FileError(f"it is cut off: {duration - reached:.1f} of {duration:.1f} s are missing")


def _without_the_last(packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
    yield from (packet for packet, _ in pairwise(packet for packet in packets if packet.size))
    raise FileError("it is cut off, and does not say how long it was")


def _decoded(packets: Iterator[av.Packet[Any]]) -> Iterator[av.VideoFrame]:
    """The frames up to the first damage, which is then raised."""
    previous: av.VideoFrame | None = None
    for packet in packets:
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            frames = None
        if frames is None or any(frame.is_corrupt for frame in frames):
            if previous:
                raise FileError("it is cut off or damaged")
            continue  # a recording may start between key frames
        for frame in frames:
            frame.pts = frame.best_effort_timestamp
            if frame.pts is None and previous and previous.pts is not None:  # an AVI's last frames
                frame.pts = previous.pts + previous.duration
            yield (previous := frame)


def _deinterlaced(frames: Iterator[av.VideoFrame], like: av.VideoFrame) -> Iterator[av.VideoFrame]:
    """Each frame as of its first field."""
    graph = av.filter.Graph()
    clock = like.time_base or Fraction(1)
    inlet = graph.add_buffer(None, like.width, like.height, like.format, time_base=clock)
    bwdif = graph.add("bwdif", mode="send_frame", deint="interlaced")
    graph.link_nodes(inlet, bwdif, graph.add("buffersink")).configure()
    for frame in chain(frames, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()


def _orientation(frame: av.VideoFrame) -> int:
    """From the display matrix itself, since `frame.rotation` takes a mirror for a turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    corner = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    signs = np.rint(corner / max(np.abs(corner).max(), 1))
    return _ORIENTATIONS.get(tuple(signs), 1)


def _pixels(name: str, frame: av.VideoFrame, orientation: int, grey: bool) -> NDArray[Any]:
    components = frame.format.components
    deep = components[0].bits > 8
    if grey or (len(components) < 3 and not frame.format.has_palette):
        layout = "gray16le" if deep else "gray"
        # Luma as it is stored: FFmpeg takes 3 to 17 times as long to convert it to BT.601's.
        frame.colorspace = UNSPECIFIED
    else:
        layout = "rgb48le" if deep else "rgb24"
    with naming(name, "decode the colours of"):
        return upright(frame.to_ndarray(format=layout, threads=1), orientation)
