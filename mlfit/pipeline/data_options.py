"""The options shared by every task that reads data."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, Protocol, TypeAlias, TypedDict

from mlfit.core.models.estimator import require_option
from mlfit.errors import UsageError, quoted, suggestion
from mlfit.pipeline.arguments import Specs, finite, flag, given, share, texts, threads, whole
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.units import checked_units
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.options import ReadOptions
from mlfit.records import dataclass

Conditions: TypeAlias = str | Sequence[str] | Mapping[str, object] | None


class Values(Protocol):
    """A Series or an array, with a value for each row."""

    def __array__(self) -> Any: ...


Bounds: TypeAlias = str | tuple[float | str | None, float | str | None] | None


_BOUNDS = re.compile(r"\s*(`[^`]*`|.*?)\s*\.\.\s*(.*?)\s*", re.DOTALL)


class DataOptions(TypedDict, total=False):
    """The long options of the same names."""

    group_by: Specs
    weights: str | int | Values | None
    where: Conditions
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


class ClusterOptions(DataOptions, total=False):
    """`DataOptions`, for a task that can run on a cluster."""

    dask: Any  # a scheduler's address, "local", or a client


@dataclass(frozen=True)
class Reading:
    """`DataOptions`, checked before anything is opened."""

    options: ReadOptions
    group_by: tuple[str, ...]
    weights: tuple[str, ...]
    where: tuple[Condition, ...]
    level: float
    threads: int
    seen: Mapping[str, Any]  # the options for ranges and truncation, as they are recorded
    dask: Any = None

    @staticmethod
    def of(
        shared: Mapping[str, Any], takes_ranges: bool = False, takes_dask: bool = False
    ) -> Reading:
        plain = ClusterOptions if takes_dask else DataOptions
        known = (RowOptions if takes_ranges else plain).__annotations__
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
        return Reading(
            ReadOptions(**layout),
            texts(shared.get("group_by")),
            weights,
            tuple(map(Condition.parse, _conditions(shared.get("where"), "--where"))),
            share(0.95 if shared.get("level") is None else shared["level"], "--level"),
            threads(shared.get("jobs")),
            _seen(shared),
            shared.get("dask"),
        )


class RowOptions(ClusterOptions, total=False):
    """`ClusterOptions`, with those that say how each row was seen."""

    ranges: bool
    censored: Conditions
    left_censored: Conditions
    truncated: Bounds


def _conditions(value: Conditions, option: str) -> Sequence[str]:
    if isinstance(value, Mapping):
        return [f"`{column}`={wanted}" for column, wanted in value.items()]
    require_option(
        getattr(value, "dtype", None) not in ("bool", "boolean"),
        f"{option} takes a condition such as 'status=0', so put the flags in a column of the data",
    )
    return texts(value)


def _seen(shared: Mapping[str, Any]) -> dict[str, Any]:
    """The options that say how rows were seen, as they are recorded."""
    conditions = {
        name: [
            str(Condition.parse(text, flag(name)))
            for text in _conditions(shared.get(name), flag(name))
            if text
        ]
        for name in ("censored", "left_censored")
    }
    return given(
        ranges=bool(shared.get("ranges")), **conditions, truncated=_bounds(shared.get("truncated"))
    )


def _bounds(value: Bounds) -> list[float | str | None]:
    """Each end is a number, a column's name, or None where it is open."""
    if value is None or value == "":
        return []
    parts = _BOUNDS.fullmatch(value) if isinstance(value, str) else None
    ends = parts.groups() if parts else value
    if isinstance(ends, str) or not isinstance(ends, Sequence) or len(ends) != 2:
        raise UsageError(
            f"--truncated takes LOW..HIGH, such as 10.. or entry.., not {quoted(str(value))}"
        )

    def end(typed: float | str | None) -> float | str | None:
        try:
            return (
                None
                if typed in (None, "") or math.isinf(float(typed or 0))
                else finite(typed, "--truncated")
            )
        except ValueError:
            return str(typed).strip("`")

    low, high = map(end, ends)
    if isinstance(low, float) and isinstance(high, float):
        require_option(
            low < high, f"--truncated {low:g}..{high:g}: the lower bound must come first"
        )
    return [] if low is None and high is None else [low, high]
