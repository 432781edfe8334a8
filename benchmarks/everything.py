"""Time every public function and command at four sizes, with peak memory, beside its peer.

    python benchmarks/everything.py                   # all of it, in about five minutes
    python benchmarks/everything.py --only estimate --size 640x480 --size 6074x3414

A time is the best of up to seven runs after a first one, which compiles. A function's memory is
the peak of what it allocates through Python and NumPy in a new thread, so with no workspace kept;
a command's is its peak resident size. Needs Linux, and the `dev` and `peers` extras.
"""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple, get_args

import cv2
import flow_vis
import numpy as np
import tifffile
import typer
from skimage.registration import optical_flow_ilk

import sureflow as sf
from sureflow._runtime.memory import release
from sureflow.options import MethodName, PresetName, TrackerMethodName
from sureflow.synthetic import random_scene

SIZES = ["160x120", "640x480", "1920x1080", "3840x2160"]
SEED = 1_000_000  # far from the seeds that anything is fitted on
RENDERED_WIDTH = 960  # larger frames repeat the scene, so that each pixel is as much work
CORES = len(os.sched_getaffinity(0))
PATIENCE = 1.0  # seconds after which a case is not run again


class Case(NamedTuple):
    name: str
    run: Callable[[], Any]
    peer_name: str = ""
    peer: Callable[[], Any] | None = None


