import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sureflow as sf
from sureflow.synthetic.surveys import park

GROUND = "--ground 0,0,0,12.8 --ground 192,0,19.2,12.8 --ground 192,128,19.2,0 --ground 0,128,0,0"


def column(name, path="t.csv"):
    with Path(path).open(encoding="utf-8") as file:
        return np.array([float(row[name]) for row in csv.DictReader(file)])


@pytest.fixture(scope="module")
def walk():
    """A square that goes 3 px a frame from (40, 100)."""
    return list(map(park((3, 0), 24).frame, range(24)))


@pytest.fixture
def video(run, walk, write_video):
    return write_video(Path("park.mp4"), walk, crf="12")


def test_the_table_and_the_picture(run, video):
    outcome = run("objects park.mp4 --end 12 -o t.csv --picture out.mp4")
    assert outcome.status == 0, outcome.err
    assert "11 flows: 0 scene cuts" in outcome.err
    assert set(column("id")) == {1}
    assert column("u") == pytest.approx(3, rel=0.05)
    assert column("x") == pytest.approx(40 + 3 * column("frame"), abs=3)
    assert column("time") == pytest.approx(column("frame") / 10)
    assert len(list(sf.read_frames("out.mp4"))) == 12
    Image.fromarray(np.uint8(255) * (np.indices((128, 192))[0] < 80)).save("top.png")
    assert "(0 rows)" in run("objects park.mp4 --end 12 -o t.csv --mask top.png --resize 0.75").out
    assert "overwrite the input" in run("objects park.mp4 --picture park.mp4 --overwrite").err


@pytest.mark.parametrize(("options", "speed"), [("", 10.8), ("--interval 0.05 --step 2", 21.6)])
def test_a_report_with_a_line_and_a_ground(run, video, options, speed):
    files = "-o t.csv --report r.csv --mot m.txt"
    outcome = run(f"objects park.mp4 {files} --line 90,128,90,0 {GROUND} {options}")
    assert outcome.out.endswith("line 1: 1 to its right, 0 to its left\n")
    assert column("speed (km/h)", "r.csv") == pytest.approx([speed], rel=0.08)
    assert column("speed (px/s)", "r.csv") == pytest.approx([speed / 0.36], rel=0.02)
    assert column("north (m)") == pytest.approx(1.6, abs=0.4)
    boxes = np.loadtxt("m.txt", delimiter=",")
    assert boxes[:, [0, 2]].T.tolist() == [list(column(name) + 1) for name in ("frame", "left")]


def test_a_gap_in_a_folders_numbering_does_not_change_a_speed(run):
    Path("shots").mkdir()
    for number in (*range(8), 10, 11):
        Image.fromarray(park((3, 0), 56).frame(number)).save(f"shots/{number}.png")
    run("objects shots -o t.csv --report r.csv")
    assert column("u")[-3:] == pytest.approx(3, rel=0.05)
    assert column("speed (px/frame)", "r.csv") == pytest.approx([3], rel=0.05)


def test_a_pair_shows_what_goes_far_enough(run):
    Path("shots").mkdir()
    scene = park((3, 0), 56)
    for number, time in enumerate((0, 4, 0, 5)):
        Image.fromarray(scene.frame(time)).save(f"shots/{number}.png")
    run("objects shots --pairs -o t.csv")
    assert column("u") == pytest.approx([12, 15], rel=0.05)


def test_a_run_that_fails_keeps_its_report_under_a_partial_name(run, walk):
    Path("shots").mkdir()
    for number, frame in enumerate([*walk[:10], walk[10][:50]]):
        Image.fromarray(frame).save(f"shots/{number}.png")
    assert run("objects shots --report r.csv --mot m.txt").status == 1
    assert sorted(path.name for path in Path().glob("[rm].*")) == ["m.partial.txt", "r.partial.csv"]
    assert column("last_frame", "r.partial.csv") == [9]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "at least one"),
        ("--line 1,2,3", "four numbers"),
        ("--report r.csv --ground 0,0,0,0", "four points"),
        ("--report r.txt", ".csv"),
        ("--mot m.csv", ".txt"),
        ("--report r.csv --pairs", "pair to pair"),
    ],
)
def test_a_refusal_names_its_cause(run, video, options, cause):
    outcome = run(f"objects park.mp4 {options}")
    assert outcome.status
    assert cause in outcome.err
