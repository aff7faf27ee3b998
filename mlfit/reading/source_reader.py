"""One source's chunks, as the numpy columns that a request names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from threading import Event
from typing import Any

from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, counted, quoted
from mlfit.reading.cells.parsed import as_arrow
from mlfit.reading.columns.chunk_values import ChunkValues
from mlfit.reading.columns.column import Column
from mlfit.reading.columns.convert import Decoded, Decoder, Place
from mlfit.reading.columns.label_codes import Dictionary, Groups
from mlfit.reading.columns.plan import Plan
from mlfit.reading.columns.row_counts import Ledger
from mlfit.reading.formats.table import Chunk
from mlfit.reading.text.streams import blaming
from mlfit.records import dataclass


@dataclass(frozen=True)
class Request:
    numbers: Sequence[Column] = ()
    labels: Mapping[Column, Dictionary] = field(default_factory=dict)
    group_by: Sequence[Column] = ()
    groups: Groups = field(default_factory=lambda: Groups(()))
    weights: Column | None = None
    text: bool = False  # every cell as it was typed, too
    tests: Sequence[Column] = ()  # the filters on computed columns, which a dataset adds
    lenient: Sequence[Column] = ()  # numbers that are merely missing where they cannot be read


@dataclass(frozen=True)
class Rows:
    """One chunk, which pickles. A missing number is NaN, and a missing label has the code -1."""

    index: int
    size: int
    numbers: Mapping[Column, Array]
    codes: Mapping[Column, Array]
    group_ids: Array | None
    group_count: int  # of the groups seen so far
    weights: Array | None
    text: Sequence[Arrow]
    source: str
    place: Place
    file: int = 0  # its source's place in `Dataset.source_names`


def plain_parts(columns: Iterable[Column]) -> list[Column]:
    return list(dict.fromkeys(part for column in columns for part in column.parts))


def needed_columns(request: Request) -> list[Column]:
    weights = [request.weights] if request.weights else []
    own = *request.numbers, *request.labels, *request.group_by, *request.tests, *request.lenient
    return plain_parts([*own, *weights])


class SourceReader:
    """Reads one request from one source, whose columns are matched by name to the `first`'s."""

    def __init__(
        self,
        source: str,
        decoder: Decoder,
        first: Decoder,
        request: Request,
        copied: Sequence[Column] = (),
        file: int = 0,
    ) -> None:
        places = {column: column.index for column in (*copied, *needed_columns(request))}
        if decoder is not first:
            places = {column: decoder.find(column.name) for column in places}
            decoder.follow(first, {place: column.index for column, place in places.items()})
        self.source, self.ledger = source, Ledger(decoder.table)
        self._decoder, self._request = decoder, request
        numbers = [*request.numbers, *filter(None, [request.weights])]
        labels = [*request.labels, *request.group_by]
        self.plan = Plan(
            decoder, places, numbers, labels, request.text, request.tests, request.lenient
        )
        self._places = {
            column: self.plan.place(column) for column in (*numbers, *labels, *request.lenient)
        }
        self._copied, self._file = [places[column] for column in copied], file

    def __getstate__(self) -> dict[str, Any]:
        """Only what it has met is sent back from a worker."""
        return {**vars(self), "_request": None}

    def absorb(self, later: SourceReader) -> None:
        self.ledger.absorb(later.ledger)
        self.plan.absorb(later.plan)

    def chunks(self) -> Iterator[Chunk]:
        with blaming(self.source):
            yield from self._decoder.table.chunks(self.plan.wants)

    def rows(self, chunk: Chunk, index: int, turn: Event, next_turn: Event) -> Rows:
        """Chunks take turns to code their labels, so the codes are the same on any threads."""
        try:
            with blaming(self.source):
                decoded = ChunkValues(self.plan, chunk).decoded(self._request.weights)
                turn.wait()
                return self._coded(decoded, index)
        finally:  # even on failure, or later chunks would wait
            turn.wait()
            next_turn.set()

    def notices(self) -> Iterator[Notice]:
        yield from self.ledger.notices()
        yield from self.plan.notices()
        table = self._decoder.table
        if self._copied and (extra := len(table.names) - len({*self._copied, *table.unlisted})):
            message = f"left out {counted(extra, 'column')} that the first file does not have"
            yield Notice("column-left-out", message)

    def _coded(self, decoded: Decoded, index: int) -> Rows:
        request, places = self._request, self._places
        self.ledger.record(decoded)
        weights = decoded.numbers[places[request.weights]] if request.weights else None
        if request.weights and weights is not None:
            self.ledger.record_weights(decoded, weights, request.weights.name)
        codes = {}
        for column, dictionary in request.labels.items():
            _refuse_arrays(decoded, places[column], column.name)
            local = decoded.labels[places[column]]
            codes[column] = dictionary.codes(local.texts, local.origin).take(local.indices)
        grouping = [decoded.labels[places[column]] for column in request.group_by]
        return Rows(
            index,
            decoded.rows,
            {
                column: decoded.numbers[places[column]]
                for column in (*request.numbers, *request.lenient)
            },
            codes,
            request.groups.ids(grouping) if grouping else None,
            len(request.groups),
            weights,
            [as_arrow(decoded.cells.columns[place]) for place in self._copied],
            self.source,
            decoded.place,
            self._file,
        )


def _refuse_arrays(decoded: Decoded, place: int, name: str) -> None:
    for row in decoded.cells.arrays.get(place, ()):
        if decoded.place.kept is None or decoded.place.kept[row]:
            where = replace(decoded.place, kept=None)(row)
            raise InputError(
                f"{where}, column {quoted(name)}: the cell is an array, which is neither a "
                "number nor a label. Give each of its values a row"
            )
