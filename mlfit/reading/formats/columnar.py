"""Tables whose columns are typed already: Parquet, Feather, and data in memory."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.results.result import Notice
from mlfit.kernel import kernel
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.parsed import Numbers, Parsed, Want
from mlfit.reading.cells.units import TICKS_IN_SECOND
from mlfit.reading.formats.pandas_types import named_ranges, printed, printing_of
from mlfit.reading.formats.table import Cells, Chunk, Table
from mlfit.reading.formats.typed_cells import TIME_REWRITES, spelt
from mlfit.reading.options import ReadOptions
from mlfit.records import dataclass
from mlfit.regex import regex

CHUNK_ROWS = 1 << 18  # of up to four columns, and down to a quarter as many of more
TYPED_NUMBERS = {b"mlfit": b"typed numbers"}  # the metadata of a text field made of mixed types
_DECIMAL_REWRITES = ((r"(\.\d*[1-9])0+($|E)|\.0+($|E)", r"\1\2\3"), ("^0E.*", "0"), ("E", "e"))
_NO_LINES = Notice("no-lines", "this is no text file, so no rows were skipped at either end")
_PANDAS_INDEX = regex(r"__index_level_\d+__")


class ColumnarTable(Table):
    """`batches` gives the record batches of the schema's fields at some rising places, each of
    about so many rows where the format has a choice.

    A struct's field is the column `outer.inner`.
    """

    row_word = "row"
    first_row = 1

    def __init__(
        self, schema: Any, batches: Callable[[list[int], int], Iterable[Any]], options: ReadOptions
    ) -> None:
        self._batches, self._chunk_rows = batches, 4 * CHUNK_ROWS // min(max(len(schema), 4), 16)
        self._leaves = sorted(_leaves(schema), key=lambda leaf: leaf.is_spare)
        for name, index in named_ranges(schema):
            if len(index) == self._row_count():  # or it is left over from another table
                self._leaves.append(_Leaf(name, pa.field(name, pa.int64()), (0,), index=index))
        self.stored_types = " ".join(str(leaf.field.type) for leaf in self._leaves)
        stored = [leaf.name for leaf in self._leaves]
        self.unlisted = {at for at, name in enumerate(stored) if _PANDAS_INDEX.fullmatch(name)}
        names = ["" if at in self.unlisted else normal_label(n) for at, n in enumerate(stored)]
        self.unlisted |= {at for at, leaf in enumerate(self._leaves) if leaf.is_spare}
        skips = bool(options.skip_rows or options.skip_footer)
        super().__init__(names, [_NO_LINES] * skips, iter(()))

    def _row_count(self) -> int:
        return sum(batch.num_rows for batch in self._batches([0], CHUNK_ROWS))

    def has_typed_numbers(self, column: int) -> bool:
        field = self._leaves[column].field
        kind, types = _value_type(field.type), pa.types
        tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_duration)
        return any(test(kind) for test in tests) or field.metadata == TYPED_NUMBERS

    def has_arrays(self, column: int) -> bool:
        return _is_array(self._leaves[column].field.type)

    def is_categorical(self, column: int) -> bool:
        return bool(pa.types.is_dictionary(self._leaves[column].field.type))

    def head(self, columns: Collection[int]) -> Chunk | None:
        return next(self.chunks(columns), None)

    def top(self, columns: Collection[int], rows: int) -> Mapping[int, Parsed]:
        """Of floats alone, which Python spells in less time than pyarrow.compute takes to load."""
        kinds = {pa.float32(): np.float32, pa.float64(): np.float64}
        floats = [at for at in columns if self._leaves[at].field.type in kinds]
        head = next(self._chunks(floats, rows), None) if floats else None
        firsts = {at: _joined(each) for at, each in head.pieces.items()} if head else {}
        return {
            at: arrow.from_strings(
                [spelt(cell, ".") for cell in arrow.view(each, kinds[each.type])]
            )
            for at, each in firsts.items()
            if not each.null_count
        }

    def chunks(self, columns: Collection[int]) -> Iterator[Chunk]:
        return self._chunks(columns, self._chunk_rows)

    def _chunks(self, columns: Collection[int], size: int) -> Iterator[_TypedChunk]:
        leaves = {index: self._leaves[index] for index in columns}
        fields = sorted({leaf.path[0] for leaf in leaves.values()})
        row = self.first_row
        for batches in _evenly(self._batches(fields, size), size):
            stored = [dict(zip(fields, batch.columns, strict=True)) for batch in batches]
            rows = range(row, row + sum(batch.num_rows for batch in batches))
            yield _TypedChunk({i: leaf.pieces(stored, rows) for i, leaf in leaves.items()}, rows)
            row = rows.stop


@dataclass(frozen=True)
class _Leaf:
    name: str
    field: Any
    path: tuple[int, ...]  # its place in the schema, then in each struct
    printing: dict[str, str] | None = None  # of pandas' periods and intervals
    is_spare: bool = False  # an interval, whose ends are columns too
    index: range | None = None  # its values, which are then not stored

    def pieces(self, stored: Sequence[Mapping[int, Arrow]], rows: range) -> list[Arrow]:
        if self.index is not None:
            places = np.arange(rows.start - 1, rows.stop - 1)
            return [arrow.from_numbers(self.index.start + self.index.step * places)]
        pieces = map(self._within, stored)
        return [printed(_plain(each), self.printing) if self.printing else each for each in pieces]

    def _within(self, stored: Mapping[int, Arrow]) -> Arrow:
        column = stored[self.path[0]]
        for place in self.path[1:]:
            column = column.flatten()[place]  # unlike `field`, this keeps the struct's own nulls
        return column


def _leaves(fields: Iterable[Any], prefix: str = "", path: tuple[int, ...] = ()) -> Iterator[_Leaf]:
    for place, field in enumerate(fields):
        name, is_struct = prefix + field.name, pa.types.is_struct(field.type)
        if is_struct:
            yield from _leaves(field.type, f"{name}.", (*path, place))
        if printing := printing_of(field):
            yield _Leaf(name, pa.field(name, pa.string()), (*path, place), printing, is_struct)
        elif not is_struct:
            yield _Leaf(name, field, (*path, place))


def _evenly(batches: Iterable[Any], rows: int) -> Iterator[list[Any]]:
    """Slices that add up to full chunks, so that how the rows were stored changes nothing."""
    slices, room = [], rows
    for batch in batches:
        while batch.num_rows:
            taken = min(room, batch.num_rows)
            slices.append(batch.slice(0, taken))
            batch, room = batch.slice(taken), room - taken
            if not room:
                yield slices
                slices, room = [], rows
    if slices:
        yield slices


@dataclass(frozen=True)
class _TypedChunk:
    pieces: Mapping[int, Sequence[Arrow]]
    rows: range

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        columns: Any = {
            index: _as_wanted(self.pieces[index], want) for index, want in wants.items()
        }
        arrays = {
            index: np.flatnonzero(columns[index].to_pylist()).tolist()
            for index in wants
            if _is_array(self.pieces[index][0].type)
        }
        return Cells(columns, len(self.rows), self.rows, arrays=arrays)


def _as_wanted(pieces: Sequence[Arrow], want: Want) -> Parsed:
    pieces = list(map(_plain, pieces))
    kind = pieces[0].type
    if want in ".," and (kind == pa.float64() or pa.types.is_integer(kind)):
        is_double = kind == pa.float64()  # a cast would load pyarrow.compute even so
        floats = _joined(
            pieces if is_double else [e.cast(pa.float64(), safe=False) for e in pieces]
        )
        if not arrow.has_infinity(floats):
            return floats
    if want in ".," and kind == pa.float32() and (found := _as_decimals(_joined(pieces))):
        return found
    # Narrow floats and decimals go by way of text, so that 0.1 stays 0.1.
    is_label = want not in ".,"  # which must not show the type or scale that it was stored in
    text = _joined(
        list(map(_float_text if is_label and pa.types.is_floating(kind) else _text, pieces))
    )
    rewrites = _DECIMAL_REWRITES if is_label and pa.types.is_decimal(kind) else ()
    is_time = pa.types.is_timestamp(kind) or pa.types.is_time(kind)
    for pattern, replacement in TIME_REWRITES if is_time else rewrites:
        text = arrow.compute().replace_substring_regex(text, pattern, replacement)
    return text


def _as_decimals(singles: Arrow) -> Numbers | None:
    """What their text would be read as. None without the kernel, or where one is infinite."""
    if not (compiled := kernel()):
        return None
    values = np.frombuffer(compiled.as_decimals(arrow.view(singles, np.float32)))
    if singles.null_count:
        values[arrow.to_mask(singles.is_null())] = np.nan
    if len(rest := np.flatnonzero(np.isnan(values))):
        text = singles.take(arrow.from_numbers(rest)).cast(pa.string())
        values[rest] = arrow.to_floats(text.cast(pa.float64()))
    return None if np.isinf(values[rest]).any() else Numbers(values)


def _float_text(column: Arrow) -> Arrow:
    """Whole numbers are spelt as integers are, where Arrow would give 1e+10 and -0."""
    text, values = column.cast(pa.string()), arrow.to_floats(column.cast(pa.float64()))
    odd = (np.abs(values) >= 1e10) | ((values == 0) & np.signbit(values))
    if (whole := odd & (values == np.trunc(values)) & (np.abs(values) < 9.2e18)).any():
        digits = text.cast(pa.float64()).cast(pa.int64(), safe=False).cast(pa.string())
        text = arrow.compute().if_else(arrow.from_mask(whole), digits, text)
    return arrow.filled(text)


def _plain(column: Arrow) -> Arrow:
    """Categories give their values, and durations their seconds."""
    if pa.types.is_dictionary(column.type):
        values = column.dictionary
        values = values.cast(pa.string()) if pa.types.is_string_view(values.type) else values
        column = values.take(column.indices)
    if pa.types.is_duration(column.type):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return arrow.compute().divide(ticks, TICKS_IN_SECOND[column.type.unit])
    return column


def _text(column: Arrow) -> Arrow:
    if not isinstance(column, pa.ExtensionArray):  # the bytes of a UUID may pass for text
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
            return arrow.filled(column.cast(pa.string()))
    return arrow.from_strings(["" if each is None else str(each) for each in column.to_pylist()])


def _joined(pieces: Sequence[Arrow]) -> Arrow:
    return pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)


def _value_type(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_array(kind: Any) -> bool:
    return bool(pa.types.is_nested(_value_type(kind)))
