"""Work out a flow's fields when they are first asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow._runtime.cached import cached
from sureflow._runtime.jit import kernel
from sureflow._runtime.memory import aligned, recycled
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of, run
from sureflow.engine.layout import MARGIN, Grid, new_grid
from sureflow.engine.plan import Workspace
from sureflow.engine.refine.expand import expansion
from sureflow.engine.uncertainty.cuts import keep_for_cut, spans_cut
from sureflow.engine.uncertainty.evidence import (
    SIGN_PLANES,
    Evidence,
    frame_averages,
    keep_evidence,
    read_signs,
)
from sureflow.engine.uncertainty.judge import (
    COVARIANCE,
    HIDDEN,
    JUDGE_CUES,
    SHAPES,
    TRACE,
    VERDICT_PLANES,
    judge,
)
from sureflow.engine.uncertainty.measurements import measurements_near
from sureflow.engine.uncertainty.occlusion import mark_occluded
from sureflow.engine.uncertainty.outline import outline
from sureflow.flow import Bools, Doubles, Floats, Flow, Measurements
from sureflow.frames import FramePair

_UNKNOWN = 0.1  # sigma where nothing is known, as a share of the frame's diagonal
_BAND = 32  # rows


def finish(workspace: Workspace, steps: list[Step], vectors: Floats, pair: FramePair) -> Flow:
    """Run the steps that fill `vectors`, and keep what the other fields need."""
    evidence, keeping = keep_evidence(workspace)
    run(steps + keeping, workspace.threads)
    return Flow.deferred(vectors, Fields(workspace, evidence, pair))


class Fields:
    """Answers `Flow.deferred` for the pair that a workspace has just solved."""

    def __init__(self, workspace: Workspace, evidence: Evidence, pair: FramePair) -> None:
        self.evidence, self._for_cut = evidence, keep_for_cut(workspace)
        self._usable, self.repeated = pair.valid, pair.repeated
        self.shape = workspace.levels[0].height, workspace.levels[0].width
        # Only the level's size is needed.
        level = workspace.levels[workspace.detail_level]
        self.level = level._replace(pixels=np.empty((0, 0, 0), np.uint8))
        self.size, self.threads = workspace.node_size, workspace.threads
        self.scale = self.size / workspace.nodes.step
        self.network = workspace.weights.networks[f"judge_{self.size}px"]

    def __call__(self, name: str) -> Any:
        found = getattr(self, name)
        return found() if callable(found) else found

    @cached
    def cut(self) -> bool | None:
        return None if self._for_cut is None else spans_cut(*self._for_cut)

    def covariance(self) -> Floats:
        covariance, expanding = self._expansion(COVARIANCE, self.scale**2, (2, 2))
        run([expanding], self.threads)
        return self._where_unknown(covariance, np.eye(2) * self._unknown_sigma**2 / 2)

    def sigma(self) -> Floats:
        sigma, expanding = self._expansion(TRACE, self.scale**2, ())
        run([expanding, (_take_roots, sigma)], self.threads)
        return self._where_unknown(sigma, self._unknown_sigma)

    def boundaries(self) -> Bools:
        nodes, marked = self.evidence.nodes, np.zeros(self.shape, bool)
        crossings = aligned((nodes.planes.shape[1], 2, nodes.planes.shape[3]))
        run(
            [(outline, self.evidence.image, nodes, self._verdict, self.size, crossings, marked)],
            self.threads,
        )
        return self._where_unknown(marked, False)

    def occluded(self) -> Bools:
        (odds, expanding), occluded = self._expansion(HIDDEN, 1.0, ()), recycled(self.shape, bool)
        run(
            [expanding, (mark_occluded, odds, self.evidence.nodes, self.size, occluded)],
            self.threads,
        )
        return self._where_unknown(occluded, bool(self.cut))

    def valid(self) -> Bools | None:
        return np.zeros(self.shape, bool) if self.cut else self._usable

    def measurement_reader(self) -> Callable[[Doubles, Floats], Measurements | None]:
        return partial(measurements_near, self.evidence.nodes, self.size)

    def covariance_reader(self) -> Callable[[NDArray[np.intp], NDArray[np.intp]], Floats]:
        def read(x: NDArray[np.intp], y: NDArray[np.intp]) -> Floats:
            places = ((each + 0.5) / self.size - 0.5 for each in (x, y))
            found = self._verdict.interpolate(COVARIANCE, 4, *places) * self.scale**2
            unknown = self.cut or (self._usable is not None and ~self._usable[y, x])
            found[unknown] = np.eye(2).ravel() * self._unknown_sigma**2 / 2
            return found.astype(np.float32).reshape(-1, 2, 2)

        return read

    def signs(self) -> tuple[Floats, Floats]:
        """The planes of signs, and their averages over the frame."""
        nodes, cells = self.evidence.nodes, self.evidence.cells
        signs = aligned((nodes.planes.shape[1], SIGN_PLANES, nodes.planes.shape[3]), brief=True)
        arrivals = aligned((len(cells), 1, cells.shape[2]))
        run([(read_signs, self.evidence, signs, arrivals)], self.threads)
        return signs, frame_averages(signs[..., MARGIN : MARGIN + nodes.columns])

    @cached
    def _verdict(self) -> Grid:
        verdict = new_grid(self.level, self.evidence.nodes.step, VERDICT_PLANES, brief=True)
        cues = aligned((self.threads, JUDGE_CUES + 2 * SHAPES, verdict.planes.shape[3]))
        step = judge, self.level, self.evidence, *self.signs(), verdict, cues, self.network
        run([step], self.threads)
        return verdict

    @property
    def _unknown_sigma(self) -> float:
        return max(_UNKNOWN * float(np.hypot(*self.shape)), 10.0)

    def _where_unknown(self, field: NDArray[Any], value: ArrayLike) -> NDArray[Any]:
        """Overwrite the pixels that were masked, or all of them at a scene cut."""
        if self.cut:
            field[:] = value
        elif self._usable is not None:
            field[~self._usable] = value
        return field

    def _expansion(self, first: int, scale: float, axes: tuple[int, ...]) -> tuple[Floats, Step]:
        """Room for a field, and the step that fills it from the verdict's planes."""
        out = recycled(self.shape + axes)
        return out, expansion(self._verdict, self.size, first, scale, out, self.threads)


@kernel
def _take_roots(crew: Crew, values: Floats) -> None:
    for band in bands_of(crew, len(values), _BAND):
        for y in band_rows(band, len(values), _BAND):
            for x in range(values.shape[1]):
                values[y, x] = np.sqrt(values[y, x])
