"""Results as columns of plain values: the long table of everything, and the wide table of --get."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array, appended, objects
from mlfit.core.results.changes import Changes
from mlfit.core.results.fits import STATISTIC, Entries
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.report import Report
from mlfit.core.results.result import nulled, numbers
from mlfit.core.results.row_stream import Gathered, Stream, StreamColumn

_AVERAGES = ("mean", "bias", "mc_error", "theory", "mse")
_FIT_FIELDS = ("estimate", "unbiased", "correction", "std_error", "lower", "upper")
_MEASURED = ("old", "new", "change", "lower", "upper", "p_value")
_CHANGE_FIELDS = ("name", *_MEASURED, "verdict", "error", "average")
_FIELDS = {
    "check": ("baseline", "estimate", "change", "p_value", "drifted"),
    "simulate": (
        "true",
        "coverage",
        *(f"{estimator}.{field}" for estimator in ("ml", "unbiased") for field in _AVERAGES),
        "value",
    ),
}


def long_table(report: Report) -> Stream:
    """A row for each parameter, then each statistic. The command, -g and -y shape the header."""
    if report.command == "diff":
        return _change_table(report)
    fields, table = _FIELDS.get(report.command, _FIT_FIELDS), report.table
    statistic = "estimate" if "estimate" in fields else "value"
    later = ("p_value", "target") if fields == _FIT_FIELDS and any(table.targets) else ()
    header, identity = _identity(report)
    messages = objects(each and each.message for each in table.fits.errors)

    def block(run: slice) -> list[Gathered]:
        every = list(table.fits.within(run))
        ends = np.cumsum([0, *(len(each.owners) for each in every)])
        owners = np.concatenate([np.zeros(0, int), *(each.owners for each in every)]) - run.start
        # A result with no cells still has a row.
        owners = appended(owners, np.setdiff1d(np.arange(run.stop - run.start), owners))
        order = np.argsort(owners, kind="stable")

        def gathered(parts: Iterable[tuple[Array, Array] | None]) -> Gathered:
            """From each set of entries' distinct values and its cells' places among them."""
            codes, values, taken = np.full(len(order), -1), [], 0
            for start, end, part in zip(ends, ends[1:], parts, strict=False):
                if part:
                    codes[start:end], taken = taken + part[1], taken + len(part[0])
                    values.append(part[0])
            return Gathered(codes[order], values)

        def cells(entries: Entries, field: str) -> tuple[Array, Array] | None:
            values = entries.fields.get(
                field, entries.fields.get(STATISTIC) if field == statistic else None
            )
            return None if values is None else (values, np.arange(len(values)))

        about = [table.model, *identity, table.n, table.missing, messages]
        *start, error = (Gathered(owners[order], [each[run]]) for each in about)
        names = gathered(_distinct(each.names) for each in every)
        own = [*start, names, *(gathered(cells(each, f) for each in every) for f in fields), error]
        if not later:
            return own
        targets = Gathered(
            owners[order], [objects(",".join(e) or None for e in table.targets[run])]
        )
        return [*own, gathered(cells(each, "p_value") for each in every), targets]

    names = ["model", *header, "n", "missing", "name", *fields, "error", *later]
    return Stream(names, map(block, table.fits.runs()))


def _change_table(report: Report) -> Stream:
    """A row for each change, with the old and new values beside it."""
    header, identity = _identity(report)
    changes = Changes.of(report.table, report.options)
    messages = objects(each and each.message for each in report.table.fits.errors)
    own = {**vars(changes), "error": messages[changes.owner]}
    start = (Gathered(changes.owner, [each]) for each in identity)
    cells = (Gathered(np.arange(len(changes)), [own[name]]) for name in _CHANGE_FIELDS)
    return Stream([*header, *_CHANGE_FIELDS], iter([[*start, *cells]]))


def wide_table(report: Report, paths: Sequence[str], values: Sequence[Array]) -> Stream:
    """`values` has a column for each path."""
    header, identity = _identity(report)
    columns = [Gathered(np.arange(len(each)), [each]) for each in (*identity, *values)]
    return Stream([*header, *paths], iter([columns]))


def rows_of(table: Stream) -> Iterator[tuple[Any, ...]]:
    """Either table as Python values, with None for an empty cell."""

    def values(column: StreamColumn) -> Array:
        assert isinstance(column, Gathered)
        return nulled(objects(chain(*map(numbers, column.parts), [None]))[column.codes])

    for block in table.blocks:
        yield from zip(*map(values, block), strict=True)


def _distinct(names: Names) -> tuple[Array, Array]:
    codes, places = np.unique(names.codes, return_inverse=True)
    return objects(replace(names, codes=codes)), places


def _identity(report: Report) -> tuple[list[str], list[Array]]:
    """The header and the columns that tell results apart."""
    table, groups = report.table, [*report.options.get("group_by", ())]
    groups += [report.options[name] for name in ("by", "along") if name in report.options]
    columns = [objects(map(",".join, table.columns)), *(table.groups[name] for name in groups)]
    return ["column", *(f"group[{name}]" for name in groups)], columns
