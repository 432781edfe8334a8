import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import typer

import sureflow as sf
from sureflow.cli import COMMANDS, app


@pytest.fixture
def full():
    """Write full.npz: every field, and 0.5 px from truth.flo."""
    vectors, marks = np.full((96, 128, 2), (3.5, -2)), np.eye(96, 128)
    covariance = np.broadcast_to(np.eye(2), (96, 128, 2, 2))
    flow = sf.Flow(vectors, covariance=covariance, boundaries=marks, occluded=marks)
    sf.write_flow("full.npz", flow)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(run, name):
    assert f"sureflow {name}" in run([name, "--help"]).out.partition("Examples")[2]
    command = typer.main.get_command(app).commands[name]
    for example in COMMANDS[name].EXAMPLES:
        assert command.make_context(name, example.partition(">")[0].split()[1:]).args == []


def test_no_arguments_print_the_help(run):
    assert run([]) == run("--help")


def test_the_program_reports_its_version_and_its_exit_status():
    program = [sys.executable, "-m", "sureflow"]
    assert subprocess.run([*program, "show", "absent.flo"], capture_output=True).returncode == 1
    assert (
        subprocess.check_output([*program, "--version"], text=True)
        == f"sureflow {version('sureflow')}\n"
    )


@pytest.mark.usefixtures("full")
def test_help_and_file_commands_load_no_heavy_library():
    commands = [
        "--help",
        "flow --help",
        "convert truth.flo kitti.png",
        "show full.npz -o sheet.png --view sheet --frame a.png",
        "eval full.npz kitti.png --picture error.png",
    ]
    script = f"""
import sys
from sureflow.cli import run
assert not any(run(command.split()) for command in {commands})
assert not {{"numba", "llvmlite", "scipy", "matplotlib", "cv2"}} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.usefixtures("full")
def test_convert_says_which_fields_are_left_behind(run):
    assert run("convert truth.flo out.pfm") == (0, "wrote out.pfm (PFM)\n", "")
    assert np.array_equal(sf.read_flow("out.pfm"), sf.read_flow("truth.flo"))
    assert "no room for covariance, boundaries, occluded" in run("convert full.npz out.flo").err


@pytest.mark.usefixtures("full")
def test_each_view_is_its_own_picture(run):
    pictures = set()
    for view in ("colour", "plain", "arrows", "ellipses", "sheet"):
        assert run(f"show full.npz -o out.png --view {view} --frame a.png --scale 9").status == 0
        pictures.add(Path("out.png").read_bytes())
    assert len(pictures) == 5


def test_the_plain_view_is_the_bare_colours(run):
    outcome = run("show truth.flo -o out.png --view plain --scale 9")
    assert "128x96" in outcome.out
    assert np.array_equal(
        sf.read_image("out.png"), sf.viz.colour_flow(sf.read_flow("truth.flo"), 9)
    )


@pytest.mark.usefixtures("full")
def test_eval_scores_a_file(run):
    figures = json.loads(run("eval full.npz truth.flo --json --picture error.png").out)
    assert (figures["endpoint"], figures["coverage"], figures["boundary_f"]) == (0.5, 1, None)
    assert sf.read_image("error.png").ndim == 3
    row = run("eval truth.flo full.npz").out.splitlines()[1].split()
    assert (row[:2], row[-4:]) == (["truth.flo", "0.500"], ["-"] * 4)


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("flow a.png b.png", 2, "nothing to write"),
        ("flow a.png b.png -o out.flo --preset best", 2, "balanced"),
        ("flow a.png b.png -o out.flo --threads 0", 2, "--threads"),
        ("flow a.png b.png --picture out.png --scale nan", 2, "--scale"),
        ("flow a.png b.png -o out.txt", 1, "must end in"),
        ("flow a.png b.png -o out.flo --picture out.flo5", 1, "a picture must end in"),
        ("flow a.png b.png -o out.flo --picture absent/out.png", 1, "no folder"),
        ("flow a.png b.png -o b.png", 1, "overwrite the input b.png"),
        ("flow a.png a.png --mask b.png --picture ./b.png", 1, "overwrite the input b.png"),
        ("flow a.png b.png -o out.png --picture out.png", 1, "the other output"),
        ("flow a.png absent.png -o out.flo", 1, "absent.png: No such file"),
        ("flow a.png truth.flo -o out.flo", 1, "truth.flo: it is not a PNG"),
        ("show a.png", 1, "a picture, not KITTI flow"),
        ("show truth.flo --frame a.png -o a.png", 1, "overwrite the input"),
        ("convert truth.flo truth.flo", 1, "overwrite the input"),
        ("convert truth.flo", 2, "Missing argument"),
        ("eval truth.flo", 2, "needs TRUTH"),
        ("eval . truth.flo", 2, "takes no TRUTH"),
        ("eval .", 1, "no pairs"),
        ("flwo", 2, "No such command"),
    ],
)
def test_an_error_is_one_line_and_touches_no_file(run, folder, command, status, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    outcome = run(command)
    (line,) = outcome.err.splitlines()
    assert (outcome.status, outcome.out) == (status, "")
    assert line.startswith("sureflow: error: ")
    assert cause in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("[bold]a :smile: 流.flo", "[bold]a :smile: 流.flo"),
        ("a\n\x1b[31m.flo", r"a\n\x1b[31m.flo"),
        ("caf\udce9.flo", r"caf\udce9.flo"),
    ],
)
def test_file_names_stay_text(run, name, shown):
    assert shown in run(["show", name]).err
    assert shown in run(["convert", "truth.flo", name]).out
