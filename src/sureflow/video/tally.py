"""Count what a run met: scene cuts, repeated frames, and vectors that are unsure."""

from __future__ import annotations

from dataclasses import astuple, dataclass

import numpy as np

from sureflow.flow import Bools, Flow

UNSURE_SIGMA = 1.0  # px

# Sigma takes about half as long as the flow, so the unsure share comes from a sample.
_EVERY = 17  # flows; a prime, so that it keeps step with no cycle of key frames
_SPARSE = np.s_[1::4, 1::4]


@dataclass
class Tally:
    """The counts of a run. Two tallies add up."""

    flows: int = 0
    cuts: int = 0
    unjudged: int = 0
    """Flows that cannot tell a cut, such as those of the papers' methods."""
    repeats: int = 0
    sampled: int = 0
    """Vectors that were looked at, of flows that are neither cuts nor repeats..."""
    unsure: int = 0
    """...and those of them that are unknown, or have a sigma over `UNSURE_SIGMA`."""

    def count(self, flow: Flow, mask: Bools | None = None) -> None:
        """Add a flow. What the user's `mask` leaves out is not held against it."""
        if flow.cut:
            self.cuts += 1
        elif flow.repeated:
            self.repeats += 1
        elif (self.flows - self.cuts - self.repeats) % _EVERY == 0:
            sure = flow.valid[_SPARSE]
            if flow.sigma is not None:
                sure = sure & (flow.sigma[_SPARSE] <= UNSURE_SIGMA)
            if mask is not None:
                sure = sure[mask[_SPARSE]]
            self.sampled += sure.size
            self.unsure += sure.size - int(np.count_nonzero(sure))
        self.flows += 1
        self.unjudged += flow.cut is None

    def __add__(self, other: Tally) -> Tally:
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        cuts = _counted(self.cuts, "scene cut") + (" (flow unknown)" if self.cuts else "")
        if self.unjudged == self.flows:
            cuts = "scene cuts unknown"
        parts = [cuts, _counted(self.repeats, "repeated frame")]
        if self.sampled:
            share = self.unsure / self.sampled
            parts.append(f"{share:.0%} of vectors unsure (sigma over {UNSURE_SIGMA:g} px)")
        return f"{_counted(self.flows, 'flow')}: {', '.join(parts)}"


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
