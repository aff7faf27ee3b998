"""Parameters a row each: the estimate beside its unbiased form and its uncertainty."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from mlfit.core.models.estimator import Estimator
from mlfit.core.results.parameter_names import indexed, split_name
from mlfit.core.results.result import Entry, Result
from mlfit.core.spec.spec import ModelSpec
from mlfit.report.pages.parts import Grid
from mlfit.report.text import chance, exact, percent, rounded

Row = tuple[Sequence[str], str, Entry]  # the cells that tell its result from others, then itself
_RATIOS = dict.fromkeys(
    ("poisson", "negative-binomial", "zi-poisson", "zi-negative-binomial"), "rate ratio"
)
_RATIOS |= dict.fromkeys(("binomial", "softmax"), "odds ratio")
_RATIOS |= dict.fromkeys(("weibull", "loglogistic", "exponential"), "time ratio")
_USUAL_DIGITS = 6
_SHORTER = {
    "maximum\nlikelihood": "ML",
    "first-order\ncorrected": "corrected",
    "standard\nerror": "std.\nerror",
    "std. error\nof ML": "error\nof ML",
    "std. error\nof REML": "error\nof REML",
    "std. error\nof unbiased": "error of\nunbiased",
}


def estimate_grids(
    results: Sequence[tuple[Sequence[str], Result]],
    header: Sequence[str],
    estimator: Estimator,
    level: float,
    digits: int,
) -> Iterator[Grid]:
    """Coefficients, which have a p-value, stand apart from the other parameters."""
    rows = [(keys, *item) for keys, result in results for item in result.parameters.items()]
    divisors = divisors_of(estimator, results[0][1])
    tested = {name for _, name, entry in rows if entry.get("p_value") is not None}
    for is_tested in True, False:
        if own := [row for row in rows if (row[1] in tested) == is_tested]:
            titles = _titles([entry for _, _, entry in own], level, estimator.spec.model)
            shown = list(_with_terms(own, results)) if is_tested else own
            yield _grid(shown, header, titles, divisors, digits)
        if is_tested and (own := [row for row in rows if row[2].get("ratio") is not None]):
            titles = {"ratio": _RATIOS.get(estimator.name, "ratio")}
            if any(entry["ratio_lower"] or entry["ratio_upper"] for _, _, entry in own):
                titles |= {f"ratio_{end}": f"{percent(level)} {end}" for end in ("lower", "upper")}
            yield _grid(own, header, titles, {}, digits)


def _grid(
    rows: Sequence[Row],
    header: Sequence[str],
    titles: Mapping[str, str],
    divisors: Mapping[str, tuple[str, str]],
    digits: int,
    sure: int = 0,
) -> Grid:
    """Where it is too wide, numbers lose the digits below their standard error's `sure` ones."""
    shown = [_SHORTER.get(each, each) if sure else each for each in titles.values()]
    cells = list(_cells(rows, titles, divisors, digits, sure))
    tighter = partial(_grid, rows, header, titles, divisors, digits, sure - 1 if sure else 3)
    is_last = sure == 2 or digits > _USUAL_DIGITS
    return Grid(
        [*header, "", *shown],
        cells,
        len(header) + 1,
        sure == 2,
        tighter=None if is_last else tighter,
    )


def _with_terms(
    rows: Sequence[Row], results: Sequence[tuple[Sequence[str], Result]]
) -> Iterator[Row]:
    """The test of each term that has several coefficients comes after the last of them."""
    for keys, run in groupby(rows, key=lambda row: id(row[0])):
        own = list(run)
        statistics = next(each.statistics for cells, each in results if id(cells) == keys)
        tests = [
            (split_name(name)[1], df)
            for name, df in statistics.items()
            if name.startswith("term_df[")
        ]
        # A softmax's terms span its classes, so their tests come last.
        is_in_order = not any(
            len(split_name(name)[1]) > len(tests[0][0]) for _, name, _ in own if tests
        )
        waiting, count = iter(tests), 0
        test = next(waiting, None)
        for row in own:
            yield row
            count += row[1].startswith("coef")
            if test and is_in_order and count == test[1]:
                yield from _test_row(row[0], test, statistics)
                test, count = next(waiting, None), 0
        for each in filter(None, [test, *waiting]):
            yield from _test_row(own[0][0], each, statistics)


