"""Linear discriminant analysis: the classes share one covariance, unbiased over n − classes."""

from collections.abc import Sequence

import numpy as np

from mlfit.core.inference.estimates import Estimate
from mlfit.core.models.classification.discriminant import GaussianClasses, Spread
from mlfit.core.models.joint_gaussian import covariances
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import triangular
from mlfit.core.results.parameter_names import Names


class Lda(GaussianClasses):
    name = "lda"
    constant_remedy = "Leave it out with -x"

    def spread(self, roots: Array, n: Array) -> Spread:
        total = n.sum(keepdims=True)
        return Spread(triangular(np.concatenate(roots))[None], total, total - len(n))

    def spread_estimate(
        self, spread: Spread, classes: Sequence[str], inputs: Sequence[str]
    ) -> tuple[Names, Estimate]:
        names = Names.pairs("covariance", inputs)
        return names, covariances(spread.roots, spread.n, spread.df)
