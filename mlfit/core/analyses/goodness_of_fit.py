"""How far data lies from a fitted distribution, and how families compare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct
from mlfit.core.distributions.bounded import Bounded
from mlfit.core.distributions.family import Family, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.threads import in_order


def distances(
    rows: Block, family: Family, at: Values, steps: Array | None = None
) -> tuple[Array, Array]:
    """Kolmogorov and Smirnov's D, and Anderson and Darling's A².

    `rows` is from `distinct`, and `at` has each dataset's parameters. With `steps`, each value
    stands for all those that round to it.
    """
    segments, values, weights = rows.segments, rows.x[0], rows.row_weights
    at, n = {name: segments.spread(each) for name, each in at.items()}, segments.spread(rows.n)
    through = segments.running(weights)
    before = through - weights
    discrete, ends = family.support.discrete or steps is not None, (values - 1, values)
    if steps is not None:
        ends = values - segments.spread(steps) / 2, values + segments.spread(steps) / 2
    fitted = Bounded(family, at)
    log_lower, log_upper = fitted.log_tails(ends[1])
    just_below, from_here = fitted.log_tails(ends[0]) if discrete else (log_lower, log_upper)
    ks = segments.max(
        np.maximum(np.abs(through / n - np.exp(log_lower)), np.abs(before / n - np.exp(just_below)))
    )
    if discrete:
        sides = (before / n, just_below, from_here), (through / n, log_lower, log_upper)
        return ks, rows.n * _misfit_of_counts(rows, *sides)
    ranks = (through + before) / n
    return ks, -rows.total(1 + ranks * log_lower + (2 - ranks) * log_upper)


def grid_steps(rows: Block) -> Array:
    """The least gap between `distinct` values that repeat often enough to matter, or else 0."""
    gaps = np.diff(rows.x[0], prepend=-np.inf)
    gaps[rows.segments.starts[rows.segments.filled]] = np.inf
    least = rows.segments.min(gaps)
    is_tied = rows.segments.counts < 0.95 * rows.segments.sum(rows.copies)
    return np.where(is_tied & np.isfinite(least), least, 0.0)


def _misfit_of_counts(rows: Block, below: Sequence[Array], above: Sequence[Array]) -> Array:
    """A²/n, with each count that was seen taken at the middle of its step.

    Both have the data's share, and the model's two tails in logs, on that side of each count.
    """

    def area(share: Array, lower: Array, upper: Array) -> Array:
        """The antiderivative of (share - u)²/(u(1 - u)), for the stretches between those."""
        parts = (share**2, lower), (-((1 - share) ** 2), upper)
        return np.asarray(sum(np.where(abs(a) < 1e-20, 0, a * b) for a, b in parts) - np.exp(lower))

    share = (below[0] + above[0]) / 2
    lower, upper = (np.logaddexp(below[at], above[at]) - np.log(2) for at in (1, 2))
    # The step's height, over the product of its tails, from the side where it has digits.
    height = np.where(
        lower < upper,
        2 * np.tanh((above[1] - below[1]) / 2) / np.exp(upper),
        2 * np.tanh((below[2] - above[2]) / 2) / np.exp(lower),
    )
    terms = height * (share - np.exp(lower)) ** 2 + area(*below) - area(*above)
    return np.asarray(replace(rows, weights=None).total(terms) - 1)


def akaike_weights(aics: Array) -> tuple[Array, Array]:
    """Each AIC's lag behind the best, and its share of the evidence, along the first axis."""
    deltas = aics - aics.min(axis=0)
    return deltas, np.exp(-deltas / 2) / np.exp(-deltas / 2).sum(axis=0)


def measured(
    models: Sequence[tuple[Family, Array, Values]], threads: int, rows: Block, datasets: Array
) -> Array:
    """For each dataset, whether any value is no count, its grid, and each family's distances.

    The last of those is the one to test, which allows for the grid.
    """
    shares = np.where(rows.has_fractions, rows.segments.counts / rows.n, 1.0)
    rows = distinct(rows)
    steps = grid_steps(rows)

    def gaps_of(model: tuple[Family, Array, Values]) -> Array:
        family, is_fitted, at = model
        found, gaps = np.flatnonzero(is_fitted[datasets]), np.full((3, len(datasets)), np.nan)
        gaps[:2, found] = distances(
            rows.only(found), family, {k: at[k][datasets[found]] for k in at}
        )
        gaps[2] = gaps[1]
        if len(found := found[steps[found] > 0]) and not family.support.discrete:
            own = {k: at[k][datasets[found]] for k in at}
            gaps[2, found] = distances(rows.only(found), family, own, steps[found])[1]
        gaps[2] *= shares
        return gaps

    other = rows.segments.max((rows.x[0] < 0) | (rows.x[0] != np.floor(rows.x[0])))
    return np.vstack(
        [other, rows.segments.first(rows.x[0]), steps, *in_order(gaps_of, models, threads)]
    ).T
