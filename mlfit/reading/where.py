"""The row filter: `--where 'COL=VALUE'`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from mlfit.core.arrays import Array
from mlfit.errors import UsageError, quoted
from mlfit.reading.cells import is_missing_number, normal_label
from mlfit.reading.numbers import NumberFormat
from mlfit.reading.profiles import Profile

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CONDITION = re.compile(r"\s*(`[^`]+`|.+?)\s*(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)
_ZERO_PADDED = re.compile(r"0\d")


@dataclass(frozen=True)
class Condition:
    column: str
    operator: str
    value: str

    @staticmethod
    def parse(text: str) -> Condition:
        if not (found := _CONDITION.fullmatch(text)):
            raise UsageError(
                f"--where {quoted(text)} needs the form COL=VALUE; also !=, <, <=, >, >="
            )
        column, sign = found[1].strip("`"), found[2].replace("==", "=")
        condition = Condition(column, sign, normal_label(found[3]))
        if condition.orders and NumberFormat().value(condition.value) is None:
            raise UsageError(f"--where {quoted(text)}: {sign} compares with a number, such as 2.5")
        return condition

    def __str__(self) -> str:
        column = f"`{self.column}`" if re.search("[<>=!]", self.column) else self.column
        return f"{column}{self.operator}{self.value}"

    @property
    def orders(self) -> bool:
        return self.operator in ORDERINGS

    def on_numbers(self, values: Array) -> Array:
        limit = float(NumberFormat().value(self.value) or "nan")
        return np.asarray(ORDERINGS[self.operator](values, limit))

    def on_labels(self, cells: list[str], profile: Profile, na: Collection[str]) -> Array:
        """In a numeric column 1 equals 1.0, though a code such as 01 equals only itself."""

        def meaning(text: str, written: NumberFormat) -> str | Decimal:
            if text in na or (profile.numeric and is_missing_number(text, na)):
                return ""
            plain = (
                written.value(text) if profile.numeric and not _ZERO_PADDED.match(text) else None
            )
            try:
                return text if plain is None else Decimal(plain)
            except InvalidOperation:
                return text

        wanted = meaning(self.value, NumberFormat())
        labels = map(normal_label, cells)
        equal = [each == self.value or meaning(each, profile.format) == wanted for each in labels]
        matches = np.array(equal, bool)
        return ~matches if self.operator == "!=" else matches
