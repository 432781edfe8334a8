"""Find a frame by its number, and the key frame from which to decode it.

A seek by time cannot tell how many frames it has passed if the rate varies, so packets are counted.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

from sureflow.io.sources.video.survey import Entry

# Those that give one frame for each packet, and keep nothing from before a key frame.
CODECS = {"h264", "hevc", "av1", "vp9", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v3", "ffv1"}
NOT_CODED = 19  # bytes at most in an MPEG-4 packet that holds no frame


class Landing(NamedTuple):
    """A key frame."""

    packet: int
    number: int
    stamp: int


class Goal(NamedTuple):
    """A wanted frame."""

    stamp: int
    before: int
    """A packet that comes after it. Stamps may start again there, if recordings were joined."""


def can_seek(stream: av.VideoStream, first: av.VideoFrame) -> bool:
    """Interlaced video may have a packet for each field, and a palette is sent only once."""
    codec = stream.cctx.codec
    known = codec.canonical_name in CODECS or codec.intra_only
    return known and not (first.interlaced_frame or first.format.has_palette)


class Index:
    """A video's frames, as far as its packets can be counted with certainty."""

    def __init__(self, entries: Iterable[Entry], origin: int, codec: str) -> None:
        """`origin` is the stamp of the first frame that decodes."""
        self._coming = _groups(entries, origin, NOT_CODED if codec == "mpeg4" else 0)
        self._group = _Group(None, 0, [], 0)
        self._landing: Landing | None = None

    def route(self, number: int) -> tuple[Landing | None, Goal | None]:
        """The last key frame up to a frame, and the frame itself. Ask in rising order."""
        while True:
            landing, first, stamps, end = self._group
            if landing and landing.number <= number:
                self._landing = landing
            if number < first + len(stamps):
                return self._landing, Goal(stamps[number - first], end)
            if (group := next(self._coming, None)) is None:
                return self._landing, None
            self._group = group


class _Group(NamedTuple):
    """The packets from one key frame to the next. Some may be shown before their key frame."""

    landing: Landing | None
    first: int
    """The number of the frame that is shown first."""
    stamps: list[int]
    """In the order of display."""
    end: int
    """The packet after its last."""


def _groups(entries: Iterable[Entry], origin: int, least: int) -> Iterator[_Group]:
    first, started, index = 0, False, 0
    stamps: set[int] = set()
    key: tuple[int, int] | None = None  # its packet and stamp

    def group(end: int) -> _Group:
        shown = sorted(stamps)
        landing = key and Landing(key[0], first + shown.index(key[1]), key[1])
        return _Group(landing, first, shown, end)

    for index, entry in enumerate(entries):
        if entry.stamp is None or entry.stamp in stamps or entry.size <= least:
            return
        started = started or (entry.key and entry.stamp > origin)
        if entry.hidden or (entry.stamp < origin and not started):  # a start between key frames
            continue
        if entry.key:
            yield group(index)
            first, stamps, key = first + len(stamps), set(), (index, entry.stamp)
        stamps.add(entry.stamp)
    yield group(index + 1)
