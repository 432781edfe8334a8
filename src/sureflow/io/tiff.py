"""TIFF through tifffile, which keeps every sample type and tells stacks from colour."""

import json
import math
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffFrame, TiffPage

from sureflow.errors import FileError
from sureflow.flow import Bools
from sureflow.io.headers import check_length, check_size
from sureflow.io.pixels import blanked, upright, without_alpha


def open_tiff(file: str | BinaryIO, **options: Any) -> TiffFile:
    """tifffile's short cut through ScanImage's older files loses their last page."""
    return TiffFile(file, is_scanimage=False, **options)


def decode(file: BinaryIO, as_labels: bool) -> NDArray[Any]:
    """The upright pixels of a single image: grey or RGB, or as labels the numbers stored."""
    with open_tiff(file) as tiff:
        pages = all_pages(tiff)
        page = _only_image(tiff, pages)
        check_page(page)
        stored = page.asarray()
        if page.axes == "SYX":
            stored = np.moveaxis(stored, 0, -1)
        missing = no_data(stored, page, pages)
        if as_labels:
            pixels = without_alpha(stored)
            if missing is not None:
                pixels[missing] = 0
        else:
            pixels = as_displayed(stored, page)
            if missing is not None:
                pixels = blanked(pixels, missing)
        return upright(pixels, orientation(page))


def orientation(page: TiffPage) -> int:
    return int(page.tags.valueof("Orientation", 1))


def check_page(page: TiffPage | TiffFrame) -> None:
    """Refuse a page that is too large, cut off or of an unknown sample type."""
    header = page.keyframe
    assert header is not None
    check_size(header.imagelength, header.imagewidth)
    ends = np.add(page.dataoffsets, page.databytecounts)
    size = page.parent.filehandle.size
    check_length(int(ends.max()), size)
    if header.dtype is None:  # tifffile would return an empty array
        raise FileError(f"its {header.bitspersample}-bit sample type is not supported")
    if len(page.dataoffsets) < math.prod(header.chunked):  # tifffile would fill in zeros
        raise FileError("it is damaged: it has too few strips or tiles for its size")
    if header.compression == COMPRESSION.NONE and all(page.databytecounts):  # so not sparse
        check_length(header.size * int(np.min(header.bitspersample)) // 8, size)


def all_pages(tiff: TiffFile) -> list[TiffPage]:
    """tifffile would follow a damaged chain of pages round and round until memory ran out."""
    pages: dict[int, TiffPage] = {}
    for page in (page.aspage() for page in tiff.pages):
        if page.offset in pages:
            raise FileError("it is damaged: its pages run in a circle")
        pages[page.offset] = page
    return list(pages.values())


def is_image(page: TiffPage) -> bool:
    """Whether a page is neither a thumbnail nor a mask."""
    return not (page.is_reduced or page.is_mask)


def stated_shape(page: TiffPage) -> dict[str, Any] | None:
    """The `shape`, and perhaps `axes`, of the array that tifffile wrote from this page on."""
    description = page.shaped_description or ""
    return json.loads(description) if description.startswith("{") else None


def _only_image(tiff: TiffFile, pages: list[TiffPage]) -> TiffPage:
    images = [page for page in pages if is_image(page)]
    count = sum(page.imagedepth for page in images)
    if count == 1 and (stated := stated_shape(images[0])):  # a stack may have only one header
        count = max(math.prod(stated["shape"]) // images[0].size, 1)
    elif count == 1 and tiff.is_imagej and not tiff.is_ome:
        count = (tiff.imagej_metadata or {}).get("images", 1)
    if count != 1:
        raise FileError(f"it holds {count} images, not one")
    page = images[0]
    if page.axes == "SYX" and tiff.is_shaped:  # how tifffile saves any stack of 3 or 4 by default
        raise FileError(
            f"its {page.samplesperpixel} planes may be colours or frames; "
            "save colour with the channels last, or one frame to a file"
        )
    return page


def no_data(stored: NDArray[Any], page: TiffPage, pages: Sequence[TiffPage] = ()) -> Bools | None:
    """Where a GeoTIFF has no data, by its marker, its mask or its alpha; None if it has none.

    `stored` has its samples last.
    """
    samples = np.atleast_3d(stored)
    colours = max(samples.shape[2] - len(page.extrasamples), 1)
    if (text := page.tags.valueof("GDAL_NODATA")) is not None:
        marker = np.float64(text.replace(",", "."))
        # The lowest float is a common marker, and is often written with too few digits.
        rounding = 1e-5 if abs(marker) > 1e30 else 1e-7 if stored.dtype == np.float32 else 0
        marked = np.isclose(samples[..., :colours], marker, rounding, 0, equal_nan=True)
        return np.asarray(marked.all(axis=2))
    for mask in pages:
        if mask.is_mask and mask.shape == samples.shape[:2]:
            return np.asarray(mask.asarray() == 0)
    if page.is_geotiff and samples.shape[2] > colours and page.extrasamples[-1]:
        return np.asarray(samples[..., -1] == 0)
    return None


def as_displayed(pixels: NDArray[Any], page: TiffPage) -> NDArray[Any]:
    """A page's pixels, samples last, as grey or RGB."""
    colours = page.samplesperpixel - len(page.extrasamples)
    if page.extrasamples:
        pixels = pixels[..., 0] if colours == 1 else pixels[..., :colours]
    white = 2**page.bitspersample - 1 if pixels.dtype.kind == "u" else 1
    match page.photometric:
        case PHOTOMETRIC.MINISBLACK | PHOTOMETRIC.RGB:
            return pixels
        case PHOTOMETRIC.YCBCR if page.compression == COMPRESSION.JPEG:
            return pixels  # the JPEG decoder has made it RGB
        case PHOTOMETRIC.MINISWHITE:
            return np.asarray(white - pixels, pixels.dtype)
        case PHOTOMETRIC.PALETTE if page.colormap is not None:
            return page.colormap.T.take(pixels, axis=0)
        case PHOTOMETRIC.SEPARATED if colours == 4:
            light = white - pixels.astype(np.float32)
            return (light[..., :3] * light[..., 3:] / white).astype(pixels.dtype)
    raise FileError(f"its colour space, {PHOTOMETRIC(page.photometric).name}, is not supported")
