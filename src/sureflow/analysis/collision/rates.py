"""From a growth and its error to a state and a time."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow.analysis.collision.growth import OBLIQUE, Growths
from sureflow.flow import Bools, Doubles

State: TypeAlias = Literal["approaching", "receding", "still", "clear", "unknown"]

HORIZON = 1000  # frames: a surface that takes longer to arrive, or to double its distance, is still
# Deviations for 90% and for 99%, of an error whose own size is known only roughly.
LIKELY, SURE = 1.8, 3.0

_PATCH, _MEASURED_PATCH = 20.0, 7.0  # px over which vectors share their errors, and measurements
# Vectors that agree far better than their covariance lets one expect lower it, but only so far:
# the flow of a blank wall is smooth too. Both are shares of that covariance.
_USUAL_MISFIT, _LEAST_LEVEL = 0.25, 0.1
_BIAS = 0.02  # of the growth: what aliasing adds to all the measurements alike
_STILL_FLAT = 0.5  # of what they gain on the smoothed flow: noise flattens the measurements too
_FLATTENING = 0.06  # of the growth: what smoothing may have taken, where nothing shows how much
_LEAST_SHARE = 0.4  # of the smoothed flow's variance, which a blank wall's measurements understate
_STATES = np.array(["unknown", "still", "approaching", "receding"])


class Doubt(NamedTuple):
    """What may be left of a rotation once it is removed, for each px from the principal point."""

    bending: float
    """Growth, from a lens that is not as assumed."""
    ripple: float
    """px, from the blur and the errors that come with a large motion."""


class Rates(NamedTuple):
    """For each surface, its growth a frame and its slant, with their deviations."""

    rate: Doubles
    deviation: Doubles
    slant: Doubles
    slant_deviation: Doubles

    def least(self) -> Doubles:
        return self.rate - SURE * self.deviation

    def upright(self) -> Bools:
        """Whether each stands across the path, rather than lying along it like the ground."""
        return (self.slant < OBLIQUE) & (self.slant + self.slant_deviation < 1)

    def oblique(self) -> Bools:
        """Whether each lies along the path. A surface that shows too little is neither."""
        return (self.slant > OBLIQUE) & (self.slant > LIKELY * self.slant_deviation)

    def states(self) -> NDArray[np.str_]:
        size, margin = abs(self.rate), SURE * self.deviation
        changing = (size > margin) & (size * HORIZON > 1)
        return _STATES[((size + margin) * HORIZON < 1) + changing * (2 + (self.rate < 0))]

    def times(self) -> Doubles:
        """(N, 3): the frames that are left, and the ends of their 90% interval."""
        states = self.states()[:, None]
        rates = self.rate[:, None] + LIKELY * self.deviation[:, None] * (0, 1, -1)
        finite = (states == "approaching") | (rates > 0) & (False, True, False)
        times = np.divide(1, rates, out=np.full_like(rates, np.inf), where=finite)
        return np.where(states == "unknown", np.nan, times)


def smoothed_rates(growths: Growths, step: int, doubt: Doubt) -> Rates:
    """From a flow's own vectors, `step` px apart."""
    return _rates(growths, _smoothed_level(growths, step), _FLATTENING * growths.rate, doubt)


def measured_rates(
    growths: Growths, step: int, smoothed: Growths, smoothed_step: int, doubt: Doubt
) -> Rates:
    """From what was measured before smoothing, which flattens growth where texture is weak."""
    level = growths.misfit * max((_MEASURED_PATCH / step) ** 2, 1)
    least = _smoothed_level(smoothed, smoothed_step) * smoothed.rate_variance
    gain = _STILL_FLAT * (growths.rate - smoothed.rate)
    shortfall = np.maximum(_LEAST_SHARE * least - level * growths.rate_variance, 0)
    return _rates(growths, level, np.sqrt(shortfall + gain**2 + (_BIAS * growths.rate) ** 2), doubt)


def _smoothed_level(growths: Growths, step: int) -> Doubles:
    sharing = max((_PATCH / step) ** 2, 1)
    return np.maximum(growths.misfit / _USUAL_MISFIT, _LEAST_LEVEL) * sharing


def _rates(growths: Growths, level: Doubles, bias: Doubles, doubt: Doubt) -> Rates:
    aside = growths.x**2 + growths.y**2
    turned = doubt.bending**2 * (aside + growths.radius**2 / 16)
    turned += aside * (doubt.ripple / growths.radius) ** 2
    deviation = np.sqrt(level * growths.rate_variance + bias**2 + turned)
    return Rates(growths.rate, deviation, growths.slant, np.sqrt(level * growths.slant_variance))
