"""The engine."""

from __future__ import annotations

import numpy as np

from sureflow.engine.presets import PRESETS
from sureflow.engine.weights import fitted_weights
from sureflow.engine.workspace import Workspace
from sureflow.flow import Flow
from sureflow.frames import FramePair
from sureflow.presets import PresetName
from sureflow.threads import run


def solve(pair: FramePair, preset: PresetName, threads: int) -> Flow:
    workspace = Workspace(
        pair.shape, PRESETS[preset], threads, pair.valid is not None, fitted_weights()
    )
    vectors = np.empty((*pair.shape, 2), np.float32)
    run(workspace.steps(pair, vectors), threads)
    return Flow.deferred(vectors, {"valid": pair.valid}.get)
