"""The options that override what the reader would detect."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from typing import Any

from mlfit.core.numerics.cached_property import lazy
from mlfit.errors import UsageError, quoted
from mlfit.options import Layout
from mlfit.reading.cells.kinds import is_number
from mlfit.reading.column_forms import names_inside, split_outside
from mlfit.reading.column_names import NUMBERED, folded
from mlfit.records import dataclass

INPUT_FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "feather", "xlsx")
_NAMED_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "point": ".", "dot": "."}
_NAMED_MARKS |= {"semicolon": ";", "pipe": "|"}


class ReadOptions(Layout):
    ranges: bool = False  # whether cells such as `<0.5` count as numbers when a column is judged

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        for name in ("delimiter", "decimal", "thousands"):
            if (mark := getattr(self, name)) is not None:
                setattr(self, name, _NAMED_MARKS.get(mark.lower(), mark))
        if self.decimal is None and self.thousands in (",", "."):
            self.decimal = "." if self.thousands == "," else ","
        delimiter, thousands = self.delimiter, self.thousands
        if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii()):
            raise UsageError("--delimiter takes one ASCII character, tab or space")
        if delimiter is not None and delimiter in '"\r\n\0':
            raise UsageError("--delimiter cannot be a quote or a line end")
        if self.decimal not in (None, ".", ","):
            raise UsageError("--decimal takes . or ,")
        if thousands is not None and (
            len(thousands) != 1 or thousands.isalnum() or thousands in "+-"
        ):
            raise UsageError("--thousands takes one mark, such as , or . or ' or space")
        if thousands is not None and thousands == self.decimal:
            raise UsageError("--decimal and --thousands must differ")
        if self.input_format not in (None, *INPUT_FORMATS):
            raise UsageError(f"--input-format takes {', '.join(INPUT_FORMATS)}")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, UnicodeError):
                raise UsageError(
                    f"--encoding: {quoted(self.encoding)} is not a text encoding"
                ) from None


@dataclass(frozen=True)
class Hints:
    """What the command will ask for, which can settle an ambiguous layout."""

    columns: tuple[str, ...] = ()  # names, numbers, ranges and formulas, as typed
    several: bool = False  # whether one column cannot be enough

    where: tuple[tuple[str, str, str], ...] = ()  # the column, operator and value of each filter

    @lazy
    def highest_number(self) -> int:
        # A name such as 10:30 is too common to be taken for two columns' numbers.
        names = self._mentioned(spec for spec in self.columns if "`" in spec or ".." in spec)
        ranges = filter(None, map(NUMBERED.fullmatch, names))
        return max((int(found[2] or found[1]) for found in ranges), default=0)

    @property
    def needs_several(self) -> bool:
        return self.several or self.highest_number > 1

    def names_one_of(self, cells: Iterable[str]) -> bool:
        """Whether one of `cells` is a name, other than a number, that is asked for."""
        return bool(self._names) and not self._names.isdisjoint(map(folded, cells))

    @lazy
    def _names(self) -> set[str]:
        names = map(folded, self._mentioned(self.columns))
        return {
            name for name in names if name and not (is_number(name) or NUMBERED.fullmatch(name))
        }

    def _mentioned(self, formulas: Iterable[str]) -> Iterator[str]:
        """Each value whole and cut at its commas, and then the names inside these `formulas`."""
        for spec in self.columns:
            yield from (spec, *spec.split(","))
        for spec in formulas:
            for part in split_outside(spec, ","):
                yield from () if NUMBERED.fullmatch(part) else names_inside(part)
