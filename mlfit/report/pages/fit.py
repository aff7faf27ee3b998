"""The page for fitted models: one table each, or a compact grid when there are many alike."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from mlfit.core.models.estimator import Estimator
from mlfit.core.models.registry import build
from mlfit.core.results.parameter_names import split_name
from mlfit.core.results.report import Report
from mlfit.core.results.result import Entry, Result
from mlfit.records import dataclass
from mlfit.report.pages.estimates import divisors_of, estimate_grids, has_counts
from mlfit.report.pages.matrices import apart_from_matrices, parameter_matrices, statistic_matrices
from mlfit.report.pages.parts import Facts, Grid, Heading, Note, Part
from mlfit.report.pages.subjects import described, has_answer, row_keys, sizes, unanswered
from mlfit.report.text import exact, percent, rounded, writer_of

_FEWEST_IN_GRID = 3
_MOST_PARAMETERS_ACROSS = 4
_METHODS = {
    "adjusted": "from the adjusted profile likelihood",
    "profile": "from the profile likelihood",
    "satterthwaite": "from Student's t on Satterthwaite's degrees of freedom",
    "wald": "from the standard error",
    "robust": "from robust (sandwich) standard errors",
    "bootstrap": "from the bootstrap (BCa)",
}
_LEADING = ("accuracy", "cross_entropy")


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

    def _single(self, result: Result, estimator: Estimator) -> Iterator[Part]:
        yield Heading(result.subject, f"{described(result)} · {sizes(result)}")
        single, matrices = apart_from_matrices(result.parameters)
        estimates: list[Part] = [
            *estimate_grids(
                [([], replace(result, parameters=single))],
                [],
                estimator,
                self.report.level,
                self.digits,
            ),
            *parameter_matrices(
                matrices, self.digits, bool(result.targets), bool(estimator.spec.model.penalty)
            ),
        ]
        known = {
            name: value
            for name, value in result.statistics.items()
            if (value is not None or name == "log_likelihood")
            and not _is_shown_elsewhere(name, result)
        }
        pairs = sorted(
            (
                (name, writer_of(name, self.digits)(value))
                for name, value in known.items()
                if not _is_quantile(name)
            ),
            key=lambda pair: not pair[0].endswith(_LEADING),
        )
        statistics: list[Part] = [
            Facts([pair for pair in pairs if len(split_name(pair[0])[1]) < 2]),
            *statistic_matrices(pairs),
        ]
        # Of a classifier, how well it does matters more than what it is made of.
        yield from [*statistics, *estimates] if "accuracy" in known else [*estimates, *statistics]
        yield self._bounded([([], result)], [])

    def _several(self, results: Sequence[Result], estimator: Estimator) -> Iterator[Part]:
        names = list(results[0].parameters)
        alike = all(list(each.parameters) == names for each in results)
        if alike and len(names) <= _MOST_PARAMETERS_ACROSS and not has_counts(results[0]):
            yield from self._wide(results, names, estimator)
            return
        for _, run in groupby(results, key=lambda each: (each.columns, each.targets)):
            same_columns = list(run)
            if not same_columns[0].group or apart_from_matrices(same_columns[0].parameters)[1]:
                for result in same_columns:
                    yield from self._single(result, estimator)
                continue
            title, header, keys = row_keys(same_columns)
            yield Heading(title, described(same_columns[0]))
            yield from estimate_grids(
                list(zip(keys, same_columns, strict=True)),
                header,
                estimator,
                self.report.level,
                self.digits,
            )
            yield self._statistics(same_columns, header, keys)
            yield self._bounded(list(zip(keys, same_columns, strict=True)), header)

    def _wide(
        self, results: Sequence[Result], names: Sequence[str], estimator: Estimator
    ) -> Iterator[Part]:
        """A row for each result."""
        title, header, keys = row_keys(results)
        yield Heading(title, described(results[0]))
        columns: list[tuple[str, str, str]] = []
        for name in names:
            entries = [result.parameters[name] for result in results]
            shown = (
                [(name, "estimate")]
                if estimator.spec.model.penalty
                else _fields_to_show(name, entries, divisors_of(estimator, results[0]))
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
                [*header, "n", "missing", *titles],
                rows,
                len(header),
                pairs=len(titles) - len(names),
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
            if "[" not in name
            and not _is_shown_elsewhere(name, results[0])
            and any(r.statistics.get(name) is not None for r in results)
        ]
        rows = [
            [
                *key,
                *_size_cells(result),
                *(writer_of(name, self.digits)(result.statistics.get(name)) for name in names),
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


def _size_cells(result: Result) -> list[str]:
    return [exact(result.n), exact(result.missing) if result.missing else ""]


def _fields_to_show(
    name: str, entries: Sequence[Entry], divisors: Mapping[str, tuple[str, str]]
) -> list[tuple[str, str]]:
    """The titles and fields of one parameter's columns: its unbiased form, or else its error."""
    corrections = {entry["correction"] for entry in entries}
    ml, corrected = (f" ÷ {each}" for each in divisors[name]) if name in divisors else ("", "")
    if "first-order" in corrections:
        return [(f"{name}\nML{ml}", "estimate"), (f"first-order\ncorrected{corrected}", "unbiased")]
    if "reml" in corrections:
        return [(f"{name}\nML", "estimate"), ("REML", "unbiased")]
    if "exact" in corrections or name in divisors:
        return [
            (f"{name}\nML{ml}", "estimate"),
            (f"unbiased\n{corrected.strip() or name}", "unbiased"),
        ]
    return [(name, "estimate"), ("standard\nerror", "std_error")]


def _notes(results: Sequence[Result], estimator: Estimator) -> Iterator[Part]:
    if estimator.spec.model.is_jeffreys:
        yield Note("These estimates are penalised by Jeffreys' prior, as Firth proposed.")
    elif estimator.spec.model.penalty:
        yield Note(
            f"These estimates are penalised by {estimator.spec.model.penalty}, so they are not the"
            " maximum-likelihood ones and have no intervals."
        )
    parts = [apart_from_matrices(result.parameters) for result in results]
    if any(matrices for _, matrices in parts):
        yield Note("-f csv gives each entry of a matrix with its error and interval.")
    methods = {entry.get("interval") for single, _ in parts for entry in single.values()}
    every = _METHODS | {
        each: f"by --interval {each}" for each in methods - {None, "exact", *_METHODS}
    }
    if used := [words for method, words in every.items() if method in methods]:
        yield Note(f"Intervals are {', or '.join(['exact'] * ('exact' in methods) + used)}.")


def _is_shown_elsewhere(name: str, result: Result) -> bool:
    """A term's test stands under its labels, and a Gaussian's deviance is its `sse`."""
    return name.startswith("term_") or (
        name in ("deviance", "dispersion") and "sse" in result.statistics
    )


def _is_quantile(name: str) -> bool:
    return name.startswith(("quantile[", "fitted_quantile["))
