"""One Gaussian over several columns: covariance = Σ(x−x̄)(x−x̄)ᵀ/n, unbiased over n−1."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema, Variable
from mlfit.core.distributions.family import POSITIVE, REALS, Parameter, Values
from mlfit.core.inference.correlations import apart, of_covariances
from mlfit.core.inference.laws import Mean
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.linearised import Linearised, Residuals, means_alone
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.model import Model
from mlfit.core.models.protocols import Truth
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, dependences, diagonal, first_dependent
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.notices import NO_VALUES, OUT_OF_RANGE, TOO_LARGE
from mlfit.core.results.parameter_names import Names, indexed, split_name
from mlfit.core.results.result import Fit, Notice
from mlfit.core.solvers.family_solver import QUICK_FROM_TEN, SEARCHED, Theory
from mlfit.core.solvers.joint_gaussian import JointGaussian, covariances, means_and_roots, products
from mlfit.core.solvers.objective import collapsed_likelihood, one_row_each, with_objective
from mlfit.core.summaries.qr_factor import Factor
from mlfit.errors import UsageError, require_known, require_option
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.likelihood import Likelihood


class Multivariate(Estimator):
    joint = estimates_noise = needs_excerpt = True

    def condensed(self, block: Block, schema: Schema) -> Factor:
        return Factor.of(block, [1] * len(block.x))

    def solve(self, summary: Factor, rows: Any, schema: Schema) -> Solution:
        names, n, d = schema.inputs, summary.n, len(schema.x)
        means, roots = means_and_roots(summary)
        norms, df = column_norms(roots), np.where(n > 1, n - 1, np.nan)
        mean = Mean(means, n[:, None], norms / np.sqrt(n * df)[:, None], df[:, None])
        covariance = covariances(roots, n, df)
        log_sd = np.log(np.abs(diagonal(roots))).sum(axis=1) - d / 2 * np.log(n)
        log_likelihood = -n * (log_sd + d * (LOG_ROOT_TWO_PI + 0.5))
        unit = roots / norms[:, None, :]
        correlations = np.clip(unit.swapaxes(1, 2) @ unit, -1, 1)
        a, b = np.triu_indices(d, 1)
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

        def deviations(datasets: Array, own: Block) -> Array:
            return np.asarray(np.array(own.x) - own.segments.spread(means[datasets]).T)

        def influences(datasets: Array, own: Block) -> Array:
            gaps, spread = deviations(datasets, own), own.segments.spread
            excess = products(gaps) - spread(covariance.value[datasets]).T
            return np.asarray(np.vstack([gaps, excess]) / spread(n[datasets]))

        def residuals(datasets: Array, own: Block) -> Residuals:
            gaps = deviations(datasets, own) / own.segments.spread(norms[datasets]).T
            return Residuals(gaps, gaps)

        def linearised() -> Linearised:
            pairs = dict(enumerate(np.transpose(np.triu_indices(d)).tolist(), d))
            return replace(means_alone(np.arange(d), len(n)), residuals=residuals, variances=pairs)

        def likelihood() -> Likelihood:
            parameters = ParameterMap(list(map(self.parameter, found.places)))
            rows = one_row_each(n, *means.T, *covariance.value.T)
            return collapsed_likelihood(parameters, rows, partial(_terms, list(found.places), d))

        found = Solution(
            {Names.every("mean", names): mean, Names.pairs("covariance", names): covariance},
            n,
            log_likelihood,
            errors,
            [(np.isnan(covariance.value).any(axis=1), OUT_OF_RANGE)],
            {Names.pairs("correlation", names, apart=True): correlations[:, a, b]},
            lambda at: apart(correlations[at], of_covariances(correlations[at])),
            state=summary.state,
            influences=influences,
            linearised=linearised,
        )
        is_small = found.degrees_of_freedom <= limits.SEARCHED_PARAMETERS
        return with_objective(found, likelihood) if is_small else found

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Factor:
        return Factor.restore([fit.state if fit else None for fit in fits], [1] * len(schema.x))

    def model(self, fit: Fit, schema: Schema) -> Joint:
        factor = self.restore([fit], schema)
        means, roots = means_and_roots(factor)
        return Joint(JointGaussian(means[0], roots[0] / np.sqrt(factor.n[0])))

    def parameter(self, name: str) -> Parameter:
        stem, indices = split_name(name)
        return Parameter(
            name, POSITIVE if stem == "covariance" and len({*indices}) == 1 else REALS, 0.0
        )

    def effort(self) -> tuple[Sequence[int], int]:
        return QUICK_FROM_TEN if self.spec.asked.is_plain else SEARCHED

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

    def expected(self, true: Values, n: int) -> Theory:
        return {
            name: (value if name.startswith("mean") else value * (n - 1) / n, value)
            for name, value in true.items()
        }


def _terms(names: Sequence[str], d: int, rows: Block, at: Values) -> Array:
    """Of rows that each stand for values with these means and covariances."""
    square = np.zeros((d, d), int)
    square[np.triu_indices(d)] = square.T[np.triu_indices(d)] = np.arange(d, len(names))
    seen, fitted = (
        np.stack(rows.y, -1),
        np.stack(np.broadcast_arrays(*map(at.__getitem__, names)), -1),
    )
    sd = np.sqrt(seen[..., square.diagonal()])
    units, gap = sd[..., None, :] * sd[..., None], (seen - fitted)[..., :d] / sd
    values, axes = np.linalg.eigh(np.nan_to_num(fitted[..., square] / units))
    scatter = seen[..., square] / units + gap[..., None, :] * gap[..., None]
    along = ((scatter @ axes) * axes).sum(axis=-2)
    return np.asarray(-(np.log(values) + along / values).sum(axis=-1) / 2)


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
