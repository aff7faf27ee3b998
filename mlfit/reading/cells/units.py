"""The units that numbers carry, and exact conversion between them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import combinations

from mlfit.errors import UsageError, quoted
from mlfit.reading.cells.kinds import AMOUNT, CURRENCIES, is_unit

_TIMES = {
    "ns nsec nanosecond nanoseconds": 1,
    "us µs μs usec microsecond microseconds": 10**3,
    "ms msec millisecond milliseconds": 10**6,
    "s sec secs second seconds": 10**9,
    "min mins minute minutes": 60 * 10**9,
    "h hr hrs hour hours": 3600 * 10**9,
}
TICKS_IN_SECOND = {"ps": 1e12} | {
    name: 1e9 / size for names, size in _TIMES.items() for name in names.split()
}
_SIZES = {"B byte bytes Bytes": 1, "kB": 1000}
_SIZES |= {f"{prefix}B": 1000**power for power, prefix in enumerate("KMGTPE", 1)}
_SIZES |= {f"{prefix}iB {prefix}i": 1024**power for power, prefix in enumerate("KMGTPE", 1)}
_SCALES = {
    name: (measure, size)
    for measure, sizes in (("a time", _TIMES), ("a size", _SIZES))
    for names, size in sizes.items()
    for name in names.split()
}
_DIGITS = Context(prec=60, traps=[])  # so many that only the rounding to a double counts

# The patterns are compiled when first used, as most runs meet no unit.
_CURRENCY = rf"[A-Z]{{0,2}}[{CURRENCIES}]|[A-Z]{{3}}(?=\s)"
_AMOUNT = rf"{AMOUNT}(?:[dD][-+−]?[0-9]+)?-?"  # with Fortran's exponent, or a ledger's sign
_SUFFIX = rf"(?:[^\W\d_]|[%‰{CURRENCIES}°℃℉\"/])(?:[^\W\d_]|[/·%]|(?<=m)\^?[23]$)*"
_QUANTITY = rf"(?!0[xX])([-+−]?)(?:({_CURRENCY})\s?({_AMOUNT})|({_AMOUNT})\s?({_SUFFIX}))"
_CLOCK = r"(?=\d+[hm] ?\d)(?:(\d{1,9})h ?)?(?:(\d{1,9})m(?:in)? ?)?(?:(\d{1,9}(?:\.\d+)?)s)?"


def split_unit(cell: str) -> tuple[str, str]:
    """The amount and its unit, or the cell and "". `1m30s` is 90 and `s`."""
    if cell[:1] == "(" and cell[-1:] == ")" and cell[1] != "(":
        amount, unit = split_unit(cell[1:-1])
        return f"({amount})", unit
    if len(cell) > 400:
        return cell, ""
    if found := re.fullmatch(_QUANTITY, cell):
        return found[1] + (found[3] or found[4]), found[2] or found[5]
    if found := re.fullmatch(_CLOCK, cell):
        hours, minutes, seconds = map(Decimal, found.groups("0"))
        return str(3600 * hours + 60 * minutes + seconds), "s"
    return cell, ""


@lru_cache(256)
def ratio(unit: str, target: str) -> Fraction | None:
    """How many of `target` make one `unit`, or None if they measure different things."""
    (measure, size), (wanted, step) = (_SCALES.get(each, (each, 1)) for each in (unit, target))
    return Fraction(size, step) if measure == wanted else None


def are_alike(unit: str, other: str) -> bool:
    """Whether two known units measure the same, as kg and g do, though only some convert."""
    bases = {re.sub(r"^[kMGcmµn](?=\D)", "", each) for each in (unit, other)}
    return is_unit(unit) and is_unit(other) if len(bases) == 1 else bool(ratio(unit, other))


def scaled(number: str, factor: Fraction) -> float:
    product = _DIGITS.multiply(_DIGITS.create_decimal(number), factor.numerator)
    return float(_DIGITS.divide(product, factor.denominator))


def units_for(column: str, given: Iterable[str]) -> tuple[list[str], bool]:
    """The values of --unit that apply to a column, and whether one names it: `COL=UNIT`."""
    pairs = [each.rpartition("=")[::2] for each in given]
    own = [unit for name, unit in pairs if name == column] or [
        unit for name, unit in pairs if name and name.casefold() == column.casefold()
    ]
    return own[:1] or [unit for name, unit in pairs if not name], bool(own)


def checked_units(given: Iterable[str]) -> tuple[str, ...]:
    units = sorted({each.strip() for each in given} - {""})
    pairs = [each.rpartition("=")[::2] for each in units]
    for _, unit in pairs:
        if unit not in (split_unit(f"1 {unit}")[1], split_unit(f"{unit} 1")[1]) or not unit:
            raise UsageError(f"--unit takes a unit such as ms, KiB, % or kg, not {quoted(unit)}")
    for (column, one), (other_column, other) in combinations(pairs, 2):
        if column == other_column and (column or ratio(one, other)):
            raise UsageError(
                f"--unit names both {one} and {other}, but a column is converted to one unit. "
                "Give one, or name each column's as --unit COL=UNIT"
            )
    return tuple(units)
