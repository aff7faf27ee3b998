"""Pictures for `regress`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.models.model import MEAN_ENDS
from mlfit.core.models.noisy_function import NoisyFunction
from mlfit.core.models.regressed import Regressed
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import Panel, Series
from mlfit.core.results.parameter_names import indexed
from mlfit.plots.common import CURVE_POINTS, MOST_TARGETS, Subject, spans_decades, with_note
from mlfit.plots.labels import label_panel, survival_panels
from mlfit.plots.quantiles import RANDOMISED
from mlfit.plots.seen_rows import SeenRows, row_marks
from mlfit.records import dataclass

_MOST_CURVES = 6


@dataclass(frozen=True)
class _Strand:
    """The rows of one label, and made-up rows along which their curve runs."""

    label: str
    rows: Array  # a mask
    x: Array
    along: Block


def regression_panels(subject: Subject, level: float) -> Iterator[Panel]:
    model, targets = subject.model, subject.schema.targets
    assert isinstance(model, NoisyFunction | Regressed)
    rows, note = subject.for_points()
    place, strands = _strands(subject, rows)
    for at, target in enumerate(targets[:MOST_TARGETS]):
        index = [target] if len(targets) > 1 else []
        names = [indexed(name, *index) for name in ("predicted", "lower", "upper")]
        fitted = model.predict(rows, level)[names[0]]
        low, high, residuals, kind = _seen(model, rows, at, fitted)
        x, x_label, units, notes = fitted, f"fitted {target}", 1.0, note
        if place is not None:
            x, x_label, units = (
                rows.columns[place],
                subject.schema.variables[place].name,
                _trials(model, rows),
            )
            if (zero := _place_of_zero(x)) and not x.all():
                x = np.maximum(x, zero)
                notes = ". ".join(filter(None, [note, f"{x_label} = 0 is drawn at {zero:g}"]))
        marks, curves, errors = [], [], []
        for colour, strand in enumerate(strands or [_Strand("", np.isfinite(x), x, rows)]):
            own, tint = strand.rows, colour if strand.label else None
            ends = (low / units)[own], (high / units)[own]
            marks += row_marks(x[own], *ends, strand.label or "data", tint)
            errors += row_marks(x[own], residuals[0][own], residuals[1][own], "", tint)
            curve = _curve(model, strand, names, level, is_curve=bool(strands))
            curves.append(replace(curve, colour=colour, label=curve.label * (colour == 0)))
        log_x = spans_decades(x)
        log_y = spans_decades(np.concatenate([each.y for each in marks + curves]))
        if strands:
            log_y &= isinstance(model, Regressed) and model.formulation.family.support.is_bounded
        else:
            log_y &= log_x
        panel = Panel(
            subject.result.subject,
            x_label,
            f"{target}, as a share of the trials" if np.any(units != 1) else target,
            marks + curves,
            log_x=log_x if strands else log_y,  # a perfect fit must stay straight
            log_y=log_y,
            note=notes,
        )
        is_cut = isinstance(model, Regressed) and any(
            isinstance(each, str) for each in model.formulation.seen.truncated
        )
        if _is_on_labels(subject):
            shares = np.broadcast_to(_trials(model, rows), len(rows))
            panel = label_panel(subject, model, at, level, (low, high), shares)
        yield with_note(panel, "The fit is of all values, also those cut off by a column" * is_cut)
        level_line = Series("dashed", np.array([np.nanmin(x), np.nanmax(x)]), np.zeros(2), colour=0)
        panel = Panel(
            f"Residuals of {subject.result.subject}",
            x_label,
            kind or f"{target} − fitted",
            [*errors, level_line],
            log_x=log_x,
            note=notes,
        )
        yield with_note(panel, RANDOMISED * _is_of_counts(model))
    has_labels = any(each.labels is not None for each in subject.schema.x)
    if isinstance(model, Regressed) and has_labels and _is_of_lifetimes(model):
        yield from survival_panels(subject, model)


def _is_on_labels(subject: Subject) -> bool:
    """Whether they alone set the mean, or the share of the trials."""
    model, inputs = subject.estimator.spec.model, subject.schema.x
    moves = model.offset or model.let.keys() - {"trials"}
    return bool(inputs) and all(each.labels is not None for each in inputs) and not moves


def _is_of_lifetimes(model: Regressed) -> bool:
    family = model.formulation.family
    return model.formulation.seen.is_ranged or family.name in (
        "weibull",
        "loglogistic",
        "exponential",
    )


def _place_of_zero(values: Array) -> float:
    """Where a logarithmic axis suits an input, the place on it for a control such as dose 0."""
    others = values[values != 0]
    return 10 ** (np.floor(np.log10(others.min())) - 1) if spans_decades(others) else 0.0


def _seen(
    model: NoisyFunction | Regressed, rows: Block, target: int, fitted: Array
) -> tuple[Array, Array, tuple[Array, Array], str]:
    """Both ends of each row and of its residual, and the residuals' kind unless they are plain."""
    if isinstance(model, NoisyFunction):
        return rows.y[target], rows.y[target], (rows.y[target] - fitted,) * 2, ""
    seen, formulation = SeenRows.of(model, rows), model.formulation
    if formulation.family.name == "gaussian" and not (
        formulation.formulas or formulation.seen.truncated
    ):
        return seen.low, seen.high, (seen.low - fitted, seen.high - fitted), ""
    return seen.low, seen.high, seen.residuals(), "quantile residual"


