"""`mlfit compare`: several families on each column, from one pass, ranked by AIC."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any, cast

from mlfit.catalogue import FAMILIES, MODELS, UNIVARIATE
from mlfit.core.distributions.registry import family_named
from mlfit.core.models.one_column import OneColumn
from mlfit.core.models.registry import SHARES_FIX, build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.panels import Panel
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice
from mlfit.core.results.table import ResultTable
from mlfit.core.spec.option import flag
from mlfit.errors import UsageError, listed, quoted, require_option
from mlfit.modelfile.checksum import ROW_OPTIONS
from mlfit.options import Ranking
from mlfit.pipeline.arguments import Reading, if_set, require_taken, spec_options, values, without
from mlfit.pipeline.bind_columns import Binding, asked_columns, default_columns
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import report_on
from mlfit.pipeline.execute import batched, scan
from mlfit.pipeline.find_models import models_or_data
from mlfit.pipeline.parsers import choice, texts
from mlfit.pipeline.rank_families import FamilyRanking, rank_families, with_fit_p_values
from mlfit.pipeline.rank_models import ranked
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job
from mlfit.plots.common import Subject, subject_of

_POOLED = Notice(
    "files-pooled",
    "the two files were pooled, to rank families for their rows; mlfit diff OLD NEW compares them",
    is_note=True,
)


@quietly
def compare(settings: Settings, /, data: Any, **given: Any) -> Report:
    """Fit several families to each column, or take saved models, and rank them by AIC."""
    reading, ranking = Reading.of(given), values(Ranking, given)
    specs, counts = texts(given.get("columns")), ranking.counts
    names = list(dict.fromkeys(choice(each, "-m", *FAMILIES) for each in ranking.model))
    options = spec_options(without(given, "trials", "counts"), is_seeded=True) | if_set(
        trials=ranking.trials
    )
    options |= if_set(**{SHARES_FIX: "fix" in options})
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
            require_option(
                not source.dataset.is_benchmark_export,
                "compare ranks distributions, and would pool these two exports; mlfit diff OLD NEW"
                " measures the change between them",
            )
            source.notices.append(_POOLED)
        jobs = [
            Job(Binding.of(source, candidates[0], [column]), candidates, keeps_rows=True)
            for column in chosen
        ]
        rankings = [
            rank_families(source, outcome, settings, asked=bool(names))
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
            results = with_fit_p_values(source, results, rankings, candidates, options)
        panels = _panels(settings.view, reading.level, rankings) if settings.panels else []
        return report_on(source, "compare", options, results, panels)


def _panels(view: str, level: float, rankings: Sequence[FamilyRanking]) -> list[Panel]:
    from mlfit.plots.views import ranking_panels

    drawn = chain.from_iterable(map(_subjects, rankings))
    return ranking_panels(view, level, drawn, sum(len(each.datasets) for each in rankings))


def _subjects(ranking: FamilyRanking) -> Iterator[list[Subject]]:
    outcome = ranking.outcome
    for dataset, ranks in zip(ranking.datasets, ranking.ranks, strict=True):
        tables = (ranking.tables[at] for at in ranks[ranks >= 0] if outcome.part.sample)
        yield [subject_of(outcome, dataset, t[dataset]) for t in tables if t.fits.fitted[dataset]]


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
    for name in options.get("fix", {}).keys() - {own for each in chosen for own in each.fixed}:
        raise UsageError(f"--fix: no candidate has {quoted(name)}; -m names the candidates")
    return chosen


def _may_be_counts(columns: Sequence[str], asked: bool) -> Notice:
    message = (
        f"every value of {listed(columns)} is a whole number from 0 up. If they are counts, "
        f"--counts{' in place of -m' * asked} ranks the families for those"
    )
    return Notice("whole-numbers", message, is_note=True)
