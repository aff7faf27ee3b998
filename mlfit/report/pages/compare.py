"""The page for `compare`: the candidates, best first, and then the winner in full."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from mlfit.core.results.report import Report
from mlfit.core.results.result import Result
from mlfit.report.pages.fit import fit_parts
from mlfit.report.pages.parts import Grid, Heading, Note, Part
from mlfit.report.pages.subjects import described, has_answer, sizes, unanswered
from mlfit.report.text import rounded, writer_of

_COLUMNS = {
    "aic": "AIC",
    "delta_aic": "ΔAIC",
    "akaike_weight": "Akaike\nweight",
    "ks": "KS",
    "anderson_darling": "Anderson-\nDarling",
}
_EVIDENCE = ("aic", "delta_aic", "akaike_weight")
_ON_AIC = Note(
    "A smaller AIC is better, though a ΔAIC below 2 is no real difference. The weight is"
    " each one's share of the evidence."
)
_POOR_FIT = 0.01
_BRIEF = 3  # digits: these only need comparing


def ranking_parts(report: Report, digits: int) -> Iterator[Part]:
    return (_saved_models if "winners" in report.options else _families)(report, digits)


def _saved_models(report: Report, digits: int) -> Iterator[Part]:
    brief = min(digits, _BRIEF)
    for _, run in groupby(
        report.results, key=lambda each: (each.targets or each.columns, each.group)
    ):
        ranked, rows, tests = list(run), [], []
        for rank, result in enumerate(ranked, 1):
            found = result.statistics
            numbers = (
                rounded(found[name], digits if name == "aic" else brief) for name in _EVIDENCE
            )
            rows.append([str(rank), _definition(result), *numbers])
            if "lr_df" in found:
                test = (
                    writer_of(name, brief)(found[name])
                    for name in ("lr_statistic", "lr_df", "lr_p_value")
                )
                tests.append([f"{rank} against {result.state['tested_against']}", *test])
        yield Heading(ranked[0].subject, f"saved models · {sizes(ranked[0])}")
        yield Grid(["", "model", *(_COLUMNS[name] for name in _EVIDENCE)], rows, 2)
        yield Grid(["likelihood-ratio test", "χ²", "df", "p-value"], tests)
    yield _ON_AIC


def _definition(result: Result) -> str:
    options = result.state["options"]
    words = [options.get("formula") or options.get("density") or described(result)]
    words += [f"degree {options['degree']}"] if "degree" in options else []
    words += ["no intercept"] * ("no_intercept" in options) + ["with products"] * (
        "effects" in options
    )
    words += [f"{name}={value}" for name, value in options.get("let", {}).items()]
    return ", ".join(
        words + [f"{name}={value:g}" for name, value in options.get("fix", {}).items()]
    )


def _families(report: Report, digits: int) -> Iterator[Part]:
    winners = []
    answered = filter(has_answer, report.results)
    for _, run in groupby(answered, key=lambda each: (each.columns, each.group)):
        ranked = list(run)
        rest = {name: value for name, value in ranked[0].statistics.items() if name not in _COLUMNS}
        winners.append(replace(ranked[0], statistics=rest))
        yield Heading(ranked[0].subject, f"{ranked[0].model} fits best · {sizes(ranked[0])}")
        rows = [
            [
                result.model,
                *(
                    (
                        ""
                        if (value := result.statistics[name]) is None
                        else rounded(value, digits if name == "aic" else min(digits, _BRIEF))
                    )
                    for name in _COLUMNS
                ),
            ]
            for result in ranked
        ]
        yield Grid(["family", *_COLUMNS.values()], rows).without_empty_columns()
        if (p_value := ranked[0].statistics.get("fit_p_value")) is not None and float(
            p_value
        ) <= _POOR_FIT:
            yield Note(
                "Even the best fits poorly: data simulated from it seldom lies so far from its "
                f"own fit (fit_p_value {rounded(p_value, 2)})."
            )
    if winners:
        yield _ON_AIC
        yield from fit_parts(replace(report, results=winners), digits)
    yield from unanswered(report)
