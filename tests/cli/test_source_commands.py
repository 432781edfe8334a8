"""What a source says of its pixels and its times reaches the tables and the pictures."""

import csv
from pathlib import Path

import av
import pytest
from PIL import Image


def column(name):
    with Path("t.csv").open(encoding="utf-8") as file:
        return [float(row[name]) for row in csv.DictReader(file)]


@pytest.fixture
def wide(clip, write_video):
    """It moves (2, 1) stored pixels a frame, and those are twice as wide as high."""

    def tag(stream):
        stream.cctx.sample_aspect_ratio = 2

    return write_video(Path("wide.mp4"), clip[:3], prepare=tag, crf="5")


@pytest.mark.parametrize(("options", "unit", "v"), [("", "px", 10), ("--pixel-size 3", "µm", 30)])
def test_measure_allows_for_pixels_that_are_not_square(run, wide, options, unit, v):
    run(f"measure {wide} -o t.csv {options}")
    assert column(f"u ({unit}/s)") + column(f"v ({unit}/s)") == pytest.approx(
        [4 * v, 4 * v, v, v], rel=0.03
    )


@pytest.mark.parametrize(("options", "aspect"), [("", 2), ("--resize 192x64", 1)])
def test_a_picture_is_shown_as_wide_as_its_source(run, wide, options, aspect):
    run(f"flow {wide} --picture out.mp4 {options}")
    with av.open("out.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == aspect


def test_a_gap_in_the_numbering_does_not_change_a_speed(run, clip):
    Path("shots").mkdir()
    for number in (0, 1, 4, 5):
        Image.fromarray(clip[number]).save(f"shots/{number}.png")
    run("measure shots -o t.csv --interval 0.5")
    assert column("u (px/s)") == pytest.approx([4, 4, 4], rel=0.03)


def test_frames_of_several_depths_make_one_run(run, clip):
    Path("shots").mkdir()
    for number in range(4):
        frame = clip[number].astype("u2") * 257 if number % 2 else clip[number]
        Image.fromarray(frame).save(f"shots/{number}.png")
    run("measure shots -o t.csv")
    assert column("u (px/frame)") == pytest.approx([2, 2, 2], rel=0.03)


def test_a_cameras_size_is_a_width_and_a_height(run):
    assert "a width and a height" in run("collision camera:0 --camera-size 720").err
