"""Fit a motion model to samples of flow, with errors that allow for their correlation."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import scipy  # which loads its parts only when they are used

from sureflow.analysis.samples import Doubles, Samples
from sureflow.flow import Bools

ModelName: TypeAlias = Literal["translation", "rigid", "similarity", "affine", "homography"]

PARAMETERS: dict[ModelName, int] = {
    "translation": 2,
    "rigid": 3,
    "similarity": 4,
    "affine": 6,
    "homography": 8,
}
OUTLIER = 4.0  # deviations
FINEST = 0.01  # px: no flow is trusted further, so that exact input divides by no zero

_TRIALS = 32
_JUDGES = 250  # samples that score a trial
_ROUNDS = 3  # of reweighting
_QUARTILE = math.sqrt(-2 * math.log(0.75))  # the lower one of a 2-D unit Gaussian's length
_PATCH = 20.0  # px: errors are shared over a square of about this side
_BLOCKS = 4  # along a side, at most
_PRIOR_BLOCKS = 2  # what the flow's own covariance is worth beside the scatter between blocks
# Samples that agree far better than their covariance lets one expect lower it, but only so far:
# the flow of a blank wall is smooth too.
_USUAL_MISFIT, _LEAST_LEVEL = 0.1, 0.1  # both as shares of that covariance


class Model(NamedTuple):
    """Flow as a linear function of parameters, in coordinates (point - `centre`) / `radius`.

    The first two parameters are the vector at the centre. A similarity's next two are its
    expansion and its clockwise turn, both times `radius`. A rigid motion has the vector and the
    turn of Cayley's form, which is linear in the middle of each vector.
    """

    name: ModelName
    centre: Doubles
    radius: float

    def design(self, samples: Samples) -> Doubles:
        """(N, 2, P), which gives the vectors when applied to the parameters."""
        x, y = ((samples.points - self.centre) / self.radius).T
        one, zero = np.ones_like(x), np.zeros_like(x)
        columns = [(one, zero), (zero, one)]
        if self.name == "rigid":
            half_u, half_v = samples.vectors.T / (2 * self.radius)
            columns += [(-y - half_v, x + half_u)]
        elif self.name == "similarity":
            columns += [(x, y), (-y, x)]
        elif self.name != "translation":
            columns += [(x, zero), (zero, x), (y, zero), (zero, y)]
        if self.name == "homography":  # exact, once multiplied through by its denominator
            to_x, to_y = (x, y) + samples.vectors.T / self.radius
            columns += [(-x * to_x, -x * to_y), (-y * to_x, -y * to_y)]
        return np.ascontiguousarray(np.array(columns).T)

    def matrix(self, parameters: Doubles) -> Doubles:
        """The 3x3 map of (x, y, 1) from the first frame to the second."""
        change, scaled = np.zeros((3, 3)), parameters / self.radius
        change[:2, 2] = scaled[:2]
        if self.name == "rigid":
            change[:2, :2] = [[0, -scaled[2]], [scaled[2], 0]]
            change[:2] = np.linalg.solve(np.eye(2) - change[:2, :2] / 2, change[:2])
        elif self.name == "similarity":
            change[:2, :2] = [[scaled[2], -scaled[3]], [scaled[3], scaled[2]]]
        elif self.name != "translation":
            change[:2, :2] = scaled[2:6].reshape(2, 2).T
        if self.name == "homography":
            change[2, :2] = scaled[6:]
        outward = np.diag([self.radius, self.radius, 1])
        outward[:2, 2] = self.centre
        matrix: Doubles = outward @ (np.eye(3) + change) @ np.linalg.inv(outward)
        return matrix


class Errors(NamedTuple):
    """The covariance of some parameters, and the degrees of freedom that it was estimated with."""

    covariance: Doubles
    freedom: float

    def margin(self, level: float = 0.9) -> Doubles:
        """Half the width of each parameter's interval."""
        deviations: Doubles = np.sqrt(np.diag(self.covariance))
        return deviations * float(scipy.special.stdtrit(self.freedom, (1 + level) / 2))


class Fit(NamedTuple):
    """A model's parameters, and how the samples agree with them."""

    model: Model
    parameters: Doubles
    samples: Samples
    scatter: float
    """px: how far agreeing vectors stray from the model along each axis."""
    inliers: Bools
    jacobian: Doubles
    """(N, 2, P), whitened and weighted like `residuals`."""
    residuals: Doubles

    def errors(self) -> Errors:
        return correlated_errors(self.jacobian, self.residuals, self.samples)