def _strands(subject: Subject, rows: Block) -> tuple[int | None, list[_Strand]]:
    """Curves need one number that drives the fit, and at most one input of a few labels."""
    schema, variables = subject.schema, subject.schema.variables
    trials = subject.estimator.spec.model.let.get("trials", "").strip("` ")
    roles = ["input"] * len(schema.x) + [""] * len(schema.y)
    roles += ["formula" * (role == each.name) for role, each in subject.estimator.context.items()]
    drivers: dict[str, list[int]] = {}
    for at, (variable, role) in enumerate(zip(variables, roles, strict=True)):
        if role == "input" or (
            role == "formula" and variable.name != trials and np.ptp(rows.columns[at])
        ):
            drivers.setdefault(variable.name, []).append(at)
    numbers = [each for each in drivers.values() if variables[each[0]].labels is None]
    texts = [each[0] for each in drivers.values() if each not in numbers]
    if len(numbers) != 1 or len(texts) > 1:
        return None, []
    groups = {"": np.ones(len(rows), bool)}
    for at in texts:
        labels = variables[at].dictionary
        groups = {
            f"{variables[at].name}={labels.names[code]}": rows.x[at] == code
            for code in variables[at].present(rows.x[at]).tolist()
        }
    if len(groups) > _MOST_CURVES:
        return None, []
    values, strands = rows.columns[numbers[0][0]], []
    zero = _place_of_zero(values)
    for label, own in groups.items():
        least, most = values[own].min(), values[own].max()
        x = np.linspace(least, most, CURVE_POINTS)
        if zero and most:
            x = np.r_[least, np.geomspace(max(least, 2 * zero), most, CURVE_POINTS)]
        columns = tuple(
            x if at in numbers[0] else np.full(len(x), np.sort(column[own])[own.sum() // 2])
            for at, column in enumerate(rows.columns)
        )
        strands.append(
            _Strand(
                label,
                own,
                np.maximum(x, zero) if zero else x,
                rows.with_columns(columns, Segments(np.array([len(x)])), None),
            )
        )
    return numbers[0][0], strands


def _curve(
    model: NoisyFunction | Regressed,
    strand: _Strand,
    names: list[str],
    level: float,
    is_curve: bool,
) -> Series:
    predictions, order = model.predict(strand.along, level), np.argsort(strand.x, kind="stable")
    centre, lower, upper = (predictions[name][order] for name in names)
    band = "prediction"
    if isinstance(model, Regressed) and is_curve and _is_of_counts(model):
        # The quantiles of counts are coarse steps, and for one trial they span everything.
        means = np.array([predictions[name] for name in (names[0], *MEAN_ENDS)])
        (centre, lower, upper), band = (
            (means / _trials(model, strand.along))[:, order],
            "confidence",
        )
    elif isinstance(model, Regressed) and not is_curve and model.formulation.formulas:
        lower = upper = np.full(len(centre), np.nan)  # rows with one fitted value differ in spread
    if not np.isfinite(lower).any():
        return Series("line", strand.x[order], centre, "fit")
    label = f"fit, with its {100 * level:g}% {band} band"
    return Series("line", strand.x[order], centre, label, 0, lower, upper)


def _is_of_counts(model: NoisyFunction | Regressed) -> bool:
    return isinstance(model, Regressed) and model.formulation.family.support.discrete


def _trials(model: NoisyFunction | Regressed, rows: Block) -> Any:
    return model.at(rows).get("trials", 1.0) if isinstance(model, Regressed) else 1.0
