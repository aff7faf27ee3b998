"""What a model of rows that share effects, or a past, needs of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import SEQUENCE, Block, Segments
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import MISSING, Schema, Variable
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import numbers
from mlfit.core.summaries import series
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.cells import Use, blurred, pooled, scaled
from mlfit.errors import InputError
from mlfit.records import dataclass

_ROWS_LEFT_WAITING = 1 << 16


@dataclass(frozen=True)
class DependentRows:
    """Pooled rows or, of series, pooled pairs with the loose rows at each one's ends."""

    uses: Sequence[Use]  # of a row's columns
    cells: Held
    ends: Held | None = None

    @staticmethod
    def of(rows: Block, uses: Sequence[Use], is_serial: bool) -> DependentRows:
        if not is_serial:
            own = rows if rows.weights is None else rows.where(rows.weights > 0)
            return DependentRows(uses, Held.of(pooled(own, uses)))
        pairs, ends = series.linked(series.loose(rows))
        return DependentRows(uses, Held.of(pooled(pairs, [*uses, *uses, "apart"])), Held.of(ends))

    @property
    def size(self) -> int:
        return self.cells.size

    def merge(self, later: DependentRows) -> DependentRows:
        """Pooling again waits until the rows have doubled."""
        ends = self.ends and later.ends and self.ends.merge(later.ends)
        whole = DependentRows(self.uses, self.cells.merge(later.cells), ends)
        first, every = (
            sum(len(piece) for each in filter(None, whole._parts) for _, piece in each.pieces[:end])
            for end in (1, None)
        )
        return whole._settled if every > 2 * first + _ROWS_LEFT_WAITING else whole

    def recoded(self, recoding: Recoding) -> DependentRows:
        own, width = self._settled, len(self.uses)
        codes = [*recoding.codes[:width]] * (1 + bool(self.ends))
        cells = Held.of(replace(recoding, codes=codes).block(own.cells.gather()))
        if not own.ends:
            return replace(self, cells=cells)
        ends = replace(recoding, codes=recoding.codes[: width + 1]).block(own.ends.gather())
        return DependentRows(self.uses, cells, Held.of(ends))

    def scaled(self, factors: Array) -> DependentRows:
        return replace(self, cells=Held.of(scaled(self.rows, self.uses, factors)))

    @lazy
    def rows(self) -> Block:
        """All that there are, once no more can come."""
        own = self._settled
        firsts = own.ends and Held.of(pooled(series.starts(own.ends.gather()), self._of_cells))
        return (own.cells.merge(firsts) if firsts else own.cells).gather()

    def state(self, index: int, schema: Schema, factors: Sequence[Sequence[int]]) -> dict[str, Any]:
        """`schema` is of a row's columns, and then of its series if that has a column."""
        (cells, *ends), width = (each.dataset(index) for each in self._gathered), len(self.uses)
        if ends:
            factors = [
                [2 * width, *(side + at for at in each)] for each in factors for side in (0, width)
            ]
        cells = blurred(cells, self._of_cells, factors)
        state = {
            "cells": _spelt(cells, self._variables(schema)),
            "weights": numbers(cells.row_weights),
        }
        return state | ({"ends": _spelt(ends[0], schema.variables)} if ends else {})

    def restored(self, states: Sequence[Mapping[str, Any] | None], schema: Schema) -> DependentRows:
        """Called on the summary of no rows, whose blocks have the roles."""
        cells, *ends = self._gathered

        def held(like: Block, name: str, variables: Sequence[Variable]) -> Held:
            saved = [each for each in states if each]
            segments = Segments(np.array([len(each[name][0]) if each else 0 for each in states]))
            columns = (
                _read([cell for each in saved for cell in each[name][at]], own, variables[at:])
                for at, own in enumerate(like.columns)
            )
            weights = np.concatenate([each["weights"] for each in saved]) if like is cells else None
            return Held.of(like.with_columns(columns, segments, weights))

        own = held(cells, "cells", self._variables(schema))
        return DependentRows(self.uses, own, *(held(e, "ends", schema.variables) for e in ends))

    @property
    def _parts(self) -> tuple[Held, Held | None]:
        return self.cells, self.ends

    @property
    def _of_cells(self) -> Sequence[Use]:
        return [*self.uses, *self.uses, "apart"] if self.ends else self.uses

    def _variables(self, schema: Schema) -> Sequence[Variable]:
        own = [each for each in schema.variables if each is not schema.context.get(SEQUENCE)]
        return own * (1 + bool(self.ends))

    @lazy
    def _gathered(self) -> list[Block]:
        return [each.gather() for each in self._settled._parts if each]

    @lazy
    def _settled(self) -> DependentRows:
        cells, ends = self._parts
        if len(cells.pieces) == 1:
            return self
        if ends:
            pairs, loose = series.linked(ends.gather())
            cells, ends = cells.merge(Held.of(pairs)), Held.of(loose)
        rows = pooled(cells.gather(), self._of_cells)
        if len(rows) * len(rows.columns) > limits.HELD_VALUES // 4:
            raise InputError(
                f"the rows have {len(rows):,} combinations of labels or more, which take past the "
                f"limit of {limits.HELD_VALUES // 4:,} values. Fit a sample"
            )
        return DependentRows(self.uses, Held.of(rows), ends)


def _spelt(rows: Block, variables: Sequence[Variable]) -> list[list[Any]]:
    dictionaries = dict(enumerate(each.labels for each in variables))
    return [
        numbers(column)
        if (labels := dictionaries.get(at)) is None
        else [None if code < 0 else labels.names[code] for code in column.tolist()]
        for at, column in enumerate(rows.columns)
    ]


def _read(cells: Sequence[Any], like: Array, variables: Sequence[Variable]) -> Array:
    """The first of the `variables`, if there is one, is the column's."""
    if not variables or (labels := variables[0].labels) is None:
        return np.array(cells, float).astype(like.dtype)
    codes = np.full(len(cells), MISSING)
    codes[[each is not None for each in cells]] = labels.codes(e for e in cells if e is not None)
    return codes
