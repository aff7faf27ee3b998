"""The profile, with a cut-off that is exact for a Gaussian's mean and coefficients."""

from typing import Any

from mlfit.core.inference.laws import Variance
from mlfit.core.inference.methods.profile import Profile


class Adjusted(Profile):
    label = "adjusted"

    def _has_own(self, key: Any) -> bool:
        """The law of least squares' variance allows for the coefficients already."""
        return isinstance(self.solution.parameters[key], Variance) and bool(self.solution.tested)


METHOD = Adjusted
