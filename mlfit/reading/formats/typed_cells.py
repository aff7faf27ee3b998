"""Typed cells as text, for the formats in which one column may mix types."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import numpy as np

from mlfit.reading.cells.kinds import POINT_NUMBER, is_number
from mlfit.reading.options import ReadOptions
from mlfit.regex import regex

# Rewrites of a time in ISO form, for both `re` and RE2: the fraction's zeros go, then midnight.
TIME_REWRITES = (
    (r"(\.\d*[1-9])0+($|[-+Z])", r"\1\2"),
    (r"\.0+($|[-+Z])", r"\1"),
    (r" 00:00:00$", ""),
    (r"Z$", "+00:00"),
    (r"(:[\d.]+[-+]\d\d)(\d\d)$", r"\1:\2"),
)
_FRACTIONS = (float, np.floating, Decimal)


class Numeral(str):
    """A typed number, with its digits as they were written."""

    __slots__ = ()


_NUMBERS = (Numeral, int, np.integer, *_FRACTIONS)
_MARK = regex("[,. ]")


def spelt(cell: Any, decimal: str) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, Numeral):
        return cell.replace(".", decimal)
    text = "" if cell is None else str(cell)
    if isinstance(cell, _FRACTIONS):
        return text.removesuffix(".0").replace(".", decimal)
    if isinstance(cell, datetime | time):
        for pattern, replacement in TIME_REWRITES:
            text = re.sub(pattern, replacement, text)
    return text


def are_typed_numbers(cells: Collection[Any], options: ReadOptions) -> bool:
    """Whether a column is read with a plain point, so that its typed numbers are not guessed at.

    Numbers kept as text may show their own marks wherever that cannot change a typed one.
    """
    kinds = {kind for kind in set(map(type, cells)) - {bool} if issubclass(kind, _NUMBERS)}
    if not kinds or options.decimal or options.thousands:  # typed numbers are spelt to suit those
        return False
    if not (marked := marked_numbers(cells)):
        return True
    has_fractions = any("." in spelt(cell, ".") for cell in cells if type(cell) in kinds)
    proves_point = all("." in each and POINT_NUMBER.fullmatch(each) for each in marked)
    return has_fractions and not (proves_point and any("," in each for each in marked))


def marked_numbers(cells: Iterable[Any]) -> list[str]:
    """The numbers kept as text that have a decimal or thousands mark."""
    texts = map(str.strip, {cell for cell in cells if type(cell) is str})
    return [text for text in texts if _MARK.search(text) and is_number(text)]