def _test_row(
    keys: Sequence[str], test: tuple[Sequence[str], Any], statistics: Mapping[str, Any]
) -> Iterator[Row]:
    (index, df), entry = test, {"p_value": statistics[indexed("term_p_value", *test[0])]}
    if df > 1:
        yield keys, f"  {index[-1]}, on {df:g} df", entry


def has_counts(result: Result) -> bool:
    return "count" in next(iter(result.parameters.values()), {})


def divisors_of(estimator: Estimator, result: Result) -> Mapping[str, tuple[str, str]]:
    """Several targets pool their squares, so each divisor is that many times as large."""
    times = str(len(result.targets)) if len(result.targets) > 1 else ""
    return {name: (times + ml, times + rest) for name, (ml, rest) in estimator.divisors.items()}


def _titles(entries: Sequence[Entry], level: float, model: ModelSpec) -> dict[str, str]:
    """By field, for those that have something to show."""
    corrections, is_penalised = {entry["correction"] for entry in entries}, bool(model.penalty)
    titles = {
        "count": "count",
        "estimate": "penalised\nestimate" if is_penalised else "maximum\nlikelihood",
        "unbiased": _corrected(corrections),
        "std_error": "standard\nerror",
        "lower": f"{percent(level)}\nlower",
        "upper": f"{percent(level)}\nupper",
        "widening": "widened",
        "p_value": "p-value",
    }
    if all(entry.get("widening", 1) == 1 for entry in entries):
        del titles["widening"]
    if is_penalised:
        del titles["unbiased"]
    elif "exact" in corrections:
        titles["std_error"] = "std. error\nof unbiased"
    elif corrections & {"first-order", "reml"}:
        titles["std_error"] = f"std. error\nof {'REML' if model.is_dependent else 'ML'}"
    elif corrections == {"not-needed"}:
        titles["estimate"] = "ML, and\nunbiased"
        del titles["unbiased"]
    return {
        field: title
        for field, title in titles.items()
        if field in ("estimate", "widening")
        or any(entry.get(field) is not None for entry in entries)
    }


def _corrected(corrections: Collection[str | None]) -> str:
    if "first-order" in corrections:
        return "corrected" if "reml" in corrections else "first-order\ncorrected"
    return "REML" if "reml" in corrections else "unbiased"


def _cells(
    rows: Iterable[Row],
    titles: Mapping[str, str],
    divisors: Mapping[str, tuple[str, str]],
    digits: int,
    sure: int,
) -> Iterator[list[str]]:
    def cell(entry: Entry, field: str) -> str:
        if field == "widening":
            factor = entry.get(field, 1)
            return (
                "yes"
                if factor is None
                else f"\N{MULTIPLICATION SIGN} {rounded(factor, 3)}" * (factor != 1)
            )
        if (value := entry.get(field)) is None:
            return "NA" * (field == "estimate" and field in entry)
        if field in ("count", "p_value"):
            return exact(value) if field == "count" else chance(value, min(digits, 2))
        if sure and value and (error := entry.get("std_error")):
            size = 1 if field.startswith("ratio") else abs(value)  # whose error is of its logarithm
            lead = math.floor(math.log10(size)) - math.floor(math.log10(error))
            return rounded(value, min(max(lead + sure, 2), digits))
        return rounded(value, digits)

    previous = None
    for keys, name, entry in rows:
        blank = [""] * len(keys)
        yield [
            *(blank if keys is previous else keys),
            name,
            *(cell(entry, field) for field in titles),
        ]
        previous = keys
        if name in divisors:
            under = dict(zip(("estimate", "unbiased"), divisors[name], strict=True))
            yield [
                *blank,
                "",
                *(
                    f"÷ {under[field]}" if field in under and entry[field] is not None else ""
                    for field in titles
                ),
            ]
