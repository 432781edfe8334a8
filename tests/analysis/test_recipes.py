import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile

from sureflow import cli
from sureflow.synthetic import moving_texture
from sureflow.synthetic.surveys import park

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, write_video, clip):
    monkeypatch.chdir(tmp_path)
    write_video(Path("park.mp4"), list(map(park((3, 0), 24).frame, range(10))), crf="12")
    write_video(Path("wall.mp4"), list(map(moving_texture(zoom=1.02).frame, range(3))))
    tifffile.imwrite("stack.tif", clip[:5], metadata={"axes": "TYX"})
    tifffile.imwrite("labels.tif", np.ones_like(clip[0]))


def test_the_code_prints_what_its_comments_say(capsys):
    code = "".join(blocks("python"))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code) != []


def test_the_commands_succeed():
    assert [cli.run(shlex.split(command)[1:]) for command in blocks("sh")] == [0, 0, 0]
