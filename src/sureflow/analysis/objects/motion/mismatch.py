"""How each cell's pixels differ from the last frame's, at the place that a flow gives them."""

from __future__ import annotations

from sureflow._runtime.jit import kernel
from sureflow._runtime.threads import Crew, Step
from sureflow.analysis.objects.cells import CELL, patch, rows_of, shifted_patch
from sureflow.analysis.objects.picture import POOLING, Exposure, Picture, spread
from sureflow.imaging.filters import blur_step
from sureflow.imaging.planes import WIDE, Planes, new_planes, seal

_NO_SHIFT = 0.05  # px that are not worth interpolating
_SHADING = 0.25  # the weight of a cell's mean, since light changes that most


class Matcher:
    """Tries flows on a pair of pictures, one after another."""

    def __init__(self, now: Picture, last: Picture, exposure: Exposure, threads: int) -> None:
        light = float(exposure.gain[1]), float(exposure.offset[1])
        self._frames, self._threads = (now.grey, last.grey, *light), threads
        self._each = new_planes(1, now.texture.shape)
        self._tried: Planes | None = None

    def steps(self, flow: Planes, out: Planes, tolerance: float = -1.0) -> list[Step]:
        """Fill `out`, in grey levels. A vector within `tolerance` px of the last is not retried."""
        tried, self._tried = self._tried or flow, flow
        return [
            (_measure, *self._frames, flow, tried, tolerance, self._each),
            blur_step(self._each, out, POOLING, self._threads),
        ]


@kernel
def _measure(
    crew: Crew,
    now: Planes,
    last: Planes,
    gain: float,
    offset: float,
    flow: Planes,
    tried: Planes,
    tolerance: float,
    out: Planes,
) -> None:
    for row in rows_of(crew, out):
        for at in range(WIDE, WIDE + out.width):
            u, v = flow.values[0, row, at], flow.values[1, row, at]
            if abs(u - tried.values[0, row, at]) + abs(v - tried.values[1, row, at]) <= tolerance:
                continue
            y, x, still = row * CELL, (at - WIDE) * CELL, abs(u) + abs(v) < _NO_SHIFT
            before = patch(last, y, x) if still else shifted_patch(last, y + v, x + u)
            out.values[0, row, at] = spread(patch(now, y, x) - (before * gain + offset), _SHADING)
        seal(out, 0, row)
