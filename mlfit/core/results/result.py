"""The one shape that every command's answer has."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import Panel

Value: TypeAlias = float | int | str | bool | None
Entry: TypeAlias = Mapping[str, Any]  # one parameter's fields; a simulation nests `ml`, `unbiased`


@dataclass(frozen=True)
class Notice:
    """An error or a warning."""

    code: str
    message: str
    source: str | None = None  # a file's name, which stderr shows and documents never hold


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What an estimator finds in one dataset."""

    parameters: Mapping[str, Entry] = field(default_factory=dict)
    statistics: Mapping[str, Value] = field(default_factory=dict)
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
        where = [
            f"{name}={'(none)' if label is None else label}" for name, label in self.group.items()
        ]
        names = ", ".join(self.targets or self.columns) or f"n = {self.n}"
        return f"{names} ({', '.join(where)})" if where else names

    @property
    def failure(self) -> str:
        """The error as stderr gives it. One that names its file names its column too."""
        assert self.error
        return f"{self.error.source or self.subject}: {self.error.message}"


@dataclass(frozen=True, kw_only=True)
class Report:
    """A command's whole answer. Without its panels, this is the JSON document."""

    command: str
    level: float
    options: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[Notice] = ()
    results: Sequence[Result]
    panels: Sequence[Panel] = ()

    @property
    def drifted(self) -> bool:
        return any(result.statistics.get("drifted") for result in self.results)


def as_float(value: Any) -> float:
    return math.nan if value is None else float(value)


def number(value: Any) -> float | None:
    """A float for a document: None unless finite, and never negative zero."""
    return float(value) + 0.0 if math.isfinite(value) else None


def numbers(values: Array) -> list[Any]:
    """`number` over an array of any shape, as nested lists."""
    cleaned: list[Any] = np.where(np.isfinite(values), values + 0.0, np.array(None)).tolist()
    return cleaned


def count(value: Any) -> float:
    """A total of weights: an int unless fractional weights made it otherwise."""
    total = float(value)
    return int(total) if total.is_integer() and total < 2**63 else total
