"""A report in each of the five formats, whole or as the values of --get."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice
from mlfit.core.results.row_stream import Stream
from mlfit.modelfile.write import document, safe_json
from mlfit.records import dataclass
from mlfit.report.pages.parts import Grid, Heading, Note, Part
from mlfit.report.pages.terminal import Terminal
from mlfit.report.tables.long_and_wide import long_table, rows_of, wide_table
from mlfit.report.text import each_exact, writer_of

if TYPE_CHECKING:
    from mlfit.report.tables.csv import DelimitedWriter

DELIMITERS = {"csv": ",", "tsv": "\t"}


@dataclass(frozen=True)
class Style:
    format: str
    digits: int
    raw: bool
    terminal: Terminal
    on_terminal: bool
    unmet: Sequence[str] = ()  # each --require that does not hold, in words

    def writer(self) -> DelimitedWriter:
        from mlfit.report.tables.csv import DelimitedWriter

        return DelimitedWriter(DELIMITERS[self.format], self.raw, self.on_terminal)

    def whole(self, report: Report) -> tuple[Iterable[bytes], list[Notice]]:
        if self.format == "json":
            return document(report), []
        if self.format in DELIMITERS:
            return self._delimited(long_table(report))
        return self._set(report, _parts(report, self.digits)), []

    def values(
        self, report: Report, paths: Sequence[str], values: Sequence[Array]
    ) -> tuple[Iterable[bytes], list[Notice]]:
        """`values` has a column for each path."""
        table = wide_table(report, paths, values)
        if self.format in DELIMITERS:
            return self._delimited(table)
        header, rows = table.names, rows_of(table)
        if self.format == "json":
            objects = (
                json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in rows
            )
            return [safe_json("[\n  " + ",\n  ".join(objects) + "\n]\n")], []
        writers = [writer_of(name, self.digits) for name in header]
        cells = [[write(each) for write, each in zip(writers, row, strict=True)] for row in rows]
        grid = Grid(header, cells, len(header) - len(paths)).without_empty_columns()
        return self._set(report, [grid]), []

    def _delimited(self, table: Stream) -> tuple[Iterable[bytes], list[Notice]]:
        writer = self.writer()
        return list(writer.pieces(table)), writer.notices

    def _set(self, report: Report, parts: Iterable[Part]) -> list[bytes]:
        if self.unmet:
            parts = [Heading("Failed --require", tone="bad"), *map(Note, self.unmet), *parts]
        if self.format == "table":
            return [self.terminal.render(parts).encode()]
        from mlfit.report.pages import html, markdown

        if self.format == "markdown" and report.command in ("diff", "check"):
            return [markdown.postable(parts).encode()]
        return [(html if self.format == "html" else markdown).render(parts).encode()]


def bare(values: Sequence[Array]) -> list[bytes]:
    """For a script: a line for each result, with its values in full and nothing else."""
    lines = map("\t".join, zip(*(each_exact(each.tolist()) for each in values), strict=True))
    return ["\n".join([*lines, ""]).encode()]


def _parts(report: Report, digits: int) -> Iterable[Part]:
    """The pages load only now, as --get needs none."""
    from mlfit.report.pages import check, compare, diff, fit, simulate

    if report.command == "diff":  # whose page reads the table's columns
        return diff.diff_parts(report, digits)
    pages = {
        "simulate": simulate.simulation_parts,
        "compare": compare.ranking_parts,
        "check": check.check_parts,
    }
    return pages.get(report.command, fit.fit_parts)(
        replace(report, results=list(report.results)), digits
    )
