"""Times, sizes and changes as people read them: 18.8 ms, 2.5 MB, +186%."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from mlfit.reading.cells.units import ratio, units_for
from mlfit.report.text import rounded

_LADDERS = (
    ("ns", "µs", "ms", "s"),
    ("B", "kB", "MB", "GB", "TB"),
    ("B", "KiB", "MiB", "GiB", "TiB"),
)
# A name that ends in a unit, as `cpu_seconds`, `time (ms)` and Go's `B/op` do, but for a rate.
_NAMED = (
    r"(?!.*(?:\b|_)per[_ ])(?:[\w ]+[_ ])?\(?([nuµm]s|(?:nano|micro|milli)?seconds|bytes)\)?"
    r"|(ns|B)/op"
)
_TIMES = r"^us$|time|latency|duration|elapsed|delay|cpu|wall"  # `sales_us` is not one


def unit_of(column: str, given: Iterable[str]) -> str:
    """The time or size that a column is in, by --unit or by its name; otherwise empty."""
    units, _ = units_for(column, given)
    if not units and (found := re.fullmatch(_NAMED, column)):
        is_country = column.endswith("us") and not re.search(_TIMES, column)
        units = [] if is_country else [found[1] or found[2]]
    return units[0] if len(units) == 1 and _steps(units[0]) else ""


def readable(values: Sequence[float], unit: str, digits: int) -> list[str]:
    """In one unit, which leaves the smaller at 1 or more, unless the larger gets too long."""
    if not unit:
        return [rounded(value, digits) for value in values]
    sizes = [abs(value) for value in values if value] or [1.0]
    least, steps = max(min(sizes), max(sizes) / 1000), _steps(unit)
    name, factor = next((step for step in steps[::-1] if least * step[1] >= 1), steps[0])
    return [f"{_significant(value * factor, digits)} {name}" for value in values]


def signed_percent(share: float | None, digits: int) -> str:
    if share is None or math.isnan(share):
        return "NA"
    return f"{'+' if share > 0 else ''}{rounded(100 * float(share), digits)}%"


def _significant(value: float, digits: int) -> str:
    """With its trailing zeros, so that 10.0 ms lines up with 10.4 ms."""
    text = rounded(value, digits)
    return (
        text
        if not value or abs(value) >= 10 ** (digits - 1)
        else f"{value:#.{digits}g}".rstrip(".")
    )


@lru_cache(64)
def _steps(unit: str) -> list[tuple[str, float]]:
    """The units that it may be shown in, from the smallest, each with how many make one of it."""
    ladders = _LADDERS[::-1] if re.search("[KMGTPE]i", unit) else _LADDERS
    ladder = next((each for each in ladders if ratio(unit, each[0])), ())
    return [(name, float(ratio(unit, name) or 1)) for name in ladder]
