"""`mlfit compare`: several families on each column, from one pass, ranked by AIC."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit.catalogue import FAMILIES, estimator_class
from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distances, distinct, quantiles_of
from mlfit.core.models.estimator import require_option
from mlfit.core.models.univariate import Family
from mlfit.core.numerics.arrays import quietly
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.result import Notice, Report, Result, as_float, number
from mlfit.pipeline.arguments import (
    Names,
    Numbers,
    choice,
    comma_separated,
    given,
    require_taken,
    texts,
)
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import DataOptions, Input, Reading
from mlfit.pipeline.collect import fitted, report_on
from mlfit.pipeline.quantiles import parsed_shares, with_quantiles
from mlfit.pipeline.run_settings import wishes, wishing
from mlfit.pipeline.summarise import Job, Outcome, scan
from mlfit.plots.distributions import ranking_panels
from mlfit.tasks.fit import family, mixture_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

_NO_LIKELIHOOD = Notice("no-likelihood", "its likelihood is not finite, so it cannot be ranked")


@quietly
def compare(
    data: Any,
    *,
    columns: Names = None,
    model: str | Sequence[str] | None = None,
    counts: bool = False,
    components: int | None = None,
    seed: int | None = None,
    quantiles: Numbers = None,
    **shared: Unpack[DataOptions],
) -> Report:
    """Fit several families to each column, and rank them by AIC, best first."""
    reading, specs = Reading.of(shared), texts(columns)
    names = list(dict.fromkeys(choice(each, FAMILIES, "-m") for each in comma_separated(model)))
    options, shares = mixture_options(components, seed), parsed_shares(quantiles)
    candidates = _candidates(names, counts, options)
    with reading.open(data, specs) as source:
        chosen = source.dataset.select(specs) or source.other_columns((), "numbers", together=False)
        source.prepare(chosen)
        jobs = [
            Job(Binding.of(source, candidates[0], [column]), candidates, keeps_rows=True)
            for column in chosen
        ]
        rankings = [
            (outcome, group, ranked)
            for outcome in scan(source, jobs)
            for group, ranked in _rankings(source, outcome, shares, asked=bool(names))
        ]
        results = [result for *_, ranked in rankings for result in ranked]
        panels = ranking_panels(rankings) if wishes().panels else []
        return report_on(source, "compare", options | given(quantiles=shares), results, panels)


def _candidates(names: Sequence[str], counts: bool, options: dict[str, Any]) -> list[Family[Any]]:
    classes = {name: estimator_class(name) for name in names or FAMILIES}
    univariate = {name: each for name, each in classes.items() if issubclass(each, Family)}
    for name in names:
        require_option(
            name in univariate,
            f"compare ranks families for one column of numbers, which {name} is not",
        )
    chosen = names or [
        name for name, each in univariate.items() if each.ranked and each.support.discrete == counts
    ]
    kinds = {univariate[name].support.discrete for name in chosen} | ({True} if counts else set())
    require_option(
        len(kinds) == 1,
        "densities and counts have likelihoods on different scales, so they cannot be ranked"
        " together",
    )
    require_taken(options.keys() - {"seed"}, chosen)
    return [each for name in chosen if isinstance(each := family(name, options), Family)]


def _rankings(
    source: Input, outcome: Outcome, shares: Sequence[float], asked: bool
) -> Iterator[tuple[int, list[Result]]]:
    rows, wanted = distinct(outcome.rows), wishes()
    observed = quantiles_of(rows, shares)

    def assessed(which: int) -> dict[int, Result]:
        candidate = outcome.job.estimators[which]
        assert isinstance(candidate, Family)
        with wishing(wanted):  # a thread starts with none
            results = fitted(source, outcome, which)
        return {
            group: with_quantiles(
                _with_distances(result, candidate, rows, group), candidate, shares, observed[group]
            )
            for group, result in results.items()
        }

    by_family = list(in_order(assessed, range(len(outcome.job.estimators)), source.reading.threads))
    for group in by_family[0]:
        entrants = [each[group] for each in by_family]
        ranked = _by_aic([each for each in entrants if each.parameters])
        failed = [each for each in entrants if not each.parameters]
        if not ranked:
            yield group, failed if asked and failed[0].n else failed[:1]
        elif asked:
            yield group, ranked + failed
        else:
            source.notices += (
                Notice(
                    "candidate-dropped",
                    f"{each.subject}: {each.model} was dropped: {each.error.message}",
                )
                for each in failed
                if each.error and each.error.code != "outside-support"
            )
            yield group, ranked


def _by_aic(results: Sequence[Result]) -> list[Result]:
    aics = np.array([as_float(each.statistics["aic"]) for each in results])
    deltas = aics - aics.min(initial=np.inf)
    weights = np.exp(-deltas / 2) / np.exp(-deltas / 2).sum()
    ranked = [
        replace(
            result,
            statistics={**result.statistics, "delta_aic": delta, "akaike_weight": weight},
            warnings=[
                replace(each, message=f"{result.model}: {each.message}") for each in result.warnings
            ],
        )
        for result, delta, weight in zip(results, deltas.tolist(), weights.tolist(), strict=True)
    ]
    return [ranked[place] for place in np.argsort(aics, kind="stable").tolist()]


def _with_distances(result: Result, candidate: Family[Any], rows: Block, group: int) -> Result:
    if not result.parameters:
        return result
    if result.statistics["aic"] is None:
        return replace(
            result, parameters={}, statistics={}, state={}, warnings=(), error=_NO_LIKELIHOOD
        )
    values = candidate.values(result)
    ks, anderson_darling = distances(
        rows.dataset(group), lambda x: candidate.tails(x, values), candidate.support.discrete
    )
    return replace(
        result,
        statistics={
            **result.statistics,
            "ks": number(ks),
            "anderson_darling": number(anderson_darling),
        },
    )
