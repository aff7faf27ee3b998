"""The lognormal: a Gaussian fit to log x, with its likelihood on the scale of x."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Values
from mlfit.core.distributions.gaussian import Gaussian
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.solvers.families import gaussian
from mlfit.core.solvers.family_solver import QUICK, FamilySolver, Theory
from mlfit.core.spec.spec import Spec
from mlfit.core.summaries.moments import Moments


class Solver(FamilySolver):
    summaries = (Moments,)
    effort = QUICK
    describes_values = True
    fixable = ("log_mean", "log_variance")

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {f"log_{name}": each for name, each in self._of_logs.divisors.items()}

    @property
    def moment_names(self) -> Sequence[str | None]:
        return [name and f"log_{name}" for name in self._of_logs.moment_names]

    def summarise(self, block: Block) -> Moments:
        return Moments.of(block.with_values(np.log(block.x[0])))

    def solve(self, summary: Moments) -> Solution:
        logs = self._of_logs.solve(summary)
        return replace(
            logs,
            parameters={f"log_{name}": each for name, each in logs.parameters.items()},
            log_likelihood=logs.log_likelihood - summary.n * summary.mean,
            statistics={"lag1": summary.lag1},
        )

    def extremes(self, state: Mapping[str, Any]) -> Sequence[float] | None:
        """The moments are of the logarithms, where the engine keeps the values' own."""
        own = super().extremes(state)
        return np.exp(own).tolist() if own and "m2" in state else own

    def collapsed(self, summary: Moments) -> Block:
        return self._of_logs.collapsed(summary)

    def terms(self, rows: Block, at: Values) -> Array:
        return self._of_logs.terms(rows, _plain(at))

    @lazy
    def _of_logs(self) -> gaussian.Solver:
        return gaussian.Solver(Gaussian(), Spec.of({"fix": _plain(self.fix)}))

    def expected(self, true: Values, n: int) -> Theory:
        plain = self._of_logs.expected(_plain(true), n)
        return {f"log_{name}": each for name, each in plain.items()}


def _plain(at: Values) -> Values:
    return {name: at[f"log_{name}"] for name in gaussian.Solver.fixable if f"log_{name}" in at}
