"""Naive Bayes: within a class, the inputs are independent Gaussians."""

from collections.abc import Sequence

import numpy as np

from mlfit.core.inference.estimates import Estimate, representable, variance_estimate
from mlfit.core.models.classification.discriminant import GaussianClasses, Spread
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.results.parameter_names import Names


class Naive(GaussianClasses):
    name = "naive"

    def spread(self, roots: Array, n: Array) -> Spread:
        return Spread(column_norms(roots)[:, None, :] * np.eye(roots.shape[-1]), n, n - 1)

    def spread_estimate(
        self, spread: Spread, classes: Sequence[str], inputs: Sequence[str]
    ) -> tuple[Names, Estimate]:
        norms, df = column_norms(spread.roots), spread.df[:, None]
        squares = representable(norms * norms, norms)
        names = Names.every("variance", classes, inputs)
        return names, variance_estimate(squares / spread.n[:, None], squares / df, df, "exact")

    def spread_correlation(self, inputs: Array) -> Array:
        return inputs
