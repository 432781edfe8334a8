"""The kernels against plain NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from sureflow._runtime.threads import run
from sureflow.analysis.objects.foreground.smoothing import smoothing_steps
from sureflow.analysis.objects.motion import parallax
from sureflow.analysis.objects.motion.mismatch import Matcher
from sureflow.analysis.objects.picture import Exposure, Levels, read_picture
from sureflow.analysis.objects.tracking import blobs
from sureflow.imaging.planes import as_planes, new_planes

rng = np.random.default_rng(0)


def by_cell(image):
    rows, columns = image.shape[0] // 4, image.shape[1] // 4
    return image[: 4 * rows, : 4 * columns].reshape(rows, 4, columns, 4, *image.shape[2:])


def pooled(cells):
    return ndimage.gaussian_filter(cells, 0.8, mode="nearest", radius=2)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_picture(channels):
    pixels = rng.integers(0, 256, (22, 75, channels), np.uint8)
    picture = read_picture(pixels, None, Levels(0, 255), 1)
    rgb = np.broadcast_to(pixels[..., :3], (22, 75, 3))
    grey = ndimage.gaussian_filter(rgb.mean(axis=2), 0.7, mode="nearest", radius=2)
    colours = np.moveaxis(picture.colour.inside, 0, -1)
    assert colours == pytest.approx(by_cell(rgb).mean(axis=(1, 3)), abs=1e-3)
    assert picture.grey.inside[0] == pytest.approx(grey, abs=1e-3)
    assert picture.texture.inside[0] == pytest.approx(pooled(by_cell(grey).std((1, 3))), abs=0.01)


def test_a_mismatch():
    frames = rng.integers(0, 256, (2, 40, 72, 1), np.uint8)
    now, last = (read_picture(frame, None, Levels(0, 255), 1) for frame in frames)
    vectors, out = rng.uniform(0.1, 3, (2, 10, 18)), new_planes(1, (10, 18))
    light = Exposure(np.float32([1.1] * 3), np.float32([-4] * 3))
    run(Matcher(now, last, light, 1).steps(as_planes(vectors), out), 1)
    places = np.indices((40, 72)) + vectors[::-1].repeat(4, axis=1).repeat(4, axis=2)
    before = ndimage.map_coordinates(last.grey.inside[0], places, order=1, mode="nearest")
    change = by_cell(now.grey.inside[0] - (1.1 * before - 4))
    expected = np.sqrt(change.var(axis=(1, 3)) + change.mean(axis=(1, 3)) ** 2 / 4)
    assert out.inside[0] == pytest.approx(pooled(expected), abs=0.02)


def test_smoothing_evens_out_a_colour_and_stops_at_its_edge():
    side = np.indices((20, 40))[1] < 21
    odds = as_planes((np.where(side, 2, -2) + rng.normal(0, 1.5, side.shape))[None])
    run(smoothing_steps(as_planes(np.array([side * 100] * 3)), odds), 1)
    assert odds.inside[0] == pytest.approx(np.where(side, 2, -2), abs=1)


def test_parallax_explains_any_depth_within_the_rims_range():
    y, x = np.indices((30, 40))
    rim = (np.minimum(x, y) < 2) | (x > 37) | (y > 27)
    depth = np.where(rim, np.where(x < 20, 0.1, 0.4), rng.uniform(0, 0.4, rim.shape))
    plane = as_planes(np.ones((2, 30, 40)) * 4)
    flow = as_planes(plane.inside + depth * np.array([x + 1 - 25, y + 1 - 12]))
    cells = parallax.Rim(np.argwhere(rim).T, np.zeros(rim.sum(), bool), rim.sum())
    found = parallax.find_parallax(flow.inside, plane.inside, 0.1, cells, None)
    assert np.divide(found.epipole[:2], found.epipole[2]) == pytest.approx([25, 12], abs=0.01)
    likely, possible = new_planes(2, (30, 40)), new_planes(2, (30, 40))
    run([parallax.parallax_step(flow, plane, found, likely, possible)], 1)
    assert possible.inside == pytest.approx(flow.inside, abs=0.01)
    assert likely.inside[:, rim] == pytest.approx(flow.inside[:, rim], abs=0.01)
    assert not np.allclose(likely.inside, flow.inside, atol=0.5)


def test_a_blob():
    cells = np.float32(
        rng.random((300, 8)) * (20, 30, 96, 1, 1, 1, 1, 1) + (5, 2, 0, 0, 0, 0, 0, 0)
    )
    cells[:, :3], cells[:, blobs.SEEDED] = cells[:, :3] // 1, cells[:, blobs.SEEDED] > 0.5
    blob, (x, y, colour, u, v, _, seeded, weight) = blobs.Blob(cells, 40), cells.T
    low, high = (complex(*np.sort([x, y])[:, k]) for k in (6, -7))
    assert blob.box == ((low + high) / 2, high - low + 1 + 1j)
    assert (blob.ends, blob.seeds) == (((5, 24), (2, 31)), seeded.sum())
    assert blob.velocity == pytest.approx(np.average(u + 1j * v, weights=np.hypot(u, v)))
    across = np.interp(np.linspace(5, 24, 24), range(25), np.bincount(x.astype(int), weight))
    assert blob.profile[0] == pytest.approx(across)
    top = colour[y < low.imag - 0.5 + blob.box.size.imag / 3].astype(int)
    assert blob.appearance[0] == pytest.approx(np.bincount(top, minlength=96) / len(top))
