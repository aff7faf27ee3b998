"""Targets and weights that are given as values, joined to the data as its columns."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain, count
from typing import Any

import pandas as pd

from mlfit.errors import UsageError
from mlfit.reading.formats.dataframe import as_arrow
from mlfit.reading.options import ReadOptions
from mlfit.reading.sources import expand
from mlfit.reading.text.streams import is_open_file, is_path


def with_columns(
    data: Any, given: Mapping[str, Any], options: ReadOptions
) -> tuple[Any, dict[str, list[str]]]:
    """`given` maps keywords to values. Returns one table, and each keyword's columns in it."""
    first, *others = (source.data for source in expand(data)[0])
    if others or is_path(first) or is_open_file(first):
        raise UsageError(f"{next(iter(given))}= takes values only beside one table in memory")
    table = as_arrow(first, options)
    table = table.rename_columns([name or str(at) for at, name in enumerate(table.column_names, 1)])
    names: dict[str, list[str]] = {}
    for keyword, values in given.items():
        extra = as_arrow(_aligned(values, first, keyword), options)
        if extra.num_rows != table.num_rows:
            raise UsageError(
                f"{keyword}= has {extra.num_rows:,} values for {table.num_rows:,} rows; "
                "to name columns, give a list"
            )
        for field, column in zip(extra.schema, extra.columns, strict=True):
            name, at = field.name, table.schema.get_field_index(field.name)
            # A target such as log(frame.y) replaces its column, which must not become an input.
            if at >= 0 and (keyword == "target" or table.column(at).equals(column)):
                table = table.set_column(at, field, column)
            else:
                choices = chain([name, keyword], (f"{keyword}{n}" for n in count(2)))
                name = next(each for each in choices if each and each not in table.column_names)
                table = table.append_column(field.with_name(name), column)
            names.setdefault(keyword, []).append(name)
    return table, names


def _aligned(values: Any, data: Any, keyword: str) -> Any:
    """pandas matches rows by index and other libraries by position, so the two must agree."""
    indexed = all(isinstance(each, pd.Series | pd.DataFrame) for each in (values, data))
    if indexed and len(values) == len(data) and not values.index.equals(data.index):
        raise UsageError(
            f"{keyword}= has another index than the data: "
            ".reindex(data.index) matches the rows by label, and .to_numpy() by position"
        )
    return values
