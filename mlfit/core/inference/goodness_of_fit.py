"""How far data lies from a fitted distribution, and how families compare."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Family, Values
from mlfit.core.numerics.arrays import Array


def distances(rows: Block, family: Family, at: Values) -> tuple[Array, Array]:
    """Kolmogorov and Smirnov's D, and Anderson and Darling's A², which counts do not have.

    `rows` is from `distinct`, and `at` has each dataset's parameters.
    """
    segments, values, weights = rows.segments, rows.x[0], rows.row_weights
    at, n = {name: segments.spread(each) for name, each in at.items()}, segments.spread(rows.n)
    running = np.cumsum(weights)
    through = running - segments.spread(segments.first(running - weights))
    before = through - weights
    log_lower, log_upper = family.log_tails(values, at)
    discrete = family.support.discrete
    just_below = family.log_tails(values - 1, at)[0] if discrete else log_lower
    ks = segments.max(
        np.maximum(np.abs(through / n - np.exp(log_lower)), np.abs(before / n - np.exp(just_below)))
    )
    if discrete:
        return ks, np.full(len(ks), np.nan)
    ranks = (through + before) / n
    return ks, -rows.total(1 + ranks * log_lower + (2 - ranks) * log_upper)


def akaike_weights(aics: Array) -> tuple[Array, Array]:
    """Each AIC's lag behind the best, and its share of the evidence, along the first axis."""
    deltas = aics - aics.min(axis=0)
    return deltas, np.exp(-deltas / 2) / np.exp(-deltas / 2).sum(axis=0)
