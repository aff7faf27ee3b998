"""Paths such as `variance.unbiased` and `p[red].upper`, which pick one value from a result."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlfit.core.inference.estimates import proportion_estimate
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.parameter_names import indexed, split_name
from mlfit.core.results.result import Entry, Notice, Report, Result, Value
from mlfit.errors import UsageError, quoted, suggestion

ABSENT: Any = object()
_PATH = re.compile(r"([^.\[]+(?:\[.*\])?)((?:\.\w+)*)", re.DOTALL)
_INTERVAL_FIELDS = {"lower", "upper", "coverage"}
_SYMMETRIC = {"covariance", "correlation"}
_UNTESTED = {"baseline": 0.0, "estimate": 0.0, "change": None, "p_value": None, "drifted": False}


@dataclass(frozen=True)
class Path:
    text: str
    stem: str
    indices: tuple[str, ...]
    fields: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> Path:
        try:
            if not (found := _PATH.fullmatch(text.strip())):
                raise ValueError(text)
            stem, indices = split_name(found[1])
        except ValueError:
            raise UsageError(
                f"{quoted(text)} is not a path. Write one like mean, variance.unbiased or"
                " p[red].upper"
            ) from None
        indices = tuple(unicodedata.normalize("NFC", index.strip()) for index in indices)
        return Path(text.strip(), stem, indices, tuple(found[2].split(".")[1:]))

    @property
    def needs_intervals(self) -> bool:
        return not _INTERVAL_FIELDS.isdisjoint(self.fields)

    def values(self, report: Report) -> tuple[list[Value], list[Notice]]:
        """The value in each result, `ABSENT` where it has none, and any warnings.

        A result that failed has null for everything but its counts and model.
        """
        found = [self._value(result, report) for result in report.results]
        warnings = []
        if self.stem == "p" and len(self.indices) == 1:
            name = indexed("p", *self.indices)
            unseen = [
                result
                for result, value in zip(report.results, found, strict=True)
                if value is not ABSENT and not result.error and name not in result.parameters
            ]
            if unseen:
                where = unseen[0].subject + (f" and {len(unseen) - 1:,} more" if unseen[1:] else "")
                message = (
                    f"{where}: the label {quoted(self.indices[0])} never occurs, so {name} is 0"
                )
                warnings.append(Notice("unseen-label", message))
        # A failed result is taken to have the path, unless a fit of its kind shows otherwise.
        kinds = set() if self.indices else {each.model for each in report.results if not each.error}
        if all(
            value is ABSENT or (value is None and result.error and result.model in kinds)
            for result, value in zip(report.results, found, strict=True)
        ):
            raise UsageError(
                f"no result has {quoted(self.text)}.{self._suggestion(report.results)}"
            )
        return found, warnings

    def _value(self, result: Result, report: Report) -> Any:
        if self.stem in ("n", "missing", "model") and not self.indices and not self.fields:
            return getattr(result, self.stem)
        if result.error:
            return None
        for name in self._names():
            if name in result.parameters:
                return self._field(result.parameters[name])
            if name in result.statistics and not self.fields:
                return result.statistics[name]
        if self.stem == "p" and len(self.indices) == 1 and "levels" in result.statistics:
            return self._field(_unseen_label(result, report.level))
        return ABSENT

    def _names(self) -> Iterator[str]:
        yield indexed(self.stem, *self.indices)
        if self.stem in _SYMMETRIC:
            yield indexed(self.stem, *self.indices[:-2], *self.indices[:-3:-1])
        if self.stem.endswith("quantile") and re.fullmatch(r"\d*\.?\d+", "".join(self.indices)):
            yield indexed(self.stem, f"{float(self.indices[0]):.15g}")

    def _field(self, entry: Any) -> Any:
        for field in self.fields or ("estimate",):
            entry = entry.get(field, ABSENT) if isinstance(entry, Mapping) else ABSENT
        return ABSENT if isinstance(entry, Mapping) else entry

    def _suggestion(self, results: Sequence[Result]) -> str:
        known = dict.fromkeys(path for result in results[:50] for path in _paths_of(result))
        if deeper := [path for path in known if path.startswith(f"{self.text}.")]:
            return f" Name one of its fields: {', '.join(deeper)}."
        return suggestion(self.text, known)


def flattened(entry: Entry, prefix: str = "") -> Iterator[tuple[str, Value]]:
    """An entry's values, by their dotted fields."""
    for field, value in entry.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{field}.")
        else:
            yield prefix + field, value


def _paths_of(result: Result) -> Iterator[str]:
    some = list(result.parameters.items())[:200]
    yield from (name for name, entry in some if "estimate" in entry)
    yield from (*result.statistics, "n", "missing", "model")
    yield from (path for name, entry in some for path, _ in flattened(entry, f"{name}."))


@quietly
def _unseen_label(result: Result, level: float) -> Entry:
    """What a label with a count of 0 would have had."""
    sibling = next(iter(result.parameters.values()))
    if "drifted" in sibling:
        return _UNTESTED
    entry = proportion_estimate(np.zeros(1), np.array([float(result.n)])).entries(level)[0]
    penalised = sibling["unbiased"] is None
    return dict.fromkeys(entry) | {"estimate": 0.0, "count": 0} if penalised else entry
