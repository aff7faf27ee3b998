"""The best mixture of Gaussians: EM from several starts, each finished by Newton's method.

A point holds, for standardised data, the k means, the k log deviations, and the log weights of
every component but the first, against the first.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import binned, quantiles_of
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.numerics.optimise import Peak, maximise
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI

_RANDOM_STARTS = 6
_EM_STEPS = 20
_VALUES_SEARCHED = 3_000  # more are binned until the best start is known
_SMALLEST_DEVIATION = 1e-11
_FEWEST_ROWS = 1.5  # a lighter component has settled on one value, or is fading away


def best_mixture(z: Block, k: int, seed: int) -> Peak:
    """`z` holds sorted, distinct, standardised values."""
    coarse = binned(z, _VALUES_SEARCHED)
    peaks = (_finished(coarse, _after_em(coarse, start)) for start in _starts(coarse, k, seed))
    best = reduce(Peak.better, peaks)
    if coarse is z:
        return best
    return _finished(z, np.where(np.isfinite(best.value)[:, None], best.point, np.nan))


def components(point: Array) -> tuple[Array, Array, Array]:
    """Means, log deviations and log weights, each (k, ...), from points that are (3k − 1, ...)."""
    k = (len(point) + 1) // 3
    return (
        point[:k],
        point[k : 2 * k],
        log_softmax(np.concatenate([np.zeros_like(point[:1]), point[2 * k :]])),
    )


def _starts(z: Block, k: int, seed: int) -> Iterator[Array]:
    def start(means: Array, deviations: Array | float) -> Array:
        return np.hstack(
            [means, np.log(deviations) + np.zeros_like(means), np.zeros((len(means), k - 1))]
        )

    evenly = (np.arange(k) + 0.5) / k
    low, middle, high = quantiles_of(z, [0, 0.5, 1]).T[:, :, None]
    yield start(quantiles_of(z, evenly), 1 / k)
    if k > 1:
        yield start(low + (high - low) * evenly, 1 / k)
        yield start(middle + 0.01 * evenly, np.geomspace(0.3, 2, k))
        for shares in np.random.default_rng(seed).random((_RANDOM_STARTS, k)):
            yield start(quantiles_of(z, shares) + 0.01 * evenly, 0.5 / k)


def _memberships(x: Array, point: Array) -> tuple[Array, Array, Array]:
    """Each row's log density, and its (k, rows) responsibilities and standard scores."""
    means, log_deviations, log_weights = components(point)
    scores = (x - means) * np.exp(-log_deviations)
    logs = log_weights - log_deviations - 0.5 * scores * scores
    peak = logs.max(axis=0)
    shares = np.exp(logs - peak)
    total = shares.sum(axis=0)
    return np.log(total) + peak - LOG_ROOT_TWO_PI, shares / total, scores


def _after_em(z: Block, point: Array) -> Array:
    def terms(x: Array, at: Array) -> Array:
        _, shares, scores = _memberships(x, at)
        return np.concatenate([shares, shares * scores, shares * scores * scores])

    for _ in range(_EM_STEPS):
        means, log_deviations, _ = components(point.T)
        size, first, second = np.split(z.accumulate(terms, point).T, 3)
        shift = first / size
        narrowing = 0.5 * np.log(np.maximum(second / size - shift * shift, 1e-12 * shift * shift))
        means = means + shift * np.exp(log_deviations)
        point = np.concatenate([means, log_deviations + narrowing, np.log(size[1:] / size[0])]).T
    return point


def _finished(z: Block, start: Array) -> Peak:
    def collapsed(active: Array, point: Array, fewest: float = _FEWEST_ROWS / 2) -> Array:
        _, log_deviations, log_weights = components(point.T)
        narrow = log_deviations < np.log(_SMALLEST_DEVIATION)
        return np.asarray((narrow | (np.exp(log_weights) * z.n[active] < fewest)).any(axis=0))

    everything = np.arange(len(start))
    start = np.where(collapsed(everything, start)[:, None], np.nan, start)
    peak = maximise(lambda active, point: _objective(z.only(active), point), start, collapsed)
    unsound = collapsed(everything, peak.point, _FEWEST_ROWS)
    return Peak(peak.point, np.where(unsound, -np.inf, peak.value), peak.information)


def _objective(z: Block, point: Array) -> tuple[Array, Array, Array]:
    """Louis's identity: the complete data's information, less the unknown memberships'."""
    k = (point.shape[1] + 1) // 3
    pairs = np.triu_indices(3 * k)

    def terms(x: Array, at: Array) -> Array:
        density, shares, scores = _memberships(x, at)
        squares = scores * scores
        slopes = np.concatenate([shares * scores, shares * (squares - 1), shares])
        bends = [shares * scores * (squares - 3), shares * ((squares - 1) ** 2 - 2 * squares)]
        return np.concatenate([density[None], slopes, *bends, slopes[pairs[0]] * slopes[pairs[1]]])

    sums = z.accumulate(terms, point) / z.n[:, None]
    by_mean, by_deviation, shares, mixed, bend = np.split(sums[:, 1 : 5 * k + 1], 5, axis=1)
    _, log_deviations, log_weights = (each.T for each in components(point.T))
    weights, own = np.exp(log_weights), np.arange(k)
    information = np.zeros((len(point), 3 * k, 3 * k))
    information[:, pairs[0], pairs[1]] = sums[:, 5 * k + 1 :]
    blocks = {
        (0, 0): by_deviation,
        (0, 1): mixed,
        (0, 2): by_mean,
        (1, 1): bend,
        (1, 2): by_deviation,
        (2, 2): shares - weights,
    }
    for (row, column), values in blocks.items():
        information[:, row * k + own, column * k + own] -= values
    information += np.triu(information, 1).swapaxes(1, 2)
    information[:, 2 * k :, 2 * k :] -= weights[:, :, None] * weights[:, None, :]
    # So far each mean is in units of its own deviation, and the first weight is free too.
    units = np.hstack([np.exp(-log_deviations), np.ones((len(point), 2 * k))])
    free = np.delete(np.arange(3 * k), 2 * k)
    gradient = np.hstack([by_mean, by_deviation, shares - weights]) * units
    information *= units[:, :, None] * units[:, None, :]
    return sums[:, 0], gradient[:, free], information[:, free[:, None], free]
