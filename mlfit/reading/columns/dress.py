"""What a column's numbers wear besides digits and marks: units, and a ledger's signs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mlfit.core.results.result import Notice
from mlfit.errors import quoted, typed_as
from mlfit.reading.cells.kinds import Kind, is_number
from mlfit.reading.cells.number_format import NumberFormat, with_leading_minus
from mlfit.reading.cells.units import ratio, split_unit, units_for
from mlfit.reading.options import ReadOptions
from mlfit.records import dataclass


def undressed(cell: str) -> str:
    return with_leading_minus(split_unit(cell)[0], brackets=True)


@dataclass(frozen=True)
class Dress:
    kind: Kind
    units: tuple[str, ...] = ()
    inferred: bool = False
    bracketed: str | None = None  # a cell that shows how the column writes a negative number

    @staticmethod
    def of(cells: Sequence[str], kind: Kind, name: str, options: ReadOptions) -> Dress:
        """`kind` is what the cells seem to be while their dress is unknown."""
        given, is_own = units_for(name, options.unit) if options.unit else ([], False)
        if not any(map(str.isdigit, "".join(cells))):
            return Dress(kind, tuple(given))
        worn = {
            cell: unit
            for cell in dict.fromkeys(cells)
            for amount, unit in [split_unit(cell)]
            if is_number(with_leading_minus(amount, brackets=True))
        }
        units = Counter(worn[cell] for cell in cells if cell in worn)
        bare = units.pop("", 0)
        commonest = [unit for unit, _ in units.most_common()]
        targets = [target for unit in commonest for target in given if ratio(unit, target)][:1]
        covered = sum(units[unit] for unit in units if targets and ratio(unit, targets[0]))
        # `5-` alone may be a grade, but not among plain numbers, or with a fraction.
        is_ledger = any(is_number(cell) or "." in cell or "," in cell for cell in worn)
        if (targets or (kind == "text" and is_ledger)) and 2 * (bare + covered) > len(cells):
            kind = "number"
        # Parentheses may also hold a footnote or an error, so they must be the only minus sign.
        bracketed = next((cell for cell in worn if cell[0] == "("), None)
        if (
            options.skip_bad
            or all(cell[0] == "(" for cell in worn)
            or any(cell[0] in "-−" for cell in worn)
        ):
            bracketed = None
        if kind == "units" and units.total() > bare and not (targets or is_own):
            return Dress(kind, (commonest[0],), True, bracketed)
        return Dress(kind, tuple(targets or given), False, bracketed)

    def added_to(self, written: NumberFormat) -> NumberFormat:
        if self.bracketed:
            message = (
                f"{quoted(self.bracketed)} was read as a negative number, as in accounts; "
                f"if it is a footnote, give --na {typed_as(self.bracketed)}"
            )
            doubt = written.doubt or Notice("parentheses-negative", message)
            written = replace(written, brackets=True, doubt=doubt)
        if self.units:
            written = replace(written, units=self.units, unit_inferred=self.inferred)
        return written
