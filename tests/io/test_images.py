import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import sureflow as sf
from sureflow.io import read_image_pair, read_mask, write_picture

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (6, 8, 3), np.uint8)
DEEP = RNG.integers(0, 65536, (6, 8, 3), np.uint16)
ORANGE = np.full((16, 16, 3), (230, 120, 30), np.uint8)


def saved(path, image, **options):
    image.save(path, lossless=True, exact=True, **options)
    return path


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".webp", ".ppm"])
def test_the_content_decides_the_format_not_the_name(tmp_path, suffix):
    path = saved(tmp_path / f"a{suffix}", Image.fromarray(RGB)).rename(tmp_path / "кадр 一.JPG")
    assert np.array_equal(sf.read_image(path), RGB)


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
def test_sixteen_bits_are_kept(tmp_path, suffix, grey):
    cv2.imwrite(str(tmp_path / f"a{suffix}"), DEEP[..., 0] if grey else DEEP[..., ::-1])
    pixels = sf.read_image(tmp_path / f"a{suffix}")
    assert pixels.dtype == np.uint16
    assert np.array_equal(pixels, DEEP[..., 0] if grey else DEEP)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, suffix) for mode in ("1", "L", "P", "RGBA") for suffix in (".png", ".tif", ".bmp")]
    + [("LA", ".png"), ("LA", ".tif"), ("RGBA", ".webp"), ("CMYK", ".tif")],
)
def test_every_colour_mode_reads_as_it_is_displayed(tmp_path, mode, suffix):
    image = Image.fromarray(np.dstack([RGB, RGB[..., 0]])).convert("RGB" if mode == "P" else "RGBA")
    image = image.convert(mode)
    pixels = sf.read_image(saved(tmp_path / f"a{suffix}", image))
    shown = np.asarray(image.convert("L" if mode in ("1", "L", "LA") else "RGB"))
    np.testing.assert_allclose(pixels / pixels.max(), shown / shown.max(), atol=0.005)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg_colours(tmp_path, mode):
    Image.fromarray(ORANGE).convert(mode).save(tmp_path / "a.jpg", quality=98)
    np.testing.assert_allclose(sf.read_image(tmp_path / "a.jpg").astype(int), ORANGE, atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = saved(tmp_path / f"a{suffix}", Image.fromarray(RGB), exif=exif)
    with Image.open(path) as image:
        assert np.array_equal(sf.read_image(path), ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    ("stored", "options", "shown"),
    [
        (DEEP[..., 0], {"byteorder": ">", "compression": "lzw"}, DEEP[..., 0]),
        (DEEP[..., 0] / 7, {"bigtiff": True}, DEEP[..., 0] / 7),
        (DEEP[..., 0], {"photometric": "miniswhite"}, 65535 - DEEP[..., 0]),
        (DEEP[None, ..., 0], {}, DEEP[..., 0]),
        (
            DEEP.transpose(2, 0, 1),
            {"photometric": "rgb", "planarconfig": "separate", "metadata": None},
            DEEP,
        ),
        (ORANGE, {"compression": "jpeg"}, ORANGE),
    ],
)
def test_tiff_layouts(tmp_path, stored, options, shown):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_allclose(sf.read_image(tmp_path / "a.tif").astype(float), shown, atol=2)


def test_an_unknown_tiff_sample_type_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[..., 0], metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["BitsPerSample"].overwrite(99)
    with pytest.raises(sf.FileError, match="99-bit"):
        sf.read_image(tmp_path / "a.tif")


def test_a_tiff_thumbnail_is_not_a_second_image(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(RGB)
        tiff.write(RGB[:2, :3], subfiletype=1)
    assert np.array_equal(sf.read_image(tmp_path / "a.tif"), RGB)


def test_several_images_in_one_file_are_refused(tmp_path):
    stack = np.stack([DEEP[..., 0]] * 5)
    tifffile.imwrite(tmp_path / "stack.tif", stack)
    tifffile.imwrite(tmp_path / "imagej.tif", stack, imagej=True, truncate=True)
    for page in stack:
        tifffile.imwrite(tmp_path / "appended.tif", page, append=True)
    first, *others = (Image.fromarray(RGB + 50 * k) for k in range(5))
    for name in ("animated.png", "animated.webp"):
        first.save(tmp_path / name, save_all=True, append_images=others)
    for path in tmp_path.iterdir():
        with pytest.raises(sf.FileError, match="holds 5 images"):
            sf.read_image(path)


def test_three_planes_from_tifffile_are_ambiguous(tmp_path):
    planes = DEEP.transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(sf.FileError, match="colours or frames"):
        sf.read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(
    "content",
    [
        b"P5\n# camera 1\n2 1\n# 12 bits\n4095\n\x0a\x0d\x00\x20",
        b"P5\r\n2 1\r\n4095\r\n\x0a\x0d\x00\x20\r\n",
        b"P2\r\n2\t1\r\n4095\r\n2573 # first\r\n32\r\n\r\n",
    ],
)
def test_pgm_counts_are_kept(tmp_path, content):
    (tmp_path / "a.pgm").write_bytes(content)
    assert sf.read_image(tmp_path / "a.pgm").tolist() == [[2573, 32]]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp", ".ppm"])
def test_pictures_are_written_and_truncated_ones_refused(tmp_path, suffix):
    write_picture(path := tmp_path / f"a{suffix}", Image.fromarray(ORANGE))
    np.testing.assert_allclose(sf.read_image(path).astype(int), ORANGE, atol=3)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 4, 7):
        path.write_bytes(whole[:length])
        with pytest.raises(sf.FileError, match=f"cannot read .*a{suffix}"):
            sf.read_image(path)


@pytest.mark.parametrize(("side", "cause"), [(16_000, "truncated"), (17_000, "over the limit")])
def test_the_pixel_limit_is_ours_and_comes_from_the_header(tmp_path, side, cause):
    bitmap = bytearray(saved(tmp_path / "a.bmp", Image.fromarray(RGB[..., 0])).read_bytes())
    struct.pack_into("<ii", bitmap, 18, side, side)
    for content in (bitmap, b"P5 %d %d 255 " % (side, side)):
        (tmp_path / "a").write_bytes(content)
        with pytest.raises(sf.FileError, match=cause):
            sf.read_image(tmp_path / "a")


def test_a_grey_frame_pairs_with_the_same_frame_saved_as_colour(tmp_path):
    grey = Image.fromarray(RGB[..., 0])
    paths = saved(tmp_path / "a.png", grey), saved(tmp_path / "b.png", grey.convert("P"))
    assert np.array_equal(*read_image_pair(*paths))
    assert np.array_equal(*read_image_pair(*paths[::-1]))


@pytest.mark.parametrize(("name", "white"), [("a.png", 1), ("a.png", 255), ("a.jpg", 255)])
def test_masks(tmp_path, name, white):
    mask = np.tri(20, dtype=np.uint8)
    assert np.array_equal(read_mask(saved(tmp_path / name, Image.fromarray(mask * white))), mask)


def test_a_mask_that_leaves_nothing_is_refused(tmp_path):
    with pytest.raises(sf.FileError, match="all black"):
        read_mask(saved(tmp_path / "mask.png", Image.new("RGBA", (4, 4), (0, 0, 0, 255))))


@pytest.mark.parametrize("suffix", [".jp2", ".tga", ".sgi", ".pcx", ".qoi", ".dds", ".gif"])
def test_any_still_that_pillow_reads(tmp_path, suffix):
    Image.fromarray(RGB).save(path := tmp_path / f"a{suffix}")
    assert np.array_equal(sf.read_image(path), RGB)
    assert np.array_equal(next(sf.read_frames(path)).pixels, RGB)


@pytest.mark.parametrize(("suffix", "dtype"), [(".jp2", np.uint16), (".pfm", np.float32)])
def test_deep_grey_through_pillow_is_not_clipped(tmp_path, suffix, dtype):
    Image.fromarray(DEEP[..., 0].astype(dtype)).save(path := tmp_path / f"a{suffix}")
    assert np.array_equal(sf.read_image(path), DEEP[..., 0])


def test_a_phones_jpeg_may_carry_further_pictures(tmp_path):
    extra = {"save_all": True, "append_images": [Image.new("RGB", (4, 4))], "quality": 98}
    Image.fromarray(ORANGE).save(tmp_path / "a.jpg", "MPO", **extra)
    np.testing.assert_allclose(sf.read_image(tmp_path / "a.jpg").astype(int), ORANGE, atol=3)


@pytest.mark.parametrize("planes", [1, 2])
def test_fits_is_signed_and_a_cube_is_not_one_image(tmp_path, planes):
    stored = (DEEP[..., 0] - 2.0**15).astype(">i2")
    cards = {"SIMPLE": "T", "BITPIX": 16, "NAXIS": 3, "NAXIS1": 8, "NAXIS2": 6, "NAXIS3": planes}
    header = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards.items()) + "END"
    data = (planes * stored[::-1].tobytes()).ljust(2880, b"\0")
    (tmp_path / "a.fits").write_bytes(header.ljust(2880).encode() + data)
    if planes == 1:
        assert np.array_equal(sf.read_image(tmp_path / "a.fits"), stored)
    else:
        with pytest.raises(sf.FileError, match="holds 2 images"):
            sf.read_image(tmp_path / "a.fits")


