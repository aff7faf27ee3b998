"""Where a typed density may jump, bend or peak: where a difference that holds its variable is 0."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from mlfit.core.distributions.family import Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.formula_syntax import COMPARISONS, Call, Node, Run, nodes

_MOST = 6


def kinks(formula: Formula, variable: str) -> list[Formula]:
    """What changes sign where a comparison, `abs`, `min` or `max` turns."""
    found: list[Node] = []
    for each in nodes(formula.tree):
        if isinstance(each, Call) and each.function == "abs":
            found.append(each.argument)
        elif isinstance(each, Run) and each.rest[0][0] in (*COMPARISONS, "min", "max"):
            found += [_less(each.first, other) for _, other in each.rest]
    own = (Formula(each, {}) for each in dict.fromkeys(found))
    return [each for each in own if variable in each.names]


def landmarks(formula: Formula, variable: str) -> list[Formula]:
    """The kinks, and then the sums with just one part that holds the variable, such as x − m."""
    sums = (
        each
        for each in nodes(formula.tree)
        if isinstance(each, Run)
        and each.rest[0][0] in "+-"
        and sum(variable in nodes(part) for part in (each.first, *(e for _, e in each.rest))) == 1
        and not any(isinstance(part, Call) and part.function == "exp" for part in nodes(each))
    )
    trees = dict.fromkeys([*(each.tree for each in kinks(formula, variable)), *sums])
    return [Formula(each, {}) for each in trees][:_MOST]


def root(
    formula: Formula, variable: str, at: Values, value_at: Callable[[Any], Array], reach: float
) -> Array:
    """The place, within `reach` of 0, at whose value the formula changes sign; or else NaN."""

    def height(places: Any) -> Array:
        return np.asarray(formula.value({**at, variable: value_at(places)}))

    # Each round narrows it sixteenfold, as a call costs more than its size.
    low, width = np.asarray(-reach), 2 * reach
    for turn in range(13):
        width /= 16
        signs = np.sign(height(low + width * np.arange(17)))
        changes = signs[..., 1:] * signs[..., :-1] <= 0
        low = low + width * changes.argmax(axis=-1)[..., None]
        low = low if turn else np.where(changes.any(axis=-1, keepdims=True), low, np.nan)
    return np.asarray(low + width / 2)


def _less(left: Node, right: Node) -> Node:
    return left if right == 0.0 else right if left == 0.0 else Run(left, (("-", right),))
