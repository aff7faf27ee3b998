"""Every value of some columns, with its group and its run: what `diff` reads."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np

from mlfit import limits
from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.data.variables import MISSING, Labels
from mlfit.core.numerics.arrays import Array
from mlfit.errors import InputError
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.run_settings import Settings
from mlfit.reading.columns.column import Column
from mlfit.reading.formats.benchmarks.measurements import FORK
from mlfit.reading.source_reader import Rows
from mlfit.records import dataclass


@dataclass(frozen=True)
class Measurements:
    """Rows in the order of the input."""

    values: Array  # (columns, rows), NaN where missing
    groups: Array
    runs: Array  # codes, `MISSING` for a row with no label
    counts: Array | None

    @staticmethod
    def read(
        source: Input,
        columns: Sequence[Column],
        run: Column | None,
        run_labels: Labels,
        settings: Settings,
    ) -> Measurements:
        """Without `run`, each file or fork is one. Sharing `run_labels` pairs the sides."""
        has_forks = not run and source.dataset.is_benchmark_export and FORK in source.dataset.header
        forks = source.dataset.select([FORK] * has_forks)
        source.prepare([*columns, *forks, *filter(None, [run])])
        for column in (*columns, *forks):
            source.variable(column, "numbers")
        if run:
            source.variable(run, "labels", labels=run_labels)
        chunks, within, read, held = [], list[Array](), 0, 0.0
        for rows in source.dataset.scan(
            source.request(), lambda rows: rows, source.reading.threads
        ):
            chunks.append(_of_chunk(rows, columns, run))
            within += [np.nan_to_num(rows.numbers[each]).astype(np.int64) for each in forks]
            read += rows.size
            held += rows.size if rows.weights is None else np.nansum(rows.weights)
            require_room(held * len(columns))
            settings.progress(read, "rows", source.dataset.share_read())
        values, groups, runs, counts = zip(*chunks, strict=True)
        codes = np.concatenate(runs)
        if not run:
            names = _run_names(source, run_labels)
            if forks:
                keys, codes = np.unique(codes << 32 | np.concatenate(within), return_inverse=True)
                names = [f"{names[key >> 32]}\0{key % 2**32}" for key in keys.tolist()]
            codes = run_labels.codes(names)[codes]
        return Measurements(
            np.concatenate(values, axis=1),
            np.concatenate(groups),
            codes,
            None if source.weights is None else np.concatenate(counts),
        )

    def samples(self, groups: int) -> tuple[Block, Array]:
        """A dataset for each column and group, of values and runs; and how many each is missing."""
        order = np.lexsort((self.runs, self.groups))
        values, runs = self.values[:, order].ravel(), np.tile(self.runs[order], len(self.values))
        sizes = np.tile(np.bincount(self.groups, minlength=groups), len(self.values))
        rows = Block(Segments(sizes), (values,), context={RUN: runs})
        times = np.ones(len(values))
        if self.counts is not None:
            times = np.tile(self.counts[order], len(self.values))
        lacking = np.isnan(values + times) | (runs == MISSING)
        missing = rows.segments.sum(np.nan_to_num(times, nan=1.0) * lacking)
        copies = np.where(lacking, 0, times).astype(np.intp)
        kept = Segments(rows.segments.sum(copies))
        return rows.with_columns(
            [each.repeat(copies) for each in rows.columns], kept, None
        ), missing


def require_room(values: float) -> None:
    if values > limits.HELD_VALUES:
        raise InputError(
            f"diff needs every value in memory, and they are past the limit of "
            f"{limits.HELD_VALUES:,}. Compare a sample, or fewer columns"
        )


def _of_chunk(
    rows: Rows, columns: Sequence[Column], run: Column | None
) -> tuple[Array, Array, Array, Array | None]:
    if rows.weights is not None and len(broken := np.flatnonzero(rows.weights % 1 > 0)):
        raise InputError(
            f"{rows.source}: {rows.place(broken[0])}: diff takes whole counts in -w,"
            f" not {rows.weights[broken[0]]:.15g}"
        )
    return (
        np.stack([rows.numbers[column] for column in columns]),
        np.zeros(rows.size, np.int32) if rows.group_ids is None else rows.group_ids,
        rows.codes[run] if run else np.full(rows.size, rows.file),
        rows.weights,
    )


def _run_names(source: Input, earlier: Labels) -> list[str]:
    """Files go by their names within their common folder, so `old/1` pairs with `new/1`."""
    paths = [os.path.abspath(name) for name in source.dataset.source_names]
    if len(set(paths)) < max(len(paths), 2):  # one file, or tables with no names
        return [f"\0{len(earlier) + place}" for place in range(len(paths))]
    folder = os.path.commonpath(paths)
    return [path.removeprefix(folder) for path in paths]
