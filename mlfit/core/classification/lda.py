"""Linear discriminant analysis: the classes share one covariance, unbiased over n − classes."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from mlfit.core.arrays import Array
from mlfit.core.classification.bayes import GaussianClasses, Spread
from mlfit.core.estimates import Estimate
from mlfit.core.linear_algebra import triangular
from mlfit.core.names import indexed
from mlfit.core.scatter import covariances


class Lda(GaussianClasses):
    name = "lda"
    constant_remedy = "Leave it out with -x"

    def spread(self, roots: Array, n: Array) -> Spread:
        total = n.sum(keepdims=True)
        return Spread(triangular(np.concatenate(roots))[None], total, total - len(n))

    def spread_estimate(
        self, spread: Spread, classes: Sequence[str], inputs: Sequence[str]
    ) -> tuple[list[str], Estimate]:
        names = [indexed("covariance", *pair) for pair in combinations_with_replacement(inputs, 2)]
        return names, covariances(spread.roots, spread.n, spread.df)
