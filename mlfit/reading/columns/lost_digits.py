"""Whole numbers past 2⁵³, whose last digits a double does not hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import quoted
from mlfit.reading.columns.label_codes import LocalLabels

# Over a span of s doubles, rounding moves a slope or a variance by about 1/s² + 1/(s√n) of itself.
_VISIBLE = 1e-6
_Span = tuple[float, float]


def has_inexact_wholes(sample: str) -> bool:
    """`sample` is a column's first cells, parted by NUL."""
    if "." in sample[:40]:  # spares searching each of thousands of columns of fractions
        return False
    wholes = re.findall(r"(?<![^\0])[-+]?([0-9]{16,300})(?![^\0])", sample)
    return any(int(each) != float(each) for each in wholes)


class LostDigits:
    """Follows the span of each column that has such numbers: overall, and within each label."""

    def __init__(self) -> None:
        self._spans: dict[tuple[str, int | None], dict[str, _Span]] = {}

    def record(self, columns: Mapping[str, Array], labels: Mapping[int, LocalLabels]) -> None:
        for name, values in columns.items():
            whole = LocalLabels([""], np.zeros(len(values), np.intp))
            for by, local in [(None, whole), *labels.items()]:
                lows, highs = np.full((2, len(local.texts)), np.nan)
                np.fmin.at(lows, local.indices, values)
                np.fmax.at(highs, local.indices, values)
                ends = zip(lows.tolist(), highs.tolist(), strict=True)
                self._widen((name, by), zip(local.texts, ends, strict=True))

    def absorb(self, later: LostDigits) -> None:
        for key, spans in later._spans.items():
            self._widen(key, spans.items())

    def _widen(self, key: tuple[str, int | None], found: Iterable[tuple[str, _Span]]) -> None:
        spans = self._spans.setdefault(key, {})
        for text, (low, high) in found:
            if low <= high:
                least, most = spans.get(text, (low, high))
                spans[text] = min(least, low), max(most, high)

    def notices(self, rows: int) -> Iterator[Notice]:
        for (name, by), spans in self._spans.items():
            ends = np.array([*spans.values()]).reshape(-1, 2)
            step = np.spacing(np.abs(ends).max(initial=0))
            if step <= 1:
                continue
            steps = np.ptp(ends, axis=1).max() / step
            # Labels that have one value each, as ids do, say nothing of any fit.
            shows = (
                1 / steps**2 + np.sqrt(len(spans) / rows) / steps > _VISIBLE
                if steps
                else by is None
            )
            if shows:
                yield Notice(
                    "lost-digits",
                    f"column {quoted(name)}: whole numbers past 2^53 were rounded to multiples of "
                    f"{step:,.0f}, and the lost digits show in results; subtract an offset first",
                )
