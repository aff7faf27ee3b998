"""The Laplace: location = the median, and scale = the mean distance from it."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, ranked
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

    def expected(self, true: Values, n: int) -> Theory:
        return {"location": (true["location"],) * 2}
