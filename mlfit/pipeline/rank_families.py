"""Families fitted to the same rows, ranked by AIC, with a test of the best."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from mlfit.core.analyses.fit_test import fit_p_value
from mlfit.core.analyses.goodness_of_fit import akaike_weights, measured
from mlfit.core.models.one_column import OneColumn
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.result import Notice
from mlfit.core.results.table import ResultTable
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import fitted, shown_order
from mlfit.pipeline.outcome import Outcome
from mlfit.pipeline.run_settings import Settings
from mlfit.records import dataclass

_NO_LIKELIHOOD = Notice("no-likelihood", "its likelihood is not finite, so it cannot be ranked")
_TRIALS, _MOST_TESTED = 199, 20


@dataclass(frozen=True)
class FamilyRanking:
    outcome: Outcome
    tables: Sequence[ResultTable]  # by candidate
    datasets: Array  # in the order that they are shown
    ranks: Array  # for each of those, the candidates from the best on; -1 for one left out
    whole_columns: Sequence[str]  # those that hold only whole numbers from 0 up
    misfits: Array  # for each dataset, the best candidate's Anderson–Darling, and its grid

    def results(self) -> ResultTable:
        rows = self.ranks * len(self.datasets) + self.datasets[:, None]
        return ResultTable.joined(self.tables, rows[self.ranks >= 0])


def rank_families(
    source: Input, outcome: Outcome, settings: Settings, asked: bool
) -> FamilyRanking:
    candidates = cast(Sequence[OneColumn], outcome.job.estimators)
    threads = source.reading.threads

    def assessed(which: int) -> ResultTable:
        table = fitted(source, outcome, settings, which)
        lacking = table.fits.fitted & np.isnan(table.fits.numbers("aic"))
        return replace(table, fits=table.fits.flagged([(lacking, _NO_LIKELIHOOD)]))

    tables = list(in_order(assessed, range(len(candidates)), threads))
    models = [
        (each.family, table.fits.fitted & each.spec.seen.is_plain, each.values(table.fits.numbers))
        for each, table in zip(candidates, tables, strict=True)
    ]
    work = partial(measured, models, threads if source.reading.dask is None else 1)
    has_other, origins, steps, *rest = outcome.from_rows(work, 3 + 3 * len(models)).T
    measures = np.array(rest)
    for at, (table, ks, tails) in enumerate(
        zip(tables, measures[::3], measures[1::3], strict=True)
    ):
        # The form for counts serves the test, but has no familiar scale.
        is_discrete = candidates[at].family.support.discrete
        gaps = {"ks": ks, "anderson_darling": np.where(is_discrete, np.nan, tails)}
        tables[at] = replace(table, fits=table.fits.with_statistics(gaps, table.fits.fitted))
    ranked = np.array([each.fits.fitted for each in tables])
    aics = np.where(ranked, [each.fits.numbers("aic") for each in tables], np.inf)
    tables = list(map(_weighed, tables, *akaike_weights(aics)))
    shown = ranked | (asked & (outcome.part.n > 0))
    shown[0] |= ~ranked.any(axis=0)
    datasets = shown_order(source, outcome)
    for place, which in np.argwhere((~shown & ranked.any(axis=0))[:, datasets].T).tolist():
        each = tables[which].bare(datasets[place])
        if each.error and each.error.code != "outside-support":
            message = f"{each.subject}: {each.model} was dropped: {each.error.message}"
            source.notices.append(Notice("candidate-dropped", message))
    ranks = np.argsort(aics, axis=0, kind="stable")
    ranks = np.where(np.take_along_axis(shown, ranks, axis=0), ranks, -1)
    steps *= not candidates[0].family.support.discrete
    best = np.column_stack(
        [measures[2::3][ranks[0, datasets], datasets], origins[datasets], steps[datasets]]
    )
    whole = _whole_columns(outcome, has_other)
    return FamilyRanking(outcome, tables, datasets, ranks.T[datasets], whole, best)


def _whole_columns(outcome: Outcome, has_other: Array) -> list[str]:
    binding = outcome.job.binding
    filled, other = (
        each.reshape(-1, binding.width).any(axis=0) for each in (outcome.part.n, has_other == 1)
    )
    return [binding.columns[at][0] for at in np.flatnonzero(filled & ~other)]


def _weighed(table: ResultTable, deltas: Array, weights: Array) -> ResultTable:
    """Its warnings name the family, as they stand among those of others."""
    fits = table.fits
    warnings = []
    for about, notice in fits.warnings:
        if fits.fitted[about].any():
            message, has_lost = f"{table.model[0]}: {notice.message}", (deltas[about] > 0).all()
            notice = replace(notice, message=message, is_aside=bool(has_lost))
        warnings.append((about, notice))
    fits = fits.with_statistics({"delta_aic": deltas, "akaike_weight": weights}, fits.fitted)
    return replace(table, fits=replace(fits, warnings=warnings))


def with_fit_p_values(
    source: Input,
    results: ResultTable,
    rankings: Sequence[FamilyRanking],
    candidates: Sequence[OneColumn],
    options: Mapping[str, Any],
) -> ResultTable:
    sizes = np.concatenate([(each.ranks >= 0).sum(axis=1) for each in rankings])
    firsts, misfits = (np.cumsum(sizes) - sizes)[sizes > 0], np.full((len(results), 3), np.nan)
    misfits[firsts] = np.concatenate([each.misfits for each in rankings])[sizes > 0]
    best = np.isin(np.arange(len(results)), firsts) & results.fits.fitted
    tested = np.flatnonzero(best & ~np.isnan(misfits[:, 0]) & ("run" not in options))
    if len(tested) > _MOST_TESTED and "trials" not in options:
        message = (
            f"only the first {_MOST_TESTED} columns and groups have a fit_p_value; --trials "
            f"{_TRIALS} gives all theirs"
        )
        source.notices.append(Notice("untested-fits", message, is_note=True))
        tested = tested[:_MOST_TESTED]
    by_name, p_values = {each.name: each for each in candidates}, np.full(len(results), np.nan)

    def test(at: int) -> float:
        result = results[at]
        estimator = replace(by_name[result.model], brief=True)
        return fit_p_value(
            estimator,
            result,
            misfits[at, 0],
            tuple(misfits[at, 1:]),
            options.get("trials", _TRIALS),
            options.get("seed", 0),
        )

    p_values[tested] = list(in_order(test, tested.tolist(), source.reading.threads))
    return replace(results, fits=results.fits.with_statistics({"fit_p_value": p_values}, best))
