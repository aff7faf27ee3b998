"""The page for fitted models: one table each, or a compact grid when there are many alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mlfit.core.models.estimator import Estimator
from mlfit.core.models.registry import build
from mlfit.core.results.parameter_names import indexed, split_name
from mlfit.core.results.report import Report
from mlfit.core.results.result import Entry, Result
from mlfit.errors import counted, listed
from mlfit.report.pages.parts import Facts, Grid, Heading, Note, Part
from mlfit.report.text import exact, percent, rounded

_FEWEST_IN_GRID = 3
_MOST_PARAMETERS_ACROSS = 4
_METHODS = {
    "adjusted": "from the profile likelihood, adjusted for the sample's size",
    "profile": "from the profile likelihood",
    "wald": "from the standard error",
    "robust": "from robust (sandwich) standard errors",
    "bootstrap": "from the bootstrap (BCa)",
}
_CORNERS = {"confusion": "true ↓  predicted →"}


def fit_parts(report: Report, digits: int) -> Iterator[Part]:
    return _FitPage(report, digits).parts()


@dataclass(frozen=True)
class _FitPage:
    report: Report
    digits: int

    def parts(self) -> Iterator[Part]:
        kinds: dict[str, list[Result]] = {}
        for result in self.report.results:
            if has_answer(result):
                kinds.setdefault(result.model, []).append(result)
        for name, results in kinds.items():
            estimator = build(name, self.report.options)
            if len(results) < _FEWEST_IN_GRID:
                for result in results:
                    yield from self._single(result, estimator)
            else:
                yield from self._several(results, estimator)
            yield from _notes(results, estimator)
        yield from unanswered(self.report)

    def _single(self, result: Result, estimator: Estimator[Any]) -> Iterator[Part]:
        yield Heading(result.subject, f"{described(result)} · {sizes(result)}")
        if result.parameters:
            yield self._long([([], result)], [], estimator)
        pairs = [(name, rounded(value, self.digits)) for name, value in result.statistics.items()]
        yield Facts([pair for pair in pairs if "[" not in pair[0]])
        yield from _indexed_statistics(
            [pair for pair in pairs if "[" in pair[0] and not _is_quantile(pair[0])]
        )
        yield self._bounded([([], result)], [])

    def _several(self, results: Sequence[Result], estimator: Estimator[Any]) -> Iterator[Part]:
        names = list(results[0].parameters)
        alike = all(list(each.parameters) == names for each in results)
        if alike and len(names) <= _MOST_PARAMETERS_ACROSS and not _has_counts(results[0]):
            yield from self._wide(results, names, estimator)
            return
        for _, run in groupby(results, key=lambda each: (each.columns, each.targets)):
            same_columns = list(run)
            if not same_columns[0].group:
                yield from self._single(same_columns[0], estimator)
                continue
            title, header, keys = row_keys(same_columns)
            yield Heading(title, described(same_columns[0]))
            yield self._long(list(zip(keys, same_columns, strict=True)), header, estimator)
            yield self._statistics(same_columns, header, keys)
            yield self._bounded(list(zip(keys, same_columns, strict=True)), header)

    def _long(
        self,
        results: Sequence[tuple[Sequence[str], Result]],
        header: Sequence[str],
        estimator: Estimator[Any],
    ) -> Grid:
        """A row for each parameter."""
        entries = [entry for _, result in results for entry in result.parameters.values()]
        first_order = any(entry["correction"] == "first-order" for entry in entries)
        has_counts = _has_counts(results[0][1])
        level, divisors = percent(self.report.level), _divisors(estimator, results[0][1])
        rows = []
        for keys, result in results:
            for place, (name, entry) in enumerate(result.parameters.items()):
                estimate, unbiased, *spread = (
                    "" if entry[field] is None else rounded(entry[field], self.digits)
                    for field in ("estimate", "unbiased", "std_error", "lower", "upper")
                )
                shown_keys = [""] * len(keys) if place else keys
                count = exact(entry["count"]) if has_counts else ""
                unbiased = (
                    ""
                    if has_counts
                    else unbiased or "NA" * (name in divisors and not estimator.penalty)
                )
                rows.append([*shown_keys, name, count, estimate or "NA", unbiased, *spread])
                if name in divisors:
                    ml, corrected = (f"÷ {each}" for each in divisors[name])
                    rows.append(
                        [*[""] * (len(keys) + 2), ml, corrected if unbiased else "", "", "", ""]
                    )
        titles = [
            "",
            "count",
            "penalised\nestimate" if estimator.penalty else "maximum\nlikelihood",
            "first-order\ncorrected" if first_order else "unbiased",
            "standard\nerror",
            f"{level}\nlower",
            f"{level}\nupper",
        ]
        return Grid([*header, *titles], rows, len(header) + 1).without_empty_columns()

    def _wide(
        self, results: Sequence[Result], names: Sequence[str], estimator: Estimator[Any]
    ) -> Iterator[Part]:
        """A row for each result."""
        title, header, keys = row_keys(results)
        yield Heading(title, described(results[0]))
        columns: list[tuple[str, str, str]] = []
        for name in names:
            entries = [result.parameters[name] for result in results]
            shown = (
                [(name, "estimate")]
                if estimator.penalty
                else _fields_to_show(name, entries, _divisors(estimator, results[0]))
            )
            columns += [(name, *each) for each in shown]
        titles = [title for _, title, _ in columns]
        rows = [
            [
                *key,
                *_size_cells(result),
                *(
                    rounded(result.parameters[name][field], self.digits)
                    for name, _, field in columns
                ),
            ]
            for key, result in zip(keys, results, strict=True)
        ]
        if names:
            yield Grid(
                [*header, "n", "missing", *titles], rows, len(header)
            ).without_empty_columns()
        if not names or results[0].targets:
            yield self._statistics(results, header, keys)
        yield self._bounded(list(zip(keys, results, strict=True)), header)

    def _statistics(
        self, results: Sequence[Result], header: Sequence[str], keys: Sequence[Sequence[str]]
    ) -> Grid:
        every = list(dict.fromkeys(name for result in results for name in result.statistics))
        names = [
            name
            for name in every
            if "[" not in name and any(r.statistics.get(name) is not None for r in results)
        ]
        rows = [
            [
                *key,
                *_size_cells(result),
                *(rounded(result.statistics.get(name), self.digits) for name in names),
            ]
            for key, result in zip(keys, results, strict=True)
        ]
        return Grid([*header, "n", "missing", *names], rows, len(header)).without_empty_columns()

    def _bounded(
        self, results: Sequence[tuple[Sequence[str], Result]], header: Sequence[str]
    ) -> Grid:
        """The quantiles, with their intervals."""
        level = percent(self.report.level)
        rows = [
            [
                *([""] * len(keys) if place else keys),
                name,
                rounded(result.statistics[name], self.digits),
                *(
                    rounded(result.intervals.get(name, {}).get(end), self.digits)
                    for end in ("lower", "upper")
                ),
            ]
            for keys, result in results
            for place, name in enumerate(filter(_is_quantile, result.statistics))
        ]
        return Grid(
            [*header, "", "value", f"{level} lower", f"{level} upper"], rows, len(header) + 1
        )


def has_answer(result: Result) -> bool:
    return bool(result.parameters or result.statistics) and not result.error


def unanswered(report: Report) -> Iterator[Part]:
    """Marks the gaps among results that were fitted. The reasons go to stderr."""
    for result in report.results if any(map(has_answer, report.results)) else ():
        if not has_answer(result):
            yield Heading(result.subject, f"{result.model} · {sizes(result)} · no result")


def sizes(result: Result) -> str:
    return f"n = {exact(result.n)}" + (
        f", {exact(result.missing)} missing" if result.missing else ""
    )


def row_keys(results: Sequence[Result]) -> tuple[str, list[str], list[list[str]]]:
    """A title for what the results share, and a header and cells for what tells them apart."""
    names = [", ".join(result.targets or result.columns) for result in results]
    groups = list(results[0].group)
    labels = [
        ["(none)" if each.group[name] is None else str(each.group[name]) for name in groups]
        for each in results
    ]
    by = f" by {', '.join(groups)}" if groups else ""
    if len(set(names)) == 1 and groups:
        return names[0] + by, groups, labels
    keys = [[name, *each] for name, each in zip(names, labels, strict=True)]
    return counted(len(set(names)), "column") + by, ["column", *groups], keys


def _indexed_statistics(pairs: Sequence[tuple[str, str]]) -> Iterator[Part]:
    """Those with two indices, such as a confusion's, make a matrix."""
    cells: dict[str, dict[tuple[str, ...], str]] = {}
    for name, value in pairs:
        stem, indices = split_name(name)
        cells.setdefault(stem, {})[indices] = value
    singles = [
        (indexed(stem, *at), value)
        for stem in cells
        for at, value in cells[stem].items()
        if len(at) == 1
    ]
    yield Facts(singles)
    for stem, matrix in cells.items():
        if len(next(iter(matrix))) == 2:
            rows, columns = (list(dict.fromkeys(each)) for each in zip(*matrix, strict=True))
            body = [[row, *(matrix.get((row, column), "") for column in columns)] for row in rows]
            yield Grid([_CORNERS.get(stem, stem), *columns], body)


