"""From the text of an option to the columns that it means."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from mlfit.errors import InputError, UsageError, quoted
from mlfit.reading import column_forms as forms
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.patterns import Pattern
from mlfit.reading.column_names import find_column, find_named, find_numbered, split_names
from mlfit.reading.columns.column import (
    AsLabels,
    Bounds,
    Calculation,
    Column,
    End,
    Match,
    Period,
    Product,
    Ranging,
    Recipe,
    Span,
    Test,
)
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.formats.table import Table


class Resolver:
    def __init__(self, table: Table, plain: Callable[[int], Column]) -> None:
        self._table, self._plain = table, plain
        self._computed: dict[Hashable, Column] = {}

    @property
    def computed(self) -> list[str]:
        """The names that were read as formulas."""
        return sorted(key for key in self._computed if isinstance(key, str))

    def select(self, spec: str) -> Iterator[Column]:
        for part in split_names(spec, self._table.names):
            places = find_numbered(part, self._table.names)
            yield from [self.find(part)] if places is None else map(self._plain, places)

    def find(self, text: str) -> Column:
        """A name or a number wins over a computed column, and that over a key yet to come."""
        try:
            return self._known(text, adopting=_is_plainly_formula(text))
        except InputError:
            if (column := self._adopted(text)) is None:
                raise
            return column

    def test(self, condition: Condition) -> Column:
        return self._test(self.find(condition.column), condition)

    def ends(self, column: Column, ranging: Ranging) -> tuple[Column, Column]:
        at_least = [self.test(Condition.parse(each, "--censored")) for each in ranging.censored]
        at_most = [
            self.test(Condition.parse(each, "--left-censored")) for each in ranging.left_censored
        ]
        bounds = Bounds(column, ranging, at_least, at_most)
        key = (column, ranging.cells, ranging.whole, ranging.side, tuple(at_least), tuple(at_most))
        low, high = (self._made(column.name, End(bounds, side), (key, side)) for side in (0, 1))
        return low, high

    def _known(self, text: str, adopting: bool) -> Column:
        names = self._table.names
        if (place := find_named(text, names)) is not None:
            return self._plain(place)
        if forms.may_be_computed(text):
            try:
                if column := self._form(text.strip(), adopting):
                    return column
            except (InputError, UsageError):
                if not self._is_misspelt_name(text):
                    raise
            adopting = False
        return self._named(text, adopting)

    def _named(self, name: str, adopting: bool) -> Column:
        adopted = self._adopted(name) if adopting else None
        return adopted or self._plain(find_column(name, self._table.names))

    def _adopted(self, name: str) -> Column | None:
        """A key that the start of the input lacks, if later rows may have it."""
        if (name.strip().isascii() and name.strip().isdigit()) or self._table.names.places(name):
            return None
        place = self._table.adopt(normal_label(name))
        return None if place is None else self._plain(place)

    def _form(self, text: str, adopting: bool) -> Column | None:
        if joined := forms.joined_by(text):
            sides = [self._known(side, adopting) for side in joined[1]]
            return self._made(text, Span(*sides) if joined[0] == ".." else Product(sides))
        if call := forms.labelled(text):
            function, inner, pattern = call
            column = self._known(inner, adopting)
            if function == "match":
                return self._made(text, Match(column, _pattern(pattern, text)))
            recipe = AsLabels(column) if function == "label" else Period(column, function)
            return self._made(text, recipe)
        if name := forms.backticked(text):
            return self._named(name, adopting)
        formula = forms.parsed(text)
        inputs = []
        for name in formula.names:
            own, label = formula.label_tests.get(name, (name, None))
            column = self._named(own, adopting)
            if label is not None:
                condition = Condition(column.name, "=", normal_label(label), "the label test")
                column = self._test(column, condition)
            inputs.append(column)
        return self._made(text, Calculation(formula, inputs)) if inputs else None

    def _is_misspelt_name(self, text: str) -> bool:
        """Whether a text that failed as a computed column was more likely meant as a name."""
        from difflib import get_close_matches

        names = self._table.names
        inside = forms.names_inside(text)
        if inside != [text.strip()] and _is_plainly_formula(text):
            return False
        words = [*inside, *re.findall(r"[^\W\d]\w*\b(?!\s*\()", text)]
        odd = [name.casefold() for name in names if not name.isalnum()]
        is_near = bool(get_close_matches(text.casefold(), odd, 1, 0.8)) and ".." not in text
        return is_near or not any(map(names.places, words))

    def _test(self, column: Column, condition: Condition) -> Column:
        condition = replace(condition, column=column.name)
        return self._made(str(condition), Test(column, condition), (condition, condition.option))

    def _made(self, name: str, recipe: Recipe, key: Hashable = None) -> Column:
        column = Column(name, -1 - len(self._computed), recipe)
        return self._computed.setdefault(key or name, column)


def _pattern(typed: str | None, text: str) -> Pattern:
    if typed is None:
        raise UsageError(f'{quoted(text)} needs the form match(COL, "REGEX")')
    return Pattern(typed, f"the column {quoted(text)}")


def _is_plainly_formula(text: str) -> bool:
    return "(" in text or "`" in text
