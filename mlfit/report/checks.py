"""The page for `check`: the verdict, then what drifted, then the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlfit.core.result import Entry, Report
from mlfit.report.fits import row_keys, sizes
from mlfit.report.page import Grid, Heading, Note, Part
from mlfit.report.text import exact, percent, rounded

Line = tuple[Sequence[str], str, Entry]  # a result's keys, a parameter's name, and its fields


def check_parts(report: Report, digits: int) -> Iterator[Part]:
    results, options = report.results, report.options
    title, header, keys = row_keys(results)
    lines = [
        (key, *each)
        for key, result in zip(keys, results, strict=True)
        for each in result.parameters.items()
    ]
    drifted = sorted(
        (line for line in lines if line[2]["drifted"]), key=lambda line: line[2]["p_value"]
    )
    tests = sum(entry["p_value"] is not None for *_, entry in lines)
    untested = [(key, result) for key, result in zip(keys, results, strict=True) if result.error]

    asked = [f"alpha {rounded(options['alpha'], digits)}"]
    asked += [f"tolerance {percent(options['tolerance'])}"] if "tolerance" in options else []
    asked += [f"{options['direction']}ward only"] if options["direction"] != "both" else []
    counted = f"{tests} test{'s' * (tests != 1)}"
    if drifted:
        yield Heading(f"Drift in {len(drifted)} of {counted}", " · ".join(asked), "bad")
    elif untested:
        yield Heading(
            f"Incomplete: {len(untested)} of {len(results)} could not be tested",
            " · ".join(asked),
            "bad",
        )
    else:
        yield Heading(f"No drift in {counted}", " · ".join(asked), "good")

    if drifted:
        yield _grid(header, drifted, digits)
    if untested:
        yield Heading("Not tested")
        yield from (
            Note(f"{result.subject}: {result.error.message}")
            for _, result in untested
            if result.error
        )
    if steady := [line for line in lines if not line[2]["drifted"]]:
        if drifted or untested:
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
            rounded(entry["p_value"], min(digits, 2)),
        ]
        for key, name, entry in lines
    ]
    return Grid(
        [*header, "parameter", "baseline", "new", "change", "p-value"], rows, len(header) + 1
    )


def _change(share: float | None, digits: int) -> str:
    return "NA" if share is None else f"{'+' * (share > 0)}{rounded(100 * share, digits)}%"
