"""Horn and Schunck's method: the flow that minimises Zelek's eq. 2."""

from __future__ import annotations

from itertools import cycle, islice

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes
from sureflow._runtime.threads import Crew, band_rows, bands_of, run
from sureflow.imaging.planes import (
    BAND,
    Planes,
    around,
    as_planes,
    columns,
    get,
    new_planes,
    put,
    seal,
)
from sureflow.papers.methods.constraints import derivatives
from sureflow.papers.methods.options import HornSchunck
from sureflow.papers.methods.stage import Estimate, Stage


def horn_schunck(stage: Stage, options: HornSchunck, start: Planes | None = None) -> Estimate:
    """Iterate from the stage's prior, or from `start`, such as the flow of the frames before."""
    slopes = derivatives(stage, options.prefilter)
    ex, ey, et = slopes.values
    et -= ex * stage.prior.values[0] + ey * stage.prior.values[1]  # lines of the whole motion
    flows = as_planes((start or stage.prior).inside), new_planes(2, slopes.shape)
    turns = islice(cycle([flows, flows[::-1]]), options.iterations)
    alpha2 = float(options.smoothness) ** 2
    run([(_iterate, slopes, alpha2, *turn) for turn in turns], stage.threads)
    return Estimate(flows[options.iterations % 2])


@kernel
def _iterate(crew: Crew, slopes: Planes, alpha2: float, flow: Planes, out: Planes) -> None:
    """Move each pixel from its neighbours' mean towards its constraint line."""
    height = flow.values.shape[1]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in columns(flow):
                ex, ey, et = get(slopes, 0, y, x), get(slopes, 1, y, x), get(slopes, 2, y, x)
                u, v = _local_mean(flow, 0, y, x), _local_mean(flow, 1, y, x)
                misfit = (ex * u + ey * v + et) / (alpha2 + ex * ex + ey * ey)
                put(out, 0, y, x, u - ex * misfit)
                put(out, 1, y, x, v - ey * misfit)
            for component in range(2):
                seal(out, component, y)


@inline
def _local_mean(flow: Planes, k: int, y: int, x: int) -> Lanes:
    (nw, n, ne), (w, _, e), (sw, s, se) = around(flow, k, y, x)
    return ((n + s + w + e) * 2 + (nw + ne + sw + se)) * (1 / 12)
