"""The one shape that every command's answer has."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, TypeAlias

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

ABSENT: Any = object()  # for what a result does not have at all, where None is null

Value: TypeAlias = float | int | str | bool | None
Entry: TypeAlias = Mapping[str, Any]  # one parameter's fields; a simulation nests `ml`, `unbiased`


@dataclass(frozen=True)
class Notice:
    """An error, a warning or a note."""

    code: str
    message: str
    source: str | None = None  # a file's name, which stderr shows and documents never hold
    is_note: bool = False  # a remark on a right answer, which --strict ignores
    is_aside: bool = False  # about numbers that a page for people leaves out


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What an estimator finds in one dataset."""

    parameters: Mapping[str, Entry] = field(default_factory=dict)
    statistics: Mapping[str, Value] = field(default_factory=dict)
    intervals: Mapping[str, Entry] = field(default_factory=dict)  # of the statistics that have one
    state: Mapping[str, Any] = field(default_factory=dict)
    error: Notice | None = None
    warnings: Sequence[Notice] = ()

    def estimate(self, name: str) -> float:
        """A parameter's estimate, NaN where it is null."""
        return as_float(self.parameters[name]["estimate"])


@dataclass(frozen=True, kw_only=True)
class Result(Fit):
    """A fit, with the columns and rows that it came from."""

    model: str
    columns: Sequence[str] = ()
    targets: Sequence[str] = ()
    group: Mapping[str, str | None] = field(default_factory=dict)
    n: float = 0
    missing: float = 0

    @property
    def subject(self) -> str:
        """The columns and group, as messages name them."""
        names = ", ".join(self.targets or self.columns) or f"n = {self.n}"
        return f"{names} ({self.group_text})" if self.group else names

    @property
    def group_text(self) -> str:
        return ", ".join(f"{name}={label_text(label)}" for name, label in self.group.items())

    @property
    def failure(self) -> str:
        """The error as stderr gives it. One that names its file names its column too."""
        assert self.error
        return f"{self.error.source or self.subject}: {self.error.message}"


def rows_behind(result: Any) -> float:
    """For degrees of freedom: the rows where weights are precisions, and else their total."""
    rows, has_fractions = result.state.get("rows", (0, False))
    return float(rows if has_fractions else result.n)


def counted_entries(fit: Fit) -> dict[str, Entry]:
    """The shares among a fit's parameters, without those that were derived from them."""
    return {name: each for name, each in fit.parameters.items() if "count" in each}


def label_text(label: str | None) -> str:
    return "(none)" if label is None else label


def as_float(value: Any) -> float:
    return math.nan if value is None else float(value)


def number(value: Any) -> float | None:
    """A float for a document: None unless finite, and never negative zero."""
    return float(value) + 0.0 if math.isfinite(value) else None


def numbers(values: Array) -> list[Any]:
    """An array of any shape as nested lists, with each float as `number` gives it."""
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values + 0.0, np.array(None))
    listed: list[Any] = values.tolist()
    return listed


def nulled(values: Array) -> Array:
    """With None for what is `ABSENT`."""
    return np.where(values == ABSENT, np.array(None), values)


def count(value: Any) -> float:
    """A total of weights: an int unless fractional weights made it otherwise."""
    total = float(value)
    return int(total) if total.is_integer() and total < 2**63 else total


def counts(values: Any) -> Array:
    """`count` over an array, with None for NaN."""
    values = np.asarray(values, float)
    is_whole = (values == np.floor(values)) & (values < 2**63)
    whole = np.where(is_whole, values, 0).astype(np.int64)
    if is_whole.all():
        return whole
    return np.where(is_whole, whole.astype(object), np.array(numbers(values), object))


def flattened(entry: Entry, prefix: str = "") -> Iterator[tuple[str, Value]]:
    """An entry's values, by their dotted fields."""
    for name, value in entry.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
