"""A chunk's column, as the kernel or pyarrow gives it, and what can be asked of either.

The kernel's columns are bytes and numpy arrays, so that clean input never waits for pyarrow.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, TypeAlias

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array, appended
from mlfit.kernel import kernel

# How a column is wanted: as strings, dictionary-encoded, or as floats with this decimal mark.
Want = Literal["text", "labels", ".", ","]

_NO_ROWS = np.zeros(0, np.int32)


# These are plain classes, as defining a dataclass costs start-up time.
class Texts:
    """Cells that hold no line end, each followed by one."""

    def __init__(self, data: bytes, size: int, ends: Array | None = None) -> None:
        self.data, self._size, self._ends = data, size, ends
        self._split: dict[Want, Parsed | None] = {}

    def __len__(self) -> int:
        return self._size

    def split_as(self, want: Want) -> Parsed | None:
        if want not in self._split:
            found = split(self.data, self._size, 1, {0: want}, "\n", has_quotes=False)
            self._split[want] = found[0][0] if found else None
        return self._split[want]

    def ends(self) -> Array:
        if self._ends is not None:
            return self._ends
        return np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n"))


class Coded:
    """Cells as `indices` into the `distinct` strings."""

    def __init__(self, distinct: Texts | Arrow, indices: Array) -> None:
        self.distinct, self.indices = distinct, indices

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def texts(self) -> list[str]:
        return strings(self.distinct)


class Numbers:
    """Floats, with NaN for each cell that is empty or `odd`: not plainly a number."""

    def __init__(self, values: Array, odd_rows: Array = _NO_ROWS, odd: Coded | None = None) -> None:
        self.values, self.odd_rows = values, odd_rows
        self.odd = Coded(Texts(b"", 0), _NO_ROWS) if odd is None else odd

    def __len__(self) -> int:
        return len(self.values)


Parsed: TypeAlias = Texts | Coded | Numbers | Arrow


def split(
    data: bytes, rows: int, width: int, wants: Mapping[int, Want], delimiter: str, has_quotes: bool
) -> tuple[dict[int, Parsed], bool] | None:
    """The kernel's columns, and whether a row has only separators; None unless plainly clean."""
    if not (compiled := kernel()):
        return None
    kinds = bytearray(b"-" * width)
    for index, want in wants.items():
        kinds[index] = ord(want[0])
    found = compiled.split(data, rows, bytes(kinds), delimiter.encode(), has_quotes)
    if found is None:
        return None
    return {at: _column(want, rows, *found[0][at]) for at, want in wants.items()}, found[1]


def picked(data: bytes, rows: int, wants: Mapping[str, Want]) -> dict[str, Parsed] | None:
    """The kernel's columns for these keys of JSON Lines; None unless plainly clean."""
    if not (compiled := kernel()) or any("\n" in key for key in wants):
        return None
    kinds = "".join(want[0] for want in wants.values()).encode()
    found = compiled.pick(data, rows, kinds, "".join(f"{key}\n" for key in wants).encode())
    columns = zip(wants.items(), found[0], strict=True) if found else ()
    return {key: _column(want, rows, *parts) for (key, want), parts in columns} or None


def _column(want: Want, rows: int, values: bytearray, texts: bytes, odd: bytes) -> Parsed:
    if want == "text":
        return Texts(texts, rows, np.frombuffer(values, np.int32))
    distinct = Texts(texts, texts.count(b"\n"))
    if want == "labels":
        return Coded(distinct, np.frombuffer(values, np.int32))
    if not odd:
        return Numbers(np.frombuffer(values))
    odd_rows, codes = np.frombuffer(odd, np.int32).reshape(-1, 2).T
    return Numbers(np.frombuffer(values), odd_rows, Coded(distinct, codes))


def as_numbers(column: Parsed, point: Want | None = None) -> Numbers | None:
    """None for strings, unless the kernel can read them with this decimal `point`."""
    if isinstance(column, Texts):
        column = column.split_as(point) if point else None
    if column is None or isinstance(column, Numbers):
        return column
    is_float = not isinstance(column, Coded) and arrow.is_float(column)
    return Numbers(arrow.to_floats(column)) if is_float else None


