"""What a tool's reader gathers, and the table that it becomes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, counted, listed
from mlfit.reading.formats.table import Table
from mlfit.reading.options import ReadOptions
from mlfit.records import dataclass

NAME, SECONDS, CPU_SECONDS = "benchmark", "seconds", "cpu_seconds"
Metrics = Mapping[str, float | str | None]


@dataclass
class Measurements:
    """A failure is a row with no values, so that it is counted. What was skipped has no row."""

    notices: list[Notice] = field(default_factory=list)
    failure_advice: str = ""
    _names: list[str] = field(default_factory=list)
    _rows: list[Metrics] = field(default_factory=list)
    _failed: list[str] = field(default_factory=list)
    _skipped: list[str] = field(default_factory=list)

    def add(self, name: str, metrics: Metrics) -> None:
        self._names.append(name)
        self._rows.append(metrics)

    def fail(self, name: str, labels: Metrics | None = None) -> None:
        self.add(name, labels or {})
        self._failed.append(name)

    def skip(self, name: str) -> None:
        self._skipped.append(name)

    def table(self) -> Table:
        from mlfit.reading.formats.columnar import ColumnarTable  # all text is tried for an export

        notices = [*self._lapses(), *dict.fromkeys(self.notices)]
        if len(self._rows) == len(self._failed):
            reasons = "".join(f": {each.message}" for each in notices[:1])
            raise InputError(f"this export holds no measurements{reasons}")
        keys = dict.fromkeys([SECONDS, *(key for row in self._rows for key in row)])
        columns = {NAME: arrow.from_strings(self._names)}
        columns |= {
            key: _column([row.get(key) for row in self._rows]) for key in keys if key != NAME
        }
        batch = arrow.library().RecordBatch.from_arrays(list(columns.values()), names=list(columns))
        table = ColumnarTable(batch.schema, lambda at: [batch.select(at)], ReadOptions())
        table.row_word, table.is_benchmark_export = "measurement", True
        table.notices += notices
        return table

    def _lapses(self) -> Iterator[Notice]:
        if self._failed:
            runs, names = counted(len(self._failed), "failed run"), _each_once(self._failed)
            message = f"{runs} of {names} counted as missing{self.failure_advice}"
            yield Notice("benchmark-failed", message)
        if self._skipped:
            message = f"left out {_each_once(self._skipped)}, which the tool skipped"
            yield Notice("benchmark-skipped", message)


def distinct_names(names: Sequence[tuple[str, str]]) -> list[str]:
    """Of each short and full name, the short one, unless two benchmarks share it."""
    sharers = Counter(short for short, _ in set(names))
    return [short if sharers[short] == 1 else full for short, full in names]


def _each_once(names: Iterable[str]) -> str:
    return listed(list(dict.fromkeys(names)))


def _column(cells: Sequence[float | str | None]) -> Arrow:
    if any(isinstance(cell, str) for cell in cells):
        return arrow.from_strings(["" if cell is None else str(cell) for cell in cells])
    values = np.array(cells, float)
    return arrow.from_numbers(values, ~np.isnan(values))
