"""The profile, with a cut-off that is exact for a Gaussian's mean and coefficients."""

from typing import Any

from mlfit.core.inference.intervals import Interval
from mlfit.core.inference.laws import Variance
from mlfit.core.inference.methods.profile import Profile


class Adjusted(Profile):
    label = "adjusted"

    def interval(self, key: Any) -> Interval:
        """No cut-off allows for the coefficients that a variance is left by. Its own law does."""
        law = self.solution.parameters[key]
        is_residual = isinstance(law, Variance) and self.solution.tested
        return (is_residual and law.interval(self.level)) or super().interval(key)


METHOD = Adjusted
