"""`mlfit compare`: several families on each column, from one pass, ranked by AIC."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, cast

import numpy as np

from mlfit.catalogue import FAMILIES, MODELS, UNIVARIATE
from mlfit.core.analyses.fit_test import fit_p_value
from mlfit.core.analyses.goodness_of_fit import akaike_weights, distances, grid_steps
from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct
from mlfit.core.distributions.family import Family, Values
from mlfit.core.distributions.registry import family_named
from mlfit.core.models.one_column import OneColumn
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import Array, quietly
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.panels import Panel
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice
from mlfit.core.results.table import ResultTable
from mlfit.core.spec.option import flag
from mlfit.errors import UsageError, listed, require_option
from mlfit.modelfile.checksum import ROW_OPTIONS
from mlfit.options import Ranking
from mlfit.pipeline.arguments import Reading, if_set, require_taken, spec_options, values, without
from mlfit.pipeline.bind_columns import Binding, asked_columns, default_columns
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import fitted, report_on, shown_order
from mlfit.pipeline.execute import batched, scan
from mlfit.pipeline.find_models import models_or_data
from mlfit.pipeline.outcome import Outcome
from mlfit.pipeline.parsers import choice, texts
from mlfit.pipeline.rank_models import ranked
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job
from mlfit.plots.common import Subject, subject_of
from mlfit.records import dataclass

_NO_LIKELIHOOD = Notice("no-likelihood", "its likelihood is not finite, so it cannot be ranked")
_POOLED = Notice(
    "files-pooled",
    "the two files were pooled, to rank families for their rows; mlfit diff OLD NEW compares them",
    is_note=True,
)

_TRIALS, _MOST_TESTED = 199, 20


@quietly
def compare(settings: Settings, /, data: Any, **given: Any) -> Report:
    """Fit several families to each column, or take saved models, and rank them by AIC."""
    reading, ranking = Reading.of(given), values(Ranking, given)
    specs, counts = texts(given.get("columns")), ranking.counts
    names = list(dict.fromkeys(choice(each, "-m", *FAMILIES) for each in ranking.model))
    options = spec_options(without(given, "trials", "counts"), is_seeded=True) | if_set(
        trials=ranking.trials
    )
    candidates = _candidates(names, counts, options)
    with ExitStack() as files:
        models, data = models_or_data(data, files)
        if models:
            of_data = {name: given.get(name) for name in (*ROW_OPTIONS, "level")}
            for name in if_set(columns=specs, model=names, counts=counts, **of_data) | options:
                raise UsageError(f"{flag(name)} is for data; saved models are ranked as they are")
            require_option(not settings.panels, "--plot is for data; saved models hold no rows")
            return ranked(models)
        source = files.enter_context(Input(reading, data, (*specs, *asked_columns(candidates[0]))))
        source.group_by_benchmark()
        chosen = source.dataset.select(specs) or source.times()
        chosen = chosen or default_columns(source, candidates[0], "numbers", together=False)
        if any(column.is_range for column in chosen):
            options["ranges"] = True
        options = settings.implying(options | source.column_options(options))
        candidates = _candidates(names, counts, options)
        source.prepare(chosen)
        if source.dataset.named_files == 2 and "@file" not in reading.group_by:
            source.notices.append(_POOLED)
        jobs = [
            Job(Binding.of(source, candidates[0], [column]), candidates, keeps_rows=True)
            for column in chosen
        ]
        rankings = [
            _ranking(source, outcome, settings, asked=bool(names))
            for outcome in scan(source, batched(jobs), settings)
        ]
        like_counts = [name for each in rankings for name in each.whole_columns]
        if (
            like_counts
            and not candidates[0].family.support.discrete
            and not candidates[0].spec.seen.is_ranged
        ):
            source.notices.append(_may_be_counts(like_counts, asked=bool(names)))
        results = ResultTable.joined([each.results() for each in rankings])
        if settings.stems is None or "fit_p_value" in settings.stems:
            results = _with_fit_p_values(source, results, rankings, candidates, options)
        panels = _panels(settings.view, reading.level, rankings) if settings.panels else []
        return report_on(source, "compare", options, results, panels)


def _panels(view: str, level: float, rankings: Sequence[_Ranking]) -> list[Panel]:
    from mlfit.plots.views import ranking_panels

    drawn = chain.from_iterable(each.subjects() for each in rankings)
    return ranking_panels(view, level, drawn, sum(len(each.datasets) for each in rankings))


def _candidates(names: Sequence[str], counts: bool, options: dict[str, Any]) -> list[OneColumn]:
    for name in names:
        require_option(
            name in UNIVARIATE,
            f"compare ranks families for one column of numbers, which {name} is not",
        )
    usual = (name for name in UNIVARIATE if MODELS[name].is_ranked)
    names = names or [name for name in usual if family_named(name).support.discrete == counts]
    chosen = [cast(OneColumn, build(name, options)) for name in names]
    require_option(
        len({each.family.support.discrete for each in chosen} | ({True} if counts else set())) == 1,
        "densities and counts have likelihoods on different scales, so they cannot be ranked"
        " together",
    )
    require_taken(options, [each.name for each in chosen])
    return chosen


@dataclass(frozen=True)
class _Ranking:
    outcome: Outcome
    tables: Sequence[ResultTable]  # by candidate
    datasets: Array  # in the order that they are shown
    ranks: Array  # for each of those, the candidates from the best on; -1 for one left out
    whole_columns: Sequence[str]  # those that hold only whole numbers from 0 up
    misfits: (
        Array  # for each of those datasets, the best candidate's Anderson–Darling, and its grid
    )

    def results(self) -> ResultTable:
        rows = self.ranks * len(self.datasets) + self.datasets[:, None]
        return ResultTable.joined(self.tables, rows[self.ranks >= 0])

    def subjects(self) -> Iterator[list[Subject]]:
        for dataset, ranks in zip(self.datasets, self.ranks, strict=True):
            tables = (self.tables[at] for at in ranks[ranks >= 0] if self.outcome.part.sample)
            yield [
                subject_of(self.outcome, dataset, t[dataset])
                for t in tables
                if t.fits.fitted[dataset]
            ]


def _ranking(source: Input, outcome: Outcome, settings: Settings, asked: bool) -> _Ranking:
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
    work = partial(_measured, models, threads if source.reading.dask is None else 1)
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
    return _Ranking(outcome, tables, datasets, ranks.T[datasets], whole, best)


def _measured(
    models: Sequence[tuple[Family, Array, Values]], threads: int, rows: Block, datasets: Array
) -> Array:
    """For each dataset, whether any value is no count, its grid, and each family's distances.

    The last of those is the one to test, which allows for the grid.
    """
    shares = np.where(rows.has_fractions, rows.segments.counts / rows.n, 1.0)
    rows = distinct(rows)
    steps = grid_steps(rows)

    def gaps_of(model: tuple[Family, Array, Values]) -> Array:
        family, is_fitted, at = model
        found, gaps = np.flatnonzero(is_fitted[datasets]), np.full((3, len(datasets)), np.nan)
        gaps[:2, found] = distances(
            rows.only(found), family, {k: at[k][datasets[found]] for k in at}
        )
        gaps[2] = gaps[1]
        if len(found := found[steps[found] > 0]) and not family.support.discrete:
            own = {k: at[k][datasets[found]] for k in at}
            gaps[2, found] = distances(rows.only(found), family, own, steps[found])[1]
        gaps[2] *= shares
        return gaps

    other = rows.segments.max((rows.x[0] < 0) | (rows.x[0] != np.floor(rows.x[0])))
    return np.vstack(
        [other, rows.segments.first(rows.x[0]), steps, *in_order(gaps_of, models, threads)]
    ).T


def _whole_columns(outcome: Outcome, has_other: Array) -> list[str]:
    binding = outcome.job.binding
    filled, other = (
        each.reshape(-1, binding.width).any(axis=0) for each in (outcome.part.n, has_other == 1)
    )
    return [binding.columns[at][0] for at in np.flatnonzero(filled & ~other)]


def _may_be_counts(columns: Sequence[str], asked: bool) -> Notice:
    message = (
        f"every value of {listed(columns)} is a whole number from 0 up. If they are counts, "
        f"--counts{' in place of -m' * asked} ranks the families for those"
    )
    return Notice("whole-numbers", message, is_note=True)


def _weighed(table: ResultTable, deltas: Array, weights: Array) -> ResultTable:
    """Its warnings name the family, as they stand among those of others."""
    fits = table.fits
    warnings = []
    for about, notice in fits.warnings:
        if fits.fitted[about].any():
            notice = replace(notice, message=f"{table.model[0]}: {notice.message}")
        warnings.append((about, notice))
    fits = fits.with_statistics({"delta_aic": deltas, "akaike_weight": weights}, fits.fitted)
    return replace(table, fits=replace(fits, warnings=warnings))


def _with_fit_p_values(
    source: Input,
    results: ResultTable,
    rankings: Sequence[_Ranking],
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
