"""Read still images as they are displayed, at their full depth; write pictures."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from sureflow.errors import FileError
from sureflow.flow import Bools
from sureflow.io import netpbm, png
from sureflow.io.failures import reading
from sureflow.io.headers import check_same_size, check_size
from sureflow.io.outputs import writing
from sureflow.io.paths import PathLike, by_suffix

Decoded: TypeAlias = tuple[NDArray[Any], int]  # pixels as stored, and their EXIF orientation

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
IMAGE_SUFFIXES = {*PICTURE_FORMATS, ".pgm", ".pnm"}
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(path: PathLike) -> NDArray[Any]:
    """Read a PNG, JPEG, TIFF, PGM, PPM, BMP or WebP image, whatever its name ends in.

    Palettes and CMYK become RGB, EXIF rotation is applied, and alpha is dropped.

    Returns
    -------
    (H, W) or (H, W, 3) array
        Grey or RGB, in the file's own sample type, so 16 bits and floats are kept.

    Raises
    ------
    FileError
        If the file is missing, damaged or over the pixel limit, or holds several images.
    """
    with reading(path) as file:
        pixels, orientation = _decoder(file)(file)
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    return np.ascontiguousarray(upright(pixels, orientation))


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


def _decoder(file: BinaryIO) -> Callable[[BinaryIO], Decoded]:
    start = file.read(8)
    file.seek(0)
    for signatures, decode in _DECODERS:
        if start.startswith(signatures):
            return decode
    raise FileError("it is not a PNG, JPEG, TIFF, PGM, PPM, BMP or WebP image")


def _open(file: BinaryIO, plugin: str) -> Image.Image:
    """Parse a header with Pillow. `Image.open` would apply its own, lower, pixel limit."""
    module = import_module(f"PIL.{plugin}ImagePlugin")
    image: Image.Image = getattr(module, f"{plugin}ImageFile")(file)
    check_size(image.height, image.width)
    if (count := getattr(image, "n_frames", 1)) != 1:
        raise FileError(f"it holds {count} images, not one")
    return image


def _orientation(image: Image.Image) -> int:
    # The base method reads the header alone, where PNG's own would decode the image again.
    return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))


def _decode_with_pillow(file: BinaryIO, plugin: str) -> Decoded:
    image = _open(file, plugin)
    return np.array(image.convert("L" if image.mode in ("1", "L") else "RGB")), _orientation(image)


def _decode_png(file: BinaryIO) -> Decoded:
    orientation = _orientation(_open(file, "Png"))
    return png.decode(file), orientation


def _decode_tiff(file: BinaryIO) -> Decoded:
    from sureflow.io import tiff  # tifffile takes 20 ms to load

    return tiff.decode(file)


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Turn and mirror pixels as an EXIF orientation says."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


_DECODERS: list[tuple[bytes | tuple[bytes, ...], Callable[[BinaryIO], Decoded]]] = [
    (png.SIGNATURE, _decode_png),
    (TIFF_SIGNATURES, _decode_tiff),
    (netpbm.SIGNATURES, lambda file: (netpbm.decode(file), 1)),
    (b"\xff\xd8\xff", lambda file: _decode_with_pillow(file, "Jpeg")),
    (b"BM", lambda file: _decode_with_pillow(file, "Bmp")),
    (b"RIFF", lambda file: _decode_with_pillow(file, "WebP")),
]
