"""The data's own quantiles, each before the fitted one."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import quantiles_of, ranked
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import Interval
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.fits import Flags
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.result import Notice
from mlfit.core.spec.spec import Asked
from mlfit.core.summaries.sketch import Sketch

_NO_SKETCH = Notice(
    "no-sketch",
    "the data's quantiles are null, as a shard has no sketch; fit it again with --quantiles",
    is_note=True,
)


def beside_data_quantiles(
    fitted: Mapping[Names, Estimate], asked: Asked, sketch: Sketch | None, level: float | None
) -> tuple[dict[Names, Estimate], Flags]:
    """With notes on their null ends. There is no `sketch` of rows that are ranges."""
    found, notes = dict[Names, Estimate](), []
    if sketch:
        notes.append((sketch.rows.segments.counts == 0, _NO_SKETCH))
    ordered = sketch.rows if sketch and len(sketch.rows) else None
    for share, (modelled, estimate) in zip(asked.quantiles, fitted.items(), strict=True):
        names, unknown = (
            Names.every("quantile", *modelled.axes),
            np.full(len(estimate.value), np.nan),
        )
        value, interval = unknown if ordered is None else quantiles_of(ordered, [share])[:, 0], None
        if sketch and ordered is not None and level:
            cause = "rows in runs are not independent" if asked.run else "there are too few rows"
            ends = (unknown, unknown) if asked.run else _order_interval(ordered, share, level)
            low, high = ends
            interval = Interval(
                low - abs(low) * sketch.blur, high + abs(high) * sketch.blur, "exact"
            )
            for side, end in zip(("lower", "upper"), ends, strict=True):
                message = f"{', '.join(names)} has no {side} end, as {cause}"
                is_open = np.isnan(end) & ~np.isnan(value)
                notes.append((is_open, Notice("open-interval", message, is_note=True)))
        found |= {names: Estimate(value, interval=interval), modelled: estimate}
    return found, notes


def _order_interval(rows: Block, share: float, level: float) -> tuple[Array, Array]:
    """The two of the `distinct` rows' values that enclose a quantile, if there are such."""
    from scipy.special import betainc

    n, tail = np.floor(rows.n), (1 - level) / 2

    def outside(chance: float) -> Array:
        """The largest k for which fewer than k of n events is no likelier than the tail."""
        low, high = np.zeros(len(n)), n + 1
        while (high - low > np.maximum(np.spacing(high), 1)).any():
            middle = np.maximum(np.floor((low + high) / 2), 1)
            rare = (middle <= n) & (betainc(n - middle + 1, middle, 1 - chance) <= tail)
            low, high = np.where(rare, middle, low), np.where(rare, high, middle)
        return np.where(low > 0, low, np.nan)

    return ranked(rows, outside(share)), ranked(rows, n + 1 - outside(1 - share))
