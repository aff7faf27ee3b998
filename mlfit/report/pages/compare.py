"""The page for `compare`: the candidates, best first, and then the winner in full."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from mlfit.core.results.report import Report
from mlfit.report.pages.fit import fit_parts, has_answer, sizes, unanswered
from mlfit.report.pages.parts import Grid, Heading, Note, Part
from mlfit.report.text import rounded

_COLUMNS = {
    "aic": "AIC",
    "delta_aic": "ΔAIC",
    "akaike_weight": "Akaike\nweight",
    "ks": "KS",
    "anderson_darling": "Anderson-\nDarling",
}
_POOR_FIT = 0.01
_BRIEF = 3  # digits: these only need comparing


def ranking_parts(report: Report, digits: int) -> Iterator[Part]:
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
                f"Even the best fits poorly: data simulated from it seldom lies so far from its own fit (fit_p_value {rounded(p_value, 2)})."
            )
    if winners:
        yield Note(
            "A smaller AIC is better, though a ΔAIC below 2 is no real difference. The weight is"
            " each family's share of the evidence."
        )
        yield from fit_parts(replace(report, results=winners), digits)
    yield from unanswered(report)
