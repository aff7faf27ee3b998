"""JSON Lines: an object on each line. A nested key is the column `outer.inner`."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import field, replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, cast

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.cached_property import lazy
from mlfit.errors import InputError, quoted, suggestion
from mlfit.reading.cells.kinds import POINT_NUMBER, POINT_OR_THOUSANDS, normal_label
from mlfit.reading.cells.parsed import Want, picked
from mlfit.reading.formats.table import Cells, Chunk, EmptySourceError, Table
from mlfit.reading.formats.typed_cells import Numeral, are_typed_numbers, marked_numbers, spelt
from mlfit.reading.options import ReadOptions
from mlfit.reading.text.lines import Span, with_long_start, without_last_lines
from mlfit.records import dataclass
from mlfit.regex import regex

if TYPE_CHECKING:
    from mlfit.reading.text.byte_ranges import ByteRange

_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"000000000")
_MINUS_ZERO = regex(rb"-0[\s,}]")


class JsonLinesTable(Table):
    stored_types = "json"

    def __init__(self, spans: Iterator[Span], options: ReadOptions, row_word: str = "line") -> None:
        self.row_word, self._options = row_word, options
        self._keys: list[str] = []
        data = without_last_lines(spans, options.skip_footer or 0)
        chunks = (_JsonChunk(span, self._keys, options, row_word) for span in with_long_start(data))
        head = list(islice(chunks, 2))
        self._start = head[0].shapes() if head else []
        if not self._start:
            raise EmptySourceError
        self._keys += dict.fromkeys(key for row in self._start for key in row)
        self._goes_on, self._first_line = len(head) > 1, head[0].span.line
        self._awaited: list[str] = []
        super().__init__([_name(key) for key in self._keys], [], self._watched(chain(head, chunks)))

    def has_typed_numbers(self, column: int) -> bool:
        return are_typed_numbers(self._first_cells(column), self._options)

    def has_arrays(self, column: int) -> bool:
        return list in map(type, self._first_cells(column))

    def _first_cells(self, column: int) -> list[Any]:
        key = self._keys[column]
        return [row[key] for row in self._start if key in row]

    def chunks(self, columns: Collection[int]) -> Iterator[Chunk]:
        guessed = frozenset(at for at in columns if _prove_comma(self._first_cells(at)))
        kinds = {at: _kind(self._first_cells(at)) for at in columns}
        for chunk in super().chunks(columns):
            yield replace(cast(_JsonChunk, chunk), guessed=guessed, kinds=kinds)

    def adopt(self, name: str) -> int | None:
        if not self._goes_on:
            return None
        self._keys.append(name)
        self._awaited.append(name)
        self.names.append(name)
        return len(self.names) - 1

    def narrow(self, part: ByteRange) -> bool:
        if self._awaited or self.row_word != "line" or not part.cuts_lines():
            return False
        data = without_last_lines(part.spans(self._first_line), self._options.skip_footer or 0)
        chunks = (_JsonChunk(span, self._keys, self._options, "line") for span in part.own(data))
        self._first, self._rest = [], chunks
        return True

    def _watched(self, chunks: Iterator[_JsonChunk]) -> Iterator[_JsonChunk]:
        """A key that the start lacks must turn up later, or it is a misspelling."""
        for chunk in chunks:
            yield chunk
            self._awaited = [key for key in self._awaited if not chunk.mentions(key)]
        for key in self._awaited:
            known = (name for name in self.names if name not in self._awaited)
            raise InputError(f"there is no column {quoted(key)}.{suggestion(key, known)}")


@dataclass(frozen=True)
class _JsonChunk:
    span: Span
    keys: list[str]
    options: ReadOptions
    row_word: str
    guessed: frozenset[int] = frozenset()  # columns that start with decimal commas, as text
    kinds: Mapping[int, str] = field(default_factory=dict)  # what columns start with, in Arrow

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        return self._picked(wants) or self._quickly(wants) or self._carefully(wants)

    def shapes(self) -> list[dict[str, Any]]:
        """Its objects, but for those that repeat another in all but the digits of their values."""
        lines = self.span.data.split(b"\n")
        alike = self.span.data.translate(_DIGITS_ALIKE).split(b"\n")
        firsts = set(dict(zip(alike[::-1], range(len(lines))[::-1], strict=True)).values())
        kept = b"\n".join(line if at in firsts else b"" for at, line in enumerate(lines))
        rows = replace(self, span=replace(self.span, data=kept)).objects.values()
        has_digits = re.search(r"\d", "".join({key for row in rows for key in row or ()}))
        return [row for row in (self.objects.values() if has_digits else rows) if row]

    def mentions(self, key: str) -> bool:
        inner = key.rpartition(".")[2]
        spellings = (json.dumps(inner, ensure_ascii=escaped)[1:] for escaped in (True, False))
        return any(each.encode(errors="replace") in self.span.data for each in spellings)

    @lazy
    def objects(self) -> dict[int, dict[str, Any] | None]:
        """Each line's cells, with numbers as they were typed. None is a line --skip-bad drops."""
        decode = json.JSONDecoder(parse_float=Numeral, parse_int=Numeral, parse_constant=str).decode
        objects: dict[int, dict[str, Any] | None] = {}
        for line, text in enumerate(self.span.data.decode().split("\n"), self.span.line):
            if text.strip() in ("", "```"):
                continue
            try:
                members = decode(text)
                is_nested = dict in map(type, members.values())
                objects[line] = dict(_flattened(members, "")) if is_nested else members
            except (ValueError, AttributeError, RecursionError):
                if not self.options.skip_bad:
                    raise InputError(
                        f"{self.row_word} {line} is not one JSON object: {quoted(text)}. "
                        "jq -c puts each on a line; --skip-bad counts such lines as missing"
                    ) from None
                objects[line] = None
        return objects

    def _picked(self, wants: Mapping[int, Want]) -> Cells | None:
        keys, rows = {self.keys[at]: want for at, want in wants.items()}, self.span.lines
        if self.guessed or self.options.decimal or any(_name(key) != key for key in keys):
            return None
        if not (found := picked(self.span.data, rows, keys)):
            return None
        columns = {at: found[self.keys[at]] for at in wants}
        return Cells(columns, rows, range(self.span.line, self.span.line + rows))

    def _quickly(self, wants: Mapping[int, Want]) -> Cells | None:
        data, rows = self.span.data, self.span.lines
        # Some releases of pyarrow crash on a line that is a bare null.
        if data.startswith(b"{") + data.count(b"\n{") != rows:
            return None
        kinds = {
            self.keys[at]: "float64" if want in ".," else self.kinds.get(at, "string")
            for at, want in wants.items()
        }
        if any(_name(key) != key for key in kinds):
            return None
        if "int64" in kinds.values() and _MINUS_ZERO.search(data):  # which would lose its sign
            return None
        from mlfit.reading.formats.json_columns import read_keys

        found = read_keys(data, rows, kinds)
        if found is None or any(map(arrow.has_infinity, found.values())):
            return None
        columns = {at: found[self.keys[at]] for at in wants}
        for at in (at for at, want in wants.items() if want not in ".,"):
            columns[at] = arrow.filled(columns[at].cast("string"))
        return Cells(columns, rows, range(self.span.line, self.span.line + rows))

    def _carefully(self, wants: Mapping[int, Want]) -> Cells:
        rows = [row or {} for row in self.objects.values()]
        columns, arrays = {}, {}
        for index, want in wants.items():
            cells = [row.get(self.keys[index], "") for row in rows]
            columns[index] = arrow.from_strings(
                self._texts(cells, want != "labels" and index in self.guessed)
            )
            if list in set(map(type, cells)):
                arrays[index] = [at for at, cell in enumerate(cells) if isinstance(cell, list)]
        broken = tuple(line for line, row in self.objects.items() if row is None)
        return Cells(columns, len(rows), list(self.objects), broken, arrays=arrays)

    def _texts(self, cells: list[Any], is_guessed: bool) -> list[str]:
        mark = self.options.decimal or "."
        if mark == "." and is_guessed:
            # The text above may have shown points to mark thousands, which 1.2340 cannot do.
            cells = [
                cell + "0" if type(cell) is Numeral and POINT_OR_THOUSANDS.fullmatch(cell) else cell
                for cell in cells
            ]
        return [
            cell if isinstance(cell, str) and mark == "." else _text(cell, mark) for cell in cells
        ]


def _name(key: str) -> str:
    """JSON can spell half of a surrogate pair, which no output could hold."""
    return normal_label(key.encode(errors="replace").decode())


def _kind(cells: list[Any]) -> str:
    """The type that holds these cells without losing how they were spelt."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {Numeral} and all(cell is None or cell.lstrip("-").isdigit() for cell in cells):
        return "int64"
    return "bool" if kinds == {bool} else "string"


def _prove_comma(cells: list[Any]) -> bool:
    return not all(map(POINT_NUMBER.fullmatch, marked_numbers(cells)))


def _text(cell: Any, decimal: str) -> str:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else spelt(cell, decimal)


def _flattened(members: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in members.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
