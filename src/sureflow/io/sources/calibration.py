"""Pixel size and timing from ImageJ and OME metadata."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree

from tifffile import TiffFile

from sureflow.io.sources.source import PixelSize

SECONDS = {
    **dict.fromkeys(("µs", "μs", "us", "usec"), 1e-6),
    **dict.fromkeys(("ms", "msec"), 1e-3),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
}
MICRONS = ("um", "μm", "micron", "microns")  # other spellings of µm


@dataclass(frozen=True)
class Calibration:
    """What a file states. Times are in seconds."""

    pixel_size: PixelSize | None = None
    interval: float | None = None
    times: Mapping[int, float] = field(default_factory=dict)
    """When each frame was really taken, from the first."""

    def time(self, number: int) -> float | None:
        if self.times or self.interval is None:
            return self.times.get(number)
        return number * self.interval


def calibration(tiff: TiffFile) -> Calibration:
    if tiff.ome_metadata:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find("{*}Image/{*}Pixels")
        return Calibration() if pixels is None else _from_ome(pixels)
    return _from_imagej(tiff) if tiff.is_imagej else Calibration()


def _from_imagej(tiff: TiffFile) -> Calibration:
    stated, tags = tiff.imagej_metadata or {}, tiff.pages.first.tags
    interval = _seconds(stated.get("finterval"), _unescaped(stated.get("tunit", "s")))
    resolutions = [tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution")]
    x, y = (units / pixels if pixels else 0 for pixels, units in resolutions)
    return Calibration(_pixel_size(x, y, _unescaped(stated.get("unit", ""))), interval or None)


def _from_ome(pixels: ElementTree.Element) -> Calibration:
    x, y = (float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XY")
    unit, other = (pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XY")
    taken: dict[int, float] = {}
    for plane in pixels.iterfind("{*}Plane"):
        if (time := _seconds(plane.get("DeltaT"), plane.get("DeltaTUnit", "s"))) is not None:
            taken.setdefault(int(plane.get("TheT", 0)), time)
    last = max(taken, default=0)
    timed = 0 in taken and taken[last] > taken[0]
    times = {number: time - taken[0] for number, time in taken.items()} if timed else {}
    stated = _seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    interval = times[last] / last if timed else stated or None
    return Calibration(_pixel_size(x, y, unit) if unit == other else None, interval, times)


def _seconds(amount: str | float | None, unit: str) -> float | None:
    return None if amount is None or unit not in SECONDS else float(amount) * SECONDS[unit]


def _pixel_size(x: float, y: float, unit: str) -> PixelSize | None:
    if not (x > 0 and y > 0) or unit in ("", "pixel", "pixels"):
        return None
    return PixelSize(x, y, "µm" if unit in MICRONS else unit)


def _unescaped(text: object) -> str:
    r"""ImageJ writes µ as \u00B5."""
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), str(text))
