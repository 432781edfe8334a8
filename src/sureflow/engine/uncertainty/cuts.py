"""Tell a scene cut from hard motion."""

from __future__ import annotations

import numpy as np

from sureflow.engine.layout import GREY, MARGIN, ROUND_TRIP
from sureflow.engine.plan import Workspace
from sureflow.flow import Floats

_LEAST_LEVELS = 3
_LEAST_CHANGE = 8.0  # grey levels between the coarsest frames; noise on a blank wall gives less
_MOST_MATCHED = 0.015  # of the textured cells; generated cuts stay under it, and motion above


# Of the cues that `cluster` gathers: the round trip, the cost, the cost nearby and the far votes.
_MATCH_CUES = ROUND_TRIP + np.array([0, 2, 3, 9])


def keep_for_cut(workspace: Workspace) -> tuple[Floats, Floats] | None:
    """Copies of what `spans_cut` reads; None for frames with too few cells to tell."""
    top = len(workspace.levels) - 1
    if top + 1 < _LEAST_LEVELS:
        return None
    coarsest, middle = workspace.grids[top], workspace.grids[max(top - 3, workspace.search_level)]
    greys = coarsest.planes[:, :, GREY, MARGIN : MARGIN + coarsest.columns].copy()
    return greys, middle.planes[0].take(_MATCH_CUES, axis=1)[..., MARGIN : MARGIN + middle.columns]


def spans_cut(greys: Floats, cues: Floats) -> bool:
    """Whether the frames look different, and next to nothing in them matched."""
    if np.abs(greys[1] - greys[0]).mean() < _LEAST_CHANGE:
        return False
    round_trip, cost, cost_nearby, far_votes = cues.swapaxes(0, 1)
    matched = (round_trip < 1) & (cost_nearby - cost > 0.7) & (far_votes > 3)
    matched |= cost_nearby - cost > 1.3  # stripes match well, though not in one place
    textured = np.count_nonzero(cost_nearby > 7.5)
    return bool(np.count_nonzero(matched) <= _MOST_MATCHED * textured)
