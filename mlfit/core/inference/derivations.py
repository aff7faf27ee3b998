"""Functions of the parameters: `--derive`, and the fitted distribution's quantiles."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.distributions.bounded import Bounded
from mlfit.core.distributions.family import PROBABILITY, REALS, Values
from mlfit.core.inference.solution import OneDistribution
from mlfit.core.likelihood.quantity import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.results.parameter_names import RESERVED, Names
from mlfit.core.spec.spec import PREDICTED, Asked
from mlfit.errors import UsageError, quoted, require_option, suggestion
from mlfit.records import dataclass

DISTRIBUTION_FUNCTIONS = ("quantile", "cdf")
_WHOLE = -np.inf, np.inf


@dataclass(frozen=True)
class Derivations:
    """`parameters` are the model's own."""

    asked: Asked
    parameters: Collection[str]
    distribution: OneDistribution | None = None

    @lazy
    def quantities(self) -> dict[Any, Quantity]:
        """Those of --derive, which may use each other, and then the fitted quantiles."""
        found: dict[Any, Quantity] = {PREDICTED: self._predicted()} if self.asked.at else {}
        for name in self.asked.derive:
            self._add(name, found, [])
        found = {name: found[name] for name in self.asked.derived}
        for share in self.asked.quantiles:
            require_option(
                self.distribution is not None,
                "--quantiles needs one fitted distribution, but --let gives each row its own",
            )
            assert self.distribution
            family, _, window, *_ = self.distribution
            smoothed = partial(self._smooth_quantile, share, window=window)
            is_gaussian = family.is_gaussian and window == _WHOLE
            found[Names.every("fitted_quantile", [f"{share:.15g}"])] = Quantity(
                partial(self._quantile, share, window=window),
                list(self.parameters),
                smoothed if self._is_discrete else None,
                family.support if is_gaussian else REALS,
                share if is_gaussian else None,
            )
        return found

    def _of_distribution(self) -> list[str]:
        assert self.distribution
        return list(self.parameters if self.distribution.names is None else self.distribution.names)

    def _predicted(self) -> Quantity:
        """The mean of the rows that could be seen. It names only the parameters that move it."""
        assert self.distribution
        family, at, window, _, domain = self.distribution

        def mean(values: Values) -> Array:
            own = dict(zip(found := at(values), np.broadcast_arrays(*found.values()), strict=True))
            flat = Bounded(family, {name: each.ravel() for name, each in own.items()}, *window)
            return flat.mean().reshape(next(iter(own.values())).shape)

        names = self._of_distribution()
        tried = dict(zip(names, np.where(np.eye(len(names)), np.nan, 1.5), strict=True))
        moves = np.isnan(family.mean(at(tried))) | (window != _WHOLE)
        return Quantity(
            mean, np.array(names)[np.broadcast_to(moves, len(names))].tolist(), None, domain
        )

    @property
    def _is_discrete(self) -> bool:
        return self.distribution is not None and self.distribution.family.support.discrete

    def _bounded(self, values: Values, window: tuple[float, float]) -> Bounded:
        assert self.distribution
        return Bounded(self.distribution.family, self.distribution.at(values), *window)

    def _quantile(self, share: Any, values: Values, window: tuple[float, float] = _WHOLE) -> Array:
        return self._bounded(values, window).quantile(np.asarray(share))

    def _smooth_quantile(
        self, share: Any, values: Values, window: tuple[float, float] = _WHOLE
    ) -> Array:
        """With each count's probability spread over the numbers that round to it."""
        count = self._quantile(share, values, window)
        below, through = self._cdf(count - 1, values, window), self._cdf(count, values, window)
        return np.asarray(count - 0.5 + (share - below) / (through - below))

    def _cdf(self, x: Any, values: Values, window: tuple[float, float] = _WHOLE) -> Array:
        return np.exp(self._bounded(values, window).log_tails(np.asarray(x))[0])

    def _add(self, name: str, found: dict[str, Quantity], waiting: list[str]) -> None:
        option = f"--derive {name}"
        if name in waiting:
            raise UsageError(f"{option} depends on itself")
        if (
            name in (*self.parameters, *RESERVED, *[PREDICTED] * bool(self.asked.at))
            or not name.isidentifier()
        ):
            raise UsageError(f"--derive needs a new, plain name, which {quoted(name)} is not")
        formula = Formula.parse(self.asked.derive[name], option, DISTRIBUTION_FUNCTIONS)
        of_distribution = not formula.functions.isdisjoint(DISTRIBUTION_FUNCTIONS)
        if of_distribution and self.distribution is None:
            raise UsageError(
                f"{option}: quantile and cdf need one fitted distribution of one column; in a "
                "regression, give --at"
            )
        names, parts = self._of_distribution() if of_distribution else [], {}
        for each in formula.names:
            if each in self.asked.derive and each not in found:
                self._add(each, found, [*waiting, name])
            if each not in found and each not in self.parameters:
                hint = suggestion(each, self.parameters)
                raise UsageError(f"{option}: there is no parameter {quoted(each)}.{hint}")
            parts[each] = found.get(each) or Quantity.of(each)
            names += parts[each].names

        counts = "quantile" in formula.functions and self._is_discrete

        def function(values: Values, smooth: bool = False) -> Array:
            known: dict[str, Any] = {
                each: ((smooth and part.smoothed) or part.function)(values)
                for each, part in parts.items()
            }
            quantile = self._smooth_quantile if smooth and counts else self._quantile
            known["quantile("] = partial(quantile, values=values)
            known["cdf("] = partial(self._cdf, values=values)
            return np.asarray(formula.value(known))

        is_stepped = counts or any(each.smoothed for each in parts.values())
        smoothed = partial(function, smooth=True) if is_stepped else None
        domain = PROBABILITY if formula.is_share else REALS
        found[name] = Quantity(function, list(dict.fromkeys(names)), smoothed, domain)


def names_behind(derive: Mapping[str, str]) -> dict[str, set[str]]:
    """The parameters that each formula reads, also by way of the others."""
    found = {
        name: set(Formula.parse(text, f"--derive {name}", DISTRIBUTION_FUNCTIONS).names)
        for name, text in derive.items()
    }
    for through, own in found.items():
        for each in found.values():
            each |= own if through in each else set()
    return {name: own - derive.keys() for name, own in found.items()}
