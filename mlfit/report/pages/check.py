"""The page for `check`: the verdict, then what drifted, then the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.report import DATA_GATES, Report
from mlfit.core.results.result import Entry, Result
from mlfit.errors import counted
from mlfit.report.pages.parts import Grid, Heading, Note, Part
from mlfit.report.pages.quantities import signed_percent
from mlfit.report.pages.subjects import row_keys, sizes
from mlfit.report.text import chance, exact, percent, rounded

Line = tuple[Sequence[str], str, Entry]  # a result's keys, a parameter's name, and its fields


def check_parts(report: Report, digits: int) -> Iterator[Part]:
    results, options = report.results, report.options
    title, header, keys = row_keys(results)
    lines = [
        (key, *_in_own_unit(result, name))
        for key, result in zip(keys, results, strict=True)
        for name in result.parameters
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
    gates, grid = report.failed_data_gates, partial(_grid, header, digits, report.level)
    if drifted:
        yield Heading(f"Drift in {len(drifted)} of {tests}", " · ".join(asked), "bad")
    elif untested:
        yield Heading(
            f"Incomplete: {len(untested)} of {len(results)} could not be tested",
            " · ".join(asked),
            "bad",
        )
    elif not gates:
        yield Heading(f"No drift in {tests}", " · ".join(asked), "good")
    if gates:
        yield Heading(f"Failed on {', '.join(gates)}", "", "bad")
        codes = {code for name in gates for code in DATA_GATES[name]}
        yield from (Note(each.message) for each in report.warnings if each.code in codes)

    if drifted:
        if gates:
            yield Heading("Drifted")
        yield grid(drifted)
    if untested or skipped:
        yield Heading("Not tested")
        yield from (
            Note(f"{result.subject}: {result.error.message}")
            for _, result in untested
            if result.error
        )
    if skipped:
        yield grid(skipped)
    if steady:
        if drifted or untested or skipped or gates:
            yield Heading("Not drifted")
        yield replace(
            grid(steady), fold=(0, counted(len(steady), "test")) if len(lines) > 1 else None
        )
    if lines:
        size = (
            f" {title if results[0].group else results[0].subject}: {sizes(results[0])}, against"
            f" {exact(results[0].statistics['baseline_n'])} in the baseline."
            if len(results) == 1
            else ""
        )
        yield Note(
            "Baseline and new are ML estimates; the change is between their unbiased forms. "
            f"Intervals and p-values are raw, and the verdict allows for their number.{size}"
        )


def _in_own_unit(result: Result, name: str) -> tuple[str, Entry]:
    """A mean of logarithms is shown as the typical value that it stands for."""
    entry, statistic = result.parameters[name], indexed("change_in_values", name)
    if statistic not in result.statistics:
        return name, entry
    ends = result.intervals[statistic]
    return f"exp({name})", {
        **entry,
        **{side: math.exp(min(entry[side], 709)) for side in ("baseline", "estimate")},
        "change": result.statistics[statistic],
        "change_lower": ends["lower"],
        "change_upper": ends["upper"],
    }


def _grid(header: Sequence[str], digits: int, level: float, lines: Sequence[Line]) -> Grid:
    rows = [
        [
            *key,
            name,
            rounded(entry["baseline"], digits),
            rounded(entry["estimate"], digits),
            signed_percent(entry["change"], min(digits, 3)),
            _interval(entry["change_lower"], entry["change_upper"], min(digits, 3)),
            chance(entry["p_value"], min(digits, 2)),
        ]
        for key, name, entry in lines
    ]
    titles = ["parameter", "baseline", "new", "change", f"{percent(level)} interval", "p-value"]
    return Grid([*header, *titles], rows, len(header) + 1).without_empty_columns()


def _interval(lower: float | None, upper: float | None, digits: int) -> str:
    if lower is None and upper is None:
        return ""
    return f"{signed_percent(lower, digits)} to {signed_percent(upper, digits)}"
