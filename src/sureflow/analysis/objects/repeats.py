"""Tell a frame that was repeated before the clip was compressed, and so is not quite identical."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.analysis.objects.cells import at_centres, quantile
from sureflow.analysis.objects.picture import Picture
from sureflow.flow import Bools, Floats, Flow

_SAMPLES = 200
_SUDDEN = 0.15  # of the objects' last change and speed
_QUIET, _SILENT = 0.7, 0.15  # of the view's last change, and in grey levels


class Activity(NamedTuple):
    """How much a frame differs from the last new one."""

    change: float = 0.0
    """Grey levels, on the objects..."""
    speed: float = 0.0
    """...and px that they went."""
    noise: float = 0.0
    """Grey levels, over most of the view."""

    def repeats(self, before: Activity) -> bool:
        """Whether every object has stopped at once. If that were real, the noise would go on."""
        stopped = self.change < _SUDDEN * before.change and self.speed < _SUDDEN * before.speed
        return stopped and self.noise < max(_QUIET * before.noise, _SILENT)


class Change(NamedTuple):
    """Each cell's change in grey, and its flow."""

    grey: Floats
    flow: Floats
    noise: float

    @classmethod
    def between(cls, now: Picture, last: Picture, flow: Flow) -> Change:
        grey = abs(now.colour.inside[1] - last.colour.inside[1])
        return cls(grey, at_centres(flow.vectors), quantile(grey[::8, ::8].ravel(), 0.5))

    def on(self, objects: Bools) -> Activity:
        (places,) = objects.ravel().nonzero()
        at = np.divmod(places[:: len(places) // _SAMPLES + 1], objects.shape[1])
        count = len(at[0]) or 1
        change, speed = self.grey[at].sum() / count, abs(self.flow[at]).sum() / count
        return Activity(float(change), float(speed), self.noise)
