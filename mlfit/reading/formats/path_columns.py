"""The columns that a file's path gives it: its partitions, and `@file`."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.parsed import Want
from mlfit.reading.formats.table import Cells, Chunk, Table
from mlfit.reading.options import Hints
from mlfit.reading.sources import Source
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.reading.text.byte_ranges import ByteRange

FILE_COLUMN = "@file"


def with_path_columns(table: Table, source: Source, hints: Hints) -> Table:
    """A file that was named itself has only those that are asked for. Its own columns win."""
    asked = Hints((*hints.columns, *(column for column, _, _ in hints.where)))
    shown = source.partitions if source.was_found else {}
    values = {
        name: value
        for name, value in {**source.partitions, FILE_COLUMN: source.name}.items()
        if (name in shown or asked.names_one_of([name])) and not table.names.places(name)
    }
    return _WithConstants(table, values, shown) if values else table


def is_from_path(table: Table, column: int) -> bool:
    return isinstance(table, _WithConstants) and isinstance(table._origins[column], str)


class _WithConstants(Table):
    def __init__(self, table: Table, values: Mapping[str, str], shown: Collection[str]) -> None:
        own = table.names if any(table.names) else [str(at + 1) for at in range(len(table.names))]
        super().__init__([*own, *map(normal_label, values)], table.notices, iter(()))
        self._table = table
        self._origins: list[int | str] = [*range(len(own)), *values.values()]  # a place, or a text
        hidden = (at for at, name in enumerate(values, len(own)) if name not in shown)
        self.unlisted = {*table.unlisted, *hidden}
        self.row_word, self.spaces_group_digits = table.row_word, table.spaces_group_digits
        self.has_decimal_commas = table.has_decimal_commas
        self.export, self.stored_types = table.export, table.stored_types

    def has_typed_numbers(self, column: int) -> bool:
        return isinstance(at := self._origins[column], int) and self._table.has_typed_numbers(at)

    def has_arrays(self, column: int) -> bool:
        return isinstance(at := self._origins[column], int) and self._table.has_arrays(at)

    def is_categorical(self, column: int) -> bool:
        return isinstance(at := self._origins[column], int) and self._table.is_categorical(at)

    def head(self, columns: Collection[int]) -> Chunk | None:
        chunk = self._table.head(self._stored(columns))
        return chunk and _Widened(chunk, tuple(self._origins))

    def chunks(self, columns: Collection[int]) -> Iterator[Chunk]:
        origins = tuple(self._origins)
        return (_Widened(chunk, origins) for chunk in self._table.chunks(self._stored(columns)))

    def adopt(self, name: str) -> int | None:
        if (place := self._table.adopt(name)) is None:
            return None
        self._origins.append(place)
        self.names.append(name)
        return len(self.names) - 1

    def narrow(self, part: ByteRange) -> bool:
        return self._table.narrow(part)

    def _stored(self, columns: Collection[int]) -> list[int]:
        return [at for column in columns if isinstance(at := self._origins[column], int)] or [0]


@dataclass(frozen=True)
class _Widened:
    chunk: Chunk
    origins: tuple[int | str, ...]

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        stored = {index: at for index in wants if isinstance(at := self.origins[index], int)}
        # With no column of the file's own in use, the first one counts the rows.
        cells = self.chunk.cells({at: wants[index] for index, at in stored.items()} or {0: "text"})
        columns = {index: cells.columns[at] for index, at in stored.items()}
        for index in wants.keys() - stored.keys():
            text = str(self.origins[index]).encode(errors="replace")
            columns[index] = arrow.from_bytes(
                text * cells.rows, np.arange(cells.rows + 1) * len(text)
            )
        arrays = {index: cells.arrays[at] for index, at in stored.items() if at in cells.arrays}
        return replace(cells, columns=columns, arrays=arrays)
