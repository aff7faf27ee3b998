"""Fisher's exact test on many 2×2 tables at once."""

import numpy as np

from mlfit.core.numerics.arrays import Array

_CELLS_AT_ONCE = 1 << 20
_LARGEST_SUMMED = 1e8  # once every cell is past this, the sum is long and all but Gaussian


def fisher_tails(hits_a: Array, n_a: Array, hits_b: Array, n_b: Array, odds: Array) -> Array:
    """P(at least `hits_b`) and P(at most `hits_b`), as (2, tables), given the margins.

    `odds` is b's odds over a's under the null hypothesis. Counts are whole numbers.
    """
    hits = hits_a + hits_b
    least, most = np.maximum(0, hits - n_a), np.minimum(hits, n_b)
    # The mode solves x(n_a − hits + x) = odds (n_b − x)(hits − x).
    linear, constant = n_a - hits + odds * (n_b + hits), odds * n_b * hits
    root = np.sqrt(np.maximum(linear**2 + 4 * (1 - odds) * constant, 0))
    centre = np.nan_to_num(2 * constant / (linear + root))
    mode = np.clip(np.rint(centre), least, most)
    smallest_cell = np.minimum(mode - least, most - mode)
    reach = np.ceil(40 * np.sqrt(smallest_cell) + 200)  # beyond it, probabilities underflow
    start, stop = np.maximum(least, mode - reach), np.minimum(most, mode + reach)

    tails, vast = np.empty((2, len(hits))), smallest_cell > _LARGEST_SUMMED
    if vast.any():
        from scipy.special import ndtr

        cells = np.array([centre, n_b - centre, hits - centre, n_a - hits + centre])
        gaps = np.array([centre - hits_b, hits_b - centre]) + 0.5
        tails[:, vast] = ndtr(gaps * np.sqrt((1 / cells).sum(axis=0)))[:, vast]
    widths = np.where(vast, 0, 2 ** np.ceil(np.log2(stop - start + 1))).astype(int)
    for width in np.unique(widths[~vast]):
        alike = np.flatnonzero(widths == width)
        parts = min(len(alike), 1 + len(alike) * width // _CELLS_AT_ONCE)
        for some in np.array_split(alike, parts):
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
