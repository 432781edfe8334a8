"""What ScanImage says of its pages: each channel in turn, then each frame, slice and volume."""

from __future__ import annotations

import math
import re
from typing import Any

from tifffile import TiffPage, matlabstr2py

# Each setting's names, from the newest release back to ScanImage 3.
CHANNELS = "hChannels.channelSave", "SI5.channelsSave", "SI4.channelsSave"
SLICES = "hStackManager.actualNumSlices", "hStackManager.numSlices", "stackNumSlices"
SLICES_WITH_FLYBACK = "numFramesPerVolumeWithFlyback", "hFastZ.numFramesPerVolume"
FRAMES_PER_SLICE = "hStackManager.framesPerSlice", "acqNumFrames", "acq.numberOfFrames"
AVERAGED = "hScan2D.logAverageFactor", "acqNumAveragedFrames", "acq.numAvgFramesSave"


def volume(page: TiffPage) -> tuple[str, tuple[int, ...]]:
    """The axes of one volume: its slices, the frames of each, and their channels."""
    saved = _setting(page, *CHANNELS)
    channels = (
        len(saved) if isinstance(saved, list) else _setting(page, "numberOfChannelsSave") or 1
    )
    slices, frames = _setting(page, *SLICES, "acq.numberOfZSlices") or 1, 1
    if _setting(page, "hStackManager.enable") is False or slices == 1:
        slices = 1
    elif _setting(page, "hFastZ.enable", "fastZEnable") or _setting(page, "stackMode") == "fast":
        flyback = _setting(page, "fastZDiscardFlybackFrames") and _setting(
            page, "fastZNumDiscardFrames"
        )
        slices = _setting(page, *SLICES_WITH_FLYBACK) or slices + (flyback or 0)
    elif math.isfinite(acquired := _setting(page, *FRAMES_PER_SLICE) or 1):
        frames = max(acquired // _averaged(page), 1)
    return "ZIC", (int(slices), int(frames), int(channels))


def pages_to_next_volume(page: TiffPage) -> int:
    _, (slices, frames, channels) = volume(page)
    number = _setting(page, "frameNumberAcquisition", "frameNumbers") or 1
    return int(-((number - 1) // _averaged(page)) % (slices * frames) * channels)


def interval(page: TiffPage) -> float | None:
    """Seconds from one frame to the next, if all are of one slice."""
    rate = _setting(page, "hRoiManager.scanFrameRate", "scanFrameRate", "acq.frameRate")
    return _averaged(page) / rate if rate and volume(page)[1][0] == 1 else None


def time(page: TiffPage) -> float | None:
    stamp = re.search(
        r"(?:frameTimestamps_sec|Frame Timestamp\(s\)) *= *([-.\d]+)", page.description
    )
    return float(stamp[1]) if stamp else None


def _averaged(page: TiffPage) -> int:
    return int(_setting(page, *AVERAGED) or 1)


def _setting(page: TiffPage, *names: str) -> Any:
    """The value of the first of these that is there. Older releases use the description."""
    text = f"{page.software}\n{page.description}"
    lines = (re.search(rf"\b{re.escape(name)} *= *([^\r\n]+)", text) for name in names)
    return next((matlabstr2py(line[1]) for line in lines if line), None)
