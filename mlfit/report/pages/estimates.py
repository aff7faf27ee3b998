"""Parameters a row each: the estimate beside its unbiased form and its uncertainty."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from mlfit.core.models.estimator import Estimator
from mlfit.core.results.result import Entry, Result
from mlfit.core.spec.spec import ModelSpec
from mlfit.report.pages.parts import Grid
from mlfit.report.text import exact, percent, rounded

Row = tuple[Sequence[str], str, Entry]  # the cells that tell its result from others, then itself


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
            yield Grid(
                [*header, "", *titles.values()],
                list(_cells(own, titles, divisors, digits)),
                len(header) + 1,
            )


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
    rows: Sequence[Row],
    titles: Mapping[str, str],
    divisors: Mapping[str, tuple[str, str]],
    digits: int,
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
            return "NA" * (field == "estimate")
        return (
            exact(value)
            if field == "count"
            else rounded(value, min(digits, 2) if field == "p_value" else digits)
        )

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
