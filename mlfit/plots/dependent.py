"""Pictures of rows that share effects, or a past."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mlfit.core.data.block import LABEL, SEQUENCE, Block, Segments
from mlfit.core.inference.prediction import effect_interval
from mlfit.core.models.dependent.fitted import Fitted
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import Panel, Series
from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.result import as_float
from mlfit.core.summaries.series import is_complete
from mlfit.plots.common import MOST_CATEGORIES, Subject

_MOST_EFFECTS, _MOST_LAGS = 200, 20


def dependent_panels(subject: Subject, model: Fitted, level: float) -> Iterator[Panel]:
    for at, term in enumerate(model.system.terms):
        yield from (_effects(subject, model, at, slope, level) for slope in range(term.size))
    if model.system.terms:
        yield _shares(subject, model)
    if model.system.is_serial:
        yield _autocorrelations(subject, model, level)
    rows, note = subject.for_points()
    fitted, errors = residuals(model, rows)
    x, name = fitted, subject.result.subject
    if is_in_order := model.system.is_serial and SEQUENCE not in rows.context:
        x = 1.0 + np.arange(len(rows))
    level_line = Series("dashed", np.array([np.nanmin(x), np.nanmax(x)]), np.zeros(2), colour=0)
    marks = [Series("points", x[np.isfinite(errors)], errors[np.isfinite(errors)]), level_line]
    x_label = (
        "row, among those drawn"
        if is_in_order
        else "fitted" + ", with the effects" * bool(model.system.terms)
    )
    yield Panel(f"Residuals of {name}", x_label, "value − fitted", marks, note=note)


def residuals(model: Fitted, rows: Block) -> tuple[Array, Array]:
    """The fitted values, and what they leave. Both are NaN in a row that lacks a cell."""
    found, is_whole = np.full((2, len(rows)), np.nan), is_complete(rows)
    found[0, is_whole] = model.predict(rows.where(is_whole), 0.5)["predicted"]
    return found[0], rows.modelled - found[0]


def _effects(subject: Subject, model: Fitted, at: int, slope: int, level: float) -> Panel:
    effects, term = model.system.effects[at], model.system.terms[at]
    labels = effects.sides[0].take(effects.members, effects.labels)
    guess = model.effects[at][slope]
    order, count = np.argsort(guess.value, kind="stable"), len(labels)
    ranks = np.unique(np.linspace(0, count - 1, _MOST_EFFECTS).round().astype(int))
    shown, is_named = order[ranks], count <= MOST_CATEGORIES
    values = guess.value[shown]
    lower, upper = effect_interval(values, model.sd * np.sqrt(guess.variance[shown]), level)
    parts = (
        subject.schema.context[LABEL + name].dictionary.named(labels.context[LABEL + name][shown])
        for name in term.labels
    )
    x, kind = ranks + 1.0 * (not is_named), "markers" if is_named else "points"
    marks = Series(kind, x, values, f"with its {100 * level:g}% interval", 0, lower, upper)  # type: ignore[arg-type]
    what = (
        f"slope on {term.slopes[slope - 1]}" if slope else "intercept" if term.slopes else "effect"
    )
    return Panel(
        f"{subject.result.subject}: the {what} of each {term.name}",
        term.name + ", by rank" * (not is_named),
        f"{what}, less the average",
        [marks, Series("dashed", x[[0, -1]], np.zeros(2))],
        x_ticks=list(map(":".join, zip(*parts, strict=True))) if is_named else (),
        note=f"{len(ranks)} evenly ranked labels of {count:,} are drawn" * (len(ranks) < count),
    )


def _shares(subject: Subject, model: Fitted) -> Panel:
    names = [each.name for each in model.system.terms]
    shares = [as_float(subject.result.statistics[indexed("share", name)]) for name in names]
    heights = 100 * np.array([*shares, 1 - sum(shares)])
    ticks = [f"{name} {each:.3g}%" for name, each in zip([*names, "noise"], heights, strict=True)]
    bars = Series("bars", np.arange(len(heights), dtype=float), heights, colour=0)
    title = f"{subject.result.subject}: shares of the variance, by REML"
    return Panel(title, "", "per cent", [bars], x_ticks=ticks, y_range=(0, 100))


def _autocorrelations(subject: Subject, model: Fitted, level: float) -> Panel:
    rho, rows = subject.result.parameters["rho"], subject.rows
    lags = np.arange(min(max(len(rows) // 4, 2), _MOST_LAGS) + 1)
    middle, lower, upper = (as_float(rho[name]) for name in ("unbiased", "lower", "upper"))
    powers = np.linspace(lower, upper, 41)[:, None] ** lags
    label = f"rho to that power, with its {100 * level:g}% band"
    marks = [Series("line", 1.0 * lags, middle**lags, label, 0, powers.min(0), powers.max(0))]
    if not subject.note:
        series = rows.context.get(SEQUENCE, np.zeros(len(rows), int))
        order = Segments.sorting(series, series.max() + 1)[0]
        errors, series = residuals(model, rows)[1][order], series[order]
        pairs = ((errors[lag:] * errors[:-lag])[series[lag:] == series[:-lag]] for lag in lags[1:])
        own = np.array([each[~np.isnan(each)].sum() / (~np.isnan(each)).sum() for each in pairs])
        seen = np.isfinite(own)
        marks.append(
            Series("markers", 1.0 * lags[1:][seen], own[seen] / np.nanmean(errors**2), "residuals")
        )
    note = "The rows are too many to keep in order, so their own are not drawn" * bool(subject.note)
    title = f"Autocorrelations of {subject.result.subject}"
    return Panel(
        title,
        "rows apart",
        "correlation",
        marks,
        x_marks=lags[:: 1 + len(lags) // 8].tolist(),
        note=note,
    )
