"""TIFF through tifffile, which keeps every sample type and tells stacks from colour."""

import math
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffFrame, TiffPage

from sureflow.errors import FileError
from sureflow.io.headers import check_length, check_size


def decode(file: BinaryIO) -> tuple[NDArray[Any], int]:
    """The grey or RGB pixels of a single image, and its EXIF orientation."""
    with TiffFile(file) as tiff:
        page = _only_page(tiff)
        check_page(page)
        pixels = page.asarray()
        if page.axes == "SYX":
            pixels = np.moveaxis(pixels, 0, -1)
        return as_displayed(pixels, page), page.tags.valueof("Orientation", 1)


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


def all_pages(tiff: TiffFile) -> list[TiffPage | TiffFrame]:
    """tifffile would follow a damaged chain of pages round and round until memory ran out."""
    pages: dict[int, TiffPage | TiffFrame] = {}
    for page in tiff.pages:
        if page.offset in pages:
            raise FileError("it is damaged: its pages run in a circle")
        pages[page.offset] = page
    return list(pages.values())


def _only_page(tiff: TiffFile) -> TiffPage:
    all_pages(tiff)
    images = [series for series in tiff.series if not series.keyframe.is_reduced]  # no thumbnails
    count = sum(
        series.size // series.keyframe.size * series.keyframe.imagedepth for series in images
    )
    if count != 1:
        raise FileError(f"it holds {count} images, not one")
    page = images[0].keyframe
    if page.axes == "SYX" and tiff.is_shaped:  # how tifffile saves any stack of 3 or 4 by default
        raise FileError(
            f"its {page.samplesperpixel} planes may be colours or frames; "
            "save colour with the channels last, or one frame to a file"
        )
    return page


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
