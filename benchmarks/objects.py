"""Measure the object tracker's speed and its answers, and how honest the regions' intervals are.

    python benchmarks/objects.py                          # generated scenes only
    python benchmarks/objects.py vtest.avi --boxes gt.txt --threads 2
    python benchmarks/objects.py DAVIS/*/                 # folders of frame_* and mask_* images

A video's rate counts decoding and every object's velocity, but writes nothing. `--boxes` is its
truth as MOTChallenge text. In a mask, 255 is an object, and CDnet's 85 and 170 are left out.
"""

import time
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.optimize import linear_sum_assignment

import sureflow as sf
from sureflow.synthetic import moving_texture, pose, steady
from sureflow.synthetic.surveys import TREE, WALKER, dim_stack, park
from sureflow.video import pipeline

SEEDS = range(6)
FRAMES, SETTLED = 70, 30  # of each clip, and the frame from which its walker is scored
SHAKES = np.random.default_rng(0).normal(0, 1.5, (FRAMES, 2))
CAMERAS = {
    "fixed": steady(),
    "shaking": lambda time: pose(*SHAKES[round(time)]),
    "panning": steady(velocity=(-0.5, 0.1)),
}
WALKERS = [(10, (0.6, 0.0)), (24, (1.7, -0.2))]  # side and velocity


def time_video(video: Path, threads: int | None) -> None:
    for end in (10, None):  # the first pass loads the kernels
        tracker, counts = sf.ObjectTracker(threads=threads), []
        start = time.perf_counter()
        pipeline.run(
            sf.read_frames(video, end=end),
            lambda frame, tracker=tracker: len(tracker.update(frame.pixels, frame.time).objects),
            [counts.append],
        )
    rate = len(counts) / (time.perf_counter() - start)
    print(f"{video.name}: {rate:.0f} frames a second, {np.mean(counts):.1f} objects in each")


def score_identities(video: Path, boxes: Path) -> None:
    """IDF1 (Ristani et al., 2016): boxes match at an overlap of a half, and ids one to one."""
    truth = np.loadtxt(boxes, delimiter=",", usecols=range(6)) - (1, 0, 1, 1, 0, 0)
    tracker, matches, count = sf.ObjectTracker(), [], 0
    for frame in sf.read_frames(video):
        real = truth[truth[:, 0] == frame.number]
        for each in tracker.update(frame.pixels, frame.time).objects:
            corner, size = np.reshape(each.box, (2, 2))
            ends = np.minimum(real[:, 2:4] + real[:, 4:], corner + size)
            shared = np.maximum(ends - np.maximum(real[:, 2:4], corner), 0).prod(axis=1)
            enough = 3 * shared >= real[:, 4:].prod(axis=1) + size.prod()
            matches += [(each.id, int(id)) for id in real[enough, 1]]
            count += 1
    table = np.zeros(np.max([(0, 0), *matches], axis=0) + 1)
    np.add.at(table, tuple(np.array(matches, int).reshape(-1, 2).T), 1)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    print(f"{video.name}: IDF1 {2 * matched / (count + len(truth)):.2f}")


def score_masks(folder: Path) -> None:
    """DAVIS's mean overlap from frame 3, and CDnet's F-measure from frame 30."""
    tracker, counts = sf.ObjectTracker(), []
    frames, masks = sorted(folder.glob("frame_*")), sorted(folder.glob("mask_*"))
    for frame, mask in zip(frames, masks, strict=True):
        found = tracker.update(sf.read_image(frame)).mask
        labels = np.atleast_3d(sf.read_image(mask))[..., 0]
        real, scored = labels == 255, (labels == 255) | (labels <= 50)
        counts.append(((found & real).sum(), ((found | real) & scored).sum()))
    both, either = np.transpose(counts)
    overlap = np.mean(both[3:] / np.maximum(either[3:], 1))
    line = f"{folder.name}: mean overlap {overlap:.2f}"
    if len(counts) > 50:
        line += f", F {2 * both[30:].sum() / (both + either)[30:].sum():.2f}"
    print(line)


def score_walker(side: int, velocity: tuple[float, float], camera: str) -> None:
    misses, covered, tree, ids = [], [], [], set()
    for seed in SEEDS:
        scene = park(velocity, side, period=15 + 10 * seed, camera=CAMERAS[camera], seed=seed)
        tracker = sf.ObjectTracker()
        for k in range(FRAMES):
            found, truth = tracker.update(scene.frame(k)), scene.labels(k)
            tree.append(found.mask[truth == TREE].mean())
            on_walker = np.median(found.labels[truth == WALKER])
            for each in found.objects:
                if each.id == on_walker and k >= SETTLED and each.velocity.speed > 0:
                    ids.add((seed, each.id))
                    misses.append(abs(each.velocity.speed / np.hypot(*velocity) - 1))
                    covered.append(abs(each.velocity.u - velocity[0]) < each.velocity.u_margin)
    print(
        f"{side} px at {np.hypot(*velocity):.1f} px a frame, {camera:7} camera: "
        f"kept {len(misses) / len(SEEDS) / (FRAMES - SETTLED):.0%}, "
        f"{len(ids) / len(SEEDS):.1f} ids, speed off by {np.median(misses):.1%} (median), "
        f"90% interval covers {np.mean(covered):.0%}, foliage marked {np.mean(tree):.1%}"
    )


def score_intervals(photons: float, side: int) -> None:
    y, x = np.indices((192, 192)) // side
    labels, covered, margins = y * 192 + x + 1, [], []
    for seed in range(12):
        velocity = np.random.default_rng(seed).uniform(-2, 2, 2)
        stack = dim_stack(moving_texture(labels.shape, velocity, seed=seed), 5, photons, seed)
        for pair in pairwise(stack):
            for region in sf.measure_regions(sf.estimate(*pair), labels, frames=pair):
                found = region.velocity
                margins.append((found.u_margin, found.v_margin))
                covered.append(np.abs((found.u, found.v) - velocity) < margins[-1])
    print(
        f"{photons:3} photons, regions of {side:2} px: 90% interval covers {np.mean(covered):.0%}, "
        f"median margin {np.median(margins):.3f} px"
    )


def main(
    clips: Annotated[list[Path] | None, typer.Argument(exists=True)] = None,
    boxes: Annotated[Path | None, typer.Option(exists=True)] = None,
    threads: int | None = None,
) -> None:
    for clip in clips or ():
        if clip.is_dir():
            score_masks(clip)
            continue
        time_video(clip, threads)
        if boxes:
            score_identities(clip, boxes)
    if clips:
        return
    for side, velocity in WALKERS:
        for camera in CAMERAS:
            score_walker(side, velocity, camera)
    print()
    for photons in (10, 30, 300):
        for side in (24, 48, 96):
            score_intervals(photons, side)


if __name__ == "__main__":
    typer.run(main)
