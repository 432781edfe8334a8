"""Time each stage of the engine on one thread, beside the least time that its work could take.

    python benchmarks/stages.py --preset balanced

A stage's limit is the longer of two times, both measured here: copying the bytes that it must read
and write, and doing the multiply-adds of its network or the sums of differences of its search.
"""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import typer

from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import full, lane_numbers, load, patch_differences, store
from sureflow._runtime.threads import Step, run, unrolled
from sureflow.engine.networks import UNITS
from sureflow.engine.plan import Workspace
from sureflow.engine.presets import PRESETS
from sureflow.engine.weights import fitted_weights
from sureflow.frames import as_pair
from sureflow.options import PresetName
from sureflow.synthetic import random_scene

SHAPE = 436, 1024
SEED = 1_000_001
TURNS = 100_000

# Bytes read and written for each pixel or cell that a stage covers.
PIXEL_BYTES = {"quantise": 2, "halve": 10, "describe": 6}
CELL_BYTES = {
    "inherit": 62,
    "search": 72,
    "measure": 72,
    "cluster": 136,
    "weigh": 168,
    "propagate": 200,
    "fit_slopes": 188,
    "median": 32,
    "tie": 52,
    "relax": 44,
}


@kernel
def multiply_add(values, turns):
    totals, factors = load(values, (0,), 64), load(values, (64,), 64)
    for _ in range(turns):
        totals = totals * 0.5 + factors
    store(values, (0,), totals)


@kernel
def compare_patches(image, sums, turns):
    total = full(0, np.int32)
    for turn in range(turns):
        ours = lane_numbers() * 8 + turn % 64
        total += patch_differences(image, ours, ours + load(sums, (0,)), image.shape[1], 4, 16)
    store(sums, (8,), total)


def best(action: Callable[[], Any]) -> float:
    """Microseconds."""
    times = []
    for _ in range(15):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times)


def work(step: Step) -> tuple[float, float, float]:
    """Bytes moved, multiply-adds and patches compared."""
    name, arguments = step[0].__name__, step[1:]
    if name in PIXEL_BYTES:
        level = [each for each in arguments if hasattr(each, "pixels")][-1]
        return PIXEL_BYTES[name] * level.height * level.width, 0, 0
    if name not in CELL_BYTES:
        return (arguments[-1].nbytes if name == "expand" else 0), 0, 0
    at, grid = [(k, each) for k, each in enumerate(arguments) if hasattr(each, "planes")][-1]
    sides = arguments[at + 1] if name in ("measure", "cluster", "weigh", "propagate") else None
    cells = (sides or len(grid.planes)) * grid.planes.shape[1] * grid.columns
    net = arguments[-1]
    products = (len(net.hidden) + len(net.output)) * UNITS if name in ("weigh", "tie") else 0
    patches = len(arguments[at + 1]) if name == "search" else 0
    passes = 2 * arguments[-1] if name == "relax" else 1
    return CELL_BYTES[name] * cells * passes, products * cells, patches * cells


def main(preset: PresetName = "balanced") -> None:
    scene, vectors = random_scene(SEED, SHAPE), np.empty((*SHAPE, 2), np.float32)
    pair = as_pair(*(np.atleast_3d(scene.frame(k))[..., 0] for k in (0, 1)))
    workspace = Workspace(SHAPE, PRESETS[preset], 1, False, fitted_weights())
    steps = list(unrolled(workspace.steps(pair, vectors)))

    source, target = np.ones((2, 2**21), np.uint8)
    values, image, sums = np.ones(128, "f4"), np.ones((8, 256), "u1"), np.ones(16, "i4")
    rates = np.array([
        best(lambda: np.copyto(target, source)) / (2 * source.size),
        best(lambda: multiply_add(values, TURNS)) / (64 * TURNS),
        best(lambda: compare_patches(image, sums, TURNS)) / (8 * TURNS),
    ])  # fmt: skip

    spent = np.full(len(steps), np.inf)
    for _ in range(15):
        for k, step in enumerate(steps):
            start = time.perf_counter()
            run([step], 1)
            spent[k] = min(spent[k], 1e6 * (time.perf_counter() - start))
    times, limits = Counter(), {}
    for step, microseconds in zip(steps, spent - best(lambda: run([], 1)), strict=True):
        name = step[0].__name__
        times[name] += microseconds
        limits[name] = limits.get(name, 0) + rates * work(step)
    print("| stage | µs | limit, µs | set by | times the limit |\n|---|--:|--:|---|--:|")
    for name, limit in limits.items():
        cause, least = ("memory", "multiply-adds", "patch sums")[limit.argmax()], limit.max()
        cells = (
            f"{least:.0f} | {cause} | {times[name] / least:.1f}" if least else "- | the scene | -"
        )
        print(f"| {name} | {times[name]:.0f} | {cells} |")


if __name__ == "__main__":
    typer.run(main)
