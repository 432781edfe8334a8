"""The result type that every method, file and picture shares."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sureflow._runtime.cached import cached
from sureflow.errors import InputError

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]

# The arrays beside the vectors: each one's type, and its axes after (H, W).
_ARRAYS: dict[str, tuple[type, tuple[int, ...]]] = {
    "valid": (np.bool_, ()),
    "covariance": (np.float32, (2, 2)),
    "sigma": (np.float32, ()),
    "boundaries": (np.bool_, ()),
    "occluded": (np.bool_, ()),
}
FIELDS = (*_ARRAYS, "cut")


class Measurements(NamedTuple):
    """Vectors at N points at least `step` px apart, each from its own patch of the frames."""

    points: Doubles
    vectors: Doubles
    covariance: Doubles
    """(N, 2, 2), up to a common factor."""
    step: int


class Flow:
    """Motion from a first frame to a second, on the first frame's grid.

    A field that the method or file behind a flow cannot supply is None.

    Parameters
    ----------
    vectors : (H, W, 2) array
        (u, v) = (right, down) in pixels. A NaN, infinite or masked vector becomes zero, with
        `valid` False.
    valid, covariance, boundaries, occluded : arrays, optional
        See the attributes of the same names. All arrays are copied.
    sigma : (H, W) array, optional
        In place of `covariance`, if only the size of the doubt is known.
    cut : bool, optional
        Whether the frames lie on either side of a scene cut.
    """

    vectors: Floats
    """float32 (H, W, 2), always finite."""

    def __init__(
        self,
        vectors: ArrayLike,
        *,
        valid: ArrayLike | None = None,
        covariance: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
        boundaries: ArrayLike | None = None,
        occluded: ArrayLike | None = None,
        cut: bool | None = None,
    ) -> None:
        if covariance is not None and sigma is not None:
            raise InputError("give a covariance or a sigma, not both")
        self.vectors, known = _finite_vectors(vectors)
        given = zip(_ARRAYS, (valid, covariance, sigma, boundaries, occluded), strict=True)
        fields = {name: _field(name, data, self.shape) for name, data in given if data is not None}
        fields["valid"] = known & fields.get("valid", True)
        self._supply: Callable[[str], Any] = {**fields, "cut": cut}.get

    @classmethod
    def deferred(cls, vectors: Floats, supply: Callable[[str], Any]) -> Self:
        """Adopt finite vectors unchecked, and get other fields from `supply(name)` on first use."""
        flow = cls.__new__(cls)
        flow.vectors, flow._supply = vectors, supply
        return flow

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width of the frames."""
        return self.vectors.shape[0], self.vectors.shape[1]

    @cached
    def valid(self) -> Bools:
        """bool (H, W): False at masked or NaN input, at a cut, or where a file says unknown."""
        valid: Bools | None = self._supply("valid")
        return np.ones(self.shape, bool) if valid is None else valid

    @cached
    def covariance(self) -> Floats | None:
        """float32 (H, W, 2, 2) in px², whose 90% ellipse holds the truth 90% of the time."""
        covariance: Floats | None = self._supply("covariance")
        return covariance

    @cached
    def sigma(self) -> Floats | None:
        """float32 (H, W) in px: the square root of the covariance's trace."""
        sigma: Floats | None = self._supply("sigma")  # the engine has it without the covariance
        if sigma is None and self.covariance is not None:
            sigma = sigma_of(self.covariance)
        return sigma

    @cached
    def boundaries(self) -> Bools | None:
        """bool (H, W): thin motion boundaries."""
        boundaries: Bools | None = self._supply("boundaries")
        return boundaries

    @cached
    def occluded(self) -> Bools | None:
        """bool (H, W): hidden in the second frame, or gone from it."""
        occluded: Bools | None = self._supply("occluded")
        return occluded

    @cached
    def cut(self) -> bool | None:
        """Whether the frames lie on either side of a scene cut, so that nothing corresponds."""
        cut = self._supply("cut")
        return None if cut is None else bool(cut)

    @cached
    def repeated(self) -> bool | None:
        """Whether the two frames were identical, so that zero flow says nothing of the scene."""
        repeated: bool | None = self._supply("repeated")
        return repeated

    def covariance_at(self, points: ArrayLike) -> Floats | None:
        """The (N, 2, 2) covariance at (N, 2) pixels (x, y), without making the whole field.

        A flow that has only its sigma gives round ellipses.
        """
        pixels = np.clip(np.rint(points), 0, np.subtract(self.shape[::-1], 1)).astype(np.intp)
        x, y = pixels.reshape(-1, 2).T
        if "covariance" not in vars(self) and (read := self._supply("covariance_reader")):
            found: Floats = read(x, y)
            return found
        if self.covariance is not None:
            return self.covariance[y, x]
        if self.sigma is None:
            return None
        return (self.sigma[y, x, None, None] ** 2 / 2 * np.eye(2)).astype(np.float32)

    def measured_near(self, points: Doubles) -> Measurements | None:
        """What was measured near some (x, y) of the frame, before smoothing.

        Only a preset's own result has this, and only where its vectors have not been edited. It is
        not saved or pickled.
        """
        read = self._supply("measurement_reader")
        return None if read is None else read(points, self.vectors)

    def fields(self) -> dict[str, Any]:
        """The fields that this flow has beside its vectors, as keywords for `Flow`."""
        names = [name for name in FIELDS if name != "sigma" or self.covariance is None]
        return {name: data for name in names if (data := getattr(self, name)) is not None}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.vectors, dtype=dtype, copy=copy)

    def __reduce__(self) -> tuple[Callable[..., Flow], tuple[Floats]]:
        return partial(Flow, **self.fields()), (self.vectors,)

    def __repr__(self) -> str:
        height, width = self.shape
        speeds = np.hypot(self.vectors[..., 0], self.vectors[..., 1])[self.valid]
        if not speeds.size:
            return f"<Flow {width}x{height}, nothing valid>"
        return (
            f"<Flow {width}x{height}, speed median {np.median(speeds):.2f} px, "
            f"max {speeds.max():.2f} px, {speeds.size / self.valid.size:.1%} valid>"
        )

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows."""
        from sureflow.viz import flow_picture

        return flow_picture(self)._repr_png_()


FlowLike: TypeAlias = Flow | ArrayLike


def as_flow(flow: FlowLike) -> Flow:
    """Take a `Flow` as it is, or a bare (H, W, 2) array from any library."""
    return flow if isinstance(flow, Flow) else Flow(flow)


def sigma_of(covariance: Floats) -> Floats:
    """The square root of the trace of each (..., 2, 2) covariance."""
    sigma: Floats = np.sqrt(covariance[..., 0, 0] + covariance[..., 1, 1])
    return sigma


def _finite_vectors(vectors: ArrayLike) -> tuple[Floats, Bools]:
    """A float32 copy with unknown vectors zeroed, and where the vectors are known."""
    array = np.asarray(vectors)
    if array.ndim != 3 or array.shape[2] != 2 or not array.size:
        hint = "; move the (u, v) axis last" if array.ndim == 3 and array.shape[0] == 2 else ""
        raise InputError(f"flow must have shape (H, W, 2), not {array.shape}{hint}")
    if array.dtype.kind not in "iuf":
        raise InputError(f"flow must hold real numbers, not {array.dtype}")
    with np.errstate(over="ignore"):
        copy = array.astype(np.float32, order="C")
    finite = np.isfinite(copy)
    if isinstance(vectors, np.ma.MaskedArray):
        finite &= ~np.ma.getmaskarray(vectors)
    known = finite[..., 0] & finite[..., 1]
    if not known.all():
        copy[~known] = 0
    return copy, known


def _field(name: str, data: ArrayLike, shape: tuple[int, int]) -> NDArray[Any]:
    dtype, axes = _ARRAYS[name]
    array: NDArray[Any] = np.array(data, dtype=dtype, order="C")
    if array.shape != shape + axes:
        raise InputError(f"{name} must have shape {shape + axes}, not {array.shape}")
    return array
