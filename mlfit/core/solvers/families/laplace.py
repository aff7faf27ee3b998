"""The Laplace: location = the median, and scale = the mean distance from it."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.order_statistics import distinct, in_order, ranked
from mlfit.core.distributions.family import POSITIVE, Values
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.solvers.family_solver import FamilySolver, Theory, searched


class Solver(FamilySolver):
    takes_shards = False

    def solve(self, rows: Block) -> Solution:
        rows = distinct(rows)
        n = rows.n
        # Between the two middle values the likelihood is level.
        location = ranked(rows, n / 2) / 2 + ranked(rows, n / 2, "right") / 2
        scale = rows.total(np.abs(rows.x[0] - rows.segments.spread(location))) / n
        error = scale / np.sqrt(n)
        parameters = {
            "location": Asymptotic(location, error, bias=0),
            "scale": Asymptotic(scale, error, POSITIVE, -scale / (2 * n)),
        }
        return searched(parameters, n, -n * (np.log(2 * scale) + 1), scale == 0)

    def collapsed(self, rows: Block) -> Block:
        """On either side of all that a profile visits, the likelihood needs only the mean."""
        rows = in_order(rows)
        n, ids = rows.segments.spread(rows.n), rows.segments.ids()
        through = rows.segments.running(rows.row_weights) - n / 2
        sides = 1 * (through - rows.row_weights > 5 * np.sqrt(n)) - (through < -5 * np.sqrt(n))
        starts = np.flatnonzero((sides == 0) | (np.diff(3 * ids + sides, prepend=-2) != 0))
        weights, sums = (
            np.add.reduceat(each, starts) for each in (rows.row_weights, rows.weighted(rows.x[0]))
        )
        means = np.where(sides[starts] == 0, rows.x[0][starts], sums / weights)
        return Block(
            Segments(np.bincount(ids[starts], minlength=len(rows.n))), (means,), (), weights
        )

    def expected(self, true: Values, n: int) -> Theory:
        return {"location": (true["location"],) * 2}
