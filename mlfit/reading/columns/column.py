"""A column: one of a source's own, or a recipe over those."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from typing import TYPE_CHECKING, TypeAlias

from mlfit.reading.cells.patterns import Pattern
from mlfit.reading.columns.row_filter import Condition
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.numerics.formula import Formula


@dataclass(frozen=True)
class Column:
    """A column of the first source. Later sources are matched to it by name.

    A computed one has a recipe, and a negative index that no other recipe has.
    """

    name: str
    index: int
    recipe: Recipe | None = field(default=None, compare=False, repr=False)

    @property
    def parts(self) -> tuple[Column, ...]:
        """The plain columns that it reads."""
        if self.recipe is None:
            return (self,)
        return tuple(dict.fromkeys(part for each in self.recipe.inputs for part in each.parts))

    @property
    def is_range(self) -> bool:
        return isinstance(self.recipe, Span)


@dataclass(frozen=True)
class Ranging:
    """What makes a row a range, and not a value."""

    cells: bool = False
    censored: Sequence[str] = ()
    left_censored: Sequence[str] = ()
    whole: bool = False  # whether the values are counts, so that `<` and `>` exclude their ends
    side: int | None = None  # of a column that bounds another: 0 below it, or 1 above


# Recipes are plain classes, as defining a dataclass costs start-up time.
class Calculation:
    """A formula, with the column that stands for each of its names."""

    def __init__(self, formula: Formula, inputs: Sequence[Column]) -> None:
        self.formula, self.inputs = formula, inputs


class Product:
    """`a:b`."""

    def __init__(self, inputs: Sequence[Column]) -> None:
        self.inputs = inputs


class AsLabels:
    """`label(a)`."""

    def __init__(self, column: Column) -> None:
        self.column, self.inputs = column, (column,)


class Period:
    """`hour(a)` and the like."""

    def __init__(self, column: Column, unit: str) -> None:
        self.column, self.unit, self.inputs = column, unit, (column,)


class Match:
    """`match(a, "REGEX")`."""

    def __init__(self, column: Column, pattern: Pattern) -> None:
        self.column, self.pattern, self.inputs = column, pattern, (column,)


class Span:
    """`a..b`."""

    def __init__(self, low: Column, high: Column) -> None:
        self.inputs = (low, high)


class Test:
    """1 where a condition holds and 0 where it does not, unless its cell is missing."""

    def __init__(self, column: Column, condition: Condition) -> None:
        self.column, self.condition, self.inputs = column, condition, (column,)


class Bounds:
    """Both ends of each row. `at_least` and `at_most` are tests, which must all hold."""

    def __init__(
        self,
        column: Column,
        ranging: Ranging,
        at_least: Sequence[Column],
        at_most: Sequence[Column],
    ) -> None:
        self.column, self.ranging, self.at_least, self.at_most = column, ranging, at_least, at_most
        self.inputs = (column, *at_least, *at_most)

    @property
    def has_range_cells(self) -> bool:
        return self.ranging.cells and self.column.recipe is None


class End:
    """The lower (0) or upper (1) side of the bounds."""

    def __init__(self, bounds: Bounds, side: int) -> None:
        self.bounds, self.side, self.inputs = bounds, side, bounds.inputs


Recipe: TypeAlias = Calculation | Product | AsLabels | Period | Match | Span | Test | End
