"""Time the papers' methods beside OpenCV's DIS MEDIUM, and measure their error.

    python benchmarks/methods.py                    # generated scenes
    python benchmarks/methods.py pairs/ --threads 2

A time is the best of several runs on a generated grey pair, taken turn about. Error is each pair's
mean endpoint error as a share of DIS MEDIUM's, under a geometric mean. Needs the `dev` extra.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Annotated, get_args

import cv2
import numpy as np
import typer
from compare import REFERENCE, Method, as_grey_bytes, dis, generated_pairs

import sureflow as sf
from sureflow.io import Pair
from sureflow.options import MethodName
from sureflow.papers.methods import Method as Choice
from sureflow.papers.methods.tracking.follower import TrackerMethod
from sureflow.synthetic import random_scene

# The papers' own forms, each with the share of the reference's time that it should stay within.
FORMS: dict[str, tuple[Choice, float | None]] = {
    "5x5 clustering, one level": (sf.ConstraintLines(levels=1, smoothing=None), 0.5),
    "with 16 rounds of smoothing": (sf.ConstraintLines(levels=1), 2),
    "sum-difference, one level": (sf.SumDifference(levels=1), 0.25),
    "with a 15x15 patch": (sf.SumDifference(levels=1, patch=15), None),
} | {name: (name, None) for name in get_args(MethodName)}
TRACKERS: dict[str, TrackerMethod] = {
    "condensation": "condensation",
    "with no past": sf.Condensation(fresh=1),
    "sum-difference": "sum-difference",
    "with 1 delay": sf.SumDifferenceInTime(delays=1),
    "with 16 delays": sf.SumDifferenceInTime(delays=16),
}


def ours(method: Choice, threads: int) -> Method:
    return lambda first, second: sf.estimate(first, second, threads=threads, method=method).vectors


def best_seconds(shape: tuple[int, int], threads: int, repeats: int) -> dict[str, float]:
    scene = random_scene(0, shape, "tabletop")
    frames = as_grey_bytes(Pair(scene.frame(0), scene.frame(1), scene.truth(0)))
    contenders = {REFERENCE: dis(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)}
    contenders |= {name: ours(method, threads) for name, (method, _) in FORMS.items()}
    seconds = dict.fromkeys(contenders, np.inf)
    for _ in range(repeats):
        for name, method in contenders.items():
            method(*frames)  # compiles, and leaves memory as a run of video would
            start = time.perf_counter()
            method(*frames)
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return seconds


def print_speeds(threads: int, repeats: int) -> None:
    large, small = (best_seconds(shape, threads, repeats) for shape in ((480, 640), (120, 160)))
    print(f"| method | ms at 640x480 | share of {REFERENCE}'s | target | frames/s at 160x120 |")
    print("|---|--:|--:|--:|--:|")
    for name, seconds in large.items():
        share, target = seconds / large[REFERENCE], FORMS.get(name, (None, None))[1] or ""
        print(f"| {name} | {1e3 * seconds:.1f} | {share:.2f} | {target} | {1 / small[name]:.0f} |")
    print(
        "\nZelek reports 10 to 30 frames a second for sum-difference at 160x120, on a Pentium II."
    )


def print_errors(pairs: Iterable[tuple[str, Pair]], threads: int) -> None:
    names = get_args(MethodName)
    contenders = [dis(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), *(ours(name, threads) for name in names)]
    groups = defaultdict(list)
    for group, pair in pairs:
        flows = (method(*as_grey_bytes(pair)) for method in contenders)
        groups[group].append([np.nanmean(sf.metrics.endpoint_error(f, pair.truth)) for f in flows])
    print(f"\n| pairs | {REFERENCE}, px | {' | '.join(names)} |\n|---|{'--:|' * len(contenders)}")
    groups["all"] = list(chain(*groups.values()))
    for group, rows in groups.items():
        errors = np.clip(rows, 1e-6, None)  # a still pair can have no error at all
        shares = np.exp(np.log(errors[:, 1:] / errors[:, :1]).mean(axis=0))
        cells = " | ".join(f"{figure:.2f}" for figure in (errors[:, 0].mean(), *shares))
        print(f"| {group} ({len(rows)}) | {cells} |")


def print_trackers(threads: int, repeats: int) -> None:
    """The time for a frame once the past is full, and errors on generated clips' fourth pair."""
    scenes = [random_scene(seed, (160, 240)) for seed in range(8, 16)]
    clips = [([scene.frame(k) for k in range(5)], scene.truth(3)) for scene in scenes]
    large = random_scene(0, (480, 640), "tabletop")
    frames = [large.frame(k) for k in range(17 + repeats)]
    print("\n| tracker | ms at 640x480 | error, px | valid | error there, px | over 3 px there |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, method in TRACKERS.items():
        tracker, starts = sf.Tracker(method=method, threads=threads), []
        for frame in frames:
            starts.append(time.perf_counter())
            tracker.update(frame)
        errors, kept = np.empty(0), np.empty(0)
        for clip, truth in clips:
            tracker.reset()
            *_, flow = filter(None, map(tracker.update, clip))
            misses = np.linalg.norm(flow.vectors - truth.vectors, axis=-1)
            errors = np.append(errors, misses[truth.valid])
            kept = np.append(kept, misses[truth.valid & flow.valid])
        scores = errors.mean(), kept.size / errors.size, kept.mean(), np.mean(kept > 3)
        seconds = np.diff(starts)[-repeats:].min()
        cells = "{:.2f} | {:.0%} | {:.2f} | {:.1%}".format(*scores)
        print(f"| {name} | {1e3 * seconds:.0f} | {cells} |")


def main(
    folder: Annotated[Path | None, typer.Argument(help="Pairs, as for `sureflow eval`.")] = None,
    threads: Annotated[int, typer.Option(min=1, help="Threads for every method.")] = 1,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs of each method.")] = 5,
) -> None:
    """Time the papers' methods beside OpenCV's DIS MEDIUM, and measure their error."""
    cv2.setNumThreads(threads)
    if folder:
        found = sf.io.find_pairs(folder)
        pairs = ((str(PurePosixPath(files.name).parent), files.read()) for files in found)
    else:
        pairs = (("generated", pair) for pair in generated_pairs(8))
    print_speeds(threads, repeats)
    print_errors(pairs, threads)
    print_trackers(threads, repeats)


if __name__ == "__main__":
    try:
        typer.run(main)
    except sf.SureflowError as error:
        sys.exit(f"error: {error}")