def clip(width: int, height: int) -> list[np.ndarray]:
    """Three RGB frames."""
    shape = min(height, height * RENDERED_WIDTH // width), min(width, RENDERED_WIDTH)
    scene = random_scene(SEED, shape, "tabletop")
    padding = (0, height - shape[0]), (0, width - shape[1]), (0, 0)
    frames = (np.broadcast_to(np.atleast_3d(scene.frame(k)), (*shape, 3)) for k in range(3))
    return [np.pad(frame, padding, "symmetric") for frame in frames]


def engine_cases(colour: list[np.ndarray], threads: int) -> Iterator[Case]:
    grey = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in colour]
    first, second = grey[:2]
    estimate = partial(sf.estimate, threads=threads)

    def dis(preset: int) -> Callable[[], Any]:
        return partial(cv2.DISOpticalFlow.create(preset).calc, first, second, None)

    def with_fields(preset: PresetName) -> Any:
        flow = estimate(first, second, preset)
        return flow.covariance, flow.sigma, flow.boundaries, flow.occluded

    def following(tracker: Any) -> Callable[[], Any]:
        frames = cycle([*grey, grey[1]])
        tracker.update(next(frames))
        return lambda: tracker.update(next(frames))

    medium = "DIS medium", dis(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    for preset in get_args(PresetName):
        quickest = "DIS ultrafast", dis(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        peer = quickest if preset == "fast" else medium
        yield Case(f"estimate {preset}", partial(estimate, first, second, preset), *peer)
        yield Case(f"estimate {preset}, all four fields", partial(with_fields, preset))
        yield Case(f"Tracker {preset}", following(sf.Tracker(preset, threads=threads)))
    yield Case("estimate, RGB", partial(estimate, *colour[:2]))
    yield Case("estimate, uint16", partial(estimate, *np.uint16(grey[:2]) * 16))
    yield Case("estimate, float32", partial(estimate, *np.float32(grey[:2]) / 255))
    yield Case("estimate, RGB float32", partial(estimate, *np.float32(colour[:2]) / 255))
    yield Case("estimate, mask", partial(estimate, first, second, mask=first > first.mean() / 2))
    for method in get_args(MethodName):
        ilk = "scikit-image iLK", partial(optical_flow_ilk, first, second)
        peer = ilk if method == "horn-schunck" and first.size < 10**6 else medium
        yield Case(f"estimate {method}", partial(estimate, first, second, method=method), *peer)
    for method in get_args(TrackerMethodName):
        yield Case(f"Tracker {method}", following(sf.Tracker(method=method, threads=threads)))
    yield Case("ObjectTracker", following(sf.ObjectTracker(threads=threads)))
    yield Case("likelihood", partial(sf.likelihood, first, second, (40, 40)))


def flow_cases(colour: list[np.ndarray], threads: int, folder: Path) -> Iterator[Case]:
    first, second = colour[:2]
    flow = sf.estimate(first, second, threads=threads)
    vectors, (height, width) = flow.vectors, flow.shape
    truth = sf.Flow(vectors + 0.1, occluded=flow.fields()["occluded"])
    places = np.dstack(np.meshgrid(np.float32(range(width)), np.float32(range(height))))
    half = height // 2, width // 2

    def remap() -> Any:
        return cv2.remap(second, places + vectors, None, cv2.INTER_LINEAR)

    def homography() -> Any:
        sparse = places[::8, ::8].reshape(-1, 2)
        return cv2.findHomography(sparse, sparse + vectors[::8, ::8].reshape(-1, 2), cv2.RANSAC, 1)

    yield Case("warp, RGB", partial(sf.warp, second, flow, threads), "cv2.remap", remap)
    yield Case("camera_motion", partial(sf.camera_motion, flow), "findHomography", homography)
    resize = partial(cv2.resize, vectors, half[::-1], interpolation=cv2.INTER_AREA)
    halve = partial(sf.resize_flow, shape=half, threads=threads)
    yield Case("resize_flow", partial(halve, sf.Flow(vectors)), "cv2.resize", resize)
    yield Case("resize_flow, all fields", partial(halve, flow))
    for function in (sf.segment, sf.time_to_collision, sf.collision_map):
        yield Case(function.__name__, partial(function, flow))
    for function in (sf.divergence, sf.vorticity):
        yield Case(function.__name__, partial(function, flow, threads=threads))
    yield Case("measure_regions", partial(sf.measure_regions, flow, frames=(first, second)))
    yield Case("MotionPotential", partial(sf.MotionPotential().update, flow))
    yield Case("chain_flows", partial(sf.chain_flows, [flow, flow], threads))
    yield Case(
        "follow_points", partial(sf.follow_points, [flow] * 2, places[::20, ::20].reshape(-1, 2))
    )
    yield Case("smooth_surface", partial(sf.smooth_surface, vectors[..., 0], threads=threads))
    yield Case("metrics.evaluate", partial(sf.metrics.evaluate, flow, truth))
    colouring = partial(flow_vis.flow_to_color, vectors)
    yield Case("viz.colour_flow", partial(sf.viz.colour_flow, flow), "flow_vis", colouring)
    yield Case("viz.arrow_picture", partial(sf.viz.arrow_picture, flow, first))
    yield Case("viz.sheet", partial(sf.viz.sheet, flow, first))

    flo = str(folder / "flow.flo")
    peers = {
        ".flo": (
            ("cv2.writeOpticalFlow", partial(cv2.writeOpticalFlow, flo, vectors)),
            ("cv2.readOpticalFlow", partial(cv2.readOpticalFlow, flo)),
        )
    }
    for suffix in (".flo", ".png", ".pfm", ".npz", ".flo5"):
        path, (writer, reader) = folder / f"flow{suffix}", peers.get(suffix, ((), ()))
        sf.write_flow(path, flow)
        yield Case(f"write_flow {suffix}", partial(sf.write_flow, path, flow), *writer)
        yield Case(f"read_flow {suffix}", partial(sf.read_flow, path), *reader)
    image = folder / "0.png"
    yield Case(
        "read_image", partial(sf.read_image, image), "cv2.imread", partial(cv2.imread, image)
    )
    yield Case("read_frames, 3 pages", lambda: list(sf.read_frames(folder / "stack.tif")))


COMMANDS = (
    "flow 0.png 1.png -o out.flo --picture out.png",
    "flow stack.tif -o out.zarr --overwrite",
    "show given.flo -o out.png",
    "convert given.flo out.npz",
    "eval given.flo given.flo",
    "inspect 0.png 1.png --at 40,40 --picture out.png",
    "objects stack.tif -o out.csv",
    "collision stack.tif",
    "measure stack.tif -o out.csv",
)


def write_inputs(colour: list[np.ndarray], folder: Path) -> None:
    for k in (0, 1):
        cv2.imwrite(folder / f"{k}.png", colour[k][..., ::-1])
    stack = np.stack([frame[..., 1] for frame in colour])
    tifffile.imwrite(folder / "stack.tif", stack, imagej=True, metadata={"axes": "TYX"})
    sf.write_flow(folder / "given.flo", sf.estimate(*colour[:2]))


def best_time(run: Callable[[], Any]) -> float:
    """Milliseconds."""
    seconds: list[float] = []
    while len(seconds) < 2 or (len(seconds) < 8 and sum(seconds[1:]) < PATIENCE):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return 1e3 * min(seconds[1:])


def function_row(case: Case, pixels: int) -> str:
    ours = best_time(case.run)
    time.sleep(0.02)  # for the other threads to let go of the last result
    release()
    tracemalloc.start()
    with ThreadPoolExecutor(1) as fresh:
        fresh.submit(case.run).result()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    beside = f"{case.peer_name} | {ours / best_time(case.peer):.2f}" if case.peer else " | "
    return (
        f"| {case.name} | {ours:.2f} | {ours * 1e6 / pixels:.1f} | {peak / pixels:.0f} | {beside} |"
    )


def command_row(command: str, folder: Path) -> str:
    peaks = []

    def run() -> None:
        # Through a small process, since a child's peak starts at the size of its parent.
        launcher = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        words = [
            sys.executable,
            "-Sc",
            launcher,
            sys.executable,
            "-m",
            "sureflow",
            *command.split(),
        ]
        peaks.append(int(subprocess.run(words, cwd=folder, check=True, capture_output=True).stdout))

    return f"| sureflow {command} | {best_time(run):.0f} | {min(peaks) / 1024:.0f} |"


def main(
    size: Annotated[list[str] | None, typer.Option(help="WIDTHxHEIGHT; may be repeated.")] = None,
    only: Annotated[str, typer.Option(help="Just the rows whose names hold this.")] = "",
    threads: Annotated[int, typer.Option(min=1, help="For functions and peers.")] = CORES,
) -> None:
    cv2.setNumThreads(threads)
    for each in size or SIZES:
        width, height = map(int, each.split("x"))
        colour = clip(width, height)
        with TemporaryDirectory() as name:
            folder = Path(name)
            write_inputs(colour, folder)
            print(
                f"\n| {each}, {threads} thread(s) | ms | ns/px | bytes/px | peer | ours / peer's |"
            )
            print("|---|--:|--:|--:|---|--:|")
            for cases in (engine_cases(colour, threads), flow_cases(colour, threads, folder)):
                for case in cases:
                    if only in case.name:
                        print(function_row(case, width * height), flush=True)
            print(f"\n| {each} | ms | MB |\n|---|--:|--:|")
            for command in COMMANDS:
                if only in f"sureflow {command}":
                    print(command_row(command, folder), flush=True)


if __name__ == "__main__":
    typer.run(main)
