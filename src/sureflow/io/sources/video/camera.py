"""A camera, through the system's driver."""

from __future__ import annotations

import sys
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial

import av
from av.container import InputContainer

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.sources import live
from sureflow.io.sources.selection import Selection
from sureflow.io.sources.source import Frame, Source, Wanted
from sureflow.io.sources.video.container import Packet, video_stream
from sureflow.io.sources.video.decoding import progressive
from sureflow.io.sources.video.pixels import as_array

# FFmpeg's camera driver on each platform, and how it spells a camera.
CAMERAS = {
    "linux": ("v4l2", "/dev/video{}"),
    "darwin": ("avfoundation", "{}:none"),
    "win32": ("dshow", "video={}"),
}
MAC_RATE = 30  # a Mac's own cameras refuse FFmpeg's default of 29.97
POLL = 0.002  # s between asking a driver that has no frame yet


def open_camera(name: str, selection: Selection, grey: bool) -> Source:
    if sys.platform not in CAMERAS:
        raise FileError(f"cannot read {name}: there is no camera driver for {sys.platform}")
    return Source(name, "camera", partial(_read, name, selection, grey), slowed=1.0)


def _read(
    name: str, selection: Selection, grey: bool, wanted: Wanted
) -> Generator[Frame, None, None]:
    with naming(name, "read"), _connected(name, selection) as container:
        stream, origin = video_stream(container), None
        size = stream.cctx.width, stream.cctx.height
        if selection.camera_size and size != tuple(selection.camera_size):  # V4L2 picks the nearest
            raise FileError(f"it does not offer that size; the nearest is {size[0]}x{size[1]}")
        stream.cctx.thread_count = 1  # threads would hold frames back
        feed = _Feed(container, stream)
        for count, frame in enumerate(progressive(iter(feed))):
            number, stamp = count + feed.lost, frame.pts
            origin = stamp if origin is None else origin
            if (target := wanted(number)) is None:
                return
            if target == number:
                ticks = None if stamp is None or origin is None else stamp - origin
                seconds = None if ticks is None else float(ticks * stream.time_base)
                yield Frame(as_array(name, frame, 1, grey), seconds, number)


def _connected(name: str, selection: Selection) -> InputContainer:
    driver, spelling = CAMERAS[sys.platform]
    options = {}
    if rate := selection.camera_rate or (MAC_RATE if driver == "avfoundation" else None):
        options["framerate"] = f"{rate:g}"
    if selection.camera_size:
        options["video_size"] = "{}x{}".format(*selection.camera_size)
    try:
        return av.open(spelling.format(name.partition(":")[2]), format=driver, options=options)
    except av.FFmpegError as error:
        hint = "; it may not offer that size or rate" if options else ""
        raise FileError(f"{error.strerror}{hint}") from error


class _Feed:
    """A camera's frames. A busy USB bus spoils one now and then, which is left out."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self.lost = 0

    def __iter__(self) -> Iterator[av.VideoFrame]:
        deadline = time.monotonic() + live.TIME_OUT
        for packet in self._packets():
            if packet is None:
                time.sleep(POLL)
            elif frames := self._undamaged(packet):
                yield from frames
                deadline = time.monotonic() + live.TIME_OUT
            if time.monotonic() > deadline:  # so that this thread lets go of the camera too
                raise FileError(f"it gave no frame for {live.TIME_OUT:g} s")

    def _packets(self) -> Iterator[Packet | None]:
        """None while there is no packet, for a driver that does not wait."""
        while True:
            try:
                yield from self._container.demux(self._stream)
                return
            except av.BlockingIOError:
                yield None

    def _undamaged(self, packet: Packet) -> list[av.VideoFrame]:
        with suppress(av.FFmpegError):
            if packet.size and not packet.is_corrupt:  # an empty one would end the decoding
                frames = self._stream.decode(packet)
                if not any(frame.is_corrupt for frame in frames):
                    return frames
        self.lost += 1
        return []
