import sys
from contextlib import suppress

import numpy as np
import pytest

import sureflow as sf

# A limit on the size of files fails the same writes as a full disk, even those made from C.
SCRIPT = """
import resource, sys
from sureflow import cli

sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
for name in {names}:
    assert cli.run([{command!r}, "noise.flo", *{option}, name]) == 1
"""


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on file size to set")
@pytest.mark.parametrize(
    ("command", "option", "endings"),
    [("convert", [], "flo png pfm flo5 npz"), ("show", ["-o"], "png jpg tif bmp webp ppm")],
)
def test_a_failed_write_is_one_line_and_keeps_the_older_file(
    python, folder, command, option, endings
):
    sf.write_flow("noise.flo", np.random.default_rng(0).normal(size=(200, 300, 2)))
    names = [f"old.{ending}" for ending in endings.split()]
    for name in names:
        (folder / name).write_text("older")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = python(SCRIPT.format(command=command, option=option, names=names))
    lines = [f"sureflow: error: cannot write {name}: File too large" for name in names]
    assert done.stderr.splitlines() == lines
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on file size to set")
def test_a_table_keeps_the_whole_rows_that_fitted(python, folder):
    script = """
        import resource
        from sureflow.io.tables import TableWriter

        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
        try:
            with TableWriter("old.csv", ["a", "b"]) as table:
                for number in range(1000, 2000):
                    table.extend([(number, 0.125)])
        except OSError as error:
            print(error, table.count, table.path)
    """
    (folder / "old.csv").write_text("older")
    assert python(script).stdout == "cannot write old.csv: File too large 4 old.partial.csv\n"
    assert (folder / "old.csv").read_text() == "older"
    assert (folder / "old.partial.csv").read_text().endswith("\n1002,0.125\n1003,0.125\n")


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on file size to set")
def test_a_picture_keeps_and_counts_the_frames_that_fitted(python):
    script = """
        import resource, numpy as np
        from sureflow.io.mp4 import VideoWriter

        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            with VideoWriter("a.mp4") as video:
                for pixels in np.random.default_rng(0).integers(0, 256, (999, 64, 64, 3), "u1"):
                    video.append(pixels)
        except OSError:
            print(video.count)
    """
    count, shown = int(python(script).stdout), []
    with suppress(sf.FileError):
        shown.extend(sf.read_frames("a.partial.mp4"))
    assert count == len(shown) > 10
