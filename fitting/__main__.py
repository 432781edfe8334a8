"""Fit the engine's weights on generated scenes, and write them into the package.

    python -m fitting                  all the stages, from untrained networks
    python -m fitting clips fields     only these, on top of the stored weights

Each stage records what the engine does with the weights so far, and fits to that. The first run
renders about 1.5 GB of scenes into build/scenes. Needs the extra `fit`.
"""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable

import numpy as np

from fitting import losses
from fitting.constants import evolve, log_error
from fitting.corpus import CLIPS, PAIRS, clips, corpus, unknowable
from fitting.descent import calibrated, descend, untrained
from fitting.example import Example
from fitting.hardships import slipped
from fitting.record import record, watch_fusing, watch_judging, watch_solving
from sureflow.engine.presets import PRESETS
from sureflow.engine.refine.relax import NODE_CUES
from sureflow.engine.refine.sharpen import SIDE_CUES
from sureflow.engine.smooth.weigh import CELL_CUES
from sureflow.engine.temporal.fuse import FUSE_CUES, MOVES
from sureflow.engine.uncertainty.judge import JUDGE_CUES, SHAPES
from sureflow.engine.weights import PATH, Weights

# Batches and learning rate for each round of recording and descent.
_FLOW_ROUNDS = (
    *((300, 0.03), (500, 0.02), (800, 0.02), (1200, 0.012), (1500, 0.008), (1500, 0.004)),
    *((2500, 0.012), (2500, 0.008), (2500, 0.004)),
)
# By the start of a network's name: its loss, and a multiple of those batches.
_FLOW_LOSSES = {
    "first": (losses.propagation_loss, 1),
    "later": (losses.propagation_loss, 1),
    "sides": (losses.choice_loss, 3),
    "nodes": (losses.relaxation_loss, 1),
}
_CLIP_ROUNDS = ((1200, 0.02), (1500, 0.01))


def fit_flow(stored: dict, pairs: list[Example], rng: np.random.Generator) -> None:
    """The networks that weigh the cells, choose sides and tie the nodes."""
    networks = stored["networks"]
    networks |= {name: untrained(CELL_CUES, 5) for name in ("first_round", "later_rounds")}
    networks |= {name: untrained(NODE_CUES, 3) for name in ("nodes_4px", "nodes_2px")}
    networks |= {name: untrained(SIDE_CUES, 1) for name in ("sides_4px", "sides_2px")}
    for steps, rate in _FLOW_ROUNDS:
        for name, samples in record(watch_solving, pairs, Weights(stored), rng).items():
            loss, effort = _FLOW_LOSSES[name.partition("_")[0]]
            networks[name] = descend(networks[name], samples, loss, steps * effort, rate, rng)
        print(f"  typical error {np.exp(log_error(stored, pairs[::5])):.4f} px", flush=True)


def fit_constants(stored: dict, pairs: list[Example], rng: np.random.Generator) -> None:
    """The nodes' constants. Those of the search change the error too erratically to be tuned so."""
    stored["constants"] = evolve(stored, ["measure_nodes"], pairs, 25, rng)
    print(f"  typical error {np.exp(log_error(stored, pairs[::5])):.4f} px", flush=True)


def fit_clips(stored: dict, pairs: list[Example], rng: np.random.Generator) -> None:
    """The tracker's network."""
    networks, examples = stored["networks"], clips(CLIPS)
    networks["fuse"] = untrained(FUSE_CUES, MOVES)
    for steps, rate in _CLIP_ROUNDS:
        samples = record(watch_fusing, examples, Weights(stored), rng)["fuse"]
        networks["fuse"] = descend(networks["fuse"], samples, losses.fusion_loss, steps, rate, rng)


def fit_fields(stored: dict, pairs: list[Example], rng: np.random.Generator) -> None:
    """The networks for covariance, occlusion and boundaries."""
    exact, unknown = ("particles", "eddies", "staged"), ("blank", "edges")
    examples = [e if e.kind in exact else slipped(e, rng) for e in pairs if e.kind not in unknown]
    examples += [e for e in examples if e.kind == "particles"]  # or eddies set their width
    examples += unknowable(examples, 490, rng)
    recorded = record(watch_judging, examples * 2, Weights(stored), rng, tuple(PRESETS))
    for name, samples in recorded.items():
        network = untrained(JUDGE_CUES, SHAPES + 3)
        network = descend(network, samples, losses.judgement_loss, 12000, 0.02, rng)
        stored["networks"][name] = calibrated(network, samples)


STAGES: dict[str, Callable] = {
    "flow": fit_flow,
    "constants": fit_constants,
    "clips": fit_clips,
    "fields": fit_fields,
}


def save(stored: dict) -> None:
    """Write the weights with one row of a matrix on each line."""
    text = json.dumps(stored, indent=1)
    PATH.write_text(re.sub(r"\[[^][{}]*\]", lambda row: "".join(row[0].split()), text) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("stages", nargs="*", default=list(STAGES), help=" ".join(STAGES))
    chosen = parser.parse_args().stages
    if unknown := set(chosen) - set(STAGES):
        parser.error(f"unknown stage {unknown.pop()}")
    stored, pairs = json.loads(PATH.read_text()), corpus(PAIRS)
    for seed, (name, fit) in enumerate(STAGES.items()):
        if name in chosen:
            print(name, flush=True)
            fit(stored, pairs, np.random.default_rng(seed))
    save(stored)


if __name__ == "__main__":
    main()
