"""Several sources as one stream of numpy columns, decoded on threads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from threading import Event
from typing import Any, TypeVar

import pyarrow as pa

from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, counted, quoted, suggestion
from mlfit.reading.column_names import find_columns
from mlfit.reading.columns.column_types import Profile
from mlfit.reading.columns.convert import Decoded, Decoder, Place
from mlfit.reading.columns.label_codes import Dictionary, Groups
from mlfit.reading.columns.row_counts import Ledger
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.formats.detect import open_table
from mlfit.reading.formats.table import Chunk
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.streams import Files, blaming, file_size, is_path, source_name

T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """A column of the first source. Later sources are matched to it by name."""

    name: str
    index: int


@dataclass(frozen=True)
class Request:
    numbers: Sequence[Column] = ()
    labels: Mapping[Column, Dictionary] = field(default_factory=dict)
    group_by: Sequence[Column] = ()
    groups: Groups = field(default_factory=lambda: Groups(()))
    weights: Column | None = None
    text: bool = False  # every cell as it was typed, too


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


class Dataset:
    """Opening it reads the start of the first source, so that columns can be chosen."""

    def __init__(
        self, data: Any, options: ReadOptions, where: Sequence[Condition], hints: Hints
    ) -> None:
        many = isinstance(data, list | tuple) and len(data) > 0 and all(map(_is_source, data))
        sources = data if many else [data]
        if sum(isinstance(source, str) and source == "-" for source in sources) > 1:
            raise UsageError("standard input can be read only once")
        self.options, self._sources, self._where = options, sources, where
        filters = tuple((each.column, each.operator, each.value) for each in where)
        named = (*hints.columns, *(each.column for each in where))
        self._hints = replace(hints, columns=named, where=filters)
        self._files = Files()
        self.notices: list[Notice] = []
        self.source = source_name(sources[0])
        self._position = 0
        try:
            self._first = self._open(sources[0], self._hints)
        except BaseException:
            self._files.close()
            raise
        repeats = Counter(self._first.table.names)
        self._repeated = {name for name, times in repeats.items() if times > 1}

    def __enter__(self) -> Dataset:
        return self

    def __exit__(self, *exception: object) -> None:
        self._files.close()

    @property
    def header(self) -> Sequence[str]:
        return self._first.table.names

    @property
    def columns(self) -> list[Column]:
        return [self._column(index) for index in range(len(self.header))]

    def select(self, specs: Iterable[str]) -> list[Column]:
        """The columns that options name, each once."""
        with blaming(self.source):
            adopt = self._first.table.adopt
            places = [place for spec in specs for place in find_columns(spec, self.header, adopt)]
        return [self._column(index) for index in dict.fromkeys(places)]

    def find(self, name: str) -> Column:
        """One column, under the name that it was asked for by."""
        with blaming(self.source):
            return Column(name, self._first.find(name))

    def profiles(self, columns: Sequence[Column]) -> dict[Column, Profile]:
        with blaming(self.source):
            self._first.profile([column.index for column in columns])
        return {column: self._first.profiles[column.index] for column in columns}

    def inferred_units(self) -> dict[str, str]:
        """Of the columns that a scan read in their own unit, by name."""
        return {self._column(at).name: unit for at, unit in self._first.inferred_units.items()}

    def scan(self, request: Request, work: Callable[[Rows], T], threads: int) -> Iterator[T]:
        """Run `work` on each chunk, on up to `threads` threads, and yield its results in order."""
        readers: list[_SourceReader] = []
        pa.default_memory_pool().release_unused()  # other threads cannot reuse what judging took

        def tasks() -> Iterator[Callable[[], Rows]]:
            indices, turn = count(), Event()
            turn.set()
            for position, source in enumerate(self._sources):
                decoder, name = self._first, source_name(source)
                if position:
                    self._files.close()
                    names = tuple(column.name for column in _needed(request))
                    decoder = self._open(
                        source, Hints(names, len(self.header) > 1, self._hints.where)
                    )
                self._position = position
                with blaming(name):
                    reader = _SourceReader(name, decoder, request, self._places(decoder, request))
                    readers.append(reader)
                    for chunk in reader.chunks():
                        own_turn, turn = turn, Event()
                        yield partial(reader.rows, chunk, next(indices), own_turn, turn)

        yield from in_order(lambda read: work(read()), tasks(), threads)
        for reader in readers:
            self.notices += [replace(notice, source=reader.source) for notice in reader.notices()]
        self._require_rows([reader.ledger for reader in readers])
        for dictionary in dict.fromkeys([*request.labels.values(), *request.groups.dictionaries]):
            self.notices += () if dictionary.given_up else dictionary.doubts()

    def share_read(self) -> float | None:
        """How much of the input has been read, if it is all in regular files."""
        sizes = [file_size(source) for source in self._sources]
        if not all(sizes):
            return None
        return (sum(sizes[: self._position]) + self._files.offset()) / sum(sizes)

    def _open(self, source: Any, hints: Hints) -> Decoder:
        with blaming(source_name(source)):
            table = open_table(source, self.options, hints, self._files)
            return Decoder(table, self.options, self._where)

    def _column(self, index: int) -> Column:
        """A column with no name of its own goes by its number."""
        name = self.header[index]
        return Column(str(index + 1) if not name or name in self._repeated else name, index)

    def _places(self, decoder: Decoder, request: Request) -> dict[Column, int]:
        needed = self.columns + _needed(request) if request.text else _needed(request)
        if decoder is self._first:
            return {column: column.index for column in needed}
        places = {column: decoder.find(column.name) for column in needed}
        decoder.follow(self._first, {place: column.index for column, place in places.items()})
        return places

    def _require_rows(self, ledgers: Sequence[Ledger]) -> None:
        if any(ledger.rows_kept for ledger in ledgers):
            return
        if not any(ledger.rows_read for ledger in ledgers):
            guessed = any(notice.code == "header-guessed" for notice in self.notices)
            remedy = " below the header; --no-header reads it as data" if guessed else ""
            raise InputError(f"{self.source}: there are no data rows{remedy}")
        if not self._where:
            raise InputError(f"{self.source}: every weight is 0")
        hint = ""
        for each in self._where:
            cells = dict.fromkeys(self._first.profiles[self._first.find(each.column)].cells)
            if each.operator == "=" and each.value not in cells:
                hint = suggestion(each.value, cells)
        conditions = " and ".join(quoted(str(each)) for each in self._where)
        raise InputError(f"{self.source}: no rows pass --where {conditions}.{hint}")


def _needed(request: Request) -> list[Column]:
    weights = [request.weights] if request.weights else []
    return [*request.numbers, *request.labels, *request.group_by, *weights]


class _SourceReader:
    """Reads one request from one source."""

    def __init__(
        self, source: str, decoder: Decoder, request: Request, places: Mapping[Column, int]
    ) -> None:
        self.source, self.ledger = source, Ledger(decoder.table)
        self._decoder, self._request, self._places = decoder, request, places
        self._weights = places[request.weights] if request.weights else None
        self._numbers = {places[column] for column in request.numbers}
        self._numbers |= set() if self._weights is None else {self._weights}
        self._labels = {places[column] for column in (*request.labels, *request.group_by)}
        self._wants = decoder.wants(self._numbers, self._labels, request.text)
        self._copied = list(dict.fromkeys(places.values())) if request.text else []

    def chunks(self) -> Iterator[Chunk]:
        return self._decoder.table.chunks(self._wants)

    def rows(self, chunk: Chunk, index: int, turn: Event, next_turn: Event) -> Rows:
        """Chunks take turns to code their labels, so the codes are the same on any threads."""
        try:
            with blaming(self.source):
                decoded = self._decoder.decode(
                    chunk, self._wants, self._numbers, self._labels, self._weights
                )
                turn.wait()
                return self._coded(decoded, index)
        finally:  # even on failure, or later chunks would wait
            turn.wait()
            next_turn.set()

    def notices(self) -> Iterator[Notice]:
        yield from self.ledger.notices()
        yield from self._decoder.notices(self._numbers)
        if self._copied and (extra := len(self._decoder.table.names) - len(self._copied)) > 0:
            message = f"left out {counted(extra, 'column')} that the first file does not have"
            yield Notice("column-left-out", message)

    def _coded(self, decoded: Decoded, index: int) -> Rows:
        request, places = self._request, self._places
        self.ledger.record(decoded)
        weights = None if self._weights is None else decoded.numbers[self._weights]
        if request.weights and weights is not None:
            self.ledger.record_weights(decoded, weights, request.weights.name)
        codes = {}
        for column, dictionary in request.labels.items():
            local = decoded.labels[places[column]]
            codes[column] = dictionary.codes(local.texts, local.origin).take(local.indices)
        grouping = [decoded.labels[places[column]] for column in request.group_by]
        return Rows(
            index,
            decoded.rows,
            {column: decoded.numbers[places[column]] for column in request.numbers},
            codes,
            request.groups.ids(grouping) if grouping else None,
            len(request.groups),
            weights,
            [decoded.cells.columns[place] for place in self._copied],
            self.source,
            decoded.place,
        )


def _is_source(item: Any) -> bool:
    """Whether a list's item is a file or a frame, and not a value. Labels come in a Series."""
    return is_path(item) or hasattr(item, "columns")
