"""The Python on each page runs from top to bottom, with the frames and files of `example_files`.

A comment after a `print` states what that prints.
"""

import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import sureflow as sf
from sureflow import cli
from sureflow.synthetic import moving_texture
from sureflow.synthetic.surveys import park

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.fixture(scope="module")
def clips():
    return {
        "clip.mp4": list(map(moving_texture(velocity=(2, 1)).frame, range(12))),
        "park.mp4": list(map(park((3, 0), 24).frame, range(10))),
        "wall.mp4": list(map(moving_texture(zoom=1.02).frame, range(3))),
    }


@pytest.fixture
def example_files(tmp_path, monkeypatch, write_video, clips):
    """Fill the working folder, and give `first` and `second`, which move by (2, 1)."""
    monkeypatch.chdir(tmp_path)
    for name, frames in clips.items():
        write_video(Path(name), frames, crf="12")
    first, second, *_ = frames = clips["clip.mp4"]
    Image.fromarray(first).save("a.png")
    Image.fromarray(second).save("b.png")
    tifffile.imwrite("stack.tif", np.array(frames[:5]), metadata={"axes": "TYX"})
    tifffile.imwrite("labels.tif", np.ones_like(first))
    with sf.io.create_flows("out.zarr") as store:
        for _ in frames[1:]:
            store.append(np.full((*first.shape, 2), (2, 1)))
    return {"first": first, "second": second}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_code_runs_and_prints_what_its_comments_say(page, example_files):
    code, printed = "".join(blocks(page, "python")), {}

    def record(*values):
        printed[sys._getframe(1).f_lineno] = " ".join(map(str, values))

    exec(compile(code, page, "exec"), {**example_files, "print": record})
    claims = (re.search(r"print\(.*\) +# (.*)", line) for line in code.splitlines())
    stated = {number: claim[1] for number, claim in enumerate(claims, 1) if claim}
    assert {number: printed.get(number) for number in stated} == stated


def test_the_recipes_commands_succeed(example_files):
    commands = blocks("docs/recipes.md", "sh")
    assert {cli.run(shlex.split(command)[1:]) for command in commands} == {0}


@pytest.mark.parametrize("module", ["", ".io", ".viz", ".metrics", ".batch", ".synthetic"])
def test_the_reference_lists_every_public_name_and_no_other(module):
    section = PAGES["docs/api.md"].split(f"\n## sureflow{module}\n")[1].split("\n## ")[0]
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
    listed = re.findall(r"`(\w+)[^`]*`", first_cells)
    assert sorted(listed) == sorted(import_module(f"sureflow{module}").__all__)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