@pytest.mark.parametrize(
    ("dtype", "marker", "text"),
    [
        (np.int16, -9999, "-9999"),
        (np.float32, -9999.9, "-9999.9"),
        (np.float32, np.finfo(np.float32).min, "-3.40282e+38"),
        (np.float64, np.nan, "nan"),
    ],
)
def test_a_geotiffs_no_data_is_nan(tmp_path, dtype, marker, text):
    outside = RGB[..., 0] < 99
    stored = np.where(outside, marker, RGB[..., 1].astype(dtype))
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(42113, "s", 0, text, True)])
    expected = np.where(outside, np.nan, RGB[..., 1])
    assert np.array_equal(sf.read_image(tmp_path / "a.tif"), expected, equal_nan=True)


@pytest.mark.parametrize("by", ["marker", "mask", "alpha"])
def test_a_colour_geotiff_has_no_data_only_where_all_bands_lack_it(tmp_path, by):
    outside, stored = RGB[..., 0] < 99, RGB.copy()
    stored[..., 2] = stored[outside] = 0
    stored[..., 1] |= ~outside
    keys = (34735, "H", 4, (1, 1, 0, 0), True)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        if by == "alpha":
            tiff.write(np.dstack([stored, ~outside * np.uint8(255)]), extratags=[keys])
        else:
            tiff.write(stored, extratags=[(42113, "s", 0, "0", True) if by == "marker" else keys])
        if by == "mask":
            tiff.write(~outside, subfiletype=4, photometric="mask", metadata=None)
    assert np.array_equal(np.isnan(sf.read_image(tmp_path / "a.tif")), np.dstack(3 * [outside]))


def test_a_raw_photo_is_not_taken_for_its_preview(tmp_path):
    tifffile.imwrite(tmp_path / "a.NEF", RGB)
    with pytest.raises(sf.FileError, match="raw photo"):
        sf.read_image(tmp_path / "a.NEF")
