"""Find the key frame from which to decode a frame, and that key frame's number.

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


def can_seek(stream: av.VideoStream, first: av.VideoFrame) -> bool:
    """Interlaced video may have a packet for each field, and a palette is sent only once."""
    codec = stream.cctx.codec
    known = codec.canonical_name in CODECS or codec.intra_only
    return known and not (first.interlaced_frame or first.format.has_palette)


class Landings:
    """A video's key frames, as far as its packets can be counted with certainty."""

    def __init__(self, entries: Iterable[Entry], origin: int, codec: str) -> None:
        """`origin` is the stamp of the first frame that decodes."""
        self._coming = _landings(entries, origin, NOT_CODED if codec == "mpeg4" else 0)
        self._last: Landing | None = None
        self._next: Landing | None = None
        self._counted = 0

    def before(self, number: int) -> Landing | None:
        """The last one up to a frame. Frames must be asked for in order."""
        while True:
            if self._next and self._next.number <= number:
                self._last, self._next = self._next, None
            if self._next or self._counted > number or (step := next(self._coming, None)) is None:
                return self._last
            self._counted, self._next = step


def _landings(
    entries: Iterable[Entry], origin: int, least: int
) -> Iterator[tuple[int, Landing | None]]:
    """After each packet, a number that no later landing lies below, and any new landing."""
    count, key, started, previous = 0, None, False, None
    for index, entry in enumerate(entries):
        if entry.stamp is None or entry.stamp == previous or entry.size <= least:
            return
        previous = entry.stamp
        started = started or (entry.key and entry.stamp > origin)
        if entry.hidden or (entry.stamp < origin and not started):  # a start between key frames
            continue
        if key and entry.stamp < key.stamp and not entry.key:  # shown before it, in an open group
            key = key._replace(number=key.number + 1)
        else:
            yield count, key
            key = Landing(index, count, entry.stamp) if entry.key else None
        count += 1
    yield count, key
