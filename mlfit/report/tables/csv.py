"""CSV and TSV, in which a text cell never becomes a spreadsheet formula."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.report.text import exact, shown

# Both suit RE2 as well as `re`. A signed number is no formula, however its marks are written.
FORMULA = r"(?s)^\s*[-+=@]."
SIGNED_NUMBER = r"^\s*[-+]([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*$"
_is_formula, _is_signed_number = re.compile(FORMULA).match, re.compile(SIGNED_NUMBER).match


class DelimitedWriter:
    def __init__(self, delimiter: str, raw: bool, on_terminal: bool) -> None:
        self.delimiter, self.raw, self.on_terminal = delimiter, raw, on_terminal
        self.guarded = 0
        self.needs_quotes = f'["\r\n{delimiter}]'
        self._has_special = re.compile(self.needs_quotes).search

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
        yield self.line(header)
        yield from map(self.line, rows)

    def line(self, values: Sequence[Any]) -> bytes:
        cells = (self.cell(each) if isinstance(each, str) else exact(each, "") for each in values)
        return (self.delimiter.join(cells) + "\n").encode(errors="replace")

    def cell(self, text: str) -> str:
        if not self.raw and _is_formula(text) and not _is_signed_number(text):
            self.guarded += 1
            text = "'" + text
        if self.on_terminal:
            text = shown(text)
        return '"' + text.replace('"', '""') + '"' if self._has_special(text) else text

    def notices(self) -> list[Notice]:
        message = (
            "text that starts with =, +, - or @ was given a leading ', so that no spreadsheet "
            "runs it; --raw writes it as it is"
        )
        return [Notice("formula-guard", message)] if self.guarded else []
