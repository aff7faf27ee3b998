"""An objective for a solution that was found with no search. It costs nothing until it is used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.shards import AnyRows
from mlfit.core.distributions.family import Values
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array

if TYPE_CHECKING:
    from mlfit.core.likelihood.likelihood import Likelihood
    from mlfit.core.likelihood.parameter_map import ParameterMap
    from mlfit.core.search.maximum import Maximum


def with_objective(
    solution: Solution,
    likelihood: Callable[[], Likelihood],
    point: Callable[[], Array] | None = None,
) -> Solution:
    """`point` gives the estimates' coordinates, where their named values would lose digits."""

    def maximum() -> Maximum:
        from mlfit.core.search.maximum import maximum_at

        own = likelihood()
        at = point() if point else own.map.point(solution.values(), solution.size)
        return maximum_at(own, at, solution.failed)

    return replace(solution, objective=cache(maximum))


def collapsed_likelihood(
    parameters: ParameterMap,
    rows: AnyRows,
    terms: Callable[[Block, Values], Array],
    constants: Values | None = None,
) -> Likelihood:
    """Of a few weighted rows that stand for a summary, but for a constant."""
    from mlfit.core.likelihood.likelihood import Likelihood

    def sizes(own: Block) -> Array:
        return np.asarray(
            np.max([own.segments.max(np.abs(each)) for each in own.y or own.x], axis=0)
        )

    return Likelihood(parameters, rows, terms, rows.reduced(sizes, np.maximum), (), constants or {})


def one_row_each(n: Array, *columns: Array) -> Block:
    """Each dataset as one row, which weighs as much as all of its own."""
    return Block(Segments(np.ones(len(n), int)), (), columns, n)


def scattered(rows: Block, at: Values) -> Array:
    """The Gaussian terms of rows that each stand for values with this mean and this deviation."""
    (mean, sd), unit = rows.y, np.sqrt(at["variance"])
    return np.asarray(-(((mean - at["mean"]) / unit) ** 2 + (sd / unit) ** 2) / 2 - np.log(unit))
