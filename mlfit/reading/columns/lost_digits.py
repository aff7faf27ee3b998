"""Whole numbers past 2⁵³, whose last digits a double does not hold."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import quoted

# Rounding shows in six digits of a slope or a variance when a column spans fewer doubles.
_FEWEST_STEPS = 1e6


def has_inexact_wholes(sample: str) -> bool:
    """`sample` is a column's first cells, parted by NUL."""
    if "." in sample[:40]:  # spares searching each of thousands of columns of fractions
        return False
    wholes = re.findall(r"(?<![^\0])[-+]?([0-9]{16,300})(?![^\0])", sample)
    return any(int(each) != float(each) for each in wholes)


class LostDigits:
    """Follows the range of each column that has such numbers."""

    def __init__(self) -> None:
        self._ranges: dict[str, tuple[float, float]] = {}

    def record(self, columns: Mapping[str, Array]) -> None:
        for name, values in columns.items():
            low, high = self._ranges.get(name, (np.inf, -np.inf))
            self._ranges[name] = (
                np.fmin.reduce(values, initial=low),
                np.fmax.reduce(values, initial=high),
            )

    def notices(self) -> Iterator[Notice]:
        for name, (low, high) in self._ranges.items():
            step = np.spacing(max(abs(low), abs(high)))
            if step > 1 and 0 <= high - low < _FEWEST_STEPS * step:
                yield Notice(
                    "lost-digits",
                    f"column {quoted(name)}: whole numbers past 2^53 were rounded to multiples of "
                    f"{step:,.0f}, and the lost digits show in the result. "
                    "Subtract a base from them first",
                )
