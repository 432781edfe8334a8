"""Open a file with FFmpeg, and read its packets as far as they are whole."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition

from sureflow.errors import FileError
from sureflow.io.foreign import OWN_LIBRARY
from sureflow.io.headers import check_size

Packet: TypeAlias = "av.Packet[Any]"

SLACK = 0.1  # s by which a whole file may fall short of its stated duration, or two frames if more
# As browsers do, FFmpeg slows an animation whose delays are short, and makes up missing ones.
AS_STATED = {
    "gif": {"min_delay": "0", "default_delay": "0"},
    "webp_anim": {"min_delay": "0", "default_delay": "0"},
    "apng": {"default_fps": "0"},
}
TS_PACKETS = (188, 188), (188, 192), (204, 204)  # bytes in the last, and from one to the next
BOUNDARY = 100  # bytes at most in the line that closes a web camera's multipart stream
TEXT = ("tty", "bin", "xbin", "adf", "idf")  # which FFmpeg draws as a video
PICTURES_IN_A_ROW = ("mjpeg", "mjpeg_2000", "image2", "image2pipe", "jpeg_mpf", "ser")


def open_container(path: Path) -> InputContainer:
    name = str(path.absolute())  # FFmpeg takes the start of cam-12:30.mp4 for a protocol
    options = {"fflags": "-genpts"}  # PyAV's default gives the B-frames of an AVI shuffled times
    container = av.open(name, container_options=options)
    if (format := container.format.name) not in AS_STATED:
        return container
    container.close()
    return av.open(name, format=format, container_options=options | AS_STATED[format])


def video_stream(container: InputContainer) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or container.format.name in TEXT:
        raise FileError("it holds no video")
    if Disposition.attached_pic in stream.disposition:
        raise FileError("it holds no video, but only a cover picture")
    if stream.cctx is None:
        raise FileError("there is no decoder for its video")
    if not stream.cctx.width:
        raise FileError(f"FFmpeg cannot decode its {stream.name} video")
    check_size(stream.cctx.height, stream.cctx.width)
    return stream


def refuse_part(path: Path, container: InputContainer) -> None:
    """Refuse a file in which FFmpeg has merely found some pictures, or the tiles of one."""
    format = container.format.name
    if format == "mjpeg" and "mjp" not in path.suffix.lower():
        with path.open("rb") as file:
            if file.read(2) not in (b"\xff\xd8", b"--"):  # a JPEG, or a web camera's boundary
                advice = OWN_LIBRARY.format("its own library")
                raise FileError(f"it holds JPEGs in a format that FFmpeg does not know; {advice}")
    if "mif1" in container.metadata.get("compatible_brands", "") and not container.duration:
        raise FileError("it is a HEIF photo; export it as JPEG, PNG or TIFF")


def has_times(stream: av.VideoStream) -> bool:
    """For a bare stream such as .h264 or .mjpeg, FFmpeg invents a rate and a duration."""
    format = stream.container.format
    if format.name in PICTURES_IN_A_ROW or format.name.endswith("_pipe"):
        return False
    if format.name in AS_STATED:
        return bool(stream.average_rate.numerator and stream.average_rate.denominator)
    return av.format.Flags.no_timestamps not in av.format.Flags(format.flags)


def stated_interval(stream: av.VideoStream) -> float | None:
    rate = stream.average_rate
    if not rate or stream.container.format.name == "dv":  # whose average is its clock's rate
        rate = stream.guessed_rate
    return float(1 / rate) if has_times(stream) and rate else None


def stated_duration(container: InputContainer, stream: av.VideoStream) -> float | None:
    """The seconds that the header promises."""
    if container.format.name == "avi" and stream.time_base:  # FFmpeg's own shrinks with the file
        return float(stream.frames * stream.time_base)
    if container.duration and has_times(stream):
        return container.duration / av.time_base
    return None


def ends_abruptly(path: Path, container: InputContainer) -> bool:
    """For the formats that state no length, whether the last block is incomplete."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1024, 0))
        tail = file.read()
    if container.format.name == "mpegts":  # its packets start with G, and are spaced in three ways
        return all(tail[-size::-step].strip(b"G") for size, step in TS_PACKETS)
    return container.format.name == "gif" and b"\0;" not in tail[-256:]


def packets(container: InputContainer, stream: av.VideoStream, abrupt: bool) -> Iterator[Packet]:
    """The stream's packets, and then an error if they stop short."""
    whole = _to_the_stated_end(container, stream)
    if not abrupt:
        yield from whole
        return
    yield from (packet for packet, _ in pairwise(whole))
    raise FileError("it is cut off, and does not say how long it was")


def _demuxed(container: InputContainer) -> Iterator[Packet]:
    """Of every stream, since sound may outlast the picture."""
    read = 0
    try:
        for packet in container.demux():
            read = (packet.pos or 0) + packet.size
            yield packet
    except av.InvalidDataError:
        if container.format.name != "mpjpeg" or (container.size or 0) - read > BOUNDARY:
            raise FileError("it is cut off or damaged") from None


def _to_the_stated_end(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    duration, reached = stated_duration(container, stream), 0.0
    for packet in _demuxed(container):
        start = packet.dts if packet.pts is None else packet.pts
        if start is not None and packet.time_base:
            reached = max(reached, float((start + (packet.duration or 0)) * packet.time_base))
        # An empty packet stands for a repeated frame, but tells a decoder that the video is over.
        if packet.stream is stream and packet.size:
            if packet.is_corrupt and container.format.name != "mpegts":  # where it marks joins too
                raise FileError("it is cut off or damaged")
            yield packet
    if duration and duration - reached > max(SLACK, 2 * (stated_interval(stream) or 0)):
        raise FileError(f"it is cut off: {duration - reached:.1f} of {duration:.1f} s are missing")
