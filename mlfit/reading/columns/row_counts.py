"""What can only be judged over all of a source's chunks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from mlfit import limits
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, counted, quoted
from mlfit.reading.columns.convert import Decoded, Skipped
from mlfit.reading.columns.lost_digits import LostDigits
from mlfit.reading.formats.table import Table


class Ledger:
    def __init__(self, table: Table) -> None:
        self._table = table
        self.rows_read = self.rows_kept = 0
        self._skipped: dict[str, Skipped] = {}
        self._broken = self._unweighted = 0
        self._first_broken: int | None = None
        self._short_line: int | None = None
        self._full_line: int | None = None
        self._fractional = False
        self._lost_digits = LostDigits()
        self._remarks: dict[str, tuple[Notice, int]] = {}  # the first of each code, and a count

    def record(self, decoded: Decoded) -> None:
        cells = decoded.cells
        for remark in cells.remarks:
            earliest, times = self._remarks.get(remark.code, (remark, 0))
            self._remarks[remark.code] = earliest, times + 1
        self.rows_read += cells.rows
        self.rows_kept += decoded.rows
        self._lost_digits.record(decoded.long_wholes, decoded.labels)
        self._broken += len(cells.broken)
        self._first_broken = self._first_broken or next(iter(cells.broken), None)
        self._add_skipped(decoded.skipped)
        self._add_widths(cells.short_line, cells.full_line)

    def absorb(self, later: Ledger) -> None:
        """Add the ledger of a later range of the source."""
        notices = self._table.notices
        notices += [each for each in later._table.notices if each not in notices]
        for code, (remark, more) in later._remarks.items():
            earliest, times = self._remarks.get(code, (remark, 0))
            self._remarks[code] = earliest, times + more
        self.rows_read += later.rows_read
        self.rows_kept += later.rows_kept
        self._lost_digits.absorb(later._lost_digits)
        self._broken += later._broken
        self._first_broken = self._first_broken or later._first_broken
        self._unweighted += later._unweighted
        self._fractional |= later._fractional
        self._add_skipped(later._skipped.values())
        self._add_widths(later._short_line, later._full_line)

    def resume(self, earlier: Ledger) -> None:
        """Take over the lines of earlier ranges that an error here would name."""
        self._add_widths(earlier._short_line, earlier._full_line)

    def placed(self) -> set[object]:
        """What it would name by a line. Only the first of each is told."""
        lines = (self._first_broken, self._short_line, self._full_line)
        return {
            *self._table.notices,
            *(("remark", code) for code in self._remarks),
            *(("skipped", column) for column in self._skipped),
            *(at for at, line in enumerate(lines) if line),
        }

    def _add_skipped(self, skipped: Iterable[Skipped]) -> None:
        for each in skipped:
            first = self._skipped.get(each.column, replace(each, count=0))
            self._skipped[each.column] = replace(
                first,
                count=first.count + each.count,
                has_ranges=first.has_ranges or each.has_ranges,
            )

    def _add_widths(self, short_line: int | None, full_line: int | None) -> None:
        self._short_line = self._short_line or short_line
        self._full_line = self._full_line or full_line
        if self._short_line and self._full_line:
            raise InputError(
                f"line {self._short_line} leaves off the last column, which line {self._full_line} "
                "fills, so another cell may be the one that is absent. Add the separator"
            )

    def record_weights(self, decoded: Decoded, weights: Array, column: str) -> None:
        if (refused := (weights < 0) | (weights > limits.WEIGHT)).any():
            row = int(refused.argmax())
            fault = "negative" if weights[row] < 0 else f"past the limit of {limits.WEIGHT:g}"
            raise InputError(
                f"{decoded.place(row)}, column {quoted(column)}: "
                f"the weight {weights[row]:.15g} is {fault}, but -w takes counts"
            )
        self._unweighted += int(np.isnan(weights).sum())
        self._fractional = self._fractional or bool((weights > np.floor(weights)).any())

    def notices(self) -> Iterator[Notice]:
        word = self._table.row_word
        yield from self._table.notices
        yield from self._lost_digits.notices(self.rows_kept)
        for remark, times in self._remarks.values():
            more = f" (and {counted(times - 1, 'later row')} like it)" if times > 1 else ""
            yield replace(remark, message=remark.message + more)
        for each in self._skipped.values():
            bias = (
                ". Some are ranges, so that biases the fit; --ranges reads them" * each.has_ranges
            )
            yield Notice(
                "skipped-cells",
                f"column {quoted(each.column)}: {counted(each.count, 'bad cell')} counted as "
                f"missing, starting with {quoted(each.first_text)} at {each.first_place}{bias}",
            )
        if self._broken:
            rows = counted(self._broken, "unreadable row")
            yield Notice(
                "skipped-rows",
                f"{rows} counted as missing, starting at {word} {self._first_broken}",
            )
        if self._unweighted:
            yield Notice(
                "missing-weights",
                f"{counted(self._unweighted, 'row')} with no weight counted as missing",
            )
        if self._fractional:
            yield Notice(
                "fractional-weights",
                "some weights are fractions, so they are precisions, and each row counts once. "
                "mlfit regress --let 'variance=v/COLUMN' --start v=1 gives the variance at a "
                "precision of 1",
                is_note=True,
            )
