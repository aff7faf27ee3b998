"""Intervals by REML: a variance's from its profile, and a coefficient's from Satterthwaite's t."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlfit.core.distributions.family import REALS, Support, Values
from mlfit.core.inference.intervals import Interval, wald_interval
from mlfit.core.inference.methods.profile import Profile
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import normal_critical


class ByReml(Profile):
    """The coefficients are under the solution's first key, and every other key is a name."""

    needs = "information"

    def interval(self, key: Any) -> Interval:
        if key in self._variances:
            ends, law = self._own_ends[:, self._variances.index(key)], self.solution.parameters[key]
            return self._about(law.value, ends, law.domain, self.label)
        return super().interval(key)._replace(method="satterthwaite")

    def joint_interval(self, name: Any, factors: Any = 1.0) -> Interval:
        """Coefficients and variances are independent, so their two reaches add in squares."""
        solution, value, moving = self.solution, self.value(name), self.moving(name)
        assert solution.restricted and solution.restricted.df
        reaches, method = np.zeros((2, solution.size)), "satterthwaite"
        if terms := [each for each in moving if each not in self._variances]:
            delta, weights = self.delta(name, terms), np.zeros((solution.size, 1, self._terms))
            for at, (term, error) in enumerate(delta.errors.items()):
                weights[:, 0, solution.places[term]] = delta.slopes[:, at] / error
            df = solution.restricted.df(np.nan_to_num(weights))[:, 0]
            reaches += wald_interval(
                REALS, 0 * value, delta.error, self.level, np.fmax(df, 1)
            ).upper
        if len(terms) < len(moving):
            held, function = self.values(name), self.quantities[name].function

            def moved(datasets: Array, values: Values) -> Array:
                return function({**{n: each[datasets] for n, each in held.items()}, **values})

            ends, method = self._ends([moved])[:, 0], self.label
            if not terms:
                return self._about(value, ends, self.quantities[name].domain, method)
            reaches = np.hypot(reaches, ends - value)
        ends = value + np.array([[-1], [1]]) * reaches
        return self._about(value, ends, self.quantities[name].domain, method)

    @staticmethod
    def _about(value: Array, ends: Array, domain: Support, method: str) -> Interval:
        """An estimate on the edge of its range is an end."""
        lower, upper = np.clip(ends[0], domain.low, value), np.clip(ends[1], value, domain.high)
        edges = value == domain.low, value == domain.high
        return Interval(np.where(edges[0], value, lower), np.where(edges[1], value, upper), method)

    def _is_traced(self, key: Any) -> bool:
        return False

    @lazy
    def _variances(self) -> list[str]:
        return list(self.solution.parameters)[1:]

    @property
    def _terms(self) -> int:
        return len(self.solution.places) - len(self._variances)

    @lazy
    def _own_ends(self) -> Array:
        def own(name: str) -> Callable[[Array, Values], Array]:
            return lambda _, values: values[name]

        ends, at = self._ends(list(map(own, self._variances))), self._variances.index
        if "rho" in self._variances:  # as it nears 1, the marginal variance passes any bound
            ends[1, at("variance"), ends[1, at("rho")] >= 1] = np.inf
        return ends

    def _ends(self, functions: Sequence[Callable[[Array, Values], Array]]) -> Array:
        assert self.solution.restricted and self.solution.restricted.ends
        return self.solution.restricted.ends(functions, normal_critical(self.level) ** 2)
