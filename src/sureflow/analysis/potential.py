"""Zelek's motion potential: flow summed over time, with its direction."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, FlowLike, as_flow

_DIRECT = 0.9  # the share of a path that must lead one way, for its sums to be handed on


class Carrier:
    """Moves planes with a flow, by whole pixels.

    Interpolating in every frame would smear a small object away. So each pixel keeps what
    rounding leaves over, and takes a step once that adds up to one.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._places = np.indices(shape, np.float32)[::-1]
        self._last = np.array(shape[::-1], np.float32)[:, None, None] - 1
        self._owed = np.zeros_like(self._places)
        self._sources = np.zeros(shape, np.intp)

    def advance(self, moved: Floats) -> Bools:
        """Take the next (2, H, W) motion. Returns the pixels that come from within the frame."""
        self._owed += moved
        steps = np.rint(self._owed)
        self._owed -= steps
        origins = self._places - steps
        column, row = held = np.minimum(np.maximum(origins, 0), self._last).astype(np.intp)
        self._sources = row * column.shape[1] + column
        inside: Bools = (held == origins).all(axis=0)
        return inside

    def __call__(self, planes: NDArray[Any]) -> NDArray[Any]:
        """(..., H, W) planes after the last motion."""
        return planes.reshape(*planes.shape[:-2], -1).take(self._sources, axis=-1)


class MotionPotential:
    """How far each surface has lately gone: a waving tree cancels, and a slow walker adds up.

    The sums travel with the surfaces, so a small object keeps its own.

    Parameters
    ----------
    memory : float
        The frames over which a step fades to about a third. A steady speed tends to a potential
        of `memory` times that speed; a sway never exceeds its own full width.
    """

    def __init__(self, memory: float = 50) -> None:
        if not memory >= 1:
            raise InputError(f"memory must be at least 1 frame, not {memory!r}")
        self.memory = memory
        self._sums = np.zeros((3, 0, 0), np.float32)
        self._carrier = Carrier((0, 0))

    @property
    def displacement(self) -> Floats:
        """float32 (H, W, 2): the sum of the vectors."""
        return np.moveaxis(self._sums[:2], 0, -1)

    @property
    def path(self) -> Floats:
        """float32 (H, W): the sum of their lengths, which is the potential on a straight way."""
        path: Floats = self._sums[2]
        return path

    def update(self, flow: FlowLike, camera: FlowLike | None = None) -> Floats:
        """Add a clip's next flow, and return the potential: float32 (H, W) in px, on its grid.

        `camera` is the part of the flow that is not to count, such as `CameraMotion.vectors`.
        A scene cut starts the sums again, as does a vector that is not valid for its own pixel.
        """
        flow = as_flow(flow)
        own, known = flow.vectors, flow.valid & (not flow.cut)
        if camera is not None:
            if (camera := as_flow(camera)).shape != flow.shape:
                raise InputError(f"the camera's flow has shape {camera.shape}, not {flow.shape}")
            own, known = own - camera.vectors, known & camera.valid
        self.add(np.moveaxis(flow.vectors, -1, 0), np.moveaxis(own, -1, 0), known)
        return self.potential()

    def potential(self) -> Floats:
        """float32 (H, W): the length of `displacement`."""
        return lengths(self._sums[:2])

    def add(self, moved: Floats, own: Floats, known: Bools) -> None:
        """As `update`, unchecked, for (2, H, W) planes: how pixels moved, and what to add."""
        if not self._sums.size:
            self._sums, self._carrier = (
                np.zeros((3, *known.shape), np.float32),
                Carrier(known.shape),
            )
        if known.shape != self._sums.shape[1:]:
            raise InputError(f"the flows differ in shape: {self._sums.shape[1:]} and {known.shape}")
        inside = self._carrier.advance(moved)
        sums = self.carried(self._sums) * np.float32(1 - 1 / self.memory)
        sums[:2] += own
        sums[2] += lengths(own)
        self._sums = sums * (known & inside)

    def catch_up(self, own: Floats, moving: Bools) -> None:
        """Give each `moving` pixel the sums from behind it, if those have come further its way.

        Flow reads low on a small thing, which would outrun its sums.
        """
        y, x = np.nonzero(moving)
        heading = own[:, y, x] / lengths(own[:, y, x])
        last = np.array(moving.shape[::-1])[:, None] - 1
        from_x, from_y = np.clip(np.rint([x, y] - heading), 0, last).astype(np.intp)
        ours, behind = self._sums[:, y, x], self._sums[:, from_y, from_x]
        come = (behind[:2] * heading).sum(axis=0)
        further = come > np.maximum(lengths(ours), _DIRECT * behind[2])
        self._sums[:, y[further], x[further]] = behind[:, further]

    def carried(self, planes: NDArray[Any]) -> NDArray[Any]:
        """Move (..., H, W) planes as the last flow moved the sums."""
        return self._carrier(planes)

    def forget(self, where: Bools) -> None:
        """Start the sums again at these pixels."""
        self._sums = self._sums * ~where


def lengths(planes: Floats) -> Floats:
    """Of (2, ...) vectors; several times as quick as `np.hypot`."""
    found: Floats = np.sqrt(planes[0] ** 2 + planes[1] ** 2)
    return found
