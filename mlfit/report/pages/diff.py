"""The page for `diff`, fit for a pull request: the verdict, then the worst change first."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.changes import Changes, failing
from mlfit.core.results.report import Report
from mlfit.core.results.table import ResultTable
from mlfit.errors import counted
from mlfit.report.pages.parts import Grid, Heading, Note, Part
from mlfit.report.pages.quantities import readable, signed_percent, unit_of
from mlfit.report.text import percent

_DIGITS = 3
_MOST_FAILURES = 20
_SHOWN = {"new-group", "missing-group", "no-values", "unmatched-runs", "renamed"}
_SHOWN |= {"benchmark-failed", "benchmarks-apart", "settings-differ"}


def diff_parts(report: Report, digits: int) -> Iterator[Part]:
    table, options = report.table, report.options
    if "along" in options:
        yield from _history_parts(report, digits)
        return
    changes = Changes.of(table, options).worst_first(options["direction"])
    yield _verdict(report, changes)
    if len(changes):
        yield _grid(table, options, changes, digits)
    failures = table.failures()
    yield from (Note(f"Not tested: {each.failure}.") for each in failures[:_MOST_FAILURES])
    if failures[_MOST_FAILURES:]:
        yield Note(f"Not tested: {len(failures) - _MOST_FAILURES:,} more.")
    yield from (Note(f"Note: {each.message}.") for each in report.warnings if each.code in _SHOWN)
    tested = changes[~np.isnan(changes.p_value)]
    if len(unclear := tested[tested.verdict == "unclear"]):
        yield Note(_hiding(table, unclear, options["direction"], min(digits, _DIGITS)))
    if len(tested):
        yield Note(" ".join(_method(report, tested)))


def _history_parts(report: Report, digits: int) -> Iterator[Part]:
    """The steps, in their order."""
    table, options = report.table, report.options
    every, along = Changes.of(table, options), options["along"]
    is_step = ~np.equal(table.groups[along], np.array(None))[every.owner]
    steps, steady = every[is_step], int((~is_step).sum())
    asked = [f"along {along}"]
    asked += [f"tolerance {percent(options['tolerance'])}"] if "tolerance" in options else []
    failures = np.isin(steps.verdict, failing(options["direction"])).sum()
    title = f"{counted(len(steps), 'step')}, {failures:,} failing" if len(steps) else "No step"
    yield Heading(title, " · ".join(asked), "bad" if report.drifted else "good")
    if len(steps):
        yield replace(_grid(table, options, steps, digits), fold=None)
        yield Note(
            f"Each {along} is the first after its step. Old and new are the levels between steps."
            f" The intervals hold together at {percent(report.level)}."
        )
    if steady and len(every) > 1:
        yield Note(f"No step was found in {steady:,} of the histories.")
    yield from (Note(f"Note: {each.message}.") for each in report.warnings if each.code in _SHOWN)


def _verdict(report: Report, changes: Changes) -> Heading:
    table, options = report.table, report.options
    found = Counter(changes.verdict[~table.fits.failed[changes.owner]].tolist())
    found["not tested"] = int(table.fits.failed.sum())
    changed = ("lower", "higher") if options["direction"] == "down" else ("higher", "lower")
    kinds = [changed[0], "not tested", changed[1], "unclear", "same"]
    if options["direction"] == "both":
        kinds[1:3] = kinds[2:0:-1]
    kinds = [kind for kind in kinds if found[kind]]
    title = ", ".join(f"{kind} in {found[kind]:,}" for kind in kinds) + f" of {found.total():,}"
    asked = [table.columns[0][0]] * (
        len(set(map(tuple, table.columns))) == 1 and bool(table.groups)
    )
    asked += [f"against {options['baseline']}"] if "by" in options else []
    asked += [f"tolerance {percent(options['tolerance'])}"] if "tolerance" in options else []
    asked += [f"only {changed[0]} fails"] if options["direction"] != "both" else []
    has_failed = report.drifted or found["not tested"]
    return Heading(
        (kinds[0] if found.total() == 1 else title).capitalize(),
        " · ".join(asked),
        "bad" if has_failed else "plain" if found["unclear"] else "good",
    )


def _grid(table: ResultTable, options: Mapping[str, Any], changes: Changes, digits: int) -> Grid:
    (titles, keys), few = changes.labels(table), min(digits, _DIGITS)
    names = [each[0] for each in table.columns[changes.owner]]
    units = {name: unit_of(name, options.get("unit", ())) for name in set(names)}
    numbers = (
        changes.old,
        changes.new,
        changes.change,
        changes.lower,
        changes.upper,
        changes.p_value,
    )
    rows = [
        [
            *key,
            *readable([old, new], units[name], few if units[name] else digits),
            "mean " * (average == "mean") + signed_percent(change, few),
            "NA" if math.isnan(p_value + change) else _interval(lower, upper, few),
            verdict,
        ]
        for key, name, verdict, average, (old, new, change, lower, upper, p_value) in zip(
            zip(*keys, strict=True),
            names,
            changes.verdict,
            changes.average,
            np.transpose(numbers).tolist(),
            strict=True,
        )
    ]
    header = [*titles, "old", "new", "change", "interval", "verdict"]
    rest = Counter(each for each in changes.verdict if each not in failing("both"))
    title = ", ".join(f"{number:,} {verdict}" for verdict, number in rest.items())
    fold = (len(rows) - rest.total(), title) if len(rows) > 1 else None
    return Grid(header, rows, len(titles), whole=True, fold=fold)


def _interval(lower: float, upper: float, digits: int) -> str:
    low, high = signed_percent(lower, digits), signed_percent(upper, digits)
    if math.isnan(upper):
        return "unbounded" if low in ("NA", "-100%") else f"{low} or more"
    return f"{high} or less" if math.isnan(lower) else f"{low} to {high}"


def _hiding(table: ResultTable, unclear: Changes, direction: str, digits: int) -> str:
    """The end of an interval that lies farthest the way that fails."""
    ends = np.array(
        {"up": [unclear.upper], "down": [unclear.lower], "both": [unclear.upper, unclear.lower]}[
            direction
        ]
    )
    reach = {"up": ends, "down": -ends, "both": np.abs(ends)}[direction]
    side, row = divmod(int(np.nan_to_num(reach, nan=np.inf).argmax()), len(unclear))
    if reach[side, row] <= 0:
        return "The unclear intervals do not reach the side that fails."
    size = (
        "of any size"
        if np.isnan(ends[side, row])
        else f"as large as {signed_percent(ends[side, row], digits)}"
    )
    _, keys = unclear.labels(table)
    where = f" in {', '.join(each[row] for each in keys)}" * (len(table) > 1 or len(unclear) > 1)
    remedy = "More runs would narrow that"
    if not np.isnan(needed := unclear.runs_needed[row]):
        runs = (table.fits.numbers(f"runs_{side}")[unclear.owner[row]] for side in ("old", "new"))
        noun = "run" if max(runs) > 1 else "row"
        remedy = f"About {counted(int(float(f'{needed:.2g}')), noun)} a side should decide it"
    return f"Unclear: a change {size} could be hiding{where}. {remedy}."


def _method(report: Report, changes: Changes) -> Iterator[str]:
    tested = np.unique(changes.owner)

    def statistic(name: str) -> Array:
        return np.asarray(report.table.fits.numbers(name)[tested])

    def span(values: Array, noun: str) -> str:
        low, high = int(values.min()), int(values.max())
        return f"{low:,} to " * (low < high) + counted(high, noun)

    old, new, paired = statistic("runs_old"), statistic("runs_new"), statistic("paired") > 0
    within = (old == 1) & (new == 1)
    designs = [f"{span(statistic('pairs')[paired], 'paired run')}"] if paired.any() else []
    if (apart := ~paired & ~within).any():
        designs.append(f"{span(old[apart], 'old run')} and {span(new[apart], 'new run')}")
    if within.any():
        rows = (span(statistic(f"n_{side}")[within], f"{side} row") for side in ("old", "new"))
        designs.append(" and ".join(rows))
    yield f"From {', or '.join(designs)}."
    if (changes.average == "mean").any():
        yield (
            "A mean is taken where the typical value would hide a change."
            if report.options["average"] == "auto"
            else "The averages are plain means."
        )
    if paired.any() and (changes.average == "typical").any():
        yield "A typical change is that within a pair."
    level = percent(report.level)
    yield (
        f"The intervals hold together at {level}."
        if len(changes) > 1
        else f"The interval is at {level}."
    )
    if within.any():
        yield "With one run a side, noise between runs cannot be seen, and may pass for a change."
