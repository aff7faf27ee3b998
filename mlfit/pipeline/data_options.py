"""The options shared by every task that reads data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypedDict

from mlfit.errors import UsageError, quoted, suggestion
from mlfit.pipeline.arguments import Specs, flag, share, texts, threads, whole
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.units import checked_units
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.options import ReadOptions


class DataOptions(TypedDict, total=False):
    """The long options of the same names."""

    group_by: Specs
    weights: str | int | None
    where: str | Sequence[str] | Mapping[str, object] | None
    na: str | Sequence[str] | None
    unit: str | Sequence[str] | None
    skip_bad: bool
    delimiter: str | None
    header: bool | None
    skip_rows: int | None
    skip_footer: int | None
    decimal: str | None
    thousands: str | None
    encoding: str | None
    sheet: str | int | None
    input_format: str | None
    level: float | None
    jobs: int | None


@dataclass(frozen=True)
class Reading:
    """`DataOptions`, checked before anything is opened."""

    options: ReadOptions
    group_by: tuple[str, ...]
    weights: tuple[str, ...]
    where: tuple[Condition, ...]
    level: float
    threads: int

    @staticmethod
    def of(shared: Mapping[str, Any]) -> Reading:
        known = DataOptions.__annotations__
        for name in shared.keys() - known.keys():
            raise UsageError(f"there is no option {quoted(name)}.{suggestion(name, known)}")
        layout = {
            each.name: shared[each.name] for each in fields(ReadOptions) if each.name in shared
        }
        layout["na"] = tuple(sorted({normal_label(each) for each in texts(shared.get("na"))}))
        layout["unit"] = checked_units(texts(shared.get("unit")))
        layout["sheet"] = next(iter(texts(shared.get("sheet"))), None)
        for name in layout.keys() & {"skip_rows", "skip_footer"}:
            layout[name] = None if layout[name] is None else whole(layout[name], flag(name), 0)
        if len(weights := texts(shared.get("weights"))) > 1:
            raise UsageError("-w takes the name or number of one column")
        where = shared.get("where")
        if isinstance(where, Mapping):
            where = [f"`{column}`={value}" for column, value in where.items()]
        return Reading(
            ReadOptions(**layout),
            texts(shared.get("group_by")),
            weights,
            tuple(map(Condition.parse, texts(where))),
            share(0.95 if shared.get("level") is None else shared["level"], "--level"),
            threads(shared.get("jobs")),
        )
