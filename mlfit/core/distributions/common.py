"""What several families share: quantiles by bisection, the ends of counts, and guesses."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Family, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.summaries.moments import Moments


def bisected_quantile(
    reaches: Callable[[Array], Array], share: Array, low: Any, high: Any, whole: bool
) -> Array:
    """The least x in (low, high] that `reaches` the share. The support has no upper end."""
    below, above, _ = np.broadcast_arrays(low, high, share)
    for _ in range(200):
        middle = np.ceil((below + above) / 2) if whole else below / 2 + above / 2
        if not ((below < middle) & (middle < above)).any():
            break
        reached = reaches(middle)
        below, above = np.where(reached, below, middle), np.where(reached, middle, above)
    return np.where(share == 1, np.inf, np.where(share == 0, 0.0 if whole else -np.inf, above))


def count_quantile(family: Family, share: Array, at: Values, top: Any) -> Array:
    # Rounding must not pass over a count whose tail is exactly the share.
    wanted = np.log(share) * (1 + 1e-14)
    return bisected_quantile(lambda x: family.log_tails(x, at)[0] >= wanted, share, -1, top, True)


def count_tails(x: Array, tails: Callable[[Array], Sequence[Array]]) -> tuple[Array, Array]:
    """Both tails in logs at any `x`, from `tails` of the next count above it."""
    below, beyond = x < 0, x == np.inf
    lower, upper = tails(np.where(below | beyond, 1.0, np.floor(x) + 1))
    return (
        np.where(below, -np.inf, np.where(beyond, 0.0, lower)),
        np.where(below, 0.0, np.where(beyond, -np.inf, upper)),
    )


def mean_and_deviation(rows: Block) -> tuple[Array, Array]:
    moments = Moments.of(rows, brief=True)
    return moments.mean, moments.variance(moments.n)[1]


def positive(guess: Array) -> Array:
    """A guess that overflowed or vanished, brought back among the positive doubles."""
    return np.asarray(np.clip(guess, np.finfo(float).tiny, np.finfo(float).max))


def spread_or_size(spread: Array, centre: Array) -> Array:
    """A guess at a scale. Equal values have no spread, and get one that rounding cannot hide."""
    return positive(np.where(spread > 0, spread, np.where(centre == 0, 1.0, np.abs(centre))))


def relative_misfits(ratios: Array) -> tuple[Array, Array]:
    """Of values over their means, where the deviation is in proportion to the mean."""
    return 2 * (ratios - 1 - np.log(ratios)), (ratios - 1) ** 2


def standardised(x: Array, at: Values) -> Array:
    return np.asarray((x - at["location"]) / at["scale"])
