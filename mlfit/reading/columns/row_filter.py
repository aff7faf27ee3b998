"""The row filter: `--where 'COL=VALUE'`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import field
from decimal import Decimal
from typing import Any

import numpy as np

from mlfit.arrow_numpy import from_strings
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.errors import UsageError, quoted, typed_as
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.cells.parsed import Parsed, cells_at
from mlfit.reading.cells.patterns import Pattern
from mlfit.reading.column_forms import backticked
from mlfit.records import dataclass
from mlfit.regex import regex

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONDITION = regex(r"(<=|>=|!=|==|=|<|>|!~|~)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    column: str
    operator: str
    value: str
    option: str = field(default="--where", compare=False)  # for messages

    @staticmethod
    def parse(text: str, option: str = "--where") -> Condition:
        if not (found := _CONDITION.fullmatch(text, _first_operator(text))):
            raise UsageError(
                f"{option} {quoted(text)} needs the form COL=VALUE; also !=, <, <=, >, >=, ~ and !~"
            )
        column, sign = text[: found.start()].strip(), found[1].replace("==", "=")
        value = found[2].strip() if "~" in sign else normal_label(found[2])
        condition = Condition(backticked(column) or column, sign, value, option)
        if "~" in sign:
            _ = condition.pattern
        elif condition.reads_text and condition.moment is None:
            from mlfit.reading.cells.moments import fault

            if re.match(r"\d+[-/.]\d+[-/.]\d", value):
                raise UsageError(f"{option} {quoted(text)}: the date {fault(value, None)}")
            gap = typed_as(f"{column}-{condition.value}{sign}0")
            hint = f". {gap} compares two columns" * condition.value.isidentifier()
            raise UsageError(
                f"{option} {quoted(text)}: {sign} compares with a number, such as 2.5, or with a"
                f" date, such as 2024-12-31{hint}"
            )
        return condition

    def __str__(self) -> str:
        is_odd = re.search("[<>=!~]", self.column) and "`" not in self.column
        column = f"`{self.column}`" if is_odd else self.column
        return f"{column}{self.operator}{self.value}"

    @property
    def equates(self) -> bool:
        return self.operator in ("=", "!=")

    @lazy
    def orders(self) -> bool:
        """Whether it orders numbers."""
        return self.operator in ORDERINGS and self._limit != "nan"

    @property
    def reads_text(self) -> bool:
        """Whether it matches a pattern or orders dates."""
        return not (self.equates or self.orders)

    @lazy
    def pattern(self) -> Pattern:
        return Pattern(self.value, f"{self.option} {quoted(str(self))}")

    @lazy
    def moment(self) -> int | None:
        from mlfit.reading.cells.moments import NONE, first_part, moments

        found = int(moments(from_strings([self.value]), first_part([self.value]))[0])
        return None if found == NONE else found

    @property
    def needs_digits(self) -> bool:
        """Whether a double could take another whole number for the limit."""
        return self.orders and 2**53 <= abs(float(self._limit)) < np.inf

    def on_numbers(self, values: Array, cells: Parsed | None, written: NumberFormat) -> Array:
        compare = ORDERINGS[self.operator]
        holds = np.asarray(compare(values, float(self._limit)))
        if self.needs_digits and cells is not None:
            ties = np.flatnonzero(values == float(self._limit))  # rounding keeps all other orders
            coded = cells_at(cells, ties)
            for code, cell in enumerate(coded.texts):
                if digits := written.value(cell.strip()):
                    holds[ties[coded.indices == code]] = compare(
                        Decimal(digits), Decimal(self._limit)
                    )
        return holds

    @property
    def _limit(self) -> str:
        return NumberFormat().value(self.value) or "nan"


def _first_operator(text: str) -> int:
    """Its place after the column: outside backticks, and if it can be, outside parentheses."""
    depth, places = 0, []
    for found in re.finditer(r"""`[^`]+`|,\s*(["']).*?\1\s*(?=\))|[()<>=~]|![=~]""", text):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if found[0] in ("<", ">", "=", "!=", "~", "!~") and text[: found.start()].strip():
            places.append((depth > 0, found.start()))
    return min(places)[1] if places else len(text)
