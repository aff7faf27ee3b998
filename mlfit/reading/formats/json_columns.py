"""pyarrow's reading of JSON Lines, for keys that hold one type each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.json

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.reading.cells.parsed import Coded, Parsed, Want, as_coded

_MOST_DOTS = 5  # each doubles the paths that a key may stand for


def read_keys(data: bytes, rows: int, kinds: Mapping[str, str]) -> dict[str, Arrow] | None:
    """Each key's values, of the type named for it; None if that is not how they are."""
    if any(key.count(".") > _MOST_DOTS for key in kinds):
        return None
    tree: dict[str, Any] = {}
    for key, kind in kinds.items():
        for *outer, inner in _paths(key):
            branch = tree
            for name in outer:
                if not isinstance(branch := branch.setdefault(name, {}), dict):
                    return None
            if branch.setdefault(inner, kind) != kind:
                return None
    try:
        table = pyarrow.json.read_json(
            pa.py_buffer(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(pa.schema(_fields(tree)), unexpected_field_behavior="ignore"),
        )
    except pa.ArrowInvalid:
        return None
    columns = {}
    for key in kinds:
        ways = [reduce(_member, rest, arrow.whole(table[top])) for top, *rest in _paths(key)]
        used = [each for each in ways if each.null_count < rows] or ways[:1]
        if len(used) > 1:
            return None
        columns[key] = used[0]
    return columns if table.num_rows == rows else None


def as_wanted(column: Arrow, want: Want) -> Parsed:
    if want in ".,":
        return column
    if want == "text" or column.type == pa.string():
        return _spelt(column)
    coded = as_coded(column.dictionary_encode("encode"))
    return Coded(_spelt(coded.distinct), coded.indices)


def _spelt(column: Arrow) -> Arrow:
    return arrow.filled(column if column.type == pa.string() else column.cast(pa.string()))


def _paths(key: str) -> Iterator[list[str]]:
    """`a.b` is a key of that name, or `b` inside `a`."""
    yield [key]
    for at in (at for at, mark in enumerate(key) if mark == "."):
        yield from ([key[:at], *rest] for rest in _paths(key[at + 1 :]))


def _fields(tree: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [
        (name, pa.struct(_fields(kind)) if isinstance(kind, dict) else pa.type_for_alias(kind))
        for name, kind in tree.items()
    ]


def _member(objects: Arrow, name: str) -> Arrow:
    """Null where its object is."""
    return objects.flatten()[objects.type.get_field_index(name)]
