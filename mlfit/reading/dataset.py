"""Several sources as one stream of numpy columns, decoded on threads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, count
from threading import Event
from typing import Any, TypeVar

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, counted, listed, quoted, suggestion
from mlfit.reading.column_forms import may_be_computed, names_inside
from mlfit.reading.column_names import Names, find_named
from mlfit.reading.columns.column import Column, Product, Ranging
from mlfit.reading.columns.column_types import Profile
from mlfit.reading.columns.convert import Decoder
from mlfit.reading.columns.partitions import pruned
from mlfit.reading.columns.plan import profile_of
from mlfit.reading.columns.resolver import Resolver
from mlfit.reading.columns.row_counts import Ledger
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.exports import name_benchmarks, read_ahead
from mlfit.reading.formats.detect import open_table
from mlfit.reading.formats.path_columns import is_from_path, with_path_columns
from mlfit.reading.formats.table import EmptySourceError, Table
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.source_reader import Request, Rows, SourceReader, needed_columns, plain_parts
from mlfit.reading.sources import Source, expand
from mlfit.reading.text.streams import Files, blaming, file_size, is_path

T = TypeVar("T")


class Dataset(ExitStack):
    """Opening it reads the start of the first source, so that columns can be chosen."""

    def __init__(
        self, data: Any, options: ReadOptions, where: Sequence[Condition], hints: Hints
    ) -> None:
        super().__init__()
        self._sources, self.notices = expand(data)
        self.options, self._where = options, where
        filters = tuple((each.column, each.operator, each.value) for each in where)
        named = (*hints.columns, *(each.column for each in where))
        self._hints = replace(hints, columns=named, where=filters)
        self._files = self.enter_context(Files())
        self._naming: list[Notice] = []
        self._position = 0
        try:
            self._first = self._open_needed_partitions()
            if self.is_benchmark_export and not self._sources[0].opened:
                first, *later = self._sources
                ahead = read_ahead(later, options, self._hints, self)
                self._sources = [replace(first, opened=self._first.table), *ahead]
                self.name_benchmarks()
            repeats = Counter(self._first.table.names)
            self._repeated = {name for name, times in repeats.items() if times > 1}
            self._resolver = Resolver(self._first.table, self._column)
            with blaming(self.source):
                self.tests = [
                    self._resolver.test(each) for each in where if each not in self._plain_where
                ]
        except BaseException:
            self.close()
            raise

    @property
    def header(self) -> Sequence[str]:
        return self._first.table.names

    @property
    def source_names(self) -> list[str]:
        return [source.name for source in self._sources]

    @property
    def columns(self) -> list[Column]:
        """All but those that must be asked for, such as `@file`."""
        unlisted = self._first.table.unlisted
        return [self._column(index) for index in range(len(self.header)) if index not in unlisted]

    @property
    def named_files(self) -> int:
        """How many files were named one by one."""
        return sum(not each.was_found and is_path(each.data) for each in self._sources)

    @property
    def is_benchmark_export(self) -> bool:
        """Whether a benchmark tool wrote the first source, which has `benchmark` and `seconds`."""
        return self._first.table.export is not None

    def name_benchmarks(self, apart: Sequence[str] = (), beside: Any = None) -> list[Source]:
        """Before a scan. The data `beside` it gets the same names, and is returned to be opened."""
        others, notices = ([], []) if beside is None else expand(beside)
        others = list(read_ahead(others, self.options, self._hints, self))
        self._naming = [*notices, *name_benchmarks([self._sources, others], apart)]
        return others

    def has_arrays(self, column: Column) -> bool:
        return any(self._first.table.has_arrays(part.index) for part in column.parts)

    def doubts_about_inputs(self, inputs: Iterable[Column]) -> Iterator[Notice]:
        table = self._first.table
        for column in (each for each in inputs if each.recipe is None):
            if table.is_categorical(column.index) and table.has_typed_numbers(column.index):
                message = (
                    f"the input {quoted(column.name)} is a Categorical of numbers, and was read "
                    f"as numbers; 'label({column.name})' takes them as labels"
                )
                yield Notice("categorical-numbers", message)

    def name_by_position(
        self, names: Sequence[str], groups: Sequence[str], computed: Sequence[str] = ()
    ) -> None:
        """Give an unnamed array a saved model's columns, unless their numbers find them.

        For those of the names that are `computed`, the array holds the columns that they read.
        """
        table, width = self._first.table, len(self.header)
        if not table.in_memory or any(self.header):
            return

        def read(names: Sequence[str]) -> list[str]:
            inside = (names_inside(name) if name in computed else [name] for name in names)
            return list(dict.fromkeys(part for each in inside for part in each))

        if all(each.isdecimal() and int(each) <= width for each in read(names)):
            return
        needed = read([*names, *groups])
        if len(needed) != width:
            raise InputError(
                f"{self.source}: the array has {counted(width, 'column')}, "
                f"where the model needs {listed(needed)}, in that order"
            )
        table.names = Names(needed)

    @property
    def computed(self) -> list[str]:
        return self._resolver.computed

    def select(self, specs: Iterable[str]) -> list[Column]:
        """The columns that options name, each once."""
        with blaming(self.source):
            return list(
                dict.fromkeys(each for spec in specs for each in self._resolver.select(spec))
            )

    def find(self, name: str) -> Column:
        """One column, under the name that it was asked for by."""
        with blaming(self.source):
            column = self._resolver.find(name)
        return column if "`" in name and column.recipe is None else replace(column, name=name)

    def factors(self, spec: str) -> list[list[Column]]:
        """For each column that `spec` selects, those whose product it is."""
        return [
            list(column.recipe.inputs) if isinstance(column.recipe, Product) else [column]
            for column in self.select([spec])
        ]

    def ends(self, column: Column, ranging: Ranging) -> tuple[Column, Column]:
        """Each row's bounds: infinite where open, equal for a value, and NaN if it is missing."""
        with blaming(self.source):
            return self._resolver.ends(column, ranging)

    def condition_columns(self, texts: Iterable[str]) -> list[Column]:
        """The plain columns that conditions read."""
        with blaming(self.source):
            named = [self._resolver.find(Condition.parse(text).column) for text in texts]
        return plain_parts(named)

    def profiles(self, columns: Sequence[Column]) -> dict[Column, Profile]:
        with blaming(self.source):
            self._first.profile([part.index for part in plain_parts(columns)])
        return {column: profile_of(column, self._first.profiles) for column in columns}

    def inferred_units(self) -> dict[str, str]:
        """Of the columns that a scan read in their own unit, by name."""
        return {self._column(at).name: unit for at, unit in self._first.inferred_units.items()}

    def scan(self, request: Request, work: Callable[[Rows], T], threads: int) -> Iterator[T]:
        """Run `work` on each chunk, on up to `threads` threads, and yield its results in order."""
        readers: list[SourceReader] = []
        request = replace(request, tests=self.tests)
        hints, copied = self._later_hints(request), self.columns if request.text else ()
        arrow.prepare_for(threads)

        def tasks() -> Iterator[Callable[[], Rows]]:
            indices, turn = count(), Event()
            turn.set()
            for position, source in enumerate(self._sources):
                with blaming(source.name):
                    decoder = self._first
                    if position:
                        self._files.close()
                        table = table_of(source, self.options, hints, self._files, self.notices)
                        if not table:
                            continue
                        decoder = Decoder(table, self.options, self._plain_where)
                    reader = SourceReader(
                        source.name, decoder, self._first, request, copied, position
                    )
                self._position = position
                readers.append(reader)
                for chunk in reader.chunks():
                    own_turn, turn = turn, Event()
                    yield partial(reader.rows, chunk, next(indices), own_turn, turn)

        yield from in_order(lambda read: work(read()), tasks(), threads)
        self.conclude(request, readers)

    def opening(
        self, request: Request
    ) -> tuple[Sequence[Source], Decoder, Sequence[Condition], tuple[Hints, Hints]]:
        """What another machine needs, to open the sources as `scan` does."""
        hints = self._hints, self._later_hints(request)
        return self._sources, self._first, self._plain_where, hints

    def conclude(self, request: Request, readers: Sequence[SourceReader]) -> None:
        """Say what can be said only once every row is read."""
        self.notices += self._naming
        for later in readers[1:]:
            readers[0].plan.absorb(later.plan, same_source=False)
        for reader in readers:
            self.notices += [replace(notice, source=reader.source) for notice in reader.notices()]
        self._require_rows([reader.ledger for reader in readers])
        self.notices += readers[0].plan.unmet()
        for dictionary in dict.fromkeys([*request.labels.values(), *request.groups.dictionaries]):
            self.notices += () if dictionary.given_up else dictionary.doubts()

    def share_read(self) -> float | None:
        """How much of the input has been read, if it is all in regular files."""
        if not (starts := self._starts):
            return None
        return (starts[self._position] + self._files.offset()) / starts[-1]

    @lazy
    def _starts(self) -> list[int]:
        sizes = [0 if each.opened else file_size(each.data) for each in self._sources]
        return list(accumulate(sizes, initial=0)) if all(sizes) else []

    def _open_needed_partitions(self) -> Decoder:
        """A file's own column wins over its folder's. If the first has one, every file is read."""
        every, notices = self._sources, list(self.notices)
        self._sources, decisive = pruned(every, self._where, self.options)
        first = self._open_first()
        if all(is_from_path(first.table, first.find(each.column)) for each in decisive):
            first.met |= {each for each in decisive if each.operator == "!="}  # by unopened files
            return first
        self._files.close()
        self._sources, self.notices = every, notices
        return self._open_first()

    def _open_first(self) -> Decoder:
        """Columns are judged by the first source that has rows, so those before it are dropped."""
        while True:
            source, is_last = self._sources[0], len(self._sources) == 1
            self.source = source.name
            with blaming(source.name):
                if table := table_of(source, self.options, self._hints, self._files, self.notices):
                    decoder = self._first_decoder(table)
                    if is_last or table.head([0]):
                        return decoder
                    self.notices += [replace(each, source=source.name) for each in table.notices]
                elif is_last:
                    raise EmptySourceError
            self._files.close()
            del self._sources[0]

    def _first_decoder(self, table: Table) -> Decoder:
        self._has_several_columns = len(table.names) > 1 and not is_from_path(table, 1)
        self._plain_where = [  # those on a column of the source's own
            each
            for each in self._where
            if not may_be_computed(each.column) or find_named(each.column, table.names) is not None
        ]
        return Decoder(table, self.options, self._plain_where)

    def _column(self, index: int) -> Column:
        """A column with no name of its own goes by its number."""
        name = self.header[index]
        return Column(str(index + 1) if not name or name in self._repeated else name, index)

    def _later_hints(self, request: Request) -> Hints:
        names = tuple(column.name for column in needed_columns(request))
        return Hints(names, self._has_several_columns, self._hints.where)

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
        for each in self._plain_where:
            cells = dict.fromkeys(self._first.profiles[self._first.find(each.column)].cells)
            if each.operator == "=" and each.value not in cells:
                hint = suggestion(each.value, cells)
        conditions = " and ".join(quoted(str(each)) for each in self._where)
        raise InputError(f"{self.source}: no rows pass --where {conditions}.{hint}")


def table_of(
    source: Source, options: ReadOptions, hints: Hints, files: Files, notices: list[Notice]
) -> Table | None:
    """With the columns that its path gives. An empty source has none, and adds to `notices`."""
    with suppress(EmptySourceError):
        if not isinstance(source.opened, EmptySourceError):
            table = source.opened or open_table(source.data, options, hints, files)
            return with_path_columns(table, source, hints)
    notices.append(Notice("empty-file", "passed over an empty file", source.name))
    return None
