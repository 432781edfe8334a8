"""Look ahead through a video's packets, which is hundreds of times quicker than decoding them."""

from __future__ import annotations

import heapq
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av

from sureflow.io.sources.video.container import open_container, video_stream

REORDERED = 32  # packets at most that are decoded before a frame, but shown after it


class Entry(NamedTuple):
    """What a packet says of itself."""

    stamp: int | None
    """When its frame is shown, in ticks."""
    key: bool
    hidden: bool
    """Whether an edit list leaves its frame out."""
    size: int


def survey(path: Path) -> Generator[Entry, None, None]:
    """The packets that are not empty, up to any damage, which is for the decoder to report."""
    with suppress(av.FFmpegError), open_container(path) as container:
        stream = video_stream(container)
        in_order = not stream.cctx.has_b_frames
        for packet in container.demux(stream):
            if packet.is_corrupt:
                return
            if packet.size:
                stamp = packet.dts if packet.pts is None and in_order else packet.pts
                yield Entry(stamp, packet.is_keyframe, packet.is_discard, packet.size)


def shown_stamps(entries: Iterable[Entry]) -> Iterator[int]:
    """In the order of display."""
    waiting: list[int] = []
    for entry in entries:
        if entry.stamp is not None and not entry.hidden:
            heapq.heappush(waiting, entry.stamp)
            if len(waiting) > REORDERED:
                yield heapq.heappop(waiting)
    yield from sorted(waiting)
