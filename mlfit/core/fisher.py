"""Fisher's exact test on many 2×2 tables at once."""

import numpy as np

from mlfit.core.arrays import Array

_CELLS_AT_ONCE = 1 << 20


def fisher_tails(hits_a: Array, n_a: Array, hits_b: Array, n_b: Array, odds: Array) -> Array:
    """P(at least `hits_b`) and P(at most `hits_b`), as (2, tables), given the margins.

    `odds` is b's odds over a's under the null hypothesis. Counts are whole numbers.
    """
    hits = hits_a + hits_b
    least, most = np.maximum(0, hits - n_a), np.minimum(hits, n_b)
    # The mode solves x(n_a − hits + x) = odds (n_b − x)(hits − x).
    linear, constant = n_a - hits + odds * (n_b + hits), odds * n_b * hits
    root = np.sqrt(np.maximum(linear**2 + 4 * (1 - odds) * constant, 0))
    mode = np.clip(np.rint(np.nan_to_num(2 * constant / (linear + root))), least, most)
    smallest_cell = np.minimum(mode - least, most - mode)
    reach = np.ceil(40 * np.sqrt(smallest_cell) + 200)  # beyond it, probabilities underflow
    start, stop = np.maximum(least, mode - reach), np.minimum(most, mode + reach)

    tails = np.empty((2, len(hits)))
    widths = 2 ** np.ceil(np.log2(stop - start + 1)).astype(int)
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        for some in np.array_split(
            alike, min(len(alike), 1 + len(alike) * width // _CELLS_AT_ONCE)
        ):
            each = some[:, None]
            x = start[each] + np.arange(width)
            step = odds[each] * (n_b[each] - x + 1) * (hits[each] - x + 1)
            step /= x * (n_a[each] - hits[each] + x)
            step[:, 0] = 1
            logs = np.cumsum(np.log(np.where(x <= stop[each], step, 0.0)), axis=1)
            mass = np.exp(logs - logs.max(axis=1, keepdims=True))
            mass /= mass.sum(axis=1, keepdims=True)
            tails[0, some] = (mass * (x >= hits_b[each])).sum(axis=1)
            tails[1, some] = (mass * (x <= hits_b[each])).sum(axis=1)
    return tails
