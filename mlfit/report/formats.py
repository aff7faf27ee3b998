"""A report in each of the five formats, whole or as the values of --get."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from mlfit.core.results.result import Notice, Report
from mlfit.modelfile.write import document, safe_json
from mlfit.report.pages import markdown
from mlfit.report.pages.check import check_parts
from mlfit.report.pages.compare import ranking_parts
from mlfit.report.pages.fit import fit_parts
from mlfit.report.pages.parts import Grid, Part
from mlfit.report.pages.simulate import simulation_parts
from mlfit.report.pages.terminal import Terminal
from mlfit.report.tables.csv import DelimitedWriter
from mlfit.report.tables.long_and_wide import long_table, wide_table
from mlfit.report.text import exact, rounded

DELIMITERS = {"csv": ",", "tsv": "\t"}


@dataclass(frozen=True)
class Style:
    format: str
    digits: int
    raw: bool
    terminal: Terminal
    on_terminal: bool

    def writer(self) -> DelimitedWriter:
        return DelimitedWriter(DELIMITERS[self.format], self.raw, self.on_terminal)

    def whole(self, report: Report) -> tuple[bytes, list[Notice]]:
        if self.format == "json":
            return b"".join(document(report)), []
        if self.format in DELIMITERS:
            return self._delimited(*long_table(report))
        return self._set(_parts(report, self.digits)), []

    def values(
        self, report: Report, paths: Sequence[str], values: Sequence[Sequence[Any]]
    ) -> tuple[bytes, list[Notice]]:
        """`values` has a row for each result, and a column for each path."""
        if self.format == "table":
            return "".join("\t".join(map(exact, row)) + "\n" for row in values).encode(), []
        header, rows = wide_table(report, paths, values)
        if self.format in DELIMITERS:
            return self._delimited(header, rows)
        if self.format == "json":
            objects = (
                json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in rows
            )
            return safe_json("[\n  " + ",\n  ".join(objects) + "\n]\n"), []
        counts = [name in ("n", "missing") or name.endswith(".count") for name in header]
        cells = [
            [
                exact(value) if count else rounded(value, self.digits)
                for value, count in zip(row, counts, strict=True)
            ]
            for row in rows
        ]
        return (
            self._set([Grid(header, cells, len(header) - len(paths)).without_empty_columns()]),
            [],
        )

    def _delimited(
        self, header: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> tuple[bytes, list[Notice]]:
        writer = self.writer()
        return b"".join(writer.table(header, rows)), writer.notices()

    def _set(self, parts: Iterable[Part]) -> bytes:
        return (markdown.render if self.format == "markdown" else self.terminal.render)(
            parts
        ).encode()


def _parts(report: Report, digits: int) -> Iterable[Part]:
    return _PAGES.get(report.command, fit_parts)(report, digits)


_PAGES = {"simulate": simulation_parts, "compare": ranking_parts, "check": check_parts}
