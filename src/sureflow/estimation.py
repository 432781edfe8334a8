"""Flow from two frames."""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from sureflow._runtime.threads import thread_count
from sureflow.engine.presets import find_preset
from sureflow.engine.solve import solve
from sureflow.errors import InputError
from sureflow.flow import Flow
from sureflow.frames import as_pair
from sureflow.options import PresetName

if TYPE_CHECKING:
    from sureflow.papers.methods import Method


def estimate(
    first: ArrayLike,
    second: ArrayLike,
    preset: PresetName | None = None,
    mask: ArrayLike | None = None,
    threads: int | None = None,
    *,
    method: Method | None = None,
) -> Flow:
    """Estimate the motion of every pixel from `first` to `second`.

    Parameters
    ----------
    first, second : (H, W), (H, W, 3) or (H, W, 4) arrays
        Grey, RGB or RGBA frames of one shape, in any real type and on any scale. Alpha is not read.
    preset : {"fast", "balanced", "accurate"}, optional
        How much time to spend; "balanced" by default.
    mask : (H, W) array, optional
        True where pixels are to be used. NaN and masked pixels in either frame are left out too.
    threads : int, optional
        The most threads to use; all cores by default. The result does not depend on it.
    method : {"constraint-lines", "sum-difference", "bayesian", "horn-schunck"} or options, optional
        One of the papers' own algorithms in place of a preset, by name or as a `ConstraintLines`,
        `SumDifference`, `Bayesian` or `HornSchunck`.

    Returns
    -------
    Flow
        (u, v) = (right, down) in pixels on the first frame's grid, with its uncertainty.

    Raises
    ------
    InputError
        If the frames, the mask or an option cannot be used.
    """
    pair = as_pair(first, second, mask)
    threads = thread_count(threads, pair.shape[0] * pair.shape[1])
    if method is None:
        return solve(pair, find_preset(preset), threads)
    if preset is not None:
        raise InputError("give a preset or a method, not both")
    from sureflow.papers import methods  # presets need not wait for it to load

    return methods.solve(pair, method, threads)
