"""What every input format provides: named columns, in chunks that threads can parse apart."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Protocol

from mlfit import limits
from mlfit.core.results.result import Notice
from mlfit.errors import InputError
from mlfit.reading.cells.parsed import Parsed, Want
from mlfit.reading.column_names import Names
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.reading.formats.benchmarks.measurements import Measurements
    from mlfit.reading.text.byte_ranges import ByteRange


class EmptySourceError(InputError):
    """A source has neither rows nor names, so it can be passed over among others."""

    def __init__(self, message: str = "there are no data rows") -> None:
        super().__init__(message)


class Lines(Protocol):
    """Each row's physical line. It must pickle, and may be slow, as only an error needs it."""

    def __getitem__(self, row: int, /) -> Any: ...


@dataclass(frozen=True)
class Cells:
    """A chunk's columns. One that is not clean enough to come as wanted comes as strings."""

    columns: Mapping[int, Parsed]
    rows: int
    lines: Lines
    broken: tuple[int, ...] = ()  # the lines of the rows that --skip-bad has emptied
    short_line: int | None = None  # the first row that leaves off the last column
    full_line: int | None = None  # the first that fills a last column which others may leave off
    arrays: Mapping[int, Sequence[int]] = field(default_factory=dict)  # a column's rows with one
    remarks: tuple[Notice, ...] = ()  # one for each row that is, or may be, no data


class Chunk(Protocol):
    def cells(self, wants: Mapping[int, Want]) -> Cells: ...


class Table:
    """One source's rows. `names` has "" for a column without one."""

    row_word = "line"
    spaces_group_digits = True
    has_decimal_commas = False  # in any column, whether or not it is asked for
    in_memory = False
    stored_types = ""  # what tells its spelling of labels from another file's, as a time's zone
    export: Measurements | None = None  # if a benchmark tool wrote it
    unlisted: Collection[int] = ()  # the columns that are read only when they are asked for

    def __init__(self, names: list[str], notices: list[Notice], chunks: Iterator[Chunk]) -> None:
        if len(names) > limits.COLUMNS:
            raise InputError(f"the table is past the limit of {limits.COLUMNS:,} columns")
        self.names = Names(names)
        self.notices = notices  # grows as the end of the input is reached
        self._first = list(islice(chunks, 1))
        self._rest = chunks

    def head(self, columns: Collection[int]) -> Chunk | None:
        """The first chunk, which `chunks` gives again."""
        return self._first[0] if self._first else None

    def top(self, columns: Collection[int], rows: int) -> Mapping[int, Parsed]:
        """The first cells as text, where it is plain that none below them in `head` has a comma."""
        return {}

    def has_typed_numbers(self, column: int) -> bool:
        """Whether the format says which cells are numbers. As text they have a decimal point."""
        return False

    def has_arrays(self, column: int) -> bool:
        """Whether the column starts out with cells that each hold several values."""
        return False

    def is_categorical(self, column: int) -> bool:
        """Whether the format says that the column's values are categories."""
        return False

    def chunks(self, columns: Collection[int]) -> Iterator[Chunk]:
        """Every chunk, once. Formats that store columns apart read only these."""
        return chain(self._first, self._rest)

    def adopt(self, name: str) -> int | None:
        """A place for a column that the start of the input lacks but later rows may have."""
        return None

    def narrow(self, part: ByteRange) -> bool:
        """Make `chunks` give only the rows of a part of the file, if the format allows it."""
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        """It pickles as what messages need of it, with no rows."""
        return Table, (list(self.names), self.notices, iter(())), {"row_word": self.row_word}
