"""What is wrong with a cell that was not read as a number, and the option that mends it."""

from __future__ import annotations

from dataclasses import replace
from math import isfinite

from mlfit.errors import quoted, typed_as
from mlfit.reading.cells.kinds import is_number
from mlfit.reading.cells.lookalikes import is_other_spelling
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.cells.range_cells import is_range
from mlfit.reading.cells.units import ratio, split_unit
from mlfit.reading.columns.column_types import Profile
from mlfit.reading.columns.dress import undressed

_AS_LABELS = "fit -m categorical takes such cells as labels"
_LONGEST_TO_TYPE = 300


def diagnosis(cell: str, profile: Profile, name: str, ranges: bool) -> str:
    """The words that follow the cell. One that holds a number is never advised away."""
    written, amount, unit = profile.format, undressed(cell), split_unit(cell)[1]
    if is_range(cell) and ranges:
        return (
            "is a range, which only the fitted column itself may hold. "
            f"{typed_as(f'label({name})')} takes such cells as labels"
        )
    if is_range(cell):
        return "is a range, not a number. --ranges reads it as one"
    if cell == name:
        return (
            "is not a number. A header is repeated here: "
            "give each file as an argument, or use --skip-bad"
        )
    if profile.kind in ("text", "date") and not (is_number(amount) or is_other_spelling(cell)):
        return f"is not a number. {_AS_LABELS}"
    if is_number(amount) and not written.value(amount):
        return f"is written unlike the column's other numbers. {_marks(amount, profile)}"
    if number := written.value(amount):
        if not isfinite(float(number)):
            return f"is too large for a double. {_as_missing(cell)}"
        if cell[0] == "(" and not written.brackets:
            return (
                "is in parentheses, which may hold a negative number, an error or a footnote. "
                "Write it as a plain number, or leave the cell empty"
            )
        return _unit_fault(unit, written)
    if is_other_spelling(cell):
        return "is a number in a spelling that is not read. Write it like -1234.5 or 1.2e3"
    return f"is not a number. {_as_missing(cell)}"


def is_in_another_unit(cell: str, written: NumberFormat) -> bool:
    """Whether --unit would read a cell of a column whose own unit was inferred."""
    unit = split_unit(cell)[1] or written.units[0]
    return is_number(undressed(cell)) and bool(ratio(unit, written.units[0]))


def _as_missing(cell: str) -> str:
    can_be_typed = len(cell) <= _LONGEST_TO_TYPE and "\0" not in cell
    return f"--na {typed_as(cell)} or " * can_be_typed + "--skip-bad counts it as missing"


def _unit_fault(unit: str, written: NumberFormat) -> str:
    if not written.units:
        return f"has a unit. --unit {typed_as(unit)} reads it, and takes bare numbers to be in it"
    own = written.units[0]
    if not unit:
        return f"has no unit, unlike other cells. --unit {typed_as(own)} takes it to be in that"
    if not written.unit_inferred and any(ratio(unit, each) for each in written.units):
        return "is too large for a double"
    if ratio(unit, own):
        return f"is not in {quoted(own)}, as other cells are. --unit {typed_as(own)} converts it"
    return (
        f"cannot be converted to {quoted(own)}, as --unit converts only among times and among "
        f"sizes. Write the column in one unit; {_AS_LABELS}"
    )


def _marks(amount: str, profile: Profile) -> str:
    """The options under which this cell and the column's first ones are all numbers."""
    cells = [amount, *filter(is_number, map(undressed, profile.cells))]
    readings = {
        "--decimal ,": (",", ". "),
        "--thousands ,": (".", ","),
        "--decimal .": (".", " "),
    }
    working = [
        option
        for option, (decimal, thousands) in readings.items()
        if all(map(replace(profile.format, decimal=decimal, thousands=thousands).value, cells))
    ]
    if not working:
        return "No --decimal suits them all, so write them one way"
    return f"Give {' or '.join(working[:2])}"