def described(result: Result) -> str:
    shown_inputs = ", ".join(result.columns[:6]) + ", …" * (len(result.columns) > 6)
    return (
        f"{result.model} on {shown_inputs}" if result.targets and result.columns else result.model
    )


def _has_counts(result: Result) -> bool:
    return "count" in next(iter(result.parameters.values()), {})


def _size_cells(result: Result) -> list[str]:
    return [exact(result.n), exact(result.missing) if result.missing else ""]


def _divisors(estimator: Estimator[Any], result: Result) -> Mapping[str, tuple[str, str]]:
    """Several targets pool their squares, so each divisor is that many times as large."""
    times = str(len(result.targets)) if len(result.targets) > 1 else ""
    return {name: (times + ml, times + rest) for name, (ml, rest) in estimator.divisors.items()}


def _fields_to_show(
    name: str, entries: Sequence[Entry], divisors: Mapping[str, tuple[str, str]]
) -> list[tuple[str, str]]:
    """The titles and fields of one parameter's columns: its unbiased form, or else its error."""
    corrections = {entry["correction"] for entry in entries}
    ml, corrected = (f" ÷ {each}" for each in divisors[name]) if name in divisors else ("", "")
    if "first-order" in corrections:
        return [(f"{name}\nML{ml}", "estimate"), (f"first-order\ncorrected{corrected}", "unbiased")]
    if "exact" in corrections or name in divisors:
        return [
            (f"{name}\nML{ml}", "estimate"),
            (f"unbiased\n{corrected.strip() or name}", "unbiased"),
        ]
    return [(name, "estimate"), ("standard\nerror", "std_error")]


def _notes(results: Sequence[Result], estimator: Estimator[Any]) -> Iterator[Part]:
    if estimator.penalty:
        yield Note(
            f"These estimates are penalised by {estimator.penalty}, so they are not the"
            " maximum-likelihood ones and have no intervals."
        )
    methods = {entry.get("interval") for result in results for entry in result.parameters.values()}
    if used := [words for method, words in _METHODS.items() if method in methods]:
        yield Note(f"Intervals are {', or '.join(['exact'] * ('exact' in methods) + used)}.")
    subjects: dict[str, list[str]] = {}
    for result in results:
        for remark in estimator.remarks(result, result.n):
            subjects.setdefault(remark, []).append(result.subject)
    for remark, names in subjects.items():
        yield Note(
            f"Note: {remark}" if len(results) == 1 else f"Note on {listed(names, 4)}: {remark}"
        )


def _is_quantile(name: str) -> bool:
    return name.startswith(("quantile[", "fitted_quantile["))
