"""Saved models of the same rows, ranked by AIC and tested against those nested in them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.analyses.goodness_of_fit import akaike_weights
from mlfit.core.analyses.nesting import Candidate
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result
from mlfit.core.spec.option import flag
from mlfit.errors import InputError, listed
from mlfit.pipeline.arguments import without
from mlfit.pipeline.collect import report
from mlfit.pipeline.saved_models import Saved

_SAME_ROWS = ("group_by", "weights", "where", "censored", "left_censored", "truncated")
_OF_A_RANKING = ("delta_aic", "akaike_weight", "fit_p_value", "lr_statistic", "lr_df", "lr_p_value")
_ROUNDING = 1e-6
_RUNS = Notice(
    "no-test",
    "rows that share a --run are not independent, so they get no likelihood-ratio test",
    is_note=True,
)


def ranked(models: Sequence[Saved]) -> Report:
    first, notices = models[0], list[Notice]()
    fits = [_fits(each) for each in models]
    for model, own in zip(models[1:], fits[1:], strict=True):
        if difference := next(_differences(first, fits[0], model, own), None):
            raise InputError(
                f"{first.name} and {model.name} are not models of the same rows: {difference}"
            )
    if len({each.report.level for each in models}) > 1:
        notices.append(
            Notice(
                "levels-differ",
                "each model's intervals are at its own --level: "
                f"{listed([f'{each.report.level:g}' for each in models])}",
            )
        )
    rankings = [_ranking(models, [each[key] for each in fits], notices) for key in fits[0]]
    winners = [each[0].state["options"] for each in rankings]
    options = first.row_options | winners[0]
    options["winners"] = "alike" if all(each == winners[0] for each in winners) else "unlike"
    return report(
        "compare",
        first.report.level,
        options,
        notices,
        [each for results in rankings for each in results],
    )


def _fits(model: Saved) -> dict[Any, Result]:
    found = {}
    for member in model.members:
        for key, result in member.results.items():
            if result.n:
                if result.statistics.get("aic") is None:
                    raise model.refusal(
                        f"{result.subject} has no AIC, so it cannot be ranked. A failed or "
                        "penalised fit has none, nor has a classifier but softmax"
                    )
                found[member.name, key] = result
    return found


def _differences(
    first: Saved, fits: dict[Any, Result], other: Saved, others: dict[Any, Result]
) -> Iterator[str]:
    both = first.report.options, other.report.options
    # The numbers that bound a typed density are part of it, as a family's support is.
    is_support = any("density" in each for each in both) and not any(
        isinstance(end, str) for each in both for end in each.get("truncated", ())
    )
    for name in _SAME_ROWS:
        if both[0].get(name) != both[1].get(name) and not (is_support and name == "truncated"):
            yield f"their {flag(name)} differs"
    for key, result in (fits | others).items():
        if key not in fits or key not in others:
            yield f"only one has {result.subject}"
        elif not math.isclose(fits[key].n, result.n, rel_tol=1e-12):
            yield f"{result.subject} has n = {fits[key].n:.15g} and n = {result.n:.15g}"
    if fits and first.report.options.get("unit") != other.report.options.get("unit"):
        yield "their --unit differs"


def _ranking(
    models: Sequence[Saved], results: Sequence[Result], notices: list[Notice]
) -> list[Result]:
    candidates = [
        Candidate(result, without(model.model_options, "winners"))
        for model, result in zip(models, results, strict=True)
    ]
    if len(measures := sorted({each.measure for each in candidates})) > 1:
        raise InputError(
            f"likelihoods of {' and of '.join(measures)} are on different scales, so these "
            "models cannot be ranked together"
        )
    aics = np.array([each.aic for each in candidates])
    deltas, weights = (each[:, 0].tolist() for each in akaike_weights(aics[:, None]))
    order = np.argsort(aics, kind="stable").tolist()
    shown = []
    for at in order:
        result, own = results[at], candidates[at]
        statistics = {
            name: value for name, value in result.statistics.items() if name not in _OF_A_RANKING
        }
        statistics |= {"delta_aic": deltas[at], "akaike_weight": weights[at]}
        state = {**result.state, "options": own.options}
        if nested := [each for each in order if own.contains(candidates[each])]:
            nearest = max(nested, key=lambda each: candidates[each].free)
            smaller = candidates[nearest]
            if smaller.log_likelihood > own.log_likelihood + _ROUNDING * (
                1 + abs(own.log_likelihood)
            ):
                raise InputError(
                    f"{models[at].name} holds {models[nearest].name} as a special case, yet fits "
                    f"{result.subject} worse. They are of different rows, or its search needs "
                    "another --start"
                )
            if "run" in own.options or "run" in smaller.options:
                notices.append(_RUNS)
            else:
                statistics |= own.test_against(smaller)
                state["tested_against"] = order.index(nearest) + 1
        shown.append(replace(result, statistics=statistics, state=state))
    return shown
