"""Benchmark exports are read ahead and named together, so that a name means one thing in all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from mlfit.core.results.result import Notice
from mlfit.reading.formats.benchmarks import criterion
from mlfit.reading.formats.benchmarks.identity import Benchmark, Found, names_of
from mlfit.reading.formats.detect import open_table
from mlfit.reading.formats.path_columns import FILE_COLUMN
from mlfit.reading.formats.table import EmptySourceError
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.sources import Source
from mlfit.reading.text.streams import Files, blaming


def read_ahead(
    sources: Sequence[Source], options: ReadOptions, hints: Hints, kept: ExitStack
) -> Iterator[Source]:
    """Each with its table, up to the first that is no export, whose file is `kept` open."""
    rest = iter(sources)
    for source in rest:
        with blaming(source.name), Files() as files:
            try:
                table = open_table(source.data, options, hints, files)
            except EmptySourceError as error:
                yield replace(source, opened=error)
                continue
            yield replace(source, opened=table)
            if not table.export:
                kept.enter_context(files.pop_all())
                break
    yield from rest


def name_benchmarks(sides: Sequence[Sequence[Source]], apart: Sequence[str] = ()) -> list[Notice]:
    """`apart` are the columns whose labels are compared or are runs, and so no part of a name."""
    asked = Hints(tuple(apart))

    def is_set_apart(key: str) -> bool:
        return asked.names_one_of([key])

    def scope(source: Source, benchmark: Benchmark) -> tuple[str, ...]:
        labels = {FILE_COLUMN: source.name, **source.partitions, **dict(benchmark.settings)}
        return tuple(labels[key] for key in sorted(labels) if is_set_apart(key))

    for sources in sides:
        _name_samples(sources)
    found = [
        (export, Found(each, file, side, scope(source, each)))
        for side, sources in enumerate(sides)
        for file, source in enumerate(sources)
        if (export := getattr(source.opened, "export", None))
        for each in dict.fromkeys(export.benchmarks)
    ]
    names, notes = names_of((each for _, each in found), is_set_apart)
    for export, each in found:
        export.names[each.benchmark] = names[each]
    return notes


def _name_samples(sources: Sequence[Source]) -> None:
    exports = (each for each in sources if getattr(each.opened, "export", None))
    unnamed = [each for each in exports if each.opened.export.benchmarks[0] == criterion.UNNAMED]
    names = criterion.names_from([each.name for each in unnamed])
    for source, name in zip(unnamed, names, strict=True):
        source.opened.export.rename(name)