def robust_fit(samples: Samples, name: ModelName) -> Fit | None:
    """The motion that most samples share; None if they cannot determine the model."""
    if (model := model_for(samples, name)) is None:
        return None
    design = model.design(samples)
    # A vector that knows little neither starts a trial nor sets the scale.
    variance = samples.variance
    sureness = 1 / (variance + 4 * np.sort(variance)[samples.count // 10] + FINEST**2)
    sureness /= sureness.sum()
    parameters = _best_trial(design, samples, sureness)
    for _ in range(_ROUNDS):
        misfit = samples.vectors - _predicted(design, parameters)
        scatter = max(_lower_quartile(np.hypot(*misfit.T), sureness) / _QUARTILE, FINEST)
        whitening = _whitening(samples, scatter)
        distances = np.hypot(*_applied(whitening, misfit).T)
        roots = np.maximum(1 - (distances / OUTLIER) ** 2, 0)  # of Tukey's biweight
        before = parameters
        parameters, *solved = _solve(design, samples, whitening * roots[:, None, None])
        if np.abs(parameters - before).max() < scatter / 4:
            break
    return Fit(model, parameters, samples, scatter, roots > 0, *solved)


def correlated_errors(jacobian: Doubles, residuals: Doubles, samples: Samples) -> Errors:
    """The errors of a least-squares solution, from its (N, K, P) Jacobian and (N, K) residuals.

    Neighbouring vectors share their errors, so the count of samples says little. This pools two
    estimates: the samples' covariance with one independent sample for each patch, and a jackknife
    that leaves out a large block at a time, which sees whatever correlation there really is.
    """
    spans = np.ptp(samples.points, axis=0) + samples.step
    counts = np.clip(spans // _PATCH, 2, _BLOCKS)
    column, row = ((samples.points - samples.points.min(axis=0)) * counts // spans).T
    block = (column * _BLOCKS + row).astype(np.uint8)
    order, size = block.argsort(kind="stable"), jacobian.shape[2]
    terms = np.dstack([jacobian, residuals])[order]
    blocks = np.split(terms, np.flatnonzero(np.diff(block[order])) + 1)
    products = np.array([(rows := each.reshape(-1, size + 1)).T @ rows for each in blocks])
    information, scores = products[:, :size, :size], products[:, :size, size]
    whole = information.sum(axis=0)
    shifts = _applied(_inverse(whole - information), scores)
    shares = np.trace(information, axis1=1, axis2=2) / (np.trace(whole) or 1)
    freedom = 1 / ((shares**2).sum() or 1) - 1
    jackknife = shifts.T @ shifts * freedom / (freedom + 1)
    sharing = np.clip((_PATCH / samples.step) ** 2, 1, samples.count)
    level = np.clip(np.mean(residuals**2) / _USUAL_MISFIT, _LEAST_LEVEL, 1)
    pooled = _PRIOR_BLOCKS * level * sharing * _inverse(whole) + freedom * jackknife
    return Errors(pooled / (_PRIOR_BLOCKS + freedom), _PRIOR_BLOCKS + freedom)


def model_for(samples: Samples, name: ModelName) -> Model | None:
    """The model centred on the samples; None if they cannot determine it."""
    if 2 * samples.count < PARAMETERS[name]:
        return None
    centre = samples.points.mean(axis=0)
    offsets = samples.points - centre
    narrow, wide = np.linalg.eigvalsh(offsets.T @ offsets / samples.count)
    if PARAMETERS[name] > 4 and narrow < 1e-6:  # all on one line
        return None
    return Model(name, centre, max(math.sqrt(narrow + wide), 1))


def _best_trial(design: Doubles, samples: Samples, sureness: Doubles) -> Doubles:
    """Of the models that grow from a few random samples each, the likeliest under Cauchy noise."""
    rng, size = np.random.default_rng(0), design.shape[2]
    judges = rng.permutation(samples.count)[:_JUDGES]
    rows, targets = design[judges], samples.vectors[judges]
    noise, chances = samples.variance[judges] + FINEST**2, sureness[judges] / sureness[judges].sum()
    normals = (rows.transpose(0, 2, 1) @ rows).reshape(len(judges), -1)
    moments = _applied(rows.transpose(0, 2, 1), targets)
    drawn = rng.choice(len(judges), (_TRIALS, (size + 1) // 2), p=chances)
    weights = np.zeros((_TRIALS, len(judges)))
    np.put_along_axis(weights, drawn, 1e4, axis=1)
    # Half take the neighbours of one sample instead, which are likely to move as it does.
    places = samples.points[judges] @ (1, 1j)
    apart = abs(places - places[drawn[::2, :1]])
    weights[::2] = (apart <= np.sort(apart)[:, len(judges) // 6, None]) / noise
    for _ in range(_ROUNDS):
        trials = _applied(_inverse((weights @ normals).reshape(-1, size, size)), weights @ moments)
        squares = (trials @ rows.reshape(-1, size).T - targets.ravel()) ** 2
        weights = 1 / (squares[:, ::2] + squares[:, 1::2] + noise)
    best: Doubles = trials[np.log(weights).sum(axis=1).argmax()]
    return best


def _whitening(samples: Samples, scatter: float) -> Doubles:
    """The inverse Cholesky factor of each covariance, once `scatter` is added to it."""
    xx, xy, _, yy = (samples.covariance + scatter**2 * np.eye(2)).reshape(-1, 4).T
    first, second = 1 / np.sqrt(xx), 1 / np.sqrt(np.maximum(yy - xy**2 / xx, scatter**2))
    return np.column_stack([first, 0 * xx, -second * xy / xx, second]).reshape(-1, 2, 2)


def _solve(design: Doubles, samples: Samples, roots: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Weighted least squares: the parameters, the weighted design and the weighted residuals."""
    jacobian, target = roots @ design, _applied(roots, samples.vectors)
    rows = jacobian.reshape(-1, jacobian.shape[2])
    parameters = _inverse(rows.T @ rows) @ (target.ravel() @ rows)
    return parameters, jacobian, target - _predicted(jacobian, parameters)


def _inverse(information: Doubles) -> Doubles:
    """A direction without information gets a huge variance rather than an error."""
    ridge = 1e-12 * (1 + np.trace(information, axis1=-2, axis2=-1))[..., None, None]
    return np.linalg.inv(information + ridge * np.eye(information.shape[-1]))


def _applied(matrices: Doubles, vectors: Doubles) -> Doubles:
    products: Doubles = np.einsum("nij,nj->ni", matrices, vectors)
    return products


def _predicted(design: Doubles, parameters: Doubles) -> Doubles:
    """As `design @ parameters`, in one product rather than one for each sample."""
    return (design.reshape(-1, len(parameters)) @ parameters).reshape(-1, 2)


def _lower_quartile(values: Doubles, shares: Doubles) -> float:
    order = values.argsort()
    return float(values[order[shares[order].cumsum().searchsorted(0.25)]])
