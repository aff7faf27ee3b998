"""The page for `check`: the verdict, then what drifted, then the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.report import Report
from mlfit.core.results.result import Entry
from mlfit.errors import counted
from mlfit.report.pages.fit import row_keys, sizes
from mlfit.report.pages.parts import Grid, Heading, Note, Part
from mlfit.report.text import exact, percent, rounded

Line = tuple[Sequence[str], str, Entry]  # a result's keys, a parameter's name, and its fields


def check_parts(report: Report, digits: int) -> Iterator[Part]:
    results, options = report.results, report.options
    title, header, keys = row_keys(results)
    lines = [
        (key, name, {**entry, "values": result.statistics.get(indexed("change_in_values", name))})
        for key, result in zip(keys, results, strict=True)
        for name, entry in result.parameters.items()
    ]
    drifted = sorted(
        (line for line in lines if line[2]["drifted"]), key=lambda line: line[2]["p_value"]
    )
    skipped = [line for line in lines if line[2]["p_value"] is None]
    steady = [line for line in lines if line[2]["p_value"] is not None and not line[2]["drifted"]]
    untested = [(key, result) for key, result in zip(keys, results, strict=True) if result.error]

    asked = [f"alpha {rounded(options['alpha'], digits)}"]
    asked += [f"tolerance {percent(options['tolerance'])}"] if "tolerance" in options else []
    asked += [f"{options['direction']}ward only"] if options["direction"] != "both" else []
    tests = counted(len(drifted) + len(steady), "test")
    if drifted:
        yield Heading(f"Drift in {len(drifted)} of {tests}", " · ".join(asked), "bad")
    elif untested:
        yield Heading(
            f"Incomplete: {len(untested)} of {len(results)} could not be tested",
            " · ".join(asked),
            "bad",
        )
    else:
        yield Heading(f"No drift in {tests}", " · ".join(asked), "good")

    if drifted:
        yield _grid(header, drifted, digits)
    if untested or skipped:
        yield Heading("Not tested")
        yield from (
            Note(f"{result.subject}: {result.error.message}")
            for _, result in untested
            if result.error
        )
    if skipped:
        yield _grid(header, skipped, digits)
    if steady:
        if drifted or untested or skipped:
            yield Heading("Not drifted")
        yield _grid(header, steady, digits)
    if lines:
        size = (
            f" {title if results[0].group else results[0].subject}: {sizes(results[0])}, against"
            f" {exact(results[0].statistics['baseline_n'])} in the baseline."
            if len(results) == 1
            else ""
        )
        yield Note(
            "Baseline and new are ML estimates; the change is between their unbiased forms. "
            f"P-values are raw, and the verdict allows for their number.{size}"
        )


def _grid(header: Sequence[str], lines: Sequence[Line], digits: int) -> Grid:
    rows = [
        [
            *key,
            name,
            rounded(entry["baseline"], digits),
            rounded(entry["estimate"], digits),
            _change(entry["change"], min(digits, 3)),
            "" if entry["values"] is None else _change(entry["values"], min(digits, 3)),
            rounded(entry["p_value"], min(digits, 2)),
        ]
        for key, name, entry in lines
    ]
    titles = ["parameter", "baseline", "new", "change", "change in values", "p-value"]
    return Grid([*header, *titles], rows, len(header) + 1).without_empty_columns()


def _change(share: float | None, digits: int) -> str:
    return "NA" if share is None else f"{'+' * (share > 0)}{rounded(100 * share, digits)}%"
