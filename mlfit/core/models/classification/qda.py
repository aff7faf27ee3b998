"""Quadratic discriminant analysis: each class has its own covariance, unbiased over its n − 1."""

from collections.abc import Sequence

from mlfit.core.inference.estimates import Estimate
from mlfit.core.models.classification.discriminant import GaussianClasses, Spread
from mlfit.core.models.joint_gaussian import covariances
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.parameter_names import Names


class Qda(GaussianClasses):
    name = "qda"

    def spread(self, roots: Array, n: Array) -> Spread:
        return Spread(roots, n, n - 1)

    def spread_estimate(
        self, spread: Spread, classes: Sequence[str], inputs: Sequence[str]
    ) -> tuple[Names, Estimate]:
        names = Names.pairs("covariance", classes, inputs)
        return names, covariances(spread.roots, spread.n, spread.df)
