"""Results as rows of plain values: the long table of everything, and the wide table of --get."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from mlfit.core.results.result import Report, Result
from mlfit.core.results.select import flattened

_AVERAGES = ("mean", "bias", "mc_error", "theory", "mse")
_FIT_FIELDS = ("estimate", "unbiased", "correction", "std_error", "lower", "upper")
_FIELDS = {
    "check": ("baseline", "estimate", "change", "p_value", "drifted"),
    "simulate": (
        "true",
        "coverage",
        *(f"{estimator}.{field}" for estimator in ("ml", "unbiased") for field in _AVERAGES),
        "value",
    ),
}


def long_table(report: Report) -> tuple[list[str], Iterator[list[Any]]]:
    """A row for each parameter, then each statistic. Only the command and -g shape the header."""
    fields = _FIELDS.get(report.command, _FIT_FIELDS)
    statistic = "estimate" if "estimate" in fields else "value"

    def rows() -> Iterator[list[Any]]:
        for result in report.results:
            start = [result.model, *_identity(result, report), result.n, result.missing]
            error = result.error and result.error.message
            named = [(name, dict(flattened(entry))) for name, entry in result.parameters.items()]
            named += [(name, {statistic: value}) for name, value in result.statistics.items()]
            for name, values in named or [("", {})]:
                yield [*start, name or None, *map(values.get, fields), error]

    return ["model", *_identity_header(report), "n", "missing", "name", *fields, "error"], rows()


def wide_table(
    report: Report, paths: Sequence[str], values: Sequence[Sequence[Any]]
) -> tuple[list[str], Iterator[list[Any]]]:
    """`values` has a row for each result, and a column for each path."""
    rows = zip(report.results, values, strict=True)
    return [*_identity_header(report), *paths], (
        [*_identity(each, report), *row] for each, row in rows
    )


def _identity_header(report: Report) -> list[str]:
    return ["column", *(f"group[{name}]" for name in report.options.get("group_by", ()))]


def _identity(result: Result, report: Report) -> list[str | None]:
    return [
        ",".join(result.columns),
        *(result.group[name] for name in report.options.get("group_by", ())),
    ]
