"""The best mixture of Gaussians: EM from several starts, each finished by Newton's method.

The best peak may still give one cluster two components and two clusters one. So a pair is merged
and a third split, for as long as that climbs.

A point holds, for standardised data, the k means, the k log deviations, and the log weights of
every component but the first, against the first.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import binned, quantiles_of
from mlfit.core.likelihood.likelihood import sums_of_products
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.numerics.optimise import Peak, maximise
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI

_RANDOM_STARTS = 6
_SPREAD_STARTS = 3
_MANY_STARTS, _MOST_WORK = 40, 100_000
_EM_STEPS = 20
_CELLS_IN_PIECE = 1 << 15
_VALUES_SEARCHED = 3_000  # more are binned until the best start is known
_SMALLEST_DEVIATION = 1e-11
_FEWEST_ROWS = 1.5  # a lighter component has settled on one value, or is fading away


def best_mixture(z: Block, k: int, seed: int) -> Peak:
    """`z` holds sorted, distinct, standardised values."""
    coarse = binned(z, _VALUES_SEARCHED)
    peaks = (_finished(coarse, _after_em(coarse, start)) for start in _starts(coarse, k, seed))
    best = reduce(Peak.better, peaks)
    if k > 2:  # two components have no third to split, and the plain starts find both ends
        for start in _spread_starts(coarse, k, seed):
            best = _challenged(coarse, best, start)
        best = _rearranged(coarse, best.better(_from_many(coarse, k, seed)), k)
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


def _spread_starts(z: Block, k: int, seed: int) -> Iterator[Array]:
    """As in k-means++, a value is drawn in proportion to its squared distance from those taken."""
    segments, x = z.segments, z.x[0]
    ranks = np.arange(len(z)) - segments.spread(segments.starts)
    for start in range(_SPREAD_STARTS):
        means, distances = np.empty((len(segments), k)), np.full(len(z), np.inf)
        for place in range(k):
            # A race of exponential waits, so that no dataset's draw depends on the others.
            random = np.random.default_rng([seed, start, place])
            waits = random.exponential(size=segments.counts.max(initial=0))[ranks]
            speeds = z.row_weights * (distances if place else 1) / waits
            won = speeds == segments.spread(segments.max(speeds))
            means[:, place] = segments.max(np.where(won, x, -np.inf))
            distances = np.minimum(distances, (x - segments.spread(means[:, place])) ** 2)
        means.sort(axis=1)
        gaps = np.diff(means, prepend=-np.inf, append=np.inf)
        deviations = np.minimum(gaps[:, :-1], gaps[:, 1:]) / 2
        yield np.hstack([means, np.log(deviations), np.zeros((len(means), k - 1))])


def _from_many(z: Block, k: int, seed: int) -> Peak:
    """Few values have many peaks, and cost little, so they get more starts, as one batch."""
    size, random = len(z.segments), np.random.default_rng([seed, k])
    shares, widths = random.random((2, _MANY_STARTS, k))
    low, high = quantiles_of(z, [0, 1]).T[:, :, None, None]
    means = quantiles_of(z, shares.ravel()).reshape(size, -1, k)
    means = np.where(random.random(shares.shape) < 0.4, low + (high - low) * shares, means)
    starts = np.concatenate(
        [means, np.log(0.05 + widths / 2) + 0 * means, 0 * means[:, :, 1:]], axis=2
    )
    datasets, tried = np.nonzero(
        np.arange(1, _MANY_STARTS + 1) * z.segments.counts[:, None] * k * k <= _MOST_WORK
    )
    best = Peak(starts[:, 0], np.full(size, -np.inf), np.zeros((size, 3 * k - 1, 3 * k - 1)))
    if len(datasets):
        own = z.picked(datasets)
        peaks = _finished(own, _after_em(own, starts[datasets, tried]))
        rising = np.argsort(peaks.value, kind="stable")
        for whole, part in zip(vars(best).values(), vars(peaks).values(), strict=True):
            whole[datasets[rising]] = part[rising]
    return best


def _rearranged(z: Block, best: Peak, k: int) -> Peak:
    climbing = np.isfinite(best.value)
    for _ in range(k):
        before = best.value
        for split in range(k):
            start = np.where(climbing[:, None], _merged_and_split(best.point, split), np.nan)
            best = _challenged(z, best, start)
        climbing = best.value > before
        if not climbing.any():
            break
    return best


def _merged_and_split(point: Array, split: int) -> Array:
    """Component `split` becomes two, and the two others that cost least to merge become one."""
    means, log_deviations, log_weights = (each.T.copy() for each in components(point.T))
    weights, k = np.exp(log_weights), means.shape[1]
    a, b = np.delete(np.arange(k), split)[np.array(np.triu_indices(k - 1, 1))]
    weight = weights[:, a] + weights[:, b]
    share, gap, variances = (
        weights[:, a] / weight,
        means[:, a] - means[:, b],
        np.exp(2 * log_deviations),
    )
    within = share * variances[:, a] + (1 - share) * variances[:, b]
    log_deviation = 0.5 * np.log(within + share * (1 - share) * gap * gap)
    # What the likelihood would lose if the two did not overlap.
    own = weights * (log_weights - log_deviations)
    costs = own[:, a] + own[:, b] - weight * (np.log(weight) - log_deviation)
    rows, pair = np.arange(len(point)), costs.argmin(axis=1)
    kept, freed = (rows, a[pair]), (rows, b[pair])
    means[kept] = (means[:, b] + share * gap)[rows, pair]
    log_deviations[kept], log_weights[kept] = log_deviation[rows, pair], np.log(weight[rows, pair])
    # The halves keep the mean and the variance of the whole: 0.8² + 0.6² = 1.
    step = 0.8 * np.exp(log_deviations[:, split])
    means[freed], means[:, split] = means[:, split] + step, means[:, split] - step
    log_deviations[freed] = log_deviations[:, split] = log_deviations[:, split] + np.log(0.6)
    log_weights[freed] = log_weights[:, split] = log_weights[:, split] - np.log(2)
    return np.hstack([means, log_deviations, log_weights[:, 1:] - log_weights[:, :1]])


def _challenged(z: Block, best: Peak, start: Array) -> Peak:
    """Newton's method costs far more than EM, so it finishes only what EM has taken past `best`."""
    active = np.flatnonzero(np.isfinite(start).all(axis=1) & (z.n > 0))
    if not len(active):
        return best
    some, ahead = z.only(active), np.full_like(start, np.nan)
    point = _after_em(some, start[active])
    value = some.accumulate(lambda x, at: _memberships(x, at)[0][None], point)[:, 0] / some.n
    wins = value > best.value[active] + 1e-9
    ahead[active[wins]] = point[wins]
    return best.better(_finished(z, ahead))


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
    sums, information = np.zeros((len(point), 5 * k + 1)), np.zeros((len(point), 3 * k, 3 * k))
    for touched, piece in z.pieces(max(_CELLS_IN_PIECE // k, 64)):
        density, shares, scores = _memberships(piece.x[0], piece.segments.spread(point[touched]).T)
        squares = scores * scores
        slopes = np.concatenate([shares * scores, shares * (squares - 1), shares])
        bends = [shares * scores * (squares - 3), shares * ((squares - 1) ** 2 - 2 * squares)]
        sums[touched] += piece.total(np.concatenate([density[None], slopes, *bends]).T)
        information[touched] += sums_of_products(piece.segments, slopes, slopes * piece.row_weights)
    sums, information = sums / z.n[:, None], np.triu(information) / z.n[:, None, None]
    by_mean, by_deviation, shares, mixed, bend = np.split(sums[:, 1 : 5 * k + 1], 5, axis=1)
    _, log_deviations, log_weights = (each.T for each in components(point.T))
    weights, own = np.exp(log_weights), np.arange(k)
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
