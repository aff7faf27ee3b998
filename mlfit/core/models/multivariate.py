"""One Gaussian over several columns: covariance = Σ(x−x̄)(x−x̄)ᵀ/n, unbiased over n−1."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema, Variable
from mlfit.core.inference.correlations import apart, of_covariances
from mlfit.core.inference.estimates import (
    OUT_OF_RANGE,
    TOO_LARGE,
    Estimates,
    likelihood_statistics,
    mean_estimate,
)
from mlfit.core.models.distribution_fit import Density, Truth, require_known
from mlfit.core.models.estimator import NO_VALUES, Model
from mlfit.core.models.joint_gaussian import JointGaussian, covariances, means_and_roots
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, dependences, diagonal, first_dependent
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import Names, indexed, split_name
from mlfit.core.results.result import Fit, Notice
from mlfit.core.summaries.qr_factor import Factor
from mlfit.errors import UsageError, require_option
from mlfit.records import dataclass


@dataclass(frozen=True)
class Multivariate(Density[Factor]):
    name = "multivariate"
    joint = True
    default_sizes = (10, 30, 100)

    def summarise(self, block: Block, schema: Schema) -> Factor:
        return Factor.of(block, [1] * len(block.x))

    def estimate(self, summary: Factor, schema: Schema) -> Estimates:
        names, n, d = schema.inputs, summary.n, len(schema.x)
        means, roots = means_and_roots(summary)
        norms, df = column_norms(roots), np.where(n > 1, n - 1, np.nan)
        mean = mean_estimate(means, norms / np.sqrt(n * df)[:, None], df[:, None])
        covariance = covariances(roots, n, df)
        log_sd = np.log(np.abs(diagonal(roots))).sum(axis=1) - d / 2 * np.log(n)
        log_likelihood = -n * (log_sd + d * (LOG_ROOT_TWO_PI + 0.5))
        unit = roots / norms[:, None, :]
        correlations = np.clip(unit.swapaxes(1, 2) @ unit, -1, 1)
        statistics = likelihood_statistics(log_likelihood, d * (d + 3) / 2, n)
        above = np.triu_indices(d, 1)
        statistics[Names.pairs("correlation", names, apart=True)] = correlations[
            :, above[0], above[1]
        ]
        too_few = Notice("too-few-rows", f"{d} columns need at least {d + 1} complete rows")
        errors = [
            (n == 0, NO_VALUES),
            (n <= d, too_few),
            (~np.isfinite(norms).all(axis=1), TOO_LARGE),
        ]
        magnitudes = np.pad(np.abs(means) * np.sqrt(n)[:, None], ((0, 0), (1, 0)))
        dependent = np.where(
            np.any([mask for mask, _ in errors], axis=0), -1, first_dependent(summary.r, magnitudes)
        )
        for mask, _, cause in dependences(summary.r, dependent, ["", *names]):
            message = f"{cause}, so the covariance is singular. Leave it out with -c"
            errors.append((mask, Notice("singular", message)))
        return Estimates(
            {Names.every("mean", names): mean, Names.pairs("covariance", names): covariance},
            statistics,
            errors,
            [(np.isnan(covariance.value).any(axis=1), OUT_OF_RANGE)],
            lambda at: apart(correlations[at], of_covariances(correlations[at])),
        )

    def fit(self, summary: Factor, schema: Schema, level: float | None) -> Fits:
        return self.estimate(summary, schema).fits(level, summary.state)

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Factor:
        return Factor.restore([fit.state if fit else None for fit in fits], [1] * len(schema.x))

    def model(self, fit: Fit, schema: Schema) -> Joint:
        factor = self.restore([fit], schema)
        means, roots = means_and_roots(factor)
        return Joint(JointGaussian(means[0], roots[0] / np.sqrt(factor.n[0])))

    def is_positive(self, parameter: str) -> bool:
        stem, indices = split_name(parameter)
        return stem == "covariance" and indices[0] == indices[1]

    def truth(self, given: Mapping[str, float]) -> Truth:
        """Means default to 0, variances to 1 and covariances to 0."""
        mentioned = (index for name in given for index in split_name(name)[1])
        names = list(dict.fromkeys(mentioned)) or ["a", "b"]
        places = {
            indexed("covariance", a, b): (i, j)
            for i, a in enumerate(names)
            for j, b in enumerate(names)
        }
        means = {indexed("mean", name): given.get(indexed("mean", name), 0.0) for name in names}
        require_known(given, [*means, *places], "the multivariate family")
        matrix = np.eye(len(names))
        for name in given.keys() & places.keys():
            matrix[places[name]] = matrix[places[name][::-1]] = given[name]
        require_option(
            all(matrix[places[name]] == given[name] for name in given.keys() & places.keys()),
            "the true covariances must be symmetric",
        )
        try:
            root = np.linalg.cholesky(matrix).T
        except np.linalg.LinAlgError:
            raise UsageError("the true covariances must be positive definite") from None
        values = means | {
            name: float(matrix[places[name]]) for name in Names.pairs("covariance", names)
        }
        model = Joint(JointGaussian(np.array(list(means.values())), root))
        return Truth(values, Schema(tuple(map(Variable, names))), model)

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        return {
            name: (value if name.startswith("mean") else value * (n - 1) / n, value)
            for name, value in truth.values.items()
        }


@dataclass(frozen=True)
class Joint(Model):
    gaussian: JointGaussian

    def log_likelihood(self, block: Block) -> Array:
        return self.gaussian.log_density(np.array(block.x))

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        mean, root = self.gaussian.mean, self.gaussian.root
        return lambda size: tuple(
            (random.standard_normal((size, len(mean))) @ root + mean).T.copy()
        )
