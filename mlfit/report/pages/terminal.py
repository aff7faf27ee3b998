"""Setting a page as plain text. What does not fit moves to another line, and nothing is cut.

rich's tables are not used: they crop cells, and take minutes over a hundred thousand rows.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mlfit.records import dataclass
from mlfit.report.pages.parts import Facts, Grid, Heading, Note, Part, paragraphs
from mlfit.report.text import shown

_GAP = 2
_WIDEST_KEY = 40  # a longer label gets a line of its own, so that it does not widen every row
_NARROWEST_KEY = 9
_STYLES = {"plain": "1", "good": "1;32", "bad": "1;31", "faint": "2", "key": "36"}


class _Layout(NamedTuple):
    header_rows: Sequence[Sequence[str]]
    rows: Sequence[Sequence[str]]
    widths: Sequence[int]
    gap: int
    panels: Sequence[Sequence[int]]


@dataclass(frozen=True)
class Terminal:
    width: int = 80
    colour: bool = False

    def render(self, parts: Iterable[Part]) -> str:
        return paragraphs("\n".join(self._lines(part)) for part in parts)

    def _lines(self, part: Part) -> Iterable[str]:
        match part:
            case Heading(title, detail, tone):
                lines = [self._styled(line, tone) for line in self._wrapped(title)]
                if detail and _width(shown(title + detail)) + 3 <= self.width:
                    return [f"{lines[0]} · {shown(detail)}"]
                return lines + self._wrapped(detail)
            case Note(text):
                return self._wrapped(text)
            case Facts(pairs):
                return self._facts([(shown(name), value) for name, value in pairs])
            case Grid():
                return self._grid(part)

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.colour and text.strip() else text

    def _wrapped(self, text: str) -> list[str]:
        return textwrap.wrap(
            shown(text), min(self.width, 100), break_long_words=False, break_on_hyphens=False
        )

    def _facts(self, pairs: Sequence[tuple[str, str]]) -> Iterator[str]:
        for across in (3, 2, 1):
            columns = [pairs[at::across] for at in range(min(across, len(pairs)))]
            widths = [
                [max(_width(pair[side]) for pair in each) for side in (0, 1)] for each in columns
            ]
            if sum(map(sum, widths)) + 3 * _GAP * across - 2 * _GAP <= self.width:
                break
        for start in range(0, len(pairs), across):
            yield (" " * 2 * _GAP).join(
                self._styled(_left(name, left + _GAP), "faint") + _right(value, right)
                for (name, value), (left, right) in zip(
                    pairs[start : start + across], widths, strict=False
                )
            )

    def _grid(self, grid: Grid) -> Iterator[str]:
        if not grid.rows:
            return
        header_rows, rows, widths, gap, panels = self._layout(grid)
        for place, panel in enumerate(panels):
            line = partial(self._row, panel=panel, widths=widths, keys=grid.keys, gap=gap)
            if place:
                yield ""
            for row in header_rows:
                if any(row[at] for at in panel):
                    yield self._styled(line(row, False), "plain")
            yield self._styled((" " * gap).join("─" * widths[at] for at in panel), "faint")
            yield from (line(row, True) for row in rows)

    def _layout(self, grid: Grid, full: Grid | None = None) -> _Layout:
        """`full` is what it is a tighter form of, which is better once it must be split."""
        headers = [list(map(shown, each.split("\n"))) for each in grid.header]
        depth = max(map(len, headers))
        header_rows = list(
            zip(*([""] * (depth - len(each)) + each for each in headers), strict=True)
        )
        rows = [[*map(shown, row[: grid.keys]), *row[grid.keys :]] for row in grid.rows]
        widths = [max(map(_width, column)) for column in zip(*header_rows, *rows, strict=True)]
        if sum(widths) + _GAP * (len(widths) - 1) > self.width:
            widths[: grid.keys] = [
                min(each, _WIDEST_KEY, self.width // 2) for each in widths[: grid.keys]
            ]
        gap, spare = _GAP, self.width - sum(widths)
        if grid.tighter and spare < gap * (len(widths) - 1):
            return self._layout(grid.tighter(), full or grid)
        if grid.whole:
            gap = 1 if 1 <= spare / max(len(widths) - 1, 1) < gap else gap
            widest, excess = widths.index(max(widths[: grid.keys])), gap * (len(widths) - 1) - spare
            widths[widest] = max(
                widths[widest] - max(excess, 0), min(widths[widest], _NARROWEST_KEY)
            )
        panels = self._panels(widths, grid, gap)
        if full and panels[1:]:
            return self._layout(replace(full, tighter=None))
        return _Layout(header_rows, rows, widths, gap, panels)

    def _panels(self, widths: Sequence[int], grid: Grid, gap: int) -> list[list[int]]:
        """Runs of columns that each fit the width, and each start with the keys."""
        keys, paired = list(range(grid.keys)), len(widths) - 2 * grid.pairs
        panels = [keys]
        for own in (
            *([at] for at in range(grid.keys, paired)),
            *([at, at + 1] for at in range(paired, len(widths), 2)),
        ):
            used = sum(widths[at] + gap for at in panels[-1] + own) - gap
            if panels[-1] != keys and used > self.width:
                panels.append(keys)
            panels[-1] = panels[-1] + own
        return panels

    def _row(
        self,
        row: Sequence[str],
        tint: bool,
        panel: Sequence[int],
        widths: Sequence[int],
        keys: int,
        gap: int,
    ) -> str:
        cells, indent = [], 0
        for at in panel[:keys]:
            indent += widths[at]
            text = self._styled(row[at], "key") if tint else row[at]
            spare = widths[at] - _width(row[at])
            cells.append(text + (" " * spare if spare >= 0 else "\n" + " " * indent))
            indent += gap
        cells += [_right(row[at], widths[at]) for at in panel[keys:]]
        return (" " * gap).join(cells).rstrip()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _left(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _right(text: str, width: int) -> str:
    return " " * (width - _width(text)) + text
