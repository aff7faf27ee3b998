"""One chunk's numbers and labels, for plain and computed columns alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.arrays import Array
from mlfit.errors import InputError, quoted
from mlfit.reading.cells.number_format import detect_format
from mlfit.reading.cells.parsed import Coded, as_arrow, as_coded, trimmed
from mlfit.reading.cells.units import units_for
from mlfit.reading.columns.column import (
    AsLabels,
    Bounds,
    Calculation,
    Column,
    End,
    Match,
    Period,
    Span,
    Test,
)
from mlfit.reading.columns.convert import Decoded, Place, Skipped, Text
from mlfit.reading.columns.label_codes import LocalLabels, compacted
from mlfit.reading.columns.plan import Plan
from mlfit.reading.columns.range_ends import take_ranges
from mlfit.reading.formats.table import Chunk


class ChunkValues:
    """Each column is worked out once, for every row. Only rows that are kept can be at fault."""

    def __init__(self, plan: Plan, chunk: Chunk) -> None:
        self._plan, self._decoder = plan, plan.decoder
        self._cells = chunk.cells(plan.wants)
        self._skipped: list[Skipped] = []
        self._keep = self._decoder.passing(self._cells, self._skipped)
        self._place = Place(self._decoder.table.row_word, self._cells.lines)
        self._values: dict[int, Array] = {}
        self._made: dict[Column, LocalLabels] = {}
        self._bounds: dict[Bounds, tuple[Array, Array]] = {}

    def decoded(self, weights: Column | None) -> Decoded:
        plan, cells = self._plan, self._cells
        for column in plan.filters:
            # A missing value differs from every other, as it does in a plain column.
            outcome, differs = self._numbers(column), plan.tests[column].condition.operator == "!="
            self._keep = self._kept(outcome != 0 if differs else outcome == 1)
        # Faults are found from the left, and in a source's own columns first.
        ordered = sorted(plan.numbers, key=lambda each: (each.index < 0, plan.place(each)))
        for column in ordered:
            if column.recipe is None or column == weights:
                self._numbers(column)
        # A row that counts no times is not there, and nor are its labels.
        if weights and not (counted := self._numbers(weights) != 0).all():
            self._keep = self._kept(counted)
        values = {plan.place(column): self._numbers(column) for column in ordered}
        local = {plan.place(column): self._labels(column) for column in plan.labels}
        if plan.lenient:  # faults count only in rows that are kept
            keep, self._keep = self._keep, np.zeros(cells.rows, bool)
            values |= {plan.place(column): self._numbers(column) for column in plan.lenient}
            self._keep = keep
        long_places = self._decoder.long_places & self._values.keys()
        long = {self._decoder.name(place): self._values[place] for place in long_places}
        if (keep := self._keep) is not None:
            places = np.flatnonzero(keep)  # a mask that often changes is slow to index by
            values = {index: each.take(places) for index, each in values.items()}
            local = {index: each.where(keep) for index, each in local.items()}
            long = {name: each[keep] for name, each in long.items()}
        rows = cells.rows if keep is None else int(keep.sum())
        place = replace(self._place, kept=keep)
        return Decoded(cells, rows, values, local, place, self._skipped, long)

    def _numbers(self, column: Column) -> Array:
        place, recipe = self._plan.place(column), column.recipe
        if place not in self._values:
            if recipe is None:
                values = self._decoder.numbers(self._text(column), self._keep, self._skipped)
            elif isinstance(recipe, End):
                if recipe.bounds not in self._bounds:
                    self._bounds[recipe.bounds] = self._censored(recipe.bounds)
                values = self._bounds[recipe.bounds][recipe.side]
            elif isinstance(recipe, Test):
                values = self._tested(column, recipe)
            elif isinstance(recipe, Match):
                values = self._matched_numbers(column)
            else:
                values = self._calculated(column, recipe.inputs)
            self._values[place] = values
        return self._values[place]

    def _labels(self, column: Column) -> LocalLabels:
        if column.recipe is None:
            return self._decoder.labels(self._cells, self._plan.place(column))
        if isinstance(column.recipe, AsLabels):
            return self._labels(column.recipe.column)
        if isinstance(column.recipe, Period | Match):
            if column not in self._made:
                own = column.recipe
                made = self._periods(own) if isinstance(own, Period) else self._matches(own)
                self._made[column] = LocalLabels(*made, "computed")
            return self._made[column]
        distinct, indices = np.unique(self._numbers(column), return_inverse=True)
        return LocalLabels(list(map(as_label, distinct.tolist())), indices, "computed")

    def _text(self, column: Column) -> Text:
        if column.recipe is None:
            return self._decoder.text(self._cells, self._plan.place(column))
        local, profile = self._labels(column), self._plan.profile(column)
        cells = Coded(arrow.from_strings(local.texts), local.indices)
        return Text(cells, column.name, column.index, self._place, profile)

    def _periods(self, period: Period) -> tuple[list[str], Array]:
        from mlfit.reading.cells.moments import NONE, period_labels, periods

        times = self._decoder.moments(self._text(period.column), self._keep, self._skipped)
        if not (is_known := times != NONE).any():
            return [""] * bool(len(times)), np.zeros(len(times), np.intp)
        numbers = periods(times, period.unit)
        least = numbers.min(where=is_known, initial=-NONE - 1) - 1  # which stands for no time
        numbers = np.where(is_known, numbers - least, 0)
        used, indices = compacted(numbers, numbers.max() + 1)
        texts = period_labels(used + least, period.unit)
        return ["" if used[0] == 0 else texts[0], *texts[1:]], indices

    def _matches(self, match: Match) -> tuple[list[str], Array]:
        coded = as_coded(self._text(match.column).cells)
        parts = as_coded(match.pattern.parts(trimmed(coded.distinct)))
        return parts.texts, parts.indices.take(coded.indices)

    def _matched_numbers(self, column: Column) -> Array:
        text, options = self._text(column), self._decoder.options
        written = detect_format((), options.decimal, options.thousands, False)
        written = replace(written, units=tuple(units_for(column.name, options.unit)[0]))
        coded = as_coded(text.cells)
        text = text._replace(
            cells=as_arrow(coded.distinct).take(arrow.from_numbers(coded.indices)),
            profile=replace(text.profile, kind="number", format=written),
        )
        return self._decoder.numbers(text, self._keep, self._skipped)

    def _calculated(self, column: Column, inputs: Sequence[Column]) -> Array:
        operands = [self._numbers(each) for each in inputs]
        with np.errstate(all="ignore"):
            if isinstance(column.recipe, Calculation):
                formula = column.recipe.formula
                values = formula.value(dict(zip(formula.names, operands, strict=True)))
            else:
                values = reduce(np.multiply, operands)
        present = ~reduce(np.logical_or, map(np.isnan, operands))
        finite = np.isfinite(values)
        if len(bad := np.flatnonzero(self._kept(present & ~finite))):
            row = int(bad[0])
            text = ", ".join(
                f"{each.name} = {as_label(operand[row])}"
                for each, operand in zip(inputs, operands, strict=True)
            )
            if not self._decoder.options.skip_bad:
                fault = "is undefined" if np.isnan(values[row]) else "is infinite"
                raise self._fault(
                    row, column, f"it {fault} at {text}. --skip-bad counts it as missing"
                )
            self._skipped.append(
                Skipped(column.name, len(bad), self._place(row), text, False, column.index, bad)
            )
        return np.where(present & finite, values, np.nan)

    def _tested(self, column: Column, test: Test, values: Array | None = None) -> Array:
        """`values` stand in for the column's own numbers."""
        condition = test.condition
        if condition.reads_text:
            text = self._text(test.column)
            outcome = 1.0 * self._decoder.on_text(condition, text, self._keep, self._skipped)
        elif condition.orders:
            cells = None
            if values is None:
                values = self._numbers(test.column)
                cells = self._cells.columns.get(self._plan.place(test.column))
            holds = condition.on_numbers(values, cells, self._plan.profile(test.column).format)
            outcome = np.where(np.isnan(values), np.nan, holds)
        else:
            local = self._labels(test.column)
            outcome = self._plan.equalities[column].outcomes(local.texts).take(local.indices)
        if column not in self._plan.met and self._kept(outcome == 1).any():
            self._plan.met.add(column)
        known = self._plan.statuses.get(test.column) if "censored" in condition.option else None
        if known is not None and len(known) <= 2 and not condition.reads_text:
            if (outcome == (condition.operator != "!=")).any():  # even in a row that is dropped
                self._plan.statuses.pop(test.column, None)
            elif values is None:
                known |= self._plan.equalities[column].values(local.texts)
            else:
                known |= {each: as_label(each) for each in np.unique(values[values == values])[:3]}
        return outcome

    def _censored(self, bounds: Bounds) -> tuple[Array, Array]:
        column = bounds.column
        low, high = self._ends(bounds)
        if (row := self._first(low > high)) is not None:
            ends = f"{as_label(low[row])}..{as_label(high[row])}"
            raise self._fault(row, column, f"the range {ends} runs backwards")
        if not (bounds.at_least or bounds.at_most):
            return low, high
        at_least = self._all_hold(bounds.at_least, bounds, low)
        at_most = self._all_hold(bounds.at_most, bounds, high)
        missing = np.isnan(low + at_least * 0 + at_most * 0)
        above, below = (at_least == 1) & ~missing, (at_most == 1) & ~missing
        if (row := self._first(above & below)) is not None:
            raise self._fault(row, column, "the row meets both --censored and --left-censored")
        low, high = np.where(below, -np.inf, low), np.where(above, np.inf, high)
        if (row := self._first(np.isinf(low) & np.isinf(high) & ~missing)) is not None:
            option = "--censored" if above[row] else "--left-censored"
            raise self._fault(row, column, f"the row meets {option}, but has no bound on that side")
        low[missing] = high[missing] = np.nan
        return low, high

    def _all_hold(self, tests: Sequence[Column], bounds: Bounds, end: Array) -> Array:
        """1, 0 or NaN. An ordering of a range cell is one of the `end` that censoring keeps."""
        outcomes: dict[Column, Array] = {}
        for each in tests:
            test = self._plan.tests[each]
            is_own = bounds.has_range_cells and test.column.index == bounds.column.index
            # A cell cannot equal two values, so those are alternatives.
            key = test.column if test.condition.operator == "=" else each
            outcome = self._tested(each, test, end if is_own else None)
            outcomes[key] = np.maximum(outcomes.get(key, 0), outcome)
        return reduce(np.multiply, outcomes.values(), np.full(self._cells.rows, float(bool(tests))))

    def _ends(self, bounds: Bounds) -> tuple[Array, Array]:
        column = bounds.column
        if isinstance(column.recipe, Span):
            low, high = map(self._bound, column.recipe.inputs, (0, 1))
            low, high = np.fmax(low, -np.inf), np.fmin(high, np.inf)
            missing = np.isinf(low) & np.isinf(high)
            self._mark_skipped(column, missing)  # a bad cell is unknown, where an empty one is open
            low[missing] = high[missing] = np.nan
            return low, high
        if not bounds.has_range_cells:
            side = bounds.ranging.side
            values = self._numbers(column) if side is None else self._bound(column, side)
            return values, values
        place, written = self._plan.place(column), self._plan.profile(column).format
        rest, rows, ends = take_ranges(
            self._cells.columns[place], written, self._decoder.options.na, bounds.ranging.whole
        )
        text = self._text(column)._replace(cells=rest)
        both = np.tile(self._decoder.numbers(text, self._keep, self._skipped), (2, 1))
        both[:, rows] = ends
        return both[0], both[1]

    def _bound(self, column: Column, side: int) -> Array:
        """Its numbers, which may be infinite on its own `side`."""
        if column.recipe or self._plan.place(column) in self._values:
            return self._numbers(column)
        values = self._decoder.numbers(self._text(column), self._keep, self._skipped, inf=True)
        if (row := self._first(values == (np.inf, -np.inf)[side])) is not None:
            raise self._fault(row, column, f"a bound of {values[row]:+} leaves room for no value")
        return values

    def _mark_skipped(self, column: Column, mask: Array) -> None:
        for each in self._skipped:
            if each.place == self._plan.place(column):
                mask[each.rows] = True
        for part in column.recipe.inputs if column.recipe else ():
            self._mark_skipped(part, mask)

    def _kept(self, mask: Array) -> Array:
        return mask if self._keep is None else mask & self._keep

    def _first(self, mask: Array) -> int | None:
        mask = self._kept(mask)
        return int(mask.argmax()) if mask.any() else None

    def _fault(self, row: int, column: Column, fault: str) -> InputError:
        return InputError(f"{self._place(row)}, column {quoted(column.name)}: {fault}")


def as_label(value: float) -> str:
    """As a label, or in a message. Fifteen digits hide the rounding in 0.1 + 0.2."""
    if value != value:
        return ""
    return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else f"{value:.15g}"
