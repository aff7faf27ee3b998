"""What a tool's reader gathers: a row for each measurement."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, counted, listed, quoted
from mlfit.reading.formats.benchmarks.identity import Benchmark
from mlfit.records import dataclass

NAME, SECONDS, CPU_SECONDS = "benchmark", "seconds", "cpu_seconds"
FORK = "fork"  # a run within one file
FAILED, CUT = "benchmark-failed", "export-cut"  # the codes of notices that a gate heeds
Metrics = Mapping[str, float | str | None]
_NONE: Metrics = {}


@dataclass
class Measurements:
    """A failure is a row with no values, so that it is counted. What was skipped has no row."""

    notices: list[Notice] = field(default_factory=list)
    failure_advice: str = ""
    benchmarks: list[Benchmark] = field(default_factory=list)
    rows: list[Metrics] = field(default_factory=list)
    unlisted: set[str] = field(default_factory=set)  # metrics that must be asked for
    names: dict[Benchmark, str] = field(default_factory=dict)  # given once every file is read
    at: str = ""  # the name in hand, by which a fault finds its line
    _failed: list[str] = field(default_factory=list)
    _skipped: list[str] = field(default_factory=list)

    def add(self, benchmark: Benchmark, metrics: Metrics, custom: Metrics = _NONE) -> None:
        """A `custom` metric is the benchmark's own, and may not take the name of the tool's."""
        taken = {NAME, SECONDS, *metrics}
        own = {f"custom_{key}" if key in taken else key: value for key, value in custom.items()}
        self.benchmarks.append(benchmark)
        self.rows.append({**metrics, **own})

    def fail(self, benchmark: Benchmark, labels: Metrics = _NONE) -> None:
        self.add(benchmark, labels)
        self._failed.append(benchmark.name)

    def rename(self, name: str) -> None:
        """Of an export that holds one benchmark."""
        self.benchmarks = [Benchmark(name)] * len(self.rows)

    def skip(self, name: str) -> None:
        self._skipped.append(name)

    def all_notices(self) -> list[Notice]:
        """Raises if nothing was measured."""
        notices = [*self._lapses(), *dict.fromkeys(self.notices)]
        if len(self.rows) == len(self._failed):
            reasons = "".join(f": {each.message}" for each in notices[:1])
            raise InputError(f"this export holds no measurements{reasons}")
        return notices

    def _lapses(self) -> Iterator[Notice]:
        if self._failed:
            runs, names = counted(len(self._failed), "failed run"), _each_once(self._failed)
            yield Notice(FAILED, f"{runs} of {names} counted as missing{self.failure_advice}")
        if self._skipped:
            message = f"left out {_each_once(self._skipped)}, which the tool skipped"
            yield Notice("benchmark-skipped", message)


def amount(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError(f"{value!r} is no amount")
    return float(value)


def numbers_in(values: Mapping[str, Any]) -> dict[str, float]:
    return {key: float(value) for key, value in values.items() if type(value) in (int, float)}


def known(**settings: object) -> tuple[tuple[str, str], ...]:
    return tuple((key, str(value)) for key, value in settings.items() if value)


def _each_once(names: Iterable[str]) -> str:
    return listed(list(dict.fromkeys(names)))


def damaged(number: int, line: str) -> InputError:
    return InputError(f"line {number}: this result is cut short or damaged: {quoted(line)}")
