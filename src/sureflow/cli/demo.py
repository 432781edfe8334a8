"""`sureflow demo`: the main job, on a generated scene whose motion is known."""

import timeit
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli import outputs
from sureflow.cli.messages import announcing_compilation, say
from sureflow.cli.options import Preset, Threads, View

EXAMPLES = ["demo", "demo --preset accurate --view ellipses -o arrows.png"]
TIMED_RUNS = 10


def command(
    picture: Annotated[
        Path, typer.Option("--picture", "-o", help="Where to write the picture.")
    ] = Path("sureflow-demo.png"),
    view: View = "sheet",
    preset: Preset = "balanced",
    threads: Threads = None,
) -> None:
    """Estimate the flow of a generated scene, draw it, and print the error and the speed."""
    from sureflow.synthetic import demo_scene

    outputs.check(picture=picture)
    scene = demo_scene()
    first, second = scene.frame(0), scene.frame(1)
    estimate = partial(sf.estimate, first, second, preset=preset, threads=threads)
    with announcing_compilation():
        flow = estimate()
        scores = sf.metrics.evaluate(flow, scene.truth(0))
    seconds = min(timeit.repeat(estimate, number=1, repeat=TIMED_RUNS))

    say(f"scene: {flow.shape[1]}x{flow.shape[0]}, generated; preset {preset}")
    say(f"error: {scores.endpoint:.3f} px on average, {scores.outliers:.1%} outliers")
    if scores.coverage is not None:
        say(f"trust: the 90% ellipses hold the truth at {scores.coverage:.1%} of pixels")
    say(
        f"speed: {1 / seconds:.0f} frames per second ({seconds * 1e3:.1f} ms, best of {TIMED_RUNS})"
    )
    outputs.save_picture(picture, outputs.draw(flow, first, view, None))
