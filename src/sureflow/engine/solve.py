"""Run the engine on one pair of frames."""

from __future__ import annotations

import threading

from sureflow._runtime.memory import recycled
from sureflow.engine.plan import Workspace
from sureflow.engine.presets import Preset
from sureflow.engine.uncertainty.supply import finish
from sureflow.engine.weights import fitted_weights
from sureflow.flow import Flow
from sureflow.frames import FramePair

# Fresh memory costs about as much as the flow itself, so each thread keeps its last workspaces.
_KEPT = 3
_KEPT_PIXELS = 9_000_000  # up to 4K
_idle = threading.local()


def solve(pair: FramePair, preset: Preset, threads: int) -> Flow:
    """The flow between a checked pair of frames."""
    key = pair.shape, preset, threads, pair.valid is not None
    idle = vars(_idle).setdefault("workspaces", {})
    workspace = idle.pop(key, None) or Workspace(*key, fitted_weights())
    vectors = recycled((*pair.shape, 2))
    flow = finish(workspace, workspace.steps(pair, vectors), vectors, pair)
    if vectors.size <= 2 * _KEPT_PIXELS:
        idle[key] = workspace
        if len(idle) > _KEPT:
            del idle[next(iter(idle))]
    return flow
