"""The lognormal: a Gaussian fit to log x, with its likelihood on the scale of x."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.drift.bounds import Bounds, mean_bounds, named, variance_bounds
from mlfit.core.inference.drift.data_faults import Extremes
from mlfit.core.inference.drift.p_values import Question, mean_p_value, variance_p_value
from mlfit.core.inference.estimates import Estimates, likelihood_statistics
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.fast_paths.gaussian import GaussianFit
from mlfit.core.models.univariate import Univariate
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Fit, Result
from mlfit.core.summaries.moments import Moments


@dataclass(frozen=True)
class LognormalFit(Univariate[Moments]):
    name = "lognormal"
    describes_values = True
    fixable = ("log_mean", "log_variance")
    logarithms = ("log_mean",)

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {f"log_{name}": each for name, each in self._of_logs.divisors.items()}

    def summarise(self, block: Block, schema: Schema) -> Moments:
        return Moments.of(block.with_values(np.log(block.x[0])))

    def estimate(self, summary: Moments, schema: Schema) -> Estimates:
        logs = self._of_logs.estimate(summary, schema)
        log_likelihood = logs.statistics["log_likelihood"] - summary.n * summary.mean
        return replace(
            logs,
            parameters={f"log_{name}": each for name, each in logs.parameters.items()},
            statistics=likelihood_statistics(log_likelihood, 2 - len(self.fix), summary.n)
            | {"lag1": summary.lag1},
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Moments:
        return self._of_logs.restore(fits, schema)

    def collapsed(self, summary: Moments) -> Block:
        return self._of_logs.collapsed(summary)

    def terms(self, rows: Block, at: Values) -> Array:
        return self._of_logs.terms(rows, _plain(at))

    @lazy
    def _of_logs(self) -> GaussianFit:
        return GaussianFit(fix=_plain(self.fix))

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        plain = self._of_logs.expected(replace(truth, values=_plain(truth.values)), n)
        return {f"log_{name}": each for name, each in plain.items()}

    def drift(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, question: Question
    ) -> list[dict[str, float]]:
        """A tolerance scales the values, which shifts their logarithms by the same in any unit."""
        before, after = self._of_logs.samples(pairs, schema)
        raised, lowered = map(before.plus, np.log(question.factors))
        means = mean_p_value(raised, lowered, after, question).tolist()
        variances = variance_p_value(before, after, question).tolist()
        return [{"log_mean": a, "log_variance": b} for a, b in zip(means, variances, strict=True)]

    def change_bounds(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, level: float
    ) -> list[Bounds]:
        sides = self._of_logs.samples(pairs, schema)
        shifts = mean_bounds(*sides, level, is_logarithm=True)
        return named(log_mean=shifts, log_variance=variance_bounds(*sides, level))

    def extremes(self, fit: Fit) -> Extremes:
        return Extremes(*np.exp([fit.state["low"], fit.state["high"]]).tolist())


def _plain(at: Values) -> Values:
    return {name: at[f"log_{name}"] for name in GaussianFit.fixable if f"log_{name}" in at}
