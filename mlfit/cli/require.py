"""`--require 'PATH OP NUMBER'`."""

from __future__ import annotations

import operator
import re

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import ABSENT
from mlfit.core.results.select import Path
from mlfit.core.results.table import ResultTable
from mlfit.errors import UsageError, quoted
from mlfit.pipeline.parsers import finite
from mlfit.reading.columns.row_filter import ORDERINGS
from mlfit.records import dataclass
from mlfit.regex import regex
from mlfit.report.text import exact

_OPERATORS = ORDERINGS | {"==": operator.eq, "!=": operator.ne}
_GATE = regex(r"(.+?)\s*(<=|>=|==|!=|<|>)\s*([^<>=!\]]+)", re.DOTALL)


@dataclass(frozen=True)
class Gate:
    text: str
    path: Path
    operator: str
    limit: float

    @staticmethod
    def parse(text: str) -> Gate:
        if not (found := _GATE.fullmatch(text.strip())):
            raise UsageError(
                f"--require {quoted(text)} needs the form 'PATH OP NUMBER', with OP one of"
                f" {' '.join(_OPERATORS)}"
            )
        return Gate(text.strip(), Path.parse(found[1]), found[2], finite(found[3], "--require"))

    def failures(self, results: ResultTable, values: Array) -> list[str]:
        if any(isinstance(value, str) for value in values):
            raise UsageError(f"--require: {quoted(self.path.text)} is text, not a number")
        return [
            f"{self.text} does not hold for {results.bare(at).subject}: {self.path.text} is"
            f" {exact(value, 'null')}"
            for at, value in enumerate(values)
            if value is not ABSENT
            and (value is None or not _OPERATORS[self.operator](value, self.limit))
        ]
