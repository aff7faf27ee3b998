"""The default: a law's own interval, or else the adjusted profile where that is quick."""

from typing import Any

from mlfit.core.inference.intervals import Interval
from mlfit.core.inference.methods.profile import Profile
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy


class Auto(Profile):
    needs, label = "information", "adjusted"

    @lazy
    def profiled(self) -> Array:
        return self.solution.is_quick_to_profile & bool(self.solution.objective)

    def interval(self, key: Any) -> Interval:
        return self.solution.parameters[key].interval(self.level) or super().interval(key)


METHOD = Auto
