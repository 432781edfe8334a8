"""Score each preset's covariance, boundaries and occlusion, and draw how honest sigma is.

    python benchmarks/uncertainty.py --plot docs/images/uncertainty.png    # generated scenes
    python benchmarks/uncertainty.py pairs/

The rival is DIS medium with a forward-backward check; for occlusion, at its best threshold. Every
figure is a mean over the pairs. Needs the `dev` extra.
"""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, get_args

import cv2
import numpy as np
import typer
from compare import as_grey_bytes, dis, generated_pairs
from matplotlib.figure import Figure

import sureflow as sf
from sureflow import metrics
from sureflow.io.outputs import writing
from sureflow.options import PresetName

RIVAL = "DIS medium, round trip"
PROBABILITIES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
THRESHOLDS = (0.5, 1, 2, 3, 5, 8)  # px


def round_trip(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DIS's flow, and how far its backward flow misses the start."""
    solve = dis(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    forward, backward = solve(first, second), solve(second, first)
    landing = np.indices(first.shape, np.float32)[::-1].transpose(1, 2, 0) + forward
    back = cv2.remap(backward, landing, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return forward, np.linalg.norm(forward + back, axis=-1)


def figures(pair: sf.io.Pair) -> dict[tuple[str, str], np.ndarray | float | None]:
    """One pair's figures by method and measure."""
    frames, truth, found = as_grey_bytes(pair), pair.truth, {}
    flows = {preset: sf.estimate(*frames, preset) for preset in get_args(PresetName)}
    doubts = {name: flow.sigma for name, flow in flows.items()}
    for name, flow in flows.items():
        scores = metrics.evaluate(flow, truth)
        found[name, "coverage"] = np.array(
            [metrics.coverage(flow, truth, p) for p in PROBABILITIES]
        )
        found[name, "boundary F"], found[name, "occlusion F"] = (
            scores.boundary_f,
            scores.occlusion_f,
        )
    flows[RIVAL], doubts[RIVAL] = round_trip(*frames)
    if found["fast", "occlusion F"] is not None:
        scores = [metrics.f_measure(doubts[RIVAL] > cut, truth.occluded) for cut in THRESHOLDS]
        found[RIVAL, "occlusion F"] = np.array(scores)
    for name, flow in flows.items():
        error, doubt = metrics.endpoint_error(flow, truth)[truth.valid], doubts[name][truth.valid]
        found[name, "AUSE"] = metrics.sparsification_error(error, doubt)
        found[name, "by doubt"] = metrics.sparsification_curve(error, doubt)
        found[name, "by error"] = metrics.sparsification_curve(error, error)
    return found


def draw(means: dict, title: str) -> Figure:
    figure = Figure(figsize=(9, 3.8), dpi=110, layout="constrained")
    ranking, calibration = figure.subplots(1, 2)
    dropped = 1 - metrics.KEPT_SHARES
    for name in (*get_args(PresetName), RIVAL):
        ranking.plot(dropped, means[name, "by doubt"], label=name)
        if name != RIVAL:
            calibration.plot(PROBABILITIES, means[name, "coverage"], ".-", label=name)
    ranking.plot(dropped, means["balanced", "by error"], "k:", label="balanced, by its true error")
    calibration.plot([0, 1], [0, 1], "k:", label="a true Gaussian")
    ranking.set(xlabel="share of pixels dropped, least sure first", ylabel="error of the rest, px")
    calibration.set(xlabel="the ellipse's stated probability", ylabel="share that holds the truth")
    for axes in (ranking, calibration):
        axes.legend(frameon=False)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, x=0.01, ha="left")
    return figure


def main(
    folder: Annotated[Path | None, typer.Argument(help="Pairs, as for `sureflow eval`.")] = None,
    scenes: Annotated[int, typer.Option(min=1, help="Scenes to generate, with no folder.")] = 24,
    plot: Annotated[Path | None, typer.Option(help="Draw to a .png file.")] = None,
) -> None:
    pairs = (
        (each.read() for each in sf.io.find_pairs(folder)) if folder else generated_pairs(scenes)
    )
    columns = defaultdict(list)
    for pair in pairs:
        for key, value in figures(pair).items():
            if value is not None:
                columns[key].append(value)
    means = {key: np.mean(values, axis=0) for key, values in columns.items()}

    print("| method | AUSE | 90% ellipses hold | boundary F | occlusion F |\n|---|--:|--:|--:|--:|")
    for name in (*get_args(PresetName), RIVAL):
        held = means[name, "coverage"][PROBABILITIES == 0.9] if name != RIVAL else None
        cells = (
            means[name, "AUSE"],
            held,
            means.get((name, "boundary F")),
            means.get((name, "occlusion F")),
        )
        print(
            f"| {name} |", *("- |" if cell is None else f"{np.max(cell):.3f} |" for cell in cells)
        )
    if plot:
        count = len(columns["fast", "AUSE"])
        with writing(plot) as file:
            draw(means, f"{count} {'pairs' if folder else 'generated scenes'}").savefig(
                file, format="png"
            )


if __name__ == "__main__":
    typer.run(main)
