"""Compare sureflow with OpenCV's DIS and Farneback, and draw error against time.

    python benchmarks/compare.py --plot compare.svg            # generated scenes
    python benchmarks/compare.py pairs/ --threads 2

Every method gets the same 8-bit grey frames and the same number of threads. A pair's time is the
best of several runs, taken turn about. Error is each pair's mean endpoint error as a share of DIS
medium's, under a geometric mean, so that no hard pair dominates. Needs the `dev` extra.
"""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias, get_args

import cv2
import numpy as np
import typer
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import NDArray

import sureflow as sf
from sureflow.io import Pair
from sureflow.io.outputs import writing
from sureflow.io.paths import by_suffix
from sureflow.options import PresetName
from sureflow.synthetic import random_scene

Array: TypeAlias = NDArray[Any]
Method: TypeAlias = Callable[[Array, Array], Array]

REFERENCE = "DIS medium"
SCENE_SHAPE = (436, 1024)
FIRST_SEED = 1_000_000  # far from the seeds that anything is fitted on
FAMILY_COLOURS = {"sureflow": "#d1392b", "DIS": "#2767b0", "Farneback": "#6b7280"}


@dataclass(frozen=True)
class Result:
    """One method's figures over all pairs."""

    method: str
    milliseconds: float
    endpoint_error: float  # px
    relative_error: float  # as a share of the reference's


def ours(preset: PresetName, threads: int) -> Method:
    return lambda first, second: sf.estimate(first, second, preset, threads=threads).vectors


def opencv(solver: Any) -> Method:  # OpenCV's stubs do not allow None as the output
    return lambda first, second: solver.calc(first, second, None)


def dis(preset: int, finest_scale: int | None = None) -> Method:
    solver = cv2.DISOpticalFlow.create(preset)
    if finest_scale is not None:
        solver.setFinestScale(finest_scale)
    return opencv(solver)


def methods(threads: int) -> dict[str, Method]:
    cv2.setNumThreads(threads)
    return {f"sureflow {preset}": ours(preset, threads) for preset in get_args(PresetName)} | {
        "DIS ultrafast": dis(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST),
        "DIS fast": dis(cv2.DISOPTICAL_FLOW_PRESET_FAST),
        REFERENCE: dis(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
        "DIS medium, full resolution": dis(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM, finest_scale=0),
        "Farneback": opencv(cv2.FarnebackOpticalFlow.create()),
    }


def generated_pairs(count: int) -> Iterator[Pair]:
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        scene = random_scene(seed, SCENE_SHAPE)
        yield Pair(scene.frame(0), scene.frame(1), scene.truth(0))


def as_grey_bytes(pair: Pair) -> Array:
    """Both frames in the only form that DIS takes. Deeper frames share one stretch to 0..255."""
    frames = np.vstack([pair.first, pair.second])
    if frames.dtype != np.uint8:
        frames = cv2.normalize(frames.astype(np.float32), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    if frames.ndim == 3:
        frames = cv2.cvtColor(frames, cv2.COLOR_RGB2GRAY)
    return frames.reshape(2, *pair.truth.shape)


def measure(pair: Pair, threads: int, repeats: int) -> dict[str, tuple[float, float]]:
    """Each method's seconds and mean endpoint error on one pair."""
    contenders, frames = methods(threads), as_grey_bytes(pair)
    errors = {  # this run also compiles kernels and fills buffers
        name: float(np.nanmean(sf.metrics.endpoint_error(method(*frames), pair.truth)))
        for name, method in contenders.items()
    }
    seconds = dict.fromkeys(contenders, np.inf)
    for _ in range(repeats):
        for name, method in contenders.items():
            first, second = frames.copy()
            start = time.perf_counter()
            method(first, second)
            seconds[name] = min(seconds[name], time.perf_counter() - start)
    return {name: (seconds[name], errors[name]) for name in contenders}


def compare(pairs: Iterable[Pair], threads: int, repeats: int) -> list[Result]:
    rows = [measure(pair, threads, repeats) for pair in pairs]
    columns = {name: np.array([row[name] for row in rows]).T for name in rows[0]}
    floor = 1e-6  # px; a still pair can have no error at all
    reference = columns[REFERENCE][1].clip(floor)
    return [
        Result(
            name,
            milliseconds=1e3 * seconds.mean(),
            endpoint_error=errors.mean(),
            relative_error=np.exp(np.log(errors.clip(floor) / reference).mean()),
        )
        for name, (seconds, errors) in columns.items()
    ]


def draw(results: list[Result], title: str) -> Figure:
    figure = Figure(figsize=(7.5, 4.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    for family, colour in FAMILY_COLOURS.items():
        members = [result for result in results if result.method.startswith(family)]
        points = [(result.milliseconds, result.relative_error) for result in members]
        axes.plot(*zip(*points, strict=True), "o-", color=colour)
        for result, point in zip(members, points, strict=True):
            axes.annotate(result.method, point, (6, 5), textcoords="offset points", color=colour)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlim(right=6 * max(result.milliseconds for result in results))  # room for a label
    axes.set_ylim(0, 1.12 * max(result.relative_error for result in results))
    axes.set_xlabel("milliseconds a pair")
    axes.set_ylabel(f"endpoint error, as a share of {REFERENCE}'s")
    axes.set_title(title, loc="left", parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main(
    folder: Annotated[Path | None, typer.Argument(help="Pairs, as for `sureflow eval`.")] = None,
    scenes: Annotated[int, typer.Option(min=1, help="Scenes to generate, with no folder.")] = 12,
    threads: Annotated[int, typer.Option(min=1, help="Threads for every method.")] = 1,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs for each pair.")] = 3,
    plot: Annotated[Path | None, typer.Option(help="Draw to a .png or .svg file.")] = None,
) -> None:
    """Compare sureflow with OpenCV's DIS and Farneback, in error and in time."""
    kind = by_suffix(plot, {".png": "png", ".svg": "svg"}, "the plot") if plot else None
    pairs: Iterator[Pair]
    if folder:
        found = sf.io.find_pairs(folder)
        inputs = [path for files in found for path in (files.first, files.second, files.truth)]
        pairs, source = (files.read() for files in found), f"{len(found)} pairs"
    else:
        inputs = []
        pairs = generated_pairs(scenes)
        source = f"{scenes} generated {SCENE_SHAPE[1]}x{SCENE_SHAPE[0]} scenes"
    sf.io.check_outputs([plot] if plot else [], inputs)
    results = compare(pairs, threads, repeats)

    title = f"{source}, {threads} thread{'s' * (threads > 1)}, OpenCV {cv2.__version__}"
    print(f"{title}\n\n| method | ms | error, px | share of {REFERENCE}'s |\n|---|--:|--:|--:|")
    for result in results:
        print("| {} | {:.1f} | {:.3f} | {:.2f} |".format(*astuple(result)))
    if plot:
        with writing(plot) as file:
            draw(results, title).savefig(file, format=kind)


if __name__ == "__main__":
    try:
        typer.run(main)
    except sf.SureflowError as error:
        sys.exit(f"error: {error}")
