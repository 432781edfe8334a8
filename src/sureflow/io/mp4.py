"""Write pictures as an H.264 .mp4 that browsers play."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc
from numpy.typing import NDArray
from PIL.Image import Image

from sureflow.errors import FileError, InputError
from sureflow.io.failures import naming
from sureflow.io.outputs import writing
from sureflow.io.paths import PathLike
from sureflow.io.recorder import Recorder
from sureflow.io.sources.video.container import open_container

TICK = Fraction(1, 90_000)  # s
DEFAULT_DURATION = 1 / 25  # s
SIGNATURE = "Drawn by sureflow"

# The quickest search, with the entropy coder and filter of slower presets. On pictures of flow that
# has the quality and size of "veryfast" in half its time. B-frames would blur uneven durations.
ENCODING = {"preset": "ultrafast", "crf": "20", "bf": "0", "x264-params": "cabac=1:deblock=1"}

# While it grows, the file is a run of fragments of a second each, which plays wherever it ends.
FRAGMENTED = {"movflags": "+empty_moov", "frag_duration": "1000000", "flush_packets": "1"}


class VideoWriter(Recorder):
    """Writes pictures of one size, within a `with` block.

    `overwrite` replaces an older picture of ours, and never another video. `aspect` is a pixel's
    width over its height, by which players stretch the pictures.
    """

    def __init__(self, path: PathLike, overwrite: bool = False, aspect: float = 1.0) -> None:
        if Path(path).suffix.lower() != ".mp4":
            raise FileError(f"{path}: the name of a moving picture must end in .mp4")
        super().__init__(path)
        with naming(path, "write"):
            if self.path.exists() and not _is_ours(self.path):
                raise FileError("it exists, and sureflow did not draw it")
            if self.path.exists() and not overwrite:
                raise FileError("it exists; ask to overwrite it, or choose another name")
        self._open, self._aspect = ExitStack(), Fraction(aspect).limit_denominator(1000)
        self._clock, self._duration = 0.0, DEFAULT_DURATION
        self._durations: dict[int | None, int] = {}  # in ticks, of the frames inside the encoder

    def append(self, picture: Image | NDArray[np.uint8], duration: float | None = None) -> None:
        """Show 8-bit RGB for `duration` seconds; if that is unknown, as long as the last one."""
        if duration is not None and duration > 0:
            self._duration = max(duration, 2 * float(TICK))
        with self._writing():
            self._encode(self._frame(np.asarray(picture)))
            self.count += 1

    def _close(self) -> None:
        with self._open:
            if self.count:
                self._encode(None)

    def _kept(self) -> int:
        """On a full disk, the pictures that the encoder and the last fragment held are lost."""
        kept = 0
        with suppress(av.FFmpegError, OSError), open_container(self.path) as fragments:
            for packet in fragments.demux():
                kept += bool(packet.size) and not packet.is_corrupt
        return kept

    def _finish(self) -> None:
        """Join the fragments under one index at the start, which every player can seek in."""
        with (
            open_container(self.path) as fragments,
            writing(self._asked) as file,
            _new_container(file.name, movflags="+faststart") as whole,
        ):
            stream = whole.add_stream_from_template(fragments.streams.video[0], time_base=TICK)
            for packet in fragments.demux():
                if packet.size:
                    packet.stream = stream
                    whole.mux(packet)
        self.path.unlink()

    def _frame(self, pixels: NDArray[np.uint8]) -> av.VideoFrame:
        height, width = pixels.shape[:2]
        if height % 2 or width % 2:  # which H.264 cannot hold
            pixels = np.pad(pixels, [(0, height % 2), (0, width % 2), (0, 0)], mode="edge")
        frame = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels), "rgb24").reformat(
            format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
        if not self.count:
            self._start(frame.width, frame.height)
        if (frame.width, frame.height) != (self._stream.cctx.width, self._stream.cctx.height):
            raise InputError("its pictures differ in size")
        frame.pts, frame.time_base = round(self._clock / TICK), TICK
        self._clock += self._duration
        self._durations[frame.pts] = round(self._clock / TICK) - frame.pts
        return frame

    def _start(self, width: int, height: int) -> None:
        container = _new_container(str(self._begin().absolute()), **FRAGMENTED)
        self._container = self._open.enter_context(container)
        rate = Fraction(1 / self._duration).limit_denominator(1001)
        self._stream = container.add_stream("libx264", rate, ENCODING, time_base=TICK)
        codec = self._stream.cctx
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        codec.sample_aspect_ratio = self._aspect
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)


def _new_container(name: str, **options: str) -> OutputContainer:
    """By its name, since FFmpeg opens the file again to move the index to its start."""
    container = av.open(name, "w", "mp4", container_options=options)
    container.metadata["comment"] = SIGNATURE
    return container


def _is_ours(path: Path) -> bool:
    with suppress(av.FFmpegError), open_container(path) as old:
        return old.metadata.get("comment") == SIGNATURE
    return False
