"""The terms of a linear predictor: a constant, powers, indicators of labels, and products."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema, places
from mlfit.core.numerics.arrays import Array
from mlfit.errors import UsageError, listed
from mlfit.records import dataclass


@dataclass(frozen=True)
class Design:
    """Terms follow the order of the inputs. A text input's first label is its reference."""

    centres: Mapping[int, float]  # by the place of each input that holds numbers
    levels: Mapping[int, Array]  # by the place of each that holds labels: their codes, sorted
    degree: int = 1
    intercept: bool = True
    every_label: bool = False  # whether the first text input has no reference
    # The inputs of each effect, by place. Without them, each input is an effect by itself.
    effects: Sequence[Sequence[int]] = ()

    def indicated(self, place: int, alone: bool = True) -> Array:
        """The codes of a text input's labels that have a term, `alone` or in a product."""
        return self.levels[place][
            0 if alone and self.every_label and place == self._first_text else 1 :
        ]

    def names(self, schema: Schema) -> list[str]:
        """The constant's name is empty."""

        def of_input(place: int, effect: Sequence[int]) -> list[str]:
            variable = schema.x[place]
            if place in self.levels:
                return [
                    f"{variable.name}={label}"
                    for label in variable.dictionary.named(self.indicated(place, len(effect) == 1))
                ]
            return [
                variable.name,
                *(f"{variable.name}^{power}" for power in range(2, self._degree_of(effect) + 1)),
            ]

        factors = ([of_input(at, each) for at in each] for each in self._effects)
        return [""] * self.intercept + [
            ":".join(parts) for each in factors for parts in product(*each)
        ]

    def spans(self, schema: Schema) -> dict[str, slice]:
        """Where each effect's terms stand, by its name."""
        ends = np.cumsum([int(self.intercept), *map(self._size_of, self._effects)]).tolist()
        names = (":".join(schema.x[at].name for at in each) for each in self._effects)
        return dict(zip(names, map(slice, ends, ends[1:]), strict=True))

    @property
    def size(self) -> int:
        return self.intercept + sum(map(self._size_of, self._effects))

    @property
    def to_plain(self) -> Array:
        """The matrix from the coefficients of the centred terms to those of the plain ones."""
        matrix, start = np.eye(self.size), int(self.intercept)
        for each in self._effects:
            if len(each) == 1 and (centre := self.centres.get(each[0], 0.0)):
                rows = [0, *range(start, start + self.degree)]
                for power in range(1, self.degree + 1):
                    expanded = [
                        math.comb(power, at) * (-centre) ** (power - at) for at in range(power)
                    ]
                    matrix[rows[:power], rows[power]] = expanded
            start += self._size_of(each)
        return matrix

    def matrix(self, block: Block) -> Array:
        """(terms, rows). Only a number that is an effect by itself is centred."""
        rows: list[Array] = [np.ones((int(self.intercept), len(block)))]
        for each in self._effects:
            if len(each) == 1 and each[0] in self.centres:
                centred = (block.x[each[0]] - self.centres[each[0]])[None]
                rows.append(
                    centred
                    if self.degree == 1
                    else np.cumprod(centred.repeat(self.degree, 0), axis=0)
                )
                continue
            own, *others = (
                block.x[at] == self.indicated(at, len(each) == 1)[:, None]
                if at in self.levels
                else block.x[at][None]
                for at in each
            )
            for other in others:
                own = (own[:, None] * other).reshape(len(own) * len(other), len(block))
            rows.append(own)
        return np.concatenate(rows)

    @property
    def is_sparse(self) -> bool:
        """Whether so few of a row's terms can be other than 0 that `sparse` is the quicker."""
        used = 1 + sum(map(self._degree_of, self._effects))
        return self.size > 16 + used * (2 + math.sqrt(used))

    def sparse(self, block: Block) -> Any:
        """`matrix`, as scipy's compressed columns."""
        from scipy.sparse import csc_array

        cells: list[tuple[Any, Any]] = [(0, 1.0)] * self.intercept
        start = len(cells)
        for each in self._effects:
            if len(each) == 1 and each[0] in self.centres:
                centred = block.x[each[0]] - self.centres[each[0]]
                cells += [(start + at, centred ** (at + 1)) for at in range(self.degree)]
            elif self._size_of(each):
                term: Any = 0
                value: Any = 1.0
                for at in each:
                    if at in self.levels:
                        own = places(codes := self.indicated(at, len(each) == 1), block.x[at])
                        term = term * len(codes) + np.maximum(own, 0)
                    value = value * (own >= 0 if at in self.levels else block.x[at])
                cells.append((start + term, value))
            start += self._size_of(each)
        terms, values = (np.empty((len(block), len(cells)), kind) for kind in (np.int32, float))
        for at, (term, value) in enumerate(cells):
            terms[:, at], values[:, at] = term, value
        starts = np.arange(0, terms.size + 1, len(cells), dtype=np.int32)
        return csc_array((values.ravel(), terms.ravel(), starts), (self.size, len(block)))

    @property
    def plain_numbers(self) -> set[int]:
        """The places of those that are one term, and in no other."""
        joined = {at for each in self._effects if each[1:] for at in each}
        return self.centres.keys() - joined if self.degree == 1 else set()

    def require_labels_of(self, rows: Block, schema: Schema) -> None:
        for place, codes in self.levels.items():
            if len(odd := np.setxor1d(codes, rows.x[place])):
                variable = schema.x[place]
                labels = [f"{variable.name}={each}" for each in variable.dictionary.named(odd)]
                raise UsageError(f"only one of the model and the rows has {listed(labels)}")

    def covers(self, block: Block) -> Array:
        """The rows whose labels were all seen in fitting."""
        known = np.ones(len(block), bool)
        for place, codes in self.levels.items():
            known &= places(codes, block.x[place]) >= 0
        return known

    def state(self, schema: Schema) -> list[Any]:
        """For each input, its centre or its labels."""
        return [
            variable.dictionary.named(self.levels[place])
            if place in self.levels
            else self.centres[place] + 0.0
            for place, variable in enumerate(schema.x[: len(self.centres) + len(self.levels)])
        ]

    @staticmethod
    def restore(
        state: Sequence[Any],
        schema: Schema,
        degree: int = 1,
        intercept: bool = True,
        every_label: bool = False,
        effects: Sequence[Sequence[int]] = (),
    ) -> Design:
        levels = {
            at: schema.x[at].dictionary.codes(each)
            for at, each in enumerate(state)
            if isinstance(each, list)
        }
        centres = {at: float(each) for at, each in enumerate(state) if at not in levels}
        return Design(centres, levels, degree, intercept, every_label, effects)

    @property
    def _effects(self) -> Sequence[Sequence[int]]:
        return self.effects or [[place] for place in sorted({*self.centres, *self.levels})]

    @property
    def _first_text(self) -> int | None:
        return next(
            (each[0] for each in self._effects if len(each) == 1 and each[0] in self.levels), None
        )

    def _degree_of(self, effect: Sequence[int]) -> int:
        return self.degree if len(effect) == 1 else 1

    def _size_of(self, effect: Sequence[int]) -> int:
        return math.prod(
            len(self.indicated(at, len(effect) == 1))
            if at in self.levels
            else self._degree_of(effect)
            for at in effect
        )
