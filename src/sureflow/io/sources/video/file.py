"""A video or an animation in a file."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.foreign import OWN_LIBRARY
from sureflow.io.pixels import SIDEWAYS
from sureflow.io.sources.source import Frame, Source, Wanted
from sureflow.io.sources.video import container as ffmpeg
from sureflow.io.sources.video.clock import Clock, Timing, timing
from sureflow.io.sources.video.decoding import Missed, numbered_frames
from sureflow.io.sources.video.pixels import as_array, orientation

# Formats of microscopes and instruments, in which FFmpeg might find a preview.
LIBRARIES = {
    ".czi": "pylibCZIrw",
    ".nd2": "nd2",
    ".lif": "liffile",
    ".nc": "xarray",
    ".seq": "PIMS",
}


def open_video(path: Path, grey: bool) -> Source:
    with naming(path, "read"), _opened(path) as container:
        stream = ffmpeg.video_stream(container)
        ffmpeg.refuse_part(path, container)
        times, abrupt = timing(path, container, stream), ffmpeg.ends_abruptly(path, container)
        aspect, size = (
            float(stream.sample_aspect_ratio or 1),
            (stream.cctx.width, stream.cctx.height),
        )
        sideways = orientation(stream.cctx.coded_side_data.get("display_matrix")) in SIDEWAYS
        return Source(
            str(path),
            "video",
            partial(_read, path, times, abrupt, grey),
            count=stream.frames or _estimated_count(container, stream, times),
            interval=times.interval,
            aspect=1 / aspect if sideways else aspect,
            size=size[::-1] if sideways else size,
            slowed=times.slowed,
            estimated=abrupt or not stream.frames,
        )


def _opened(path: Path) -> InputContainer:
    if library := LIBRARIES.get(path.suffix.lower()):
        raise FileError(f"it is a {path.suffix} file; {OWN_LIBRARY.format(library)}")
    try:
        return ffmpeg.open_container(path)
    except (av.InvalidDataError, av.EOFError):
        raise FileError("it is not a video, or was cut off before its index") from None


def _estimated_count(
    container: InputContainer, stream: av.VideoStream, times: Timing
) -> int | None:
    duration = ffmpeg.stated_duration(container, stream)
    if not (duration and times.interval):
        return None
    if container.format.name.startswith("matroska"):  # which states its end
        duration -= (container.start_time or 0) / av.time_base
    return round(duration / times.slowed / times.interval)


def _read(
    path: Path, times: Timing, abrupt: bool, grey: bool, wanted: Wanted
) -> Generator[Frame, None, None]:
    given = 0  # the frames before this number have been given

    def frames(seek: bool) -> Generator[Frame, None, None]:
        nonlocal given
        with (
            closing(numbered_frames(path, abrupt, wanted, seek)) as all_,
            Clock(path, times) as clock,
        ):
            for number, frame in all_:
                if number == 0:
                    turn = orientation(frame.side_data.get("DISPLAYMATRIX"))
                time = clock.time(frame.pts)
                if number >= given and wanted(number) == number:
                    yield Frame(as_array(str(path), frame, turn, grey), time, number)
                    given = number + 1

    with naming(path, "read"):
        try:
            yield from frames(seek=True)
        except Missed:
            yield from frames(seek=False)
