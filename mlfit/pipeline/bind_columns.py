"""From the reader's rows to the core's blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from mlfit.core.data.block import CEILING, FLOOR, HIGH, SEQUENCE, Block, Segments
from mlfit.core.data.variables import Cells, Schema
from mlfit.core.models.estimator import Estimator
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, quoted, require_option
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.whole_counts import made_whole, remedy_for_fractions
from mlfit.reading.columns.column import Column, Ranging
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.source_reader import Rows
from mlfit.records import dataclass

_SIDES = {FLOOR: 0, CEILING: 1}  # of --truncated


@dataclass(frozen=True)
class Binding:
    """The columns behind a model's variables."""

    x: tuple[Column, ...]
    y: tuple[Column, ...]
    context: Mapping[str, Column]
    schema: Schema
    keeps_gaps: bool = False  # whether rows that lack a cell stay, unless that names their series
    counted: tuple[
        int, ...
    ] = ()  # the places among the `sources` of counts, which are whole to rounding
    for_fractions: str = ""  # the remedy for a count that is not
    # Columns that share x[0]'s variable. Each group then has a dataset for x[0] and each of these.
    alike: tuple[Column, ...] = ()

    @staticmethod
    def of(
        source: Input,
        estimator: Estimator,
        x: Sequence[Column],
        y: Sequence[Column] = (),
        *,
        cells: Sequence[Cells] | None = None,
        optional: bool = False,
    ) -> Binding:
        """`cells` is what each input must hold, where a saved model has settled that."""
        keeps_gaps = estimator.sequential if cells is not None else estimator.keeps_gaps
        if estimator.keeps_gaps and source.weights:
            whose = f"the {estimator.name} model" if estimator.sequential else "--serial"
            raise UsageError(f"-w does not apply to {whose}, whose rows are in order")
        extras, seen, family = (
            estimator.context,
            estimator.spec.seen,
            getattr(estimator, "family", None),
        )
        found = {
            role: source.dataset.find(each.name)
            if cells is not None
            else extra_column(source, each.name, role == each.name)
            for role, each in extras.items()
            if each.name
        }
        for role in found.keys() & _SIDES.keys():
            found[role] = source.dataset.ends(found[role], Ranging(side=_SIDES[role]))[0]
        if cells is None:
            _require_own_names(source, estimator, x)
        # A regression that only predicts has no column of counts.
        modelled, remedy = y or ([] if estimator.is_conditional else x), ""
        if is_whole := bool(family and family.support.discrete and modelled):
            assert family
            remedy = remedy_for_fractions(family, modelled[0], source.weights, bool(y))
            source.notices += _weighted_twice(
                source, [each for role, each in found.items() if role == extras[role].name]
            )
        if seen.is_ranged:
            ranging = Ranging(
                seen.ranges, tuple(seen.censored), tuple(seen.left_censored), is_whole
            )
            low, found[HIGH] = source.dataset.ends(modelled[0], ranging)
            x, y = (x, [low]) if y else ([low], y)
        context = {role: found[role] for role in extras}
        source.prepare([*x, *y, *context.values()])
        inputs = zip(x, cells or [estimator.inputs] * len(x), strict=True)
        schema = Schema(
            tuple(source.variable(column, held, optional=optional) for column, held in inputs),
            tuple(source.variable(column, estimator.target_cells(len(y))) for column in y),
            {role: source.variable(found[role], each.cells) for role, each in extras.items()},
        )
        highs = (at for at, role in enumerate(context, len(x) + len(y)) if role == HIGH)
        counted = (len(x) if y else 0, *highs) if is_whole else ()
        return Binding(tuple(x), tuple(y), context, schema, keeps_gaps, counted, remedy)

    @property
    def sources(self) -> tuple[Column, ...]:
        """In the order of the schema's variables."""
        return (*self.x, *self.y, *self.context.values())

    @property
    def width(self) -> int:
        """Datasets in each group."""
        return 1 + len(self.alike)

    @property
    def columns(self) -> list[list[str]]:
        """The names behind each of a group's datasets."""
        return [[each.name for each in self.x], *([each.name] for each in self.alike)]


@dataclass(frozen=True)
class Selection:
    """A binding's complete rows in one chunk."""

    block: Block
    n: Array
    missing: Array
    order: Array | None
    kept: Array | None

    @lazy
    def origins(self) -> Array:
        """Each of the block's rows' place in the chunk."""
        if self.order is None:
            return np.arange(len(self.block)) if self.kept is None else np.flatnonzero(self.kept)
        return self.order if self.kept is None else self.order[self.kept]


