"""The data's own quantiles, each before the fitted one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import quantiles_of
from mlfit.core.inference.estimates import Estimates
from mlfit.core.inference.intervals import Interval, order_interval
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.result import Notice


def with_data_quantiles(
    estimates: Estimates,
    shares: Sequence[float],
    rows: Block | None,
    level: float | None,
    has_runs: bool,
) -> Estimates:
    """`rows` are from `distinct`, or None where exact values are not to be had."""
    statistics, intervals, notes = dict(estimates.statistics), dict(estimates.intervals), []
    fitted = {
        names: statistics.pop(names)
        for names in estimates.statistics
        if isinstance(names, Names) and names.stem == "fitted_quantile"
    }
    unknown = np.full(estimates.size, np.nan)
    for share, (modelled, values) in zip(shares, fitted.items(), strict=True):
        names = Names.every("quantile", *modelled.axes)
        statistics[names] = unknown if rows is None else quantiles_of(rows, [share])[:, 0]
        statistics[modelled] = values
        intervals[names] = Interval(None, lambda level: (unknown, unknown))
        if rows is not None and level:
            cause = "rows in runs are not independent"
            if not has_runs:
                intervals[names], cause = order_interval(rows, share), "there are too few rows"
            for side, end in zip(("lower", "upper"), intervals[names](level), strict=True):
                message = f"{', '.join(names)} has no {side} end, as {cause}"
                notes.append((np.isnan(end), Notice("open-interval", message, is_note=True)))
    return replace(
        estimates,
        statistics=statistics,
        intervals=intervals,
        warnings=[*estimates.warnings, *notes],
    )
