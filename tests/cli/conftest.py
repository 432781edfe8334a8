from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

import sureflow as sf
from sureflow import cli


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Run a command, given as one string or as its words."""

    def run(command):
        status = cli.run(command.split() if isinstance(command, str) else command)
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def frames():
    """A texture that moves 3 px right and 2 px up."""
    texture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8))
    texture = texture.resize((150, 120), Image.Resampling.BICUBIC)
    return texture.crop((10, 10, 138, 106)), texture.crop((7, 12, 135, 108))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, frames):
    """The working folder, which holds a.png, b.png and their flow, truth.flo."""
    monkeypatch.chdir(tmp_path)
    frames[0].save("a.png")
    frames[1].save("b.png")
    sf.write_flow("truth.flo", np.full((96, 128, 2), (3, -2)))
    return tmp_path
