"""From packets to numbered frames, without decoding what leads to no wanted frame."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import av
import av.filter

from sureflow.errors import FileError
from sureflow.io.sources.source import Wanted
from sureflow.io.sources.video.container import Packet, open_container, packets, video_stream
from sureflow.io.sources.video.seeking import Goal, Index, Landing, can_seek
from sureflow.io.sources.video.survey import survey

THREADS = 3  # each takes a whole frame; with slice threads, H.264 does not flag damage
THREADED_PIXELS = 500_000  # smaller frames decode faster than they can be handed over


class Missed(Exception):
    """A frame was not where the packets said, as after a key frame of a gradual refresh."""


def numbered_frames(
    path: Path, abrupt: bool, wanted: Wanted, seek: bool
) -> Generator[tuple[int, av.VideoFrame], None, None]:
    """The first frame, the wanted ones and some others. Raises at the first damage on the way."""
    with open_container(path) as container, closing(survey(path)) as entries:
        stream = video_stream(container)
        stream.cctx.thread_type = "FRAME"
        large = stream.cctx.width * stream.cctx.height >= THREADED_PIXELS
        stream.cctx.thread_count = THREADS if large else 1
        decoder = _Decoder(stream, packets(container, stream, abrupt))
        frames = decoder.frames()
        if (first := next(frames, None)) is None:
            raise FileError("none of its frames can be decoded")
        index = None
        if seek and first.pts is not None and can_seek(stream, first):
            index = Index(entries, first.pts, stream.name)
        frames, number = progressive(chain([first], frames)), 0
        frame = next(frames, None)
        while frame is not None:
            yield number, frame
            number += 1
            if (target := wanted(number)) is None:
                return
            landing, goal = index.route(target) if index and target > number else (None, None)
            decoder.goal = goal if stream.name == "h264" else None
            if landing and landing.packet > decoder.taken:
                frames, number = progressive(decoder.frames_from(landing)), landing.number
            if goal and target > number:
                frame, number = _reach(frames, goal.stamp), target
            else:
                frame = next(frames, None)


def _reach(frames: Iterator[av.VideoFrame], stamp: int) -> av.VideoFrame:
    frame = next((frame for frame in frames if frame.pts is None or frame.pts >= stamp), None)
    if frame is None or frame.pts != stamp:
        raise Missed
    return frame


class _Decoder:
    def __init__(self, stream: av.VideoStream, packets: Iterator[Packet]) -> None:
        self._stream, self._packets = stream, packets
        self.taken = 0
        """Packets so far."""
        self.goal: Goal | None = None
        """On the way to it, the frames that no other is predicted from are not decoded."""

    def frames(self) -> Iterator[av.VideoFrame]:
        """The frames up to the first damage, which is then raised."""
        previous: av.VideoFrame | None = None
        for frame in self._decoded():
            if frame is None or frame.is_corrupt:
                if previous:
                    raise FileError("it is cut off or damaged")
                continue  # a recording may start between key frames
            frame.pts = frame.best_effort_timestamp
            if frame.pts is None and previous and previous.pts is not None:  # an AVI's last frames
                frame.pts = previous.pts + previous.duration
            yield (previous := frame)

    def frames_from(self, landing: Landing) -> Iterator[av.VideoFrame]:
        for _ in range(landing.packet - self.taken):
            next(self._packets)
        self.taken = landing.packet
        self._stream.cctx.flush_buffers()
        frames = self.frames()
        try:
            return chain([_reach(frames, landing.stamp)], frames)
        except FileError:
            raise Missed from None

    def _decoded(self) -> Iterator[av.VideoFrame | None]:
        """None stands for damage. The decoder gives up the frames that it holds before an error."""
        try:
            for packet in self._packets:
                self._stream.cctx.skip_frame = "NONREF" if self._is_passed(packet) else "DEFAULT"
                self.taken += 1
                yield from self._decode(packet)
        except FileError:
            yield from self._before_a_cut()
            raise
        yield from self._decode(None)

    def _is_passed(self, packet: Packet) -> bool:
        if self.goal is None or packet.pts is None:
            return False
        return self.taken < self.goal.before and packet.pts < self.goal.stamp

    def _before_a_cut(self) -> Iterator[av.VideoFrame | None]:
        """The last frames of reordered video are left out: some between them may be lost."""
        frames, depth = self._decode(None), self._stream.cctx.reorder_depth
        yield from frames[: max(len(frames) - depth, 0)]

    def _decode(self, packet: Packet | None) -> list[av.VideoFrame | None]:
        try:
            return list(self._stream.decode(packet))
        except av.InvalidDataError:
            return [None]


def progressive(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Interlaced video, a frame for a frame. A filter takes only one size and format."""
    for _, alike in groupby(frames, lambda frame: (frame.width, frame.height, frame.format.name)):
        for frame in alike:
            if frame.interlaced_frame:
                yield from _deinterlaced(chain([frame], alike), frame)  # noqa: B031 (it goes on)
            else:
                yield frame


def _deinterlaced(frames: Iterator[av.VideoFrame], like: av.VideoFrame) -> Iterator[av.VideoFrame]:
    """Each frame as of its first field, with its own stamp."""
    graph, stamps = av.filter.Graph(), []
    inlet = graph.add_buffer(None, like.width, like.height, like.format, time_base=Fraction(1))
    bwdif = graph.add("bwdif", mode="send_frame", deint="interlaced")
    graph.link_nodes(inlet, bwdif, graph.add("buffersink")).configure()
    for frame in chain(frames, [None]):
        if frame:
            stamps.append(frame.pts)
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                whole = graph.vpull()
                whole.pts = stamps.pop(0)
                yield whole
