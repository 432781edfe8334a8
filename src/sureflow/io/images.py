"""Read still images as they are displayed, at their full depth; write pictures."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sureflow.errors import FileError
from sureflow.flow import Bools
from sureflow.io import netpbm, npy, pillow, png
from sureflow.io.failures import reading
from sureflow.io.foreign import refuse_foreign
from sureflow.io.headers import check_same_size
from sureflow.io.outputs import writing
from sureflow.io.paths import PathLike, by_suffix
from sureflow.io.pixels import upright, without_alpha

PICTURE_FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
    ".webp": "WEBP",
    ".ppm": "PPM",
}
COMMON_SUFFIXES = {*PICTURE_FORMATS, ".pgm", ".pnm"}
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def image_suffixes() -> set[str]:
    """The endings of all the images that `read_image` reads."""
    return {*COMMON_SUFFIXES, *pillow.suffixes(), ".npy", ".btf", ".tf8"}


def read_image(path: PathLike) -> NDArray[Any]:
    """Read a TIFF, a .npy or any still image that Pillow reads, whatever its name ends in.

    Palettes and CMYK become RGB, EXIF rotation is applied, and alpha is dropped.

    Returns
    -------
    (H, W) or (H, W, 3) array
        Grey or RGB, in the file's own sample type, so 16 bits and floats are kept. A GeoTIFF
        that marks missing data gives floats, with NaN there.

    Raises
    ------
    FileError
        If the file is missing, damaged or over the pixel limit, or holds several images.
    """
    with reading(path) as file:
        return np.ascontiguousarray(decode(file))


def read_image_pair(first: PathLike, second: PathLike) -> tuple[NDArray[Any], NDArray[Any]]:
    """Read two frames of one size. If only one is stored as grey, both come back as RGB."""
    one, other = read_image(first), read_image(second)
    check_same_size(first, one.shape, second, other.shape)
    if one.ndim < other.ndim:
        one = np.dstack(3 * [one])
    if other.ndim < one.ndim:
        other = np.dstack(3 * [other])
    return one, other


def read_mask(path: PathLike) -> Bools:
    """Read an image as bool (H, W): True where it is nearer its brightest value than black."""
    light = np.atleast_3d(read_image(path)).max(axis=2)
    mask: Bools = light > np.nanmax(light) / 2  # not "> 0", which JPEG's ringing would pass
    if not mask.any():
        raise FileError(f"the mask {path} is all black; paint white where pixels are to be used")
    return mask


def picture_format(path: PathLike) -> str:
    """The format that a picture's name gives. Raises `FileError` if there is none."""
    return by_suffix(path, PICTURE_FORMATS, "a picture")


def write_picture(path: PathLike, picture: Image.Image) -> None:
    """Write an RGB picture in the format that its name gives, whole or not at all."""
    name = picture_format(path)
    with writing(path) as file:
        if name == "PNG":
            png.encode(file, np.asarray(picture))
        else:
            picture.save(file, name, **({"quality": 92} if name in ("JPEG", "WEBP") else {}))


def starts_with(file: BinaryIO, signatures: bytes | tuple[bytes, ...]) -> bool:
    file.seek(0)
    start = file.read(8)
    file.seek(0)
    return start.startswith(signatures)


def decode(file: BinaryIO, as_labels: bool = False) -> NDArray[Any]:
    """One upright image, by the library that keeps its format's full depth.

    Labels are the numbers that are stored, before any colour table.
    """
    refuse_foreign(file)
    if starts_with(file, TIFF_SIGNATURES):
        from sureflow.io import tiff  # tifffile takes 20 ms to load

        return tiff.decode(file, as_labels)
    if starts_with(file, npy.SIGNATURE):
        return without_alpha(npy.decode(file))
    if starts_with(file, netpbm.SIGNATURES):
        return netpbm.decode(file)
    image = pillow.header(file)
    if image is None:
        raise FileError("it is not a PNG, JPEG, TIFF or other known image, or is damaged")
    if pillow.is_animated(image):
        raise FileError(f"it holds {getattr(image, 'n_frames', 'several')} images, not one")
    if as_labels and image.format in ("JPEG", "MPO"):
        raise FileError("JPEG blurs the numbers of regions; save them as PNG or TIFF")
    orientation = pillow.orientation(image)
    if as_labels and image.mode == "P":
        return upright(np.array(image), orientation)
    pixels = png.decode(file) if image.format == "PNG" else pillow.decode(file, image)
    return upright(without_alpha(pixels), orientation)
