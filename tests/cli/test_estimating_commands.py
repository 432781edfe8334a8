import json
import re
import runpy
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sureflow as sf

COMPARE = Path(__file__).parents[2] / "benchmarks" / "compare.py"


@pytest.fixture
def pairs(folder):
    for name in ("one", "two"):
        (place := folder / "pairs" / "set" / name).mkdir(parents=True)
        for source, target in (("a.png", "frame_0.png"), ("b.png", "frame_1.png")):
            shutil.copy(source, place / target)
        shutil.copy("truth.flo", place / "flow_0.flo")
    return folder / "pairs"


def test_flow_writes_what_the_library_gives(run, frames):
    assert (
        run("flow a.png b.png -o out.npz --picture out.png --preset fast --view sheet").status == 0
    )
    written, expected = sf.read_flow("out.npz"), sf.estimate(*frames, preset="fast")
    assert np.array_equal(written, expected)
    np.testing.assert_equal(written.fields(), expected.fields())
    assert np.array_equal(sf.read_image("out.png"), sf.viz.sheet(expected, frames[0]))


def test_frames_saved_in_different_ways_give_the_motion(run, frames):
    frames[0].convert("RGBA").save("a.webp", lossless=True)
    Image.fromarray(np.asarray(frames[1]) * np.uint16(257)).save("b.tif")
    assert run("flow a.webp b.tif -o out.flo").status == 0
    assert sf.metrics.evaluate(sf.read_flow("out.flo"), sf.read_flow("truth.flo")).endpoint < 0.3


def test_masked_pixels_are_unknown_in_the_file(run):
    Image.fromarray(mask := np.tri(96, 128, 60, bool)).save("mask.png")
    assert run("flow a.png b.png -o out.flo --mask mask.png").status == 0
    assert np.array_equal(sf.read_flow("out.flo").valid, mask)


def test_compiling_is_announced_only_when_it_happens(run, monkeypatch):
    run("flow a.png b.png -o out.flo")
    assert "compiling" not in run("flow a.png b.png -o out.flo").err
    monkeypatch.setattr(
        "sureflow._runtime.jit.on_compile", lambda callback: nullcontext(callback())
    )
    assert "compiling" in run("flow a.png b.png -o out.flo").err


@pytest.mark.usefixtures("pairs")
def test_eval_scores_each_pair_and_their_mean(run):
    rows = [json.loads(line) for line in run("eval pairs --json").out.splitlines()]
    assert [row["name"] for row in rows] == ["set/one", "set/two", "set/(mean)"]
    assert rows[0]["endpoint"] == rows[2]["endpoint"] < 0.3


def test_demo_draws_and_reports(run):
    outcome = run("demo")
    assert float(re.search(r"error: (\S+) px", outcome.out)[1]) < 1
    assert "frames per second" in outcome.out
    assert sf.read_image("sureflow-demo.png").shape[1] > 1000


def test_the_benchmark_compares_every_method(pairs, capsys):
    runpy.run_path(str(COMPARE))["main"](pairs, repeats=1, plot=Path("plot.svg"))
    table = capsys.readouterr().out
    assert re.search(r"\| DIS medium \|.*\| 1\.00 \|", table)
    assert table.count("| sureflow ") == 3
    assert "<svg" in Path("plot.svg").read_text()
