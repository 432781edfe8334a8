"""What each network is fitted to lower: the error after the stage that uses its outputs.

The stages are restated here in JAX, because the kernels have no gradients.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
import optax

from sureflow.engine.smooth.propagate import ISOTROPY
from sureflow.engine.uncertainty.judge import LEAST_VARIANCE, SHAPES
from sureflow.metrics import ellipse_radius

COVERAGE = 0.93  # above 0.9, as footage is harder than the scenes that the ellipses are fitted to
_JACOBI_STEPS = 12  # about what the kernel's over-relaxed sweeps achieve


def propagation_loss(outputs, batch):
    """Endpoint error after one round of `engine.propagate`."""
    return _error(jax.vmap(propagated)(outputs, batch), batch) + _drift(outputs)


def relaxation_loss(outputs, batch):
    """Endpoint error after `engine.relax`."""
    return _error(jax.vmap(relaxed)(outputs, batch), batch) + _drift(outputs)


def choice_loss(outputs, batch):
    """Endpoint error after `engine.sharpen`, were it to choose by chance and favour the cheap."""
    regrets = batch["costs"] - batch["costs"].min(-1, keepdims=True)
    return 30 * (jax.nn.softmax(-outputs[..., 0]) * regrets).sum(-1).mean()


def fusion_loss(outputs, batch):
    """Endpoint error after `engine.tracking.fuse`."""
    shares = 1 / (1 + jnp.exp2(outputs[..., None]))
    moves = batch["moves"].reshape(*outputs.shape, 2)
    return _error(batch["flow"] + (shares * moves).sum(-2), batch)


def judgement_loss(outputs, batch):
    """For `engine.fields.judge`: the size of the ellipses, and two cross-entropies."""
    trace, area, distance = ellipses(outputs, batch)
    # The pinball loss for a quantile of the distance's logarithm, with its corner rounded.
    outside = jax.nn.softplus(4 * jnp.log(distance + 1e-6)) / 4
    size = jnp.log(trace) + jnp.log(area) / 2 + outside / 0.12
    # A quantile is blind to rare large errors, so sigma also has to follow the mean error.
    ratio = jnp.sqrt((batch["miss"] ** 2).sum(-1) / trace + 1e-9)
    size += 6 * jnp.log(trace) + 96 * jnp.log1p(ratio / 6)
    marks = optax.sigmoid_binary_cross_entropy(outputs[..., SHAPES + 1 :], batch["marks"])
    return 0.05 * size.mean() + marks.sum(-1).mean()


def ellipses(outputs, batch):
    """The covariance's trace, its determinant over the trace squared, and where the truth lies:
    its squared Mahalanobis distance, as a share of the 90% ellipse's."""
    amounts = jnp.exp2(outputs[..., 1 : SHAPES + 1])
    circle, shapes = jnp.exp2(outputs[..., 0]) + LEAST_VARIANCE, batch["shapes"]
    trace = circle + amounts.sum(-1)
    xx = (circle / 2 + (amounts * shapes[..., 0::2]).sum(-1)) / trace + 5e-4
    xy, yy = (amounts * shapes[..., 1::2]).sum(-1) / trace, 1.001 - xx
    u, v, area = batch["miss"][..., 0], batch["miss"][..., 1], xx * yy - xy * xy
    distance = (yy * u * u - 2 * xy * u * v + xx * v * v) / (area * trace)
    return trace, area, distance / ellipse_radius() ** 2


def _drift(outputs):
    """Only the ratios of the precisions matter, so hold their scale still."""
    return 1e-3 * outputs[..., 0].mean() ** 2


def _error(flow, sample):
    distance = jnp.sqrt(((flow - sample["truth"]) ** 2).sum(-1, keepdims=True) + 1e-5)
    return (distance * sample["weight"]).mean()


def propagated(outputs, sample):
    trust, hold = jnp.exp2(outputs[..., :1]) * sample["usable"], jnp.exp2(outputs[..., 1:2])
    right, down = (1 / (1 + jnp.exp2(outputs[..., k : k + 1])) for k in (2, 3))
    precision, hold = _precision(sample["shape"]) * trust, hold + ISOTROPY * trust
    pull = _times(precision, sample["mean"]) + hold * sample["flow"]
    precision += hold * jnp.array([1, 0, 1])
    place = jnp.stack(jnp.indices(trust.shape[:2], jnp.float32)[::-1], -1)
    own = jnp.concatenate([precision, pull, _trace(precision) * place], -1)

    along_rows = _diffused(own.swapaxes(0, 1), right.swapaxes(0, 1)).swapaxes(0, 1)
    total = _diffused(along_rows, down)
    total /= _trace(total)
    away, slope = 8 * (place - total[..., 5:]) / (1 + jnp.exp2(outputs[..., 4:])), sample["slope"]
    carried = slope[..., :2] * away[..., :1] + slope[..., 2:] * away[..., 1:]
    return _solved(total[..., :3], total[..., 3:5]) + carried


def _diffused(values, ties):
    def onward(carried, cell):
        return (carried + cell[0]) * cell[1], carried

    def backward(carried, cell):
        total = cell[0] + carried * cell[1]
        return total, total

    nothing = jnp.zeros_like(values[0])
    before = jax.lax.scan(onward, nothing, (values, ties))[1]
    return before + jax.lax.scan(backward, nothing, (values, ties), reverse=True)[1]


def relaxed(outputs, sample):
    # Planes first: XLA vectorises along the last axis.
    trust, right, down = jnp.exp2(jnp.moveaxis(outputs, -1, 0))
    right, down = right.at[:, -1].set(0), down.at[-1].set(0)
    left, up = jnp.roll(right, 1, -1), jnp.roll(down, 1, -2)
    precision = _precision(sample["shape"]) * trust[..., None] * sample["usable"]
    pull = jnp.moveaxis(_times(precision, sample["mean"]), -1, 0)
    still = 0.1 * (left + right + up + down) + 1e-3 * trust  # damps Jacobi's chequerboard
    ties = left + right + up + down + still
    xx, xy, yy = (
        precision[..., 0] / ties + 1,
        precision[..., 1] / ties,
        precision[..., 2] / ties + 1,
    )
    xx, xy, yy = jnp.stack([xx, xy, yy]) / ((xx * yy - xy * xy) * ties)

    def sweep(flow, _):
        force = pull + still * flow + left * jnp.roll(flow, 1, -1) + right * jnp.roll(flow, -1, -1)
        u, v = force + up * jnp.roll(flow, 1, -2) + down * jnp.roll(flow, -1, -2)
        return jnp.stack([yy * u - xy * v, xx * v - xy * u]), None

    start = jnp.moveaxis(sample["flow"], -1, 0)
    return jnp.moveaxis(jax.lax.scan(sweep, start, length=_JACOBI_STEPS)[0], 0, -1)


def _precision(shape):
    xx, xy = shape[..., 0], shape[..., 1]
    return jnp.stack([xx, xy, 1 - xx], -1)


def _trace(matrix):
    return matrix[..., :1] + matrix[..., 2:3]


def _times(matrix, vector):
    return matrix[..., :2] * vector[..., :1] + matrix[..., 1:3] * vector[..., 1:]


def _solved(matrix, vector):
    adjugate = matrix[..., ::-1] * jnp.array([1, -1, 1])
    return _times(adjugate, vector) / (matrix[..., :1] * matrix[..., 2:] - matrix[..., 1:2] ** 2)
