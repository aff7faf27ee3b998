"""The terms of a linear predictor: a constant, powers of numbers, and indicators of labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Cells, Schema, places
from mlfit.core.numerics.arrays import Array


@dataclass(frozen=True)
class Design:
    """Terms follow the order of the inputs. A text input's first label is its reference."""

    centres: Mapping[int, float]  # by the place of each input that holds numbers
    levels: Mapping[int, Array]  # by the place of each that holds labels: their codes, sorted
    degree: int = 1
    intercept: bool = True
    every_label: bool = False  # whether the first text input has no reference

    def indicated(self, place: int) -> Array:
        """The codes of a text input's labels that have a term."""
        return self.levels[place][0 if self.every_label and place == min(self.levels) else 1 :]

    def names(self, schema: Schema) -> list[str]:
        """The constant's name is empty."""
        names = [""] * self.intercept
        for place, variable in enumerate(schema.x):
            if place in self.levels:
                names += [
                    f"{variable.name}={label}"
                    for label in variable.dictionary.named(self.indicated(place))
                ]
            else:
                names += [
                    variable.name,
                    *(f"{variable.name}^{power}" for power in range(2, self.degree + 1)),
                ]
        return names

    @property
    def term_centres(self) -> Array:
        """What was subtracted from each term, for a design of degree 1."""
        centres = [0.0] * self.intercept
        for place in sorted({*self.centres, *self.levels}):
            is_text = place in self.levels
            centres += [0.0] * len(self.indicated(place)) if is_text else [self.centres[place]]
        return np.array(centres)

    def matrix(self, block: Block) -> Array:
        """(terms, rows)"""
        rows: list[Array] = [np.ones((int(self.intercept), len(block)))]
        for place, column in enumerate(block.x):
            if place in self.levels:
                rows.append(column == self.indicated(place)[:, None])
            else:
                centred = (column - self.centres[place])[None]
                rows.append(
                    centred
                    if self.degree == 1
                    else np.cumprod(centred.repeat(self.degree, 0), axis=0)
                )
        return np.concatenate(rows)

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
            for place, variable in enumerate(schema.x)
        ]

    @staticmethod
    def restore(
        state: Sequence[Any],
        schema: Schema,
        degree: int = 1,
        intercept: bool = True,
        every_label: bool = False,
    ) -> Design:
        levels = {
            at: schema.x[at].dictionary.codes(each)
            for at, each in enumerate(state)
            if isinstance(each, list)
        }
        centres = {at: float(each) for at, each in enumerate(state) if at not in levels}
        return Design(centres, levels, degree, intercept, every_label)


def saved_cells(state: Sequence[Any]) -> list[Cells]:
    """What each input of a saved design holds."""
    return ["labels" if isinstance(each, list) else "numbers" for each in state]
