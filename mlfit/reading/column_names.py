"""Choosing columns by name, number or range."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from mlfit.errors import InputError, UsageError, quoted, suggestion
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.column_forms import split_outside
from mlfit.regex import regex

NUMBERED = regex(r"(\d{1,9})(?:\s*-\s*(\d{1,9})?)?", re.ASCII)
# A sign or a decimal point parts no words.
_BETWEEN_WORDS = regex(r"[_()\[\]]|(?<=[^\W\d])[.-](?=[^\W\d])")


def split_names(spec: str, names: Sequence[str]) -> Iterator[str]:
    """The parts of one option value. A name wins, whatever commas, quotes or brackets it has."""
    if find_named(spec, names) is not None:
        yield spec
        return
    pieces, at = spec.split(","), 0
    while at < len(pieces):
        part = pieces[at]
        if not part.strip():
            raise UsageError(f"{quoted(spec)} holds an empty column name")
        if re.search("[(`'\"]", part) and find_named(part, names) is None:
            part = split_outside(",".join(pieces[at:]), ",")[0]
        at += part.count(",") + 1
        yield part


def find_named(name: str, names: Sequence[str], noun: str = "column") -> int | None:
    if not name.strip():
        return None
    alike = (names if isinstance(names, Names) else Names(names)).places(name)
    places = [place for place in alike if names[place] == normal_label(name)] or alike
    if len(places) > 1:
        numbers = " and ".join(str(place + 1) for place in places[:5])
        raise InputError(f"{quoted(name)} names {noun}s {numbers}; select one by its number")
    return places[0] if places else None


def find_numbered(part: str, names: Sequence[str]) -> range | None:
    """The places of a range such as `2-5`, unless a column has that name."""
    numbers = NUMBERED.fullmatch(part.strip())
    if not numbers or "-" not in part or find_named(part, names) is not None:
        return None
    first, last = int(numbers[1]), int(numbers[2] or len(names))
    if numbers[2] and first > last:
        raise UsageError(f"the range {quoted(part)} runs backwards")
    return range(_by_number(first, names, "column"), _by_number(last, names, "column") + 1)


def find_column(name: str, names: Sequence[str], noun: str = "column") -> int:
    """An exact name wins, then one that differs in case or outer spaces, then a number, and then
    the only name that has the same words."""
    if (place := find_named(name, names, noun)) is not None:
        return place
    if name.strip().isascii() and name.strip().isdigit():
        return _by_number(int(name[:18]), names, noun)
    alike = [place for place, each in enumerate(names) if _words(each) == _words(name) != []]
    if len(alike) == 1:
        return alike[0]
    if not any(names):
        raise InputError(
            f"there is no {noun} {quoted(name)}: no header was found, so the columns are numbered "
            f"1 to {len(names)}. If other lines stand above a header, --skip-rows passes over them"
        )
    raise InputError(f"there is no {noun} {quoted(name)}.{suggestion(name, filter(None, names))}")


def folded(name: str) -> str:
    return normal_label(name).casefold()


class Names(list[str]):
    """Column names that index themselves, so that choosing among 20,000 stays linear."""

    _indexed = 0

    def places(self, name: str) -> list[int]:
        if self._indexed != len(self):
            self._indexed = len(self)
            self._places: dict[str, list[int]] = {}
            for place, each in enumerate(self):
                self._places.setdefault(folded(each), []).append(place)
        return self._places.get(folded(name), []) if self else []


def _words(name: str) -> list[str]:
    return _BETWEEN_WORDS.sub(" ", folded(name)).split()


def _by_number(number: int, names: Sequence[str], noun: str) -> int:
    if number == 0:
        raise UsageError(f"{noun}s are numbered from 1")
    if number > len(names):
        remedy = "" if any(names) else " If the first row holds names, give --header."
        raise InputError(f"there is no {noun} {number}: the last is number {len(names)}.{remedy}")
    return number - 1
