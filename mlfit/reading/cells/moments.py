"""Dates, times and epoch numbers as microseconds since 1970, in UTC."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array
from mlfit.regex import regex

NONE = np.iinfo(np.int64).min  # numpy's NaT
_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR, _MONTH, _DATE = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAMED = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_CLOCK = (
    r"(?:(?:,? +|[t:_])(?P<hour>\d\d?)(?::?(?P<minute>\d\d)(?::?(?P<second>\d\d)"
    r"(?:[.,](?P<fraction>\d{1,6})\d*)?)?)? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?(?: utc)?)?)?"
)
_FORMS = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DATE}{_CLOCK}",
    rf"{_DATE}\.?[-/ ]{_NAMED}[-/ ]{_YEAR}{_CLOCK}",
    rf"{_NAMED} {_DATE},? {_YEAR}{_CLOCK}",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)" + _CLOCK.replace("[t:_])", "t)", 1),
    rf"{_YEAR}-(?P<month>\d\d)",
)
_YEAR_LAST = {
    "day": rf"{_DATE}[-/.]{_MONTH}[-/.]{_YEAR}{_CLOCK}",
    "month": rf"{_MONTH}[-/.]{_DATE}[-/.]{_YEAR}{_CLOCK}",
}
_TWO_WAYS = regex(r"\s*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")
BARE_STAMP = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])([0-5]\d)?"
_EPOCH = r"^\d{9,19}(?:[.,]\d+)?$|^\d\.\d{9,}e\+?\d+$"
_EPOCH_SECONDS = 1e8, 1e10  # 1973 to 2286, so that no number fits two units


def first_part(cells: Iterable[str]) -> str | None:
    """ "day" or "month", if these dates with the year last show which comes first."""
    found = filter(None, map(_TWO_WAYS.match, cells))
    firsts = {
        name for each in found for name, at in (("day", 1), ("month", 2)) if int(each[at]) > 12
    }
    return firsts.pop() if len(firsts) == 1 else None


def moments(cells: Arrow, first: str | None = None) -> Array:
    """NONE for a cell that is no time. One with no offset is taken as it stands."""
    pa = arrow.library()
    if not len(cells):
        return np.zeros(0, np.int64)
    # A cast that fails is slow, so the first cell chooses it.
    for kind in pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns", "UTC"):
        with suppress(pa.ArrowInvalid):
            cells.slice(0, 1).cast(kind)
            ticks = arrow.view(cells.cast(kind), np.int64)
            return ticks // 1000 if kind.unit == "ns" else ticks
    with suppress(pa.ArrowInvalid):
        cells.slice(0, 1).cast(pa.int64())
        if (found := _of_epoch(arrow.view(cells.cast(pa.int64()), np.int64))).min() > NONE:
            return found
    coded = cells.dictionary_encode()
    return _of_any(coded.dictionary, first).take(arrow.view(coded.indices, np.int32))


def fault(cell: str, first: str | None) -> str:
    """Why a cell is no time."""
    if (found := _TWO_WAYS.match(cell)) and not (first and len(found[3]) == 4):
        return "could be read two ways, as its day or its month may come first; write 2024-12-31"
    if re.fullmatch(r"-?[\d.]+", cell):
        return (
            "is no epoch time of 1973 to 2286, so its unit is unknown; floor(COL/60) makes minutes"
            " of seconds"
        )
    return "is no date or time, such as 2024-12-31 or 2024-12-31T23:59:00+01:00"


def periods(times: Array, unit: str) -> Array:
    """The number of each time's period. Weeks start on Monday, and 1970 on a Thursday."""
    if unit == "month":
        return times.view("M8[us]").astype("M8[M]").view(np.int64)
    length = {"minute": 60 * _SECOND, "hour": 3_600 * _SECOND, "day": _DAY, "week": 7 * _DAY}[unit]
    return np.asarray((times + 3 * _DAY if unit == "week" else times) // length)


def period_labels(numbers: Array, unit: str) -> list[str]:
    """Each one's start, which as text sorts in the order of time."""
    scale, shift, kind = {"hour": (60, 0, "m"), "week": (7, -3, "D")}.get(
        unit, (1, 0, {"minute": "m", "month": "M"}.get(unit, "D"))
    )
    starts = np.datetime_as_string((numbers * scale + shift).astype(f"M8[{kind}]"))
    return [each.replace("T", " ") for each in starts.tolist()]


def _of_epoch(numbers: Array) -> Array:
    """Seconds, or their thousandths, millionths or billionths."""
    found, (low, high) = np.full(len(numbers), NONE), _EPOCH_SECONDS
    for ticks in 1, 1_000, _SECOND, 1_000 * _SECOND:
        if (fits := (numbers >= low * ticks) & (numbers < high * ticks)).any():
            own = numbers[fits]
            found[fits] = np.rint(own * (_SECOND // ticks)) if ticks <= _SECOND else own // 1_000
    return found


def _of_any(cells: Arrow, first: str | None) -> Array:
    compute = arrow.compute()
    cells = compute.ascii_lower(compute.ascii_trim(cells, " \t[]"))
    is_number = arrow.to_mask(compute.match_substring_regex(cells, _EPOCH))
    numbers = compute.replace_substring(cells.filter(arrow.from_mask(is_number)), ",", ".")
    found = np.full(len(cells), NONE)
    found[is_number] = _of_epoch(arrow.to_floats(numbers.cast("float64")))
    for form in (*_FORMS, *([_YEAR_LAST[first]] if first else [])):
        if len(rest := np.flatnonzero(found == NONE)):
            own = cells.take(arrow.from_numbers(rest))
            parts = compute.extract_regex(
                own, rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*,? )?{form}$"
            )
            is_read = parts.is_valid()
            found[rest[arrow.to_mask(is_read)]] = _of_parts(parts.filter(is_read))
    return found


def _of_parts(parts: Arrow) -> Array:
    """From a struct of texts, of which those after the month may be empty or absent."""
    named = {each.name: parts.field(each.name).dictionary_encode() for each in parts.type}
    words = {name: at for at, name in enumerate(_MONTHS, 1)} | {"am": 1, "pm": 2, "+": 1, "-": -1}

    def part(name: str, absent: int = 0) -> Array:
        if name not in named:
            return np.full(len(parts), absent)
        texts = named[name].dictionary.to_pylist()
        texts = [each.ljust(6, "0") for each in texts] if name == "fraction" else texts
        values = np.array([words.get(each) or int(each or absent) for each in texts], np.int64)
        return values.take(arrow.view(named[name].indices, np.int32))

    month, hour, minute, second, half = map(part, ("month", "hour", "minute", "second", "half"))
    months = (12 * (part("year") - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (part("day", 1) - 1).astype("m8[D]")
    is_real = (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    is_real &= (hour < np.where(half, 13, 24)) & (minute < 60) & (second <= 60)
    is_real &= (part("hours") < 24) & (part("minutes") < 60)
    hour = np.where(half, hour % 12 + 12 * (half - 1), hour)
    minutes = 60 * hour + minute - part("sign") * (60 * part("hours") + part("minutes"))
    within = (60 * minutes + np.minimum(second, 59)) * _SECOND + part("fraction")
    return np.where(is_real, days.view(np.int64) * _DAY + within, NONE)
