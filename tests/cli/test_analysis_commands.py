import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xarray
from PIL import Image
from scipy import ndimage

import sureflow as sf
from sureflow.io.labels import read_labels
from sureflow.synthetic import moving_texture


def rows(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def column(name):
    return np.array([float(row[name]) for row in rows("t.csv")])


@pytest.fixture
def stacks(clip):
    """The clip with and without a calibration, and labels for its two halves."""
    stated = {"axes": "TYX", "unit": "um", "finterval": 0.5}
    tifffile.imwrite("fiji.tif", clip[:5], imagej=True, resolution=(4, 4), metadata=stated)
    tifffile.imwrite("bare.tif", clip[:5], metadata={"axes": "TYX"})
    labels = np.full(clip.shape[1:], 3, np.uint8)
    labels[:, 48:] = 7
    tifffile.imwrite("labels.tif", labels)
    return labels


def test_no_objects_give_an_empty_table(run, stacks):
    assert run("objects bare.tif -o t.csv").out == "wrote t.csv (0 rows)\n"
    assert Path("t.csv").read_text().startswith("frame,time,id,")


def test_collision(run):
    scene = moving_texture(zoom=1.025)
    for k in range(3):
        Image.fromarray(scene.frame(k)).save(f"wall{k}.png")
    outcome = run("collision wall*.png --interval 0.1 --region 20,20,120,90")
    lines = [json.loads(line, parse_constant=pytest.fail) for line in outcome.out.splitlines()]
    assert [(line["frame"], line["state"]) for line in lines] == [
        (k, "approaching") for k in (1, 2)
    ]
    assert lines[0]["seconds"] == pytest.approx(4, rel=0.08)
    assert json.loads(run("collision wall*.png --end 2").out)["seconds"] is None
    assert "leaves the 160x128" in run("collision wall*.png --region 100,0,100,9").err


def approaches(run, options):
    outcome = run(f"collision wall*.png {options}")
    assert outcome.status == 0, outcome.err
    return [json.loads(line, parse_constant=pytest.fail) for line in outcome.out.splitlines()]


def test_collision_gives_a_repeated_frames_time_to_the_next(run):
    scene = moving_texture(zoom=1.025)
    for k, shown in enumerate((0, 1, 1, 2, 2, 3)):
        Image.fromarray(scene.frame(shown)).save(f"wall{k}.png")
    lines = approaches(run, "--interval 0.1 --start 1 --no-smooth --surfaces")
    assert [line["state"] for line in lines] == ["unknown", "approaching"] * 2
    assert [line["seconds"] for line in lines[1::2]] == pytest.approx([8, 8], rel=0.05)
    assert lines[1]["surfaces"][0]["frames"] == pytest.approx(40, rel=0.1)


def test_collision_through_a_fisheye(run):
    lens = sf.Lens([[76, 0, 79.5], [0, 76, 63.5], [0, 0, 1]], fisheye=True)
    x, y = lens.unproject(np.indices((128, 160))[::-1].reshape(2, -1).T).T.reshape(2, 128, 160)
    wall = ndimage.gaussian_filter(moving_texture((512, 512)).frame(0).astype(float), 1)
    for k in range(4):
        view = ndimage.map_coordinates(wall, 256 + np.array([y, x]) * 2 * (51 - k), mode="mirror")
        Image.fromarray(np.uint8(view.clip(0, 255))).save(f"wall{k}.png")
    lines = approaches(run, "--camera-matrix 76,76,79.5,63.5 --distortion -0,0,0,0 --fisheye")
    assert [line["frames"] for line in lines] == pytest.approx([50, 49, 48], rel=0.05)
    assert "needs --camera-matrix" in run("collision wall*.png --fisheye").err
    assert "four numbers" in run("collision wall*.png --camera-matrix 76").err


@pytest.mark.parametrize(
    ("options", "unit", "u", "said"),
    [
        ("fiji.tif", "µm/s", 1, "0.25 x 0.25 µm, from the file"),
        ("fiji.tif --step 2", "µm/s", 1, "0.5 s on average, from the file"),
        ("fiji.tif --pixel-size 3 --unit mm --interval 2", "mm/s", 3, "from --interval"),
        ("bare.tif", "px/frame", 2, "lengths are in px"),
        ("bare.tif --step 2", "px/frame", 2, "times are in frames"),
    ],
)
def test_measure(run, stacks, options, unit, u, said):
    assert said in run(f"measure {options} --regions labels.tif -o t.csv").out
    assert column("region")[:4].tolist() == [3, 7, 3, 7]
    assert column(f"u ({unit})") == pytest.approx(u, rel=0.01)


def test_measure_on_a_grid(run, stacks):
    assert "(96 rows)" in run("measure fiji.tif --spacing 16 -o t.csv").out
    assert column("x (µm)")[:2].tolist() == [1.875, 5.875]
    assert column("u (µm/s)") == pytest.approx(1, abs=0.05)
    assert (column("sigma (µm/s)") < 0.1).all()
    assert column("strain_xy") == pytest.approx(0, abs=0.005)
    assert "--mask" in run("measure fiji.tif --spacing 16 --regions labels.tif -o t.csv").err


def test_a_store_has_coordinates_in_the_sources_units(run, stacks):
    for _ in range(2):
        assert run("flow fiji.tif -o out.zarr --resize 48x64 --overwrite").status == 0
    data = xarray.open_zarr("out.zarr")
    assert (data.x.values[:2].tolist(), data.y.values[:2].tolist()) == ([0, 0.5], [0, 0.25])
    assert data.x.units == "µm"
    speed = data.vectors.sel(x=10, y=8)[:, 0] * data.x.pixel_size / data.interval
    assert speed.values == pytest.approx(1, abs=0.1)


def test_a_repeated_frame_has_no_speed_and_does_not_raise_the_next(run, clip):
    tifffile.imwrite("padded.tif", np.array(clip)[[0, 0, 1, 1, 2]], metadata={"axes": "TYX"})
    run("measure padded.tif -o t.csv")
    speeds = [row["u (px/frame)"] for row in rows("t.csv")]
    assert speeds[::2] == ["", ""]
    assert list(map(float, speeds[1::2])) == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize("name", ["colours.png", "colours.tif"])
def test_labels_with_a_colour_table_keep_their_numbers(run, stacks, name):
    image = Image.fromarray(stacks)
    image.putpalette(np.random.default_rng(0).bytes(768))
    image.save(name)
    run(f"measure bare.tif --regions {name} -o t.csv")
    assert set(column("region")) == {3, 7}


def test_an_inverted_mask_from_imagej_is_read_as_stored(run, stacks):
    tifffile.imwrite("mask.tif", (stacks == 7) * np.uint8(255), photometric="miniswhite")
    run("measure bare.tif --regions mask.tif -o t.csv")
    assert set(column("region")) == {255}
    assert sf.io.read_image("mask.tif")[0, -1] == 0
    assert read_labels("mask.tif")[0, -1] == 255


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--regions a.png", "a.png is 128x96, but bare.tif is 96x64"),
        ("--regions labels.jpg", "JPEG blurs"),
        ("--pixel-size -1", "positive"),
        ("--unit mm", "unit of --pixel-size"),
    ],
)
def test_a_refused_measurement_keeps_the_older_table(run, stacks, options, message):
    Image.fromarray(stacks).save("labels.jpg")
    Path("t.csv").write_text("older")
    outcome = run(f"measure bare.tif -o t.csv {options}")
    assert outcome.status
    assert message in outcome.err
    assert Path("t.csv").read_text() == "older"
    assert not list(Path().glob(".*part"))


def test_a_cut_off_source_keeps_its_rows(run, clip, write_video, cut_off):
    cut_off(write_video(Path("clip.mp4"), clip, faststart=True, g="1"))
    outcome = run("measure clip.mp4 -o t.csv")
    assert outcome.status == 1
    assert f"wrote t.partial.csv ({len(rows('t.partial.csv'))} rows, incomplete)" in outcome.out
    assert not Path("t.csv").exists()


def test_too_few_frames_do_not_pass_for_a_still_scene(run):
    Path("t.csv").write_text("older")
    assert "needs two frames" in run("objects a.png -o t.csv").err
    assert [path.read_text() for path in Path().glob("*.csv")] == ["older"]
