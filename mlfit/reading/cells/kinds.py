"""What one cell is: a number, a missing value, a date, and so on."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal

from mlfit.regex import regex

Kind = Literal["missing", "number", "units", "date", "junk", "text"]

MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "+nan", "null", "none", "<na>"})
BOOLEANS = {"true": 1.0, "false": 0.0}
# Marks that can only group digits, so that they need no evidence.
PLAIN_GROUPING = "\u00a0\u202f\u2009'’"


@lru_cache
def number_pattern(decimal: str, grouping: str) -> str:
    """A regular expression, for both `re` and RE2, of the numbers written with these marks."""
    point = f"[{decimal}]"
    mark = "[" + "".join(f"\\{each}" if each in "\\]^[" else each for each in grouping) + "]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:{mark}[0-9]{{2}})+{mark}[0-9]{{3}}"
    whole = f"[0-9]+|{grouped}" + (f"|{lakhs}" if "," in grouping else "")
    # Fortran's D needs a point or a sign with it, since `3D6` may be a label.
    exponent = "(?:[eE][-+−]?[0-9]+|[dD][-+][0-9]+)"
    fortran = f"[0-9]*{point}[0-9]+[dD][0-9]+"
    return f"[-+−]?(?:(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+){exponent}?|{fortran})"


POINT_NUMBER = regex(number_pattern(".", ", " + PLAIN_GROUPING))
COMMA_NUMBER = regex(number_pattern(",", ". " + PLAIN_GROUPING))
POINT_OR_THOUSANDS = regex(r"-?[1-9]\d{0,2}\.\d{3}")

# The figures beside a unit, whether or not their marks make a number. Spaces only part thousands.
_SPACED = r"[1-9]\d{0,2}(?: \d\d)*(?: \d{3})+(?!\d)"
AMOUNT = rf"[-+−]?(?:{_SPACED}|[.,]?\d)[\d.,{PLAIN_GROUPING}]*(?:[eE][-+−]?\d+)?"
CURRENCIES = "$€£¥₹₩₽₺₪"
# Fewer units than can be read, since `CSC 101` and `2ndfloor` are labels unless --unit says not.
_SIGN = rf"(?:[A-Z]{{0,2}}[{CURRENCIES}]|(?:USD|EUR|GBP|CHF) )"
_UNIT = r"(?:\"|°?[^\W\d_]{0,4}| °?[^\W\d_]{1,12})"
_WITH_UNITS = regex(
    rf"(?!\d+(?:st|nd|rd|th|xx|XX)$)(?:[~<>≤≥] ?)?[-(]?(?:{_SIGN} ?)?{AMOUNT}"
    rf"(?:\s?[%‰{CURRENCIES}]|{_UNIT})(?:[/·][^\W\d_]{{1,4}}[23]?)?\)?"
)
_NO_NUMBER = regex(r"[-+−]?(?:inf|infinity|∞)|#[A-Z/0_]+[!?]|Err:\d+|[-–—?.*/]+|##+", re.I)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
_DATE = (
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](?:\d\d){{1,2}}"
    rf"|\d\d?\. ?\d\d?\. ?(?:\d\d){{1,2}}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH},?[- /]?(?:\d\d){{1,2}}"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}|{_MONTH}[- ]\d{{4}}|(?:19|20)\d\d-[01]\d"
    rf"|\d{{4}}年\d\d?月\d\d?日)(?:(?:,? |[T:_]){_TIME})?|{_TIME}|\d{{8}}[T:]\d{{4,6}}z?"
)
_KNOWN_UNIT = (
    r"(?:[kMGTcdhmnµμu]?(?:m|g|s|l|L|V|A|W|Wh|J|N|Pa|Hz|B|iB|b|bit|mol|M|eV|bar|Ω|K)"
    r"|min|h|hr|secs?|seconds?|minutes?|hours?|days?|years?|yr|ft|in|lbs?|oz|mi|mph|psi|rpm"
    r"|ppm|ppb|dB|deg ?[CF]?|°[CF]?|rad|%|‰|[$€£¥]|USD|EUR|GBP|bytes?|counts?|pcs|units?|ops"
    r"|req|mmHg|k?cal)(?:\^?-?[123²³])?"
)


def is_unit(cell: str) -> bool:
    """Whether the cell could stand in a row of units: `kg`, `m/s`, or anything in brackets."""
    compound = rf"(?:1/|/)?{_KNOWN_UNIT}(?:[/·* ]{_KNOWN_UNIT}){{0,5}}"
    return bool(re.fullmatch(rf"\(.*\)|\[.*\]|{compound}", cell))


def is_number(cell: str) -> bool:
    """Whether the cell is a number under some choice of marks."""
    return bool(POINT_NUMBER.fullmatch(cell) or COMMA_NUMBER.fullmatch(cell))


def is_missing_number(cell: str, na: Collection[str]) -> bool:
    folded = cell.lower()
    return folded in MISSING_WORDS or (bool(na) and normal_label(folded) in map(str.lower, na))


def cell_kind(cell: str, na: Collection[str]) -> Kind:
    """The kind of a trimmed cell. Junk stands where a number should: `inf`, `#DIV/0!`, `-`."""
    if is_missing_number(cell, na):
        return "missing"
    if len(cell) > 400:
        return "text"
    if is_number(cell):
        return "number"
    if _NO_NUMBER.fullmatch(cell):
        return "junk"
    if not any(map(str.isdigit, cell)):
        return "text"
    if re.fullmatch(_DATE, cell, re.I):
        return "date"
    return "units" if _WITH_UNITS.fullmatch(cell) else "text"


def tally(cells: Iterable[str], na: Collection[str]) -> Counter[Kind]:
    kinds: Counter[Kind] = Counter()
    for cell, times in Counter(cells).items():
        kinds[cell_kind(cell.strip(), na)] += times
    return kinds


def column_kind(kinds: Counter[Kind]) -> Kind:
    """What most cells are. Missing ones and junk have no vote."""
    numeric = kinds["number"] + kinds["units"]
    if numeric > kinds["date"] + kinds["text"]:
        return "units" if kinds["units"] > kinds["number"] else "number"
    if kinds["date"] > numeric + kinds["text"]:
        return "date"
    return "text" if kinds["text"] or kinds["date"] or kinds["junk"] else "missing"


def normal_label(text: str) -> str:
    text = text.strip()
    if "\r" in text:  # the same line ends as in a text file, whatever the format
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def normal_labels(texts: list[str]) -> list[str]:
    is_plain = (joined := "".join(texts)).isascii() and "\r" not in joined
    return list(map(str.strip if is_plain else normal_label, texts))