def as_coded(column: Parsed) -> Coded:
    """Of strings or labels. The distinct ones come in order of appearance."""
    coded = column.split_as("labels") if isinstance(column, Texts) else column
    if isinstance(coded, Coded):
        return coded
    array = as_arrow(column)
    array = array if arrow.is_dictionary(array) else array.dictionary_encode()
    return Coded(array.dictionary, arrow.view(array.indices, np.int32))


def as_arrow(column: Texts | Arrow) -> Arrow:
    if not isinstance(column, Texts):
        return column
    offsets = appended(0, column.ends() - np.arange(len(column)))
    return arrow.from_bytes(column.data.replace(b"\n", b""), offsets)


def for_each(column: Parsed, work: Callable[[Arrow], Array]) -> Array:
    """What `work` gives each cell of strings or labels, once it is `trimmed`."""
    if isinstance(column, Texts) or not (isinstance(column, Coded) or arrow.is_dictionary(column)):
        return work(trimmed(column))
    coded = as_coded(column)
    return work(trimmed(coded.distinct)).take(coded.indices)


def trimmed(column: Texts | Arrow) -> Arrow:
    if not (isinstance(column, Texts) and (compiled := kernel())):
        return arrow.compute().ascii_trim_whitespace(as_arrow(column))
    both = memoryview(compiled.trim(column.data, np.ascontiguousarray(column.ends(), np.int32)))
    offsets = np.frombuffer(both, np.int32, len(column) + 1)
    return arrow.from_bytes(both[offsets.nbytes :], offsets)


def strings(column: Texts | Arrow, most: int | None = None) -> list[str]:
    """All of the cells, or the first ones."""
    if not isinstance(column, Texts):
        return list(column.slice(0, most).to_pylist())
    return column.data.decode().split("\n", -1 if most is None else most)[:-1]


def spelt_out(column: Parsed) -> bytes:
    """The bytes of every cell that was not read as a number, to look for marks in."""
    if isinstance(column, Numbers):
        column = column.odd
    if isinstance(column, Coded):
        column = column.distinct
    if isinstance(column, Texts):
        return column.data
    if arrow.is_dictionary(column):
        column = column.dictionary
    return b"" if arrow.is_float(column) else arrow.text_bytes(column)


def spelt_cells(column: Parsed) -> tuple[Array, Coded]:
    """The rows and texts of the cells that were not read as numbers."""
    if (numbers := as_numbers(column)) is not None:
        return numbers.odd_rows, numbers.odd
    return np.arange(len(column)), as_coded(column)


def cells_at(column: Parsed, rows: Array) -> Coded:
    """The texts in these rising rows, which in a column of numbers must be odd ones."""
    if not len(rows):
        return Coded(Texts(b"", 0), _NO_ROWS)
    if not isinstance(column, Numbers):
        chosen = np.zeros(len(column), bool)
        chosen[rows] = True
        return as_coded(kept(column, chosen))
    return Coded(column.odd.distinct, column.odd.indices[column.odd_rows.searchsorted(rows)])


def kept(column: Parsed, mask: Array) -> Parsed:
    if isinstance(column, Coded):
        used, firsts, indices = np.unique(
            column.indices[mask], return_index=True, return_inverse=True
        )
        order = np.argsort(firsts)
        distinct = as_arrow(column.distinct).take(arrow.from_numbers(used[order]))
        return Coded(distinct, np.argsort(order)[indices])
    if isinstance(column, Numbers):
        stays = mask[column.odd_rows]
        rows = (np.cumsum(mask) - 1)[column.odd_rows[stays]]
        return Numbers(column.values[mask], rows, as_coded(kept(column.odd, stays)))
    if not isinstance(column, Texts):
        return column.filter(arrow.from_mask(mask))
    bounds, rows = appended(0, column.ends() + 1), np.flatnonzero(mask)
    sizes = bounds[rows + 1] - bounds[rows]
    places = np.arange(sizes.sum()) + np.repeat(bounds[rows + 1] - np.cumsum(sizes), sizes)
    return Texts(np.frombuffer(column.data, np.uint8).take(places).tobytes(), len(rows))
