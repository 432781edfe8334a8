"""Time whole commands on generated video: a clip in and a store out, and a batch.

    python benchmarks/video.py
    python benchmarks/video.py --clip holiday.mp4 --no-batch

Every figure is the wall time of a new process, start-up included, with the kernels compiled
already. The processes are pinned to their cores, so this needs Linux, and the `dev` extra.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import av
import typer

import sureflow as sf
from sureflow.synthetic import random_scene

SUREFLOW = [sys.executable, "-m", "sureflow"]
SEED = 1_000_000  # far from the seeds that anything is fitted on
RENDERED = 6  # frames, which the clip plays back and forth, since rendering is slow
BATCH_CLIPS = 4

OPENCV_LOOP = """
import pathlib, sys, cv2, numpy as np
capture, folder = cv2.VideoCapture(sys.argv[1]), pathlib.Path(sys.argv[2])
solver, previous, count = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), None, 0
folder.mkdir()
while (frame := capture.read()[1]) is not None:
    grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    if previous is not None:
        np.save(folder / f"{count:06}.npy", solver.calc(previous, grey, None))
    previous, count = grey, count + 1
"""


def generate(path: Path, shape: tuple[int, int], count: int) -> Path:
    """H.264 at 30 frames a second, and at a camera's 8 bits a second for each pixel."""
    scene = random_scene(SEED, shape)
    frames = [scene.frame(number) for number in range(RENDERED)]
    frames += frames[-2:0:-1]
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.cctx.height, stream.cctx.width = shape
        stream.cctx.bit_rate = 8 * shape[0] * shape[1]
        for number in range(count):
            pixels = frames[number % len(frames)]
            layout = "rgb24" if pixels.ndim == 3 else "gray"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, layout)))
        container.mux(stream.encode(None))
    return path


def timed(command: Sequence[str | Path], result: Path, cores: int) -> tuple[float, int]:
    """The seconds that a command takes, and the bytes in the result, which is then removed."""
    pinned = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    start = time.perf_counter()
    subprocess.run(["taskset", "-c", pinned, *command], check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    size = sum(path.stat().st_size for path in result.rglob("*") if path.is_file())
    shutil.rmtree(result)
    return seconds, size


def time_clip(clip: Path, folder: Path, cores: int) -> None:
    sizes = [frame.pixels.size for frame in sf.read_frames(clip, grey=True)][1:]
    out = folder / "out.zarr"
    commands = {"OpenCV loop, DIS medium": [sys.executable, "-c", OPENCV_LOOP, clip, out]}
    for preset in ("balanced", "fast"):
        command = [*SUREFLOW, "flow", clip, "-o", out, "--preset", preset]
        timed([*command, "--end", "4"], out, cores)
        commands[f"sureflow flow, {preset}"] = command
    print(f"| {len(sizes)} flows, {cores} cores | frames/s | times OpenCV | bytes a pixel |")
    print("|---|---|---|---|")
    reference = None
    for name, command in commands.items():
        seconds, size = timed(command, out, cores)
        reference = reference or seconds
        figures = len(sizes) / seconds, reference / seconds, size / sum(sizes)
        print("| {} | {:.1f} | {:.2f} | {:.2f} |".format(name, *figures), flush=True)


def time_batch(clip: Path, folder: Path) -> None:
    videos, out = folder / "videos", folder / "batch"
    videos.mkdir()
    for number in range(BATCH_CLIPS):
        (videos / f"{number}{clip.suffix}").symlink_to(clip.absolute())
    command = [*SUREFLOW, "batch", videos, out, "--workers"]
    timed([*command, "1", "--end", "4"], out, 1)
    one, two = (timed([*command, str(workers)], out, workers)[0] for workers in (1, 2))
    print(f"\nA batch of {BATCH_CLIPS} clips: {one:.1f} s on a one-core worker, {two:.1f} s on two")
    print(f"Two workers give {one / two:.2f} times one")


def main(
    clip: Annotated[Path | None, typer.Option(help="A video of your own.")] = None,
    frames: Annotated[int, typer.Option(min=4, help="Of the generated clip.")] = 300,
    height: Annotated[int, typer.Option(help="Of the generated clip, at 16:9.")] = 1080,
    cores: Annotated[int, typer.Option(min=1, help="For the single clip.")] = 2,
    batch: Annotated[bool, typer.Option(help="Time a batch on one and two workers.")] = True,
) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        clip = clip or generate(folder / "clip.mp4", (height, height * 16 // 9), frames)
        time_clip(clip, folder, cores)
        if batch:
            time_batch(clip, folder)


if __name__ == "__main__":
    typer.run(main)
