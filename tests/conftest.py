import os
import subprocess
import sys
import textwrap
from fractions import Fraction
from typing import get_args

import av
import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from sureflow.io.sources.video import camera
from sureflow.options import PresetName

# The same examples in every run, and no deadline, since a first call may compile.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def clip():
    """Twelve grey frames, 96x64, of a texture that moves 2 px right and 1 px down a frame."""
    texture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 40), np.uint8))
    texture = np.asarray(texture.resize((160, 120), Image.Resampling.BICUBIC))
    return np.array([texture[20 - k : 84 - k, 30 - 2 * k : 126 - 2 * k] for k in range(12)])


@pytest.fixture(scope="session")
def write_video():
    """Encode grey or RGB frames at 10 a second, or at the given `times` in milliseconds."""

    def write(path, frames, codec="libx264", layout="yuv420p", times=None, prepare=None, **options):
        faststart = {"movflags": "+faststart"} if options.pop("faststart", False) else {}
        with av.open(str(path.absolute()), "w", container_options=faststart) as container:
            tick = Fraction(1, 1000 if times else 10)
            stream = container.add_stream(codec, 10, options, time_base=tick)
            stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
            stream.cctx.pix_fmt = layout
            if prepare:
                prepare(stream)
            for number, pixels in enumerate(frames):
                given = (
                    "rgb24" if pixels.ndim == 3 else "gray" if pixels.itemsize == 1 else "gray16le"
                )
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), given)
                frame.color_range = av.video.reformatter.ColorRange.JPEG
                if layout.startswith("yuv"):
                    frame = frame.reformat(format=layout, dst_color_range="MPEG")
                frame.pts, frame.time_base = times[number] if times else number, tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    return write


@pytest.fixture(scope="session")
def cut_off():
    """Drop the end of a file, as an interrupted copy does."""

    def cut(path, share=0.6):
        data = path.read_bytes()
        path.write_bytes(data[: int(share * len(data))])
        return path

    return cut


@pytest.fixture
def paced_camera(monkeypatch):
    """The name of a camera that FFmpeg makes up, at 100 frames a second of real time."""
    driver = ("lavfi", "testsrc=size=96x64:rate={},realtime")
    monkeypatch.setitem(camera.CAMERAS, sys.platform, driver)
    return "camera:100"


@pytest.fixture(params=get_args(PresetName))
def preset(request):
    return request.param


@pytest.fixture(scope="session")
def python():
    """Run a script in a fresh interpreter, with more environment variables. It must succeed."""

    def run(script, **variables):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=600,  # so that a hang fails
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def assert_same_flow():
    """Check that two flows have the same bits in every field."""

    def check(flow, other):
        np.testing.assert_array_equal(flow.vectors, other.vectors)
        for name, field in flow.fields().items():
            np.testing.assert_array_equal(field, getattr(other, name), err_msg=name)

    return check
