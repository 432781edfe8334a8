"""Tell a scene cut from hard motion."""

from __future__ import annotations

import numpy as np

from sureflow.engine.grid import GREY, ROUND_TRIP
from sureflow.engine.workspace import Workspace

_LEAST_LEVELS = 3  # smaller frames have too few cells to tell
_LEAST_CHANGE = 8.0  # grey levels between the coarsest frames; noise on a blank wall gives less
_MOST_MATCHED = 0.015  # of the textured cells; generated cuts stay under it, and motion above


def spans_cut(workspace: Workspace) -> bool | None:
    """Whether the frames look different and next to nothing in them matched; None if unknown."""
    top = len(workspace.levels) - 1
    if top + 1 < _LEAST_LEVELS:
        return None
    before, after = (workspace.grids[top].read(GREY, side=side) for side in (0, 1))
    if np.abs(after - before).mean() < _LEAST_CHANGE:
        return False
    cues = workspace.grids[max(top - 3, workspace.search_level)].read(ROUND_TRIP, 10)
    round_trip, cost, cost_nearby, far_votes = (cues[..., k] for k in (0, 2, 3, 9))
    matched = (round_trip < 1) & (cost_nearby - cost > 0.7) & (far_votes > 3)
    textured = np.count_nonzero(cost_nearby > 7.5)
    return bool(np.count_nonzero(matched) <= _MOST_MATCHED * textured)
