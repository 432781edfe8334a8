"""Pixel size and timing from ImageJ, OME and ScanImage metadata."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile, TiffPage

from sureflow.io.sources.source import PixelSize
from sureflow.io.sources.stack import ome, scanimage
from sureflow.io.sources.stack.layout import Layout

SECONDS = {
    **dict.fromkeys(("ns", "nsec"), 1e-9),
    **dict.fromkeys(("µs", "μs", "us", "usec"), 1e-6),
    **dict.fromkeys(("ms", "msec"), 1e-3),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
}
METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
METRES |= {"km": 1e3, "in": 0.0254, "inch": 0.0254}
MICRONS = ("um", "μm", "micron", "microns")  # other spellings of µm


@dataclass(frozen=True)
class Calibration:
    """What a file states. Times are in seconds."""

    pixel_size: PixelSize | None = None
    interval: float | None = None
    """Along the axis that the file calls time."""
    taken: Mapping[int, float] = field(default_factory=dict)
    """When each plane was really taken, by its index in the layout."""


def calibration(tiff: TiffFile, layout: Layout) -> Calibration:
    if (pixels := ome.description(tiff).find("{*}Image/{*}Pixels")) is not None:
        return _from_ome(pixels, layout)
    if tiff.is_imagej:
        return _from_imagej(tiff)
    return _from_scanimage(tiff, layout) if tiff.pages.first.is_scanimage else Calibration()


def _from_imagej(tiff: TiffFile) -> Calibration:
    stated, tags = tiff.imagej_metadata or {}, tiff.pages.first.tags
    interval = _seconds(stated.get("finterval"), _unescaped(stated.get("tunit", "s")))
    resolutions = [tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution")]
    x, y = (units / pixels if pixels else 0 for pixels, units in resolutions)
    unit = _unescaped(stated.get("unit", ""))
    size = _pixel_size(x, unit, y, _unescaped(stated.get("yunit", unit)))
    return Calibration(size, interval or None)


def _from_ome(pixels: ElementTree.Element, layout: Layout) -> Calibration:
    x, y = (float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "XY")
    x_unit, y_unit = (pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XY")
    interval = _seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    taken = {}
    if layout.axes and set(layout.axes) <= set("TZC"):  # a plane's place names no other axis
        for plane in pixels.iterfind("{*}Plane"):
            place = [int(plane.get(f"The{axis}", 0)) for axis in layout.axes]
            time = _seconds(plane.get("DeltaT"), plane.get("DeltaTUnit", "s"))
            if time is not None and np.less(place, layout.shape).all():
                taken[int(np.ravel_multi_index(place, layout.shape))] = time
    return Calibration(_pixel_size(x, x_unit, y, y_unit), interval or None, taken)


def _from_scanimage(tiff: TiffFile, layout: Layout) -> Calibration:
    pages = [plane.page for plane in layout.planes if isinstance(plane.page, TiffPage)]
    times = enumerate(map(scanimage.time, pages))
    taken = {index: time for index, time in times if time is not None}
    return Calibration(None, scanimage.interval(tiff.pages.first), taken)


def _seconds(amount: str | float | None, unit: str) -> float | None:
    return None if amount is None or unit not in SECONDS else float(amount) * SECONDS[unit]


def _pixel_size(x: float, x_unit: str, y: float, y_unit: str) -> PixelSize | None:
    """In the unit of x."""
    x_unit, y_unit = ("µm" if unit in MICRONS else unit for unit in (x_unit, y_unit))
    if not (x > 0 and y > 0) or x_unit in ("", "pixel", "pixels"):
        return None
    if x_unit == y_unit:
        return PixelSize(x, y, x_unit)
    if x_unit in METRES and y_unit in METRES:
        return PixelSize(x, y * METRES[y_unit] / METRES[x_unit], x_unit)
    return None


def _unescaped(text: object) -> str:
    r"""ImageJ writes µ as \u00B5."""
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), str(text))
