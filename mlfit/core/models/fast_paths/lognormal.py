"""The lognormal: a Gaussian fit to log x, with its likelihood on the scale of x."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.drift.p_values import Question, mean_p_value, variance_p_value
from mlfit.core.inference.estimates import Estimates, likelihood_statistics
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.fast_paths.gaussian import GaussianFit
from mlfit.core.models.univariate import Univariate
from mlfit.core.results.result import Fit, Result
from mlfit.core.summaries.moments import Moments

_OF_LOGS = GaussianFit()


@dataclass(frozen=True)
class LognormalFit(Univariate[Moments]):
    name = "lognormal"
    logarithms = ("log_mean",)

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {"log_variance": _OF_LOGS.divisors["variance"]}

    def summarise(self, block: Block, schema: Schema) -> Moments:
        return Moments.of(block.with_values(np.log(block.x[0])))

    def estimate(self, summary: Moments, schema: Schema) -> Estimates:
        logs = _OF_LOGS.estimate(summary, schema)
        log_likelihood = logs.statistics["log_likelihood"] - summary.n * summary.mean
        return replace(
            logs,
            parameters={f"log_{name}": each for name, each in logs.parameters.items()},
            statistics=likelihood_statistics(log_likelihood, 2, summary.n) | {"lag1": summary.lag1},
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Moments:
        return _OF_LOGS.restore(fits, schema)

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        plain = _OF_LOGS.expected(replace(truth, values=_plain(truth.values)), n)
        return {f"log_{name}": each for name, each in plain.items()}

    def drift(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, question: Question
    ) -> list[dict[str, float]]:
        """A tolerance scales the values, which shifts their logarithms by the same in any unit."""
        before, after = _OF_LOGS.samples(pairs, schema)
        raised, lowered = map(before.plus, np.log(question.factors))
        means = mean_p_value(raised, lowered, after, question).tolist()
        variances = variance_p_value(before, after, question).tolist()
        return [{"log_mean": a, "log_variance": b} for a, b in zip(means, variances, strict=True)]


def _plain(at: Values) -> Values:
    return {"mean": at["log_mean"], "variance": at["log_variance"]}
