"""The picture for `simulate`: why an estimate is biased, and by how much."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mlfit.core.analyses.simulation import Experiment
from mlfit.core.models.distribution import Distribution
from mlfit.core.models.one_column import OneColumn
from mlfit.core.results.panels import Panel, Series, Spans
from mlfit.core.results.result import Result, as_float
from mlfit.errors import FitError
from mlfit.plots.distributions import density_curve

_EXAMPLES = 3
_MOST_PARAMETERS, _MOST_ROWS = 5, 12
_ERRORS_IN_BAR = 2


def simulation_panels(experiment: Experiment, results: Sequence[Result]) -> list[Panel]:
    results = sorted((each for each in results if not each.error), key=lambda each: each.n)
    if experiment.truth.inputs:
        return [_biases(experiment, each) for each in results]
    names = [name for name in experiment.true if name in experiment.corrected()]
    chosen = (names or list(experiment.true))[:_MOST_PARAMETERS] if results else []
    return [*_examples(experiment), *(_averages(experiment, results, name) for name in chosen)]


def _biases(experiment: Experiment, result: Result) -> Panel:
    """Of a regression: each parameter's, in units of its ML estimate's own scatter."""
    entries = {name: each for name, each in result.parameters.items() if each["ml"]["mc_error"]}
    sizes = {
        name: abs(each["ml"]["bias"]) / each["ml"]["mc_error"] for name, each in entries.items()
    }
    names = [name for name in entries if name in sorted(sizes, key=sizes.__getitem__)[-_MOST_ROWS:]]
    rows = [
        (name, kind)
        for name in names
        for kind in ("ml", "unbiased")
        if entries[name][kind]["bias"] is not None
    ]
    units = (
        np.array([entries[name]["ml"]["mc_error"] for name, _ in rows])
        * experiment.trials**0.5
        / 100
    )
    bias, error = (
        np.array([as_float(entries[name][kind][field]) for name, kind in rows]) / units
        for field in ("bias", "mc_error")
    )
    lower, upper = bias - _ERRORS_IN_BAR * error, bias + _ERRORS_IN_BAR * error
    words = [
        ("ML" if kind == "ml" else "corrected")
        + (
            f" {entries[name][kind]['bias'] / abs(true):+.1%}"
            if (true := entries[name]["true"])
            else ""
        )
        for name, kind in rows
    ]
    reach = np.nanmin(lower, initial=-10), np.nanmax(upper, initial=10)
    margin = 0.06 * (reach[1] - reach[0])
    spans = Spans(
        bias,
        lower,
        upper,
        words,
        [int(kind == "ml") for _, kind in rows],
        0.0,
        (reach[0] - margin, reach[1] + margin),
    )
    note = f"{experiment.trials:,} datasets, seed {experiment.seed}. Bars are"
    note += f" ±{_ERRORS_IN_BAR} Monte Carlo errors, and the figures are shares of the truth."
    return Panel(
        f"Bias of the {result.model} fit to {result.subject}",
        "bias, as a share of the ML estimate's standard deviation",
        "",
        spans=spans,
        y_ticks=[name if kind == "ml" else "" for name, kind in rows],
        note=note + f" The {len(names)} most biased are drawn." * (len(names) < len(entries)),
    )


def _examples(experiment: Experiment) -> Iterator[Panel]:
    """Tiny datasets, each under its own fit and the truth."""
    family, truth = experiment.estimator, experiment.truth
    if not (isinstance(family, OneColumn) and isinstance(truth.model, Distribution)):
        return
    n = max(family.effort()[0][0], 3)
    block = replace(experiment, n=n).datasets(0, 4 * _EXAMPLES)
    drawn = []
    for index, fit in enumerate(
        family.fit(family.summarise(block, truth.schema), truth.schema, None)
    ):
        with suppress(FitError):
            if not fit.error and isinstance(own := family.model(fit, truth.schema), Distribution):
                drawn.append((block.dataset(index).x[0], own))
    reach = np.concatenate(
        [truth.model.quantile(np.array([0.002, 0.998])), *(x for x, _ in drawn[:_EXAMPLES])]
    )
    true = density_curve(truth.model, reach.min(), reach.max())
    true = replace(true, kind="dashed", label="truth")
    fits = [
        replace(density_curve(model, reach.min(), reach.max()), label="ML fit", colour=0)
        for _, model in drawn[:_EXAMPLES]
    ]
    top = min(
        max((each.y.max() for each in fits), default=0),
        4 * np.median(np.sort(true.y)[-len(true.y) // 10 :]),
    )
    top = 1.08 * max(top, np.quantile(true.y, 0.98))
    for (values, _), fitted in zip(drawn, fits, strict=False):
        series = [true, fitted, Series("markers", values, np.zeros(n), "data", 2)]
        yield Panel(
            f"Datasets of {n} values, each with its own fit",
            "value",
            "density",
            series,
            stacked=True,
            y_range=(-0.08 * top, top),
        )


def _averages(experiment: Experiment, results: Sequence[Result], name: str) -> Panel:
    estimator, true = experiment.estimator, experiment.true[name]
    sizes = np.array([float(result.n) for result in results])
    least, most = sizes[[0, -1]] if len(sizes) > 1 else (max(sizes[0] / 2, 2), sizes[0] * 2)
    dense = np.geomspace(least, most, 200)
    theory = np.array(
        [estimator.expected(experiment.truth.values, n).get(name, (np.nan,))[0] for n in dense]
    )
    series = [Series("dashed", dense[[0, -1]], np.full(2, true), "truth")]
    if np.isfinite(theory).any() and not np.allclose(theory, true, atol=0):
        bessel = np.allclose(theory, true * (dense - 1) / dense, atol=0)
        series.append(
            Series("line", dense, theory, "theory: (n−1)/n of the truth" if bessel else "theory", 0)
        )
    ml, corrected = (
        (f" (÷ {each.strip('()')})" for each in estimator.divisors[name])
        if name in estimator.divisors
        else ("", "")
    )
    is_exact = results[-1].parameters[name]["unbiased"]["theory"] is not None
    labels = {
        "ml": f"maximum likelihood{ml}",
        "unbiased": ("unbiased" if is_exact else "first-order corrected") + corrected,
    }
    for colour, (kind, label) in enumerate(labels.items()):
        mean, error = (
            np.array([as_float(each.parameters[name][kind][field]) for each in results])
            for field in ("mean", "mc_error")
        )
        if np.isfinite(mean).any() and (kind == "ml" or name in experiment.corrected()):
            series.append(
                Series(
                    "markers",
                    sizes,
                    mean,
                    label,
                    colour,
                    mean - _ERRORS_IN_BAR * error,
                    mean + _ERRORS_IN_BAR * error,
                )
            )
    note = (
        f"{experiment.trials:,} datasets of each size, seed {experiment.seed}. Bars are"
        f" ±{_ERRORS_IN_BAR} Monte Carlo errors"
    )
    return Panel(
        f"The average estimate of the {name}",
        "values in a dataset, n",
        f"average {name}",
        series,
        log_x=True,
        x_marks=sorted({float(n) for each in series if each.kind == "markers" for n in each.x}),
        note=note,
    )
