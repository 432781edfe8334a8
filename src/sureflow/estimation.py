"""Flow from two frames."""

from __future__ import annotations

from numpy.typing import ArrayLike

from sureflow.engine import solve
from sureflow.flow import Flow
from sureflow.frames import as_pair
from sureflow.presets import PresetName
from sureflow.threads import thread_count


def estimate(
    first: ArrayLike,
    second: ArrayLike,
    preset: PresetName = "balanced",
    mask: ArrayLike | None = None,
    threads: int | None = None,
) -> Flow:
    """Estimate the motion of every pixel from `first` to `second`.

    Parameters
    ----------
    first, second : (H, W), (H, W, 3) or (H, W, 4) arrays
        Grey, RGB or RGBA frames of one shape, in any real type and on any scale. Alpha is not read.
    preset : {"fast", "balanced", "accurate"}
        How much time to spend.
    mask : (H, W) array, optional
        True where pixels are to be used. NaN and masked pixels in either frame are left out too.
    threads : int, optional
        The most threads to use; all cores by default. The result does not depend on it.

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
    return solve(pair, preset, thread_count(threads, pair.shape[0] * pair.shape[1]))
