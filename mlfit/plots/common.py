"""The results that get a picture, each with its model and its sample of the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.bounded import Bounded
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.model import Model
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import Panel, Series, is_one_value
from mlfit.core.results.result import Result
from mlfit.core.results.table import ResultTable
from mlfit.core.summaries.row_sample import SAMPLE_SEED
from mlfit.errors import FitError, InputError
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import shown_order
from mlfit.pipeline.outcome import Outcome
from mlfit.records import dataclass

T = TypeVar("T")

MOST_SUBJECTS = 12
MOST_CATEGORIES = 24
MOST_TARGETS = 4
_MOST_PANELS = 36
_MOST_AVERAGED = 200
CURVE_POINTS = 300
_MOST_POINTS = 3_000  # more only hide each other
_MOST_BINS = 60
_LARGEST_DRAWN = 1e300  # beyond it, the span of an axis overflows
_FAR_OUT = 8  # interquartile ranges; a histogram that reached further would be one bar


@dataclass(frozen=True)
class Subject:
    result: Result
    model: Model | None  # None where the fit is degenerate
    schema: Schema
    rows: Block
    estimator: Estimator
    summary: Any  # of all the rows, for the whole batch
    dataset: int

    @property
    def note(self) -> str:
        return self._declared(self.rows)

    def for_points(self) -> tuple[Block, str]:
        """Few enough rows to draw one by one, and the note that says so."""
        keep = np.random.default_rng(SAMPLE_SEED).permutation(len(self.rows)) < _MOST_POINTS
        rows = self.rows.where(keep)
        return rows, self._declared(rows)

    def _declared(self, rows: Block) -> str:
        if rows.n[0] >= (self.result.n + self.result.missing * self.estimator.spec.model.serial) * (
            1 - 1e-9
        ):
            return ""
        return (
            f"Shows a random sample of {len(rows):,} rows (seed {SAMPLE_SEED}); the fit uses all"
            f" {self.result.n:,}"
        )


def subjects(source: Input, outcome: Outcome, results: ResultTable) -> Iterator[Subject]:
    """Those that can be drawn, in the order that they are shown."""
    for dataset in shown_order(source, outcome).tolist() if outcome.part.sample else ():
        if results.fits.fitted[dataset]:
            yield subject_of(outcome, dataset, results[dataset])


def subject_of(outcome: Outcome, dataset: int, result: Result) -> Subject:
    assert outcome.part.sample
    rows, schema = outcome.part.sample.rows.dataset(dataset), outcome.job.binding.schema
    if any(
        np.abs(each[np.isfinite(each)]).max(initial=0) > _LARGEST_DRAWN for each in rows.columns
    ):
        raise InputError(
            f"{result.subject}: --plot draws values up to {_LARGEST_DRAWN:g}; rescale them"
        )
    which = [each.name for each in outcome.job.estimators].index(result.model)
    estimator = outcome.job.estimators[which]
    try:
        model = estimator.model(result, schema)
    except FitError:
        model = None
    return Subject(result, model, schema, rows, estimator, outcome.part.summaries[which], dataset)


def first_few(every: Iterable[T], total: int, draw: Callable[[T], Iterable[Panel]]) -> list[Panel]:
    """The panels of as many subjects as one picture holds."""
    panels: list[Panel] = []
    for count, subject in enumerate(every, 1):
        panels += draw(subject)
        if count == MOST_SUBJECTS or len(panels) >= _MOST_PANELS:
            if panels and count < total:
                note = f"Only the first {count} of {total:,} results are drawn"
                panels[-1] = with_note(panels[-1], note)
            break
    return panels


def spans_decades(values: Array, decades: float = 2) -> bool:
    """Whether a logarithmic axis suits them: a plain one would crowd most into its first sixth."""
    if not (len(values) and values.min() > 0):
        return False
    # A few values near 0 are no reason.
    low, middle, most = np.quantile(np.unique(values), [0.05, 0.5, 1], method="lower")
    return bool(most >= low * 10**decades and middle < most / 6)


def averaged(fitted: Bounded, weights: Array, curve: Callable[[Bounded], Array]) -> Array:
    """The mean of the rows' own curves, where they have any."""
    if fitted.is_shared and fitted.has_one_window:
        return curve(fitted.of_rows(0))
    # Evenly through the rows in the order of their parameters, which is closer than at random.
    keys = np.broadcast_arrays(fitted.floor, fitted.ceiling, *fitted.at.values(), weights)
    order = np.lexsort(keys[:-1])
    running = np.cumsum(weights[order])
    shares = (np.arange(_MOST_AVERAGED) + 0.5) / _MOST_AVERAGED
    rows, times = np.unique(np.searchsorted(running, shares * running[-1]), return_counts=True)
    curves = [curve(fitted.of_rows(row)) for row in order[rows]]
    return np.asarray(np.average(curves, axis=0, weights=times))


def with_note(panel: Panel, note: str) -> Panel:
    return replace(panel, note=". ".join(filter(None, [panel.note, note])))


def histogram_edges(rows: Block) -> Array:
    """Freedman and Diaconis' bins, widened to a whole number of steps where the data is rounded."""
    ordered = distinct(rows)
    values = ordered.x[0]
    least, low, high, most = quantiles_of(ordered, [0, 0.25, 0.75, 1])[0]
    if is_one_value(least, most):
        return np.asarray(least + np.array([-0.5, 0.5]) * max(1.0, abs(least) * 1e-6))
    if not is_one_value(low, high):
        least, most = (
            max(least, low - _FAR_OUT * (high - low)),
            min(most, high + _FAR_OUT * (high - low)),
        )
    n = max(rows.n[0], 1.0)
    width = max(
        min(2 * (high - low) / n ** (1 / 3), (most - least) / np.log2(4 * n)),
        (most - least) / _MOST_BINS,
    )
    step = np.diff(values).min()
    steps = (values - values[0]) / step
    if steps[-1] < 1e6 and np.abs(steps - np.rint(steps)).max() < 1e-3:
        width = max(np.rint(width / step), 1) * step
        least = values[values >= least][0] - step / 2
    return np.asarray(least + width * np.arange(np.floor((most - least) / width) + 2))


def histogram(
    rows: Block, edges: Array, total: float, label: str = "data", colour: int | None = None
) -> Series:
    """Scaled as a density, so that `total` rows have an area of 1."""
    counts = np.histogram(rows.x[0], edges, weights=rows.weights)[0]
    return Series(
        "bars", (edges[:-1] + edges[1:]) / 2, counts / total / np.diff(edges), label, colour
    )


def beyond(rows: Block, edges: Array) -> str:
    outside = int(((rows.x[0] < edges[0]) | (rows.x[0] > edges[-1])).sum())
    return f"{outside:,} far values lie outside the axis" if outside else ""


def padded_grid(values: Array, points: int) -> Array:
    low, high = values.min(), values.max()
    reach = max(0.5, abs(low) * 1e-6) if is_one_value(low, high) else (high - low) * 0.04
    return np.linspace(low - reach, high + reach, points)


def heaviest(weights: Sequence[float] | Array, most: int = MOST_CATEGORIES) -> tuple[Array, str]:
    """The places of the categories that fit on an axis, in their order, and a note on the rest."""
    kept = np.sort(np.argsort(-np.asarray(weights), kind="stable")[:most])
    return kept, (
        f"The {len(kept)} commonest of {len(weights):,} are drawn"
        if len(kept) < len(weights)
        else ""
    )
