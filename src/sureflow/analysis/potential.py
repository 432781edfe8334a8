"""Zelek's motion potential: flow summed over time, with its direction."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, gather, sqrt, where
from sureflow._runtime.threads import Crew, band_rows, bands_of, run, thread_count
from sureflow.analysis.lookup import lane_places, nearest, within
from sureflow.errors import InputError
from sureflow.flow import Floats, FlowLike, as_flow
from sureflow.imaging.planes import (
    BAND,
    Planes,
    as_planes,
    columns,
    get,
    new_planes,
    put,
    zero_planes,
)

Sums: TypeAlias = tuple[Lanes, Lanes, Lanes]  # of u, of v, and of the vectors' lengths

_GOLDEN = (5**0.5 - 1) / 2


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
        self._sums, self._count = zero_planes(3, (0, 0)), 0

    @property
    def displacement(self) -> Floats:
        """float32 (H, W, 2): the sum of the vectors."""
        return np.moveaxis(self._sums.inside[:2], 0, -1)

    @property
    def path(self) -> Floats:
        """float32 (H, W): the sum of their lengths, which is the potential on a straight way."""
        path: Floats = self._sums.inside[2]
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
        before = self._sums if self._count else zero_planes(3, flow.shape)
        if before.shape != flow.shape:
            raise InputError(f"the flows differ in shape: {before.shape} and {flow.shape}")
        given = (as_planes(np.moveaxis(a, -1, 0)) for a in (flow.vectors, own, known[..., None]))
        after, kept = new_planes(3, flow.shape), 1 - 1 / self.memory
        step = _add_flow, before, *given, kept, dither(self._count), after
        run([step], thread_count(None, known.size))
        self._sums, self._count = after, self._count + 1
        return lengths(after.inside)


def dither(frame: int) -> float:
    """What to add to a step before rounding it, so that the rounded steps add up rightly.

    Sums move by whole pixels, since interpolating in every frame would smear a small object away.
    """
    return (0.5 + frame * _GOLDEN) % 1 - 0.5


def lengths(planes: Floats) -> Floats:
    """Of (2, ...) vectors; several times as quick as `np.hypot`."""
    found: Floats = np.sqrt(planes[0] ** 2 + planes[1] ** 2)
    return found


@inline
def length(u: Lanes, v: Lanes) -> Lanes:
    return sqrt(u * u + v * v)


@inline
def advanced(sums: Planes, x: Lanes, y: Lanes, u: Lanes, v: Lanes, kept: Lanes) -> Sums:
    """The sums from (x, y), faded to the share `kept`, with (u, v) added."""
    at, kept = nearest(sums, x, y), where(within(sums, x, y), kept, 0)
    return (
        gather(sums.values, (0, 0, 0), at) * kept + u,
        gather(sums.values, (1, 0, 0), at) * kept + v,
        gather(sums.values, (2, 0, 0), at) * kept + length(u, v),
    )


@kernel
def _add_flow(
    crew: Crew,
    before: Planes,
    flow: Planes,
    own: Planes,
    known: Planes,
    kept: float,
    shift: float,
    after: Planes,
) -> None:
    height = after.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in columns(after):
                from_x = lane_places(x) + shift - get(flow, 0, y, x)
                from_y = y + shift - get(flow, 1, y, x)
                use = get(known, 0, y, x)
                u, v = get(own, 0, y, x) * use, get(own, 1, y, x) * use
                for k, total in enumerate(advanced(before, from_x, from_y, u, v, use * kept)):
                    put(after, k, y, x, total)