class SortedRows:
    """A chunk with its rows gathered by group, once for all the models that read it."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._order: Array | None = None
        self._segments = Segments(np.array([rows.size]))
        if rows.group_ids is not None:
            self._order, self._segments = Segments.sorting(rows.group_ids, rows.group_count)
        self._weights = None if rows.weights is None else self._sorted(rows.weights)

    def select(self, binding: Binding) -> Selection:
        if binding.alike:
            return SortedRows(self._stacked(binding)).select(replace(binding, alike=(), counted=()))
        columns = [
            self._sorted(
                (self.rows.numbers if variable.labels is None else self.rows.codes)[column]
            )
            for column, variable in zip(binding.sources, binding.schema.variables, strict=True)
        ]
        for at in binding.counted:
            columns[at] = made_whole(columns[at], binding.sources[at])
        block = binding.schema.block(columns, self._segments, self._weights)
        checked = columns if self._weights is None else [*columns, self._weights]
        gaps = [_is_missing(each) for each in checked if _is_missing(each.min(initial=0))]
        if not gaps:
            return Selection(block, block.n, np.zeros(len(self._segments)), self._order, None)
        lacking = reduce(np.logical_or, gaps)
        absent = np.flatnonzero(lacking)
        # A row with no weight counts once.
        counts = None if self._weights is None else np.nan_to_num(self._weights[absent], nan=1.0)
        groups = np.searchsorted(self._segments.ends, absent, "right")
        missing = np.bincount(groups, counts, len(self._segments)).astype(float)
        if binding.keeps_gaps:
            kept = block.context.get(SEQUENCE, np.zeros(len(block))) >= 0
            return Selection(block.where(kept), block.n - missing, missing, self._order, kept)
        kept = ~lacking
        complete = block.take(
            kept, Segments(self._segments.counts - np.bincount(groups, None, len(missing)))
        )
        return Selection(complete, complete.n, missing, self._order, kept)

    def _stacked(self, binding: Binding) -> Rows:
        """The columns end to end, as one whose groups are the datasets."""
        rows, width = self.rows, binding.width
        values = np.concatenate(
            [
                made_whole(rows.numbers[each], each) if binding.counted else rows.numbers[each]
                for each in (binding.x[0], *binding.alike)
            ]
        )
        groups = np.zeros(rows.size, int) if rows.group_ids is None else rows.group_ids
        return replace(
            rows,
            size=len(values),
            numbers={binding.x[0]: values},
            group_ids=(groups * width + np.arange(width)[:, None]).ravel(),
            group_count=len(self._segments) * width,
            weights=None if rows.weights is None else np.tile(rows.weights, width),
        )

    def _sorted(self, values: Array) -> Array:
        return values if self._order is None else values.take(self._order)


def _is_missing(values: Array) -> Array:
    return np.asarray(np.isnan(values) if values.dtype.kind == "f" else values < 0)


def other_uses(source: Input, estimator: Estimator) -> list[Column]:
    """The columns that the estimator's options read, which are then no default for anything."""
    extras = [
        extra_column(source, each.name, role == each.name)
        for role, each in estimator.context.items()
        if each.name and not (each.may_be_input and estimator.is_conditional)
    ]
    return [*extras, *source.dataset.condition_columns(_conditions(estimator))]


def default_columns(
    source: Input, estimator: Estimator, cells: Cells, *, together: bool
) -> list[Column]:
    """Those to fit without -c. `--censored 'ms>=100'` is about `ms`, if nothing else is there."""
    used, dataset = other_uses(source, estimator), source.dataset
    variable = _variable(estimator)
    if variable != "x" and variable.casefold() in map(str.casefold, dataset.header):
        return [dataset.find(variable)]
    limits = [each for each in _conditions(estimator) if Condition.parse(each).orders]
    limited = dataset.condition_columns(limits)
    if len(limited) == 1:
        remarks = len(source.notices)
        with suppress(InputError):
            return source.other_columns(used, cells, together=together)
        del source.notices[remarks:]
        used = [column for column in used if column not in limited]
    return source.other_columns(used, cells, together=together)


def _variable(estimator: Estimator) -> str:
    """What a typed density calls its column."""
    return getattr(getattr(estimator, "family", None), "variable", "x")


def _conditions(estimator: Estimator) -> list[str]:
    return [*estimator.spec.seen.censored, *estimator.spec.seen.left_censored]


def extra_column(source: Input, name: str, is_in_formula: bool) -> Column:
    try:
        return source.dataset.find(name)
    except InputError as error:
        hint = " If it is a parameter, give it in --start" * is_in_formula
        raise InputError(f"{error}{hint}") from None


def _weighted_twice(source: Input, in_formulas: Sequence[Column]) -> list[Notice]:
    if not source.weights or source.weights.index not in [each.index for each in in_formulas]:
        return []
    name = quoted(source.weights.name)
    message = f"each row counts {name} times. If that is its trials or its exposure, drop -w"
    return [Notice("weighted-twice", message)]


def _require_own_names(source: Input, estimator: Estimator, x: Sequence[Column]) -> None:
    model, variable = estimator.spec.model, _variable(estimator)
    require_option(
        variable == "x" or variable.casefold() == x[0].name.casefold(),
        f"--density has {quoted(variable)}, which is neither x, the column's name nor in --start",
    )
    for name in model.start if model.let or model.formula else ():
        if name in source.dataset.header:
            raise UsageError(
                f"--start: {quoted(name)} is a column's name; call the parameter something else"
            )


def asked_columns(estimator: Estimator) -> list[str]:
    """The names behind `other_uses`, which can settle how a file is laid out."""
    return [
        *(each.name for each in estimator.context.values() if each.name),
        *(Condition.parse(each).column for each in _conditions(estimator)),
    ]
