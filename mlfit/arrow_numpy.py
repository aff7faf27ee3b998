"""Conversions between Arrow and numpy.

pyarrow's own (`to_numpy`, `pa.array`, `pa.scalar`) import pandas, which costs more than most runs.
"""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from mlfit.core.numerics.arrays import Array

Arrow: TypeAlias = Any  # a pyarrow array; the package ships no types


def library() -> Any:
    """pyarrow, which input that the kernel reads never needs to wait for."""
    import pyarrow

    return pyarrow


def compute() -> Any:
    """`pyarrow.compute`, which clean numeric input never needs to wait for."""
    library()  # importing a submodule does not wait while another thread imports its package
    import pyarrow.compute

    return pyarrow.compute


def prepare_for(threads: int) -> None:
    """Arrow obeys the OMP_NUM_THREADS meant for BLAS, and keeps memory from other threads."""
    if "pyarrow" in sys.modules:
        library().set_cpu_count(max(library().cpu_count(), threads))
        library().default_memory_pool().release_unused()


def is_float(column: Arrow) -> bool:
    return bool(column.type == library().float64())


def is_dictionary(column: Arrow) -> bool:
    return bool(library().types.is_dictionary(column.type))


def whole(column: Any) -> Arrow:
    """A chunked column as one array."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def view(array: Arrow, dtype: Any) -> Array:
    """The values of a fixed-width array, nulls holding anything."""
    if not len(array):
        return np.zeros(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def to_floats(array: Arrow) -> Array:
    """A float64 array, with NaN for null."""
    values = view(array, np.float64)
    return np.where(_bits(array, 0), values, np.nan) if array.null_count else values


def to_mask(array: Arrow) -> Array:
    return _bits(array, 1) if len(array) else np.zeros(0, bool)


def from_mask(mask: Array) -> Arrow:
    pa = library()
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, _packed(mask)])


def from_numbers(values: Array, valid: Array | None = None) -> Arrow:
    pa = library()
    buffers = [
        None if valid is None else _packed(valid),
        pa.py_buffer(np.ascontiguousarray(values)),
    ]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_strings(texts: Sequence[str]) -> Arrow:
    encoded = [text.encode(errors="replace") for text in texts]
    return from_bytes(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def from_bytes(data: bytes | memoryview, offsets: Array) -> Arrow:
    """The strings that lie between consecutive `offsets` of UTF-8 `data`."""
    pa = library()
    buffers = [None, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def blanks(size: int) -> Arrow:
    return from_bytes(b"", np.zeros(size + 1))


def filled(strings: Arrow) -> Arrow:
    """A string array with its nulls made empty."""
    return strings.fill_null(blanks(1)[0]) if strings.null_count else strings


def text_bytes(strings: Arrow) -> bytes:
    """All the strings of an array, run together."""
    if not len(strings):
        return b""
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int32, strings.offset + len(strings) + 1)
    return bytes(memoryview(data or b"")[bounds[strings.offset] : bounds[-1]])


def _bits(array: Arrow, buffer: int) -> Array:
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)
    bits = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(bool)


def _packed(mask: Array) -> Any:
    return library().py_buffer(np.packbits(mask, bitorder="little"))


def has_infinity(column: Arrow, or_nan: bool = False) -> bool:
    """Parsers read `inf` and `1e999` as floats, but they are bad cells. So is `nan(1)` in text."""
    if not is_float(column):
        return False
    values = view(column, np.float64)
    found = ~np.isfinite(values) if or_nan else np.isinf(values)
    return bool(found.any() and (not column.null_count or (_bits(column, 0) & found).any()))
