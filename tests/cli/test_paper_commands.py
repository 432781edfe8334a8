import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sureflow as sf
from sureflow.papers import experiments


def test_flow_takes_a_method(run):
    assert run("flow a.png b.png -o out.npz --method constraint-lines").status == 0
    flow = sf.read_flow("out.npz")
    assert set(flow.fields()) == {"valid", "boundaries"}
    np.testing.assert_allclose(np.median(flow.vectors, (0, 1)), (3, -2), atol=0.05)


def test_eval_takes_a_method(run):
    for name, new in [
        ("a.png", "frame_0.png"),
        ("b.png", "frame_1.png"),
        ("truth.flo", "flow_0.flo"),
    ]:
        Path("pairs/one").mkdir(parents=True, exist_ok=True)
        Path(name).rename(f"pairs/one/{new}")
    scores = json.loads(run("eval pairs --method horn-schunck --json").out.splitlines()[0])
    assert scores["endpoint"] < 0.2
    assert scores["coverage"] is None


def test_inspect_prints_and_draws(run):
    outcome = run("inspect a.png b.png --at 60,40")
    assert "maximum      (3.00, -2.00)" in outcome.out
    with Image.open("inspect.png") as picture:
        assert np.std(picture) > 10


def test_reproduce_draws_and_judges(run, monkeypatch):
    few = {name: experiments.EXPERIMENTS[name] for name in ("schunck-corners", "schunck-cauchy")}
    monkeypatch.setattr(experiments, "EXPERIMENTS", few)
    outcome = run("reproduce new/figures --pair a.png b.png")
    assert outcome.status == 0
    assert {path.stem for path in Path("new/figures").iterdir()} == {*few, "schunck-real-pair"}
    assert "FAILS  Clustering still works" in outcome.out
    assert "holds  Intersections follow a Cauchy law" in outcome.out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("flow a.png b.png -o out.flo --method bayesian --preset fast", "not both"),
        ("inspect a.png b.png --at 500,3", "outside the 128x96 frame"),
        ("inspect a.png b.png --at 5", "X,Y"),
        ("inspect a.png b.png --at 5,5 --picture a.png", "input"),
        ("reproduce a.png", "a.png"),
    ],
)
def test_errors_take_one_line(run, command, message):
    outcome = run(command)
    assert outcome.status
    [line] = outcome.err.splitlines()
    assert message in line
