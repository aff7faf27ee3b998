"""Leaving unopened the files whose folder, such as `day=3`, fails --where."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from mlfit import arrow_numpy as arrow
from mlfit.errors import InputError
from mlfit.reading.column_names import find_named
from mlfit.reading.columns.convert import Decoder, Skipped
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.options import ReadOptions
from mlfit.reading.sources import Source


def pruned(
    sources: Sequence[Source], where: Sequence[Condition], options: ReadOptions
) -> tuple[list[Source], set[Condition]]:
    """The sources that may have rows to keep, at least one, and the conditions that dropped any."""

    @cache
    def fails(condition: Condition, value: str) -> bool:
        """Judged as a row would be. A value that cannot be judged is left for reading to report."""
        from mlfit.reading.formats.columnar import ColumnarTable

        batch = arrow.library().RecordBatch.from_arrays(
            [arrow.from_strings([value])], [condition.column]
        )
        table = ColumnarTable(batch.schema, lambda *_: [batch], options)
        skipped: list[Skipped] = []
        try:
            decoder = Decoder(table, options, [condition])
            cells = next(table.chunks([0])).cells(decoder.wants((), (), text=False))
            keep = decoder.passing(cells, skipped)
        except InputError:
            return False
        return not (skipped or keep is None or keep[0])

    kept, decisive = [], set()
    for source in sources:
        keys, values = list(source.partitions), list(source.partitions.values())
        places = ((each, find_named(each.column, keys)) for each in where if keys)
        failed = {each for each, at in places if at is not None and fails(each, values[at])}
        kept += [] if failed else [source]
        decisive |= failed
    return kept or list(sources[:1]), decisive
