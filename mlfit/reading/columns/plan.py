"""Which of one source's columns a request reads, and how, once its recipes are followed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, listed, quoted, suggestion
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.columns.column import (
    AsLabels,
    Calculation,
    Column,
    End,
    Match,
    Period,
    Product,
    Span,
    Test,
)
from mlfit.reading.columns.column_types import Profile
from mlfit.reading.columns.convert import Decoder
from mlfit.reading.columns.equality import Equality


def profile_of(column: Column, plain: Mapping[int, Profile]) -> Profile:
    """`plain` has the profiles of its parts."""
    recipe = column.recipe
    if recipe is None:
        return plain[column.index]
    if isinstance(recipe, AsLabels):
        own = profile_of(recipe.column, plain)
        return replace(own, kind="text", labelled=own.numeric)
    if isinstance(recipe, Period | Match):
        return Profile("text", NumberFormat(), "")
    if isinstance(recipe, End) and recipe.bounds.column.recipe is None:
        return profile_of(recipe.bounds.column, plain)
    return Profile("number", NumberFormat(), "")


class Plan:
    """`places` has this source's place for each plain column of the first."""

    def __init__(
        self,
        decoder: Decoder,
        places: Mapping[Column, int],
        numbers: Iterable[Column],
        labels: Iterable[Column],
        text: bool,
        filters: Sequence[Column],
        lenient: Sequence[Column],
    ) -> None:
        self.decoder, self._places = decoder, places
        self.numbers, self.labels, self.filters = list(numbers), list(labels), filters
        self.lenient = lenient
        self.number_places: set[int] = set()
        self._label_places: set[int] = set()
        self._text_places: set[int] = set()
        self._searched_places: set[int] = set()  # for dates or a pattern
        self.tests: dict[Column, Test] = {}
        self.met: set[Column] = set()  # the tests that a row has met
        # The first few values of each column in which no censoring condition has found a match.
        self.statuses: dict[Column, dict[object, str]] = {}
        self._formulas: dict[Column, Calculation | Product] = {}
        for column in (*self.numbers, *filters, *lenient):
            self._add_numbers(column)
        for column in self.labels:
            self._add_labels(column)
        self.wants = decoder.wants(
            self.number_places, self._label_places, text, self._searched_places
        )
        self.wants |= dict.fromkeys(self._text_places, "text")
        self._require_number_factors()
        self.equalities = {
            column: self._equality(test)
            for column, test in self.tests.items()
            if test.condition.equates
        }

    def place(self, column: Column) -> int:
        """The key of its values. For a computed column that is its own index."""
        if isinstance(column.recipe, AsLabels):
            return self.place(column.recipe.column)
        return column.index if column.recipe else self._places[column]

    def profile(self, column: Column) -> Profile:
        own = {part.index: self.decoder.profiles[self._places[part]] for part in column.parts}
        return profile_of(column, own)

    def absorb(self, later: Plan, same_source: bool = True) -> None:
        """Add what the same plan met in a later range of the source, or in a later source."""
        self.met |= later.met
        both = [each for each in self.statuses if each in later.statuses]
        self.statuses = {each: self.statuses[each] | later.statuses[each] for each in both}
        for column, equality in self.equalities.items():
            equality.absorb(later.equalities[column], same_source)
        for condition, equality in self.decoder.equalities.items():
            equality.absorb(later.decoder.equalities[condition], same_source)

    def notices(self) -> Iterator[Notice]:
        yield from self.decoder.notices(self.number_places)
        for equality in self.equalities.values():
            yield from equality.notices()
        for column, recipe in self._formulas.items():
            long = [each for each in column.parts if self.place(each) in self.decoder.long_places]
            # A difference of timestamps is all in their last digits.
            if long and isinstance(recipe, Calculation):
                yield Notice(
                    "lost-digits",
                    f"column {quoted(column.name)}: whole numbers past 2^53 in "
                    f"{quoted(long[0].name)} were rounded before the formula was worked out",
                )

    def unmet(self) -> Iterator[Notice]:
        """Remarks on the tests that no row of any source has met. Raises for a miscoded status."""
        for column, test in self.tests.items():
            condition, hint, values = test.condition, "", self.statuses.get(test.column, {})
            if len(values) == 2 and "censored" in condition.option:
                raise InputError(
                    f"{condition.option} {quoted(str(condition))} does not tell the column's two "
                    f"values apart: {listed(sorted(values.values()))}. Name the one that marks a "
                    f"censored row, or give {condition.option} '' if neither does"
                )
            if column not in self.met and column not in self.filters:
                if condition.operator == "=":
                    cells = dict.fromkeys(self.profile(test.column).cells)
                    hint = "" if condition.value in cells else suggestion(condition.value, cells)
                message = f"{condition.option} {quoted(str(condition))} matches no row.{hint}"
                yield Notice("condition-unmatched", message, is_note=True)

    def _add_numbers(self, column: Column) -> None:
        recipe = column.recipe
        if recipe is None:
            self.number_places.add(self._places[column])
        elif isinstance(recipe, Span):
            raise UsageError(
                f"{quoted(column.name)} holds ranges, which are for one family of one column: "
                "give it to fit -c or regress -y, with a model such as -m gaussian"
            )
        elif isinstance(recipe, AsLabels):
            raise UsageError(
                f"{quoted(column.name)} gives labels, where numbers are needed; "
                f"{quoted(recipe.column.name)} gives those"
            )
        elif isinstance(recipe, Period):
            raise UsageError(f"{quoted(column.name)} gives labels, where numbers are needed")
        elif isinstance(recipe, Match):
            self._add_text(recipe.column)
        elif isinstance(recipe, Test) and recipe.condition.reads_text:
            self.tests[column] = recipe
            self._add_text(recipe.column)
        elif isinstance(recipe, Test):
            self.tests[column] = recipe
            (self._add_numbers if recipe.condition.orders else self._add_labels)(recipe.column)
            if recipe.condition.needs_digits and recipe.column.recipe is None:
                self._text_places.add(self._places[recipe.column])
        elif isinstance(recipe, End):
            own, *tests = recipe.inputs
            for test in tests:
                if (
                    isinstance(test.recipe, Test)
                    and not test.recipe.condition.reads_text
                    and set(test.parts).isdisjoint(own.parts)
                ):
                    self.statuses[test.recipe.inputs[0]] = {}  # a limit on the value is no status
            sides = own.recipe.inputs if isinstance(own.recipe, Span) else (own,)
            for each in (*sides, *tests):
                self._add_numbers(each)
        else:
            self._formulas[column] = recipe
            for each in recipe.inputs:
                self._add_numbers(each)

    def _add_labels(self, column: Column) -> None:
        if column.recipe is None:
            self._label_places.add(self._places[column])
        elif isinstance(column.recipe, AsLabels):
            self._add_labels(column.recipe.column)
        elif isinstance(column.recipe, Period | Match):
            self._add_text(column.recipe.column)
        else:
            self._add_numbers(column)

    def _add_text(self, column: Column) -> None:
        if column.recipe is None:
            self._searched_places.add(self._places[column])
        else:
            self._add_labels(column)

    def _require_number_factors(self) -> None:
        for column, recipe in self._formulas.items():
            for part in recipe.inputs if isinstance(recipe, Product) else ():
                if self.profile(part).kind == "text":
                    raise UsageError(
                        f"{quoted(column.name)} is a product, but {quoted(part.name)} holds "
                        "labels, which multiply only in -x. A comma parts several columns"
                    )

    def _equality(self, test: Test) -> Equality:
        """It sees the first chunk before any thread does, as that settles what is equal."""
        decoder, profile = self.decoder, self.profile(test.column)
        equality = Equality(test.condition, profile, decoder.options.na, set())
        if (place := self.place(test.column)) < 0:
            equality.holds([])
        elif head := decoder.table.head([place]):
            equality.holds(decoder.labels(head.cells({place: "labels"}), place).texts)
        return equality
