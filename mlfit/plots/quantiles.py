"""Q-Q plots: of values against their fitted distribution, or of residuals against a Gaussian."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mlfit.core.analyses.empirical_curve import EmpiricalCurve, empirical_curve
from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.models.dependent.fitted import Fitted
from mlfit.core.models.distribution import Conditional, Distribution
from mlfit.core.models.noisy_function import NoisyFunction
from mlfit.core.models.regressed import Regressed
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.results.panels import Panel, Series
from mlfit.plots.common import MOST_TARGETS, Subject, spans_decades, with_note
from mlfit.plots.dependent import residuals
from mlfit.plots.seen_rows import SeenRows

_QQ_POINTS = 300
_MOST_RANKS = 1e12  # with many more, the last rank's share would round to 1
RANDOMISED = "Each count is placed at random within its step"

Quantile = Callable[[Array], Array]


def quantile_panels(subject: Subject, level: float | None = None) -> Iterator[Panel]:
    """With a `level`, exact rows get the band in which each would lie if the fit were true."""
    from scipy.special import ndtri

    model, rows, name = subject.model, subject.rows, subject.result.subject
    if isinstance(model, NoisyFunction):
        errors = np.array(rows.y) - model.function(rows)
        for target, each in zip(subject.schema.targets[:MOST_TARGETS], errors, strict=False):
            series = _of_values(each, rows.row_weights, lambda p: model.sd_ml * ndtri(p), level)
            labels = "quantile of the fitted noise", f"{target} − fitted"
            yield Panel(f"Q-Q plot of the residuals of {name}", *labels, series, note=subject.note)
    if isinstance(model, Fitted):
        errors = residuals(model, rows)[1]
        errors, weights = errors[~np.isnan(errors)], rows.row_weights[~np.isnan(errors)]
        sd = np.average(errors**2, weights=weights) ** 0.5
        series = _of_values(errors, weights, lambda p: sd * ndtri(p), None)
        labels = "quantile of a Gaussian with their spread", "value − fitted"
        yield Panel(f"Q-Q plot of the residuals of {name}", *labels, series, note=subject.note)
    if not isinstance(model, Distribution | Conditional | Regressed):
        return
    seen = SeenRows.of(model, rows)
    if not isinstance(model, Distribution) or (seen.is_exact and not seen.fitted.has_one_window):
        yield _of_residuals(subject, seen.unweighted(), level)
        return
    if seen.is_exact:
        series, note = _of_values(seen.low, seen.weights, seen.fitted.widest().quantile, level), ""
    else:
        curve = seen.curve()
        series, note = _of_curve(curve, seen.fitted.widest(curve.floor).quantile)
    values = appended(series[-1].x, series[-1].y)
    is_wide = spans_decades(values)
    panel = Panel(
        f"Q-Q plot of {name}",
        f"quantile of the fitted {subject.result.model}",
        f"quantile of {subject.schema.x[0].name}",
        series,
        log_x=is_wide,
        log_y=is_wide,
        note=subject.note,
    )
    yield with_note(panel, note)


def _of_residuals(subject: Subject, seen: SeenRows, level: float | None) -> Panel:
    from scipy.special import ndtri

    (low, high), note = seen.residuals(), ""
    if seen.is_exact:
        kept = np.isfinite(low)  # a row on the edge of the support has no finite score
        series = _of_values(low[kept], seen.weights[kept], ndtri, level)
    else:
        series, note = _of_curve(empirical_curve(low, high, seen.weights), ndtri)
    panel = Panel(
        f"Q-Q plot of the residuals of {subject.result.subject}",
        "quantile of a standard Gaussian",
        f"quantile residual, {seen.fitted.family.name}",
        series,
        note=subject.note,
    )
    return with_note(with_note(panel, note), RANDOMISED * seen.fitted.family.support.discrete)


def _of_values(
    values: Array, weights: Array, quantile: Quantile, level: float | None
) -> list[Series]:
    from scipy.special import betaincinv

    n = round(np.clip(weights.sum(), 2, _MOST_RANKS))
    # Every value at the ends, where a misfit shows, and fewer in the middle.
    ends = np.r_[np.geomspace(1, n, _QQ_POINTS // 3), np.linspace(1, n, _QQ_POINTS)]
    ranks = np.unique(np.rint(ends)) - 1
    ranks = np.union1d(ranks, n - 1 - ranks)
    modelled = quantile((ranks + 0.5) / n)
    observed = quantiles_of(distinct(Block.single((values,), (), weights)), ranks / (n - 1))[0]
    line = _diagonal(modelled)
    if level:
        lower, upper = (
            quantile(betaincinv(ranks + 1, n - ranks, (1 + sign * level) / 2)) for sign in (-1, 1)
        )
        # In a heavy tail the band would dwarf the data.
        least, most = min(modelled[0], observed[0]), max(modelled[-1], observed[-1])
        room = (most - least) / 4
        lower, upper = np.clip([lower, upper], least - room, most + room)
        label = f"perfect fit, with its {100 * level:g}% pointwise band"
        line = Series("dashed", modelled, modelled, label, None, lower, upper)
    return [line, Series("points", modelled, observed, "data", 0)]


def _of_curve(curve: EmpiricalCurve, quantile: Quantile) -> tuple[list[Series], str]:
    """Each step against the quantile of its middle. An open step has no place."""
    closed = np.flatnonzero(np.isfinite(curve.high - curve.low))
    closed = closed[np.unique(np.linspace(0, len(closed) - 1, min(len(closed), 1000)).astype(int))]
    modelled = quantile((curve.cumulative - curve.masses / 2)[closed])
    low, high = curve.low[closed], curve.high[closed]
    points = Series("points", modelled, low / 2 + high / 2, "data", 0)
    if (low < high).any():
        points = replace(points, lower=low, upper=high)
    return [_diagonal(modelled), points], f"The data's quantiles are the {curve.method} curve's"


def _diagonal(modelled: Array) -> Series:
    return Series("dashed", modelled, modelled, "perfect fit")
