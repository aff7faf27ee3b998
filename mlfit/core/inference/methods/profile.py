"""Where twice the fall of the profile log-likelihood reaches the quantile of χ²."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mlfit.core.distributions.family import REALS
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import Interval, stretched, tolerance_limits
from mlfit.core.inference.laws import Known, Law, Mean, Variance
from mlfit.core.inference.methods.wald import Need, Wald
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice
from mlfit.errors import quoted

if TYPE_CHECKING:
    from mlfit.core.inference.profiles import Profiles


class Profile(Wald):
    """Wald's interval stands in where there is no peak to look down from."""

    needs: ClassVar[Need] = "objective"
    label: ClassVar[str] = "profile"
    # Whether a law's own interval will do, and Wald's where the profile is shown to be quadratic.
    is_thrifty: ClassVar[bool] = False

    def interval(self, key: Any) -> Interval:
        if self._has_own(key) and (own := self.solution.parameters[key].interval(self.level)):
            return own
        wald = super().interval(key)
        return self._or_else(key, self._profiles.plain_ends, wald) if self._is_traced(key) else wald

    def test(self, key: Any) -> tuple[Array, Any]:
        t = super().test(key)[0]
        if self._is_traced(key):
            own = self._columns(key, self._profiles.tests)
            t = np.where(self._columns(key, self._profiles.wanted) & np.isfinite(own), own, t)
        return t, self.df(key)

    def joint_test(self, own: Sequence[str], related: Sequence[str]) -> tuple[Array, Array]:
        squares, df = super().joint_test(own, related)
        if not self._is_traced(self.solution.key_of(own[0])):
            return squares, df
        found, own_df = self._profiles.joint_test(own, related)
        return np.where(np.isnan(found), squares, found), np.where(np.isnan(found), df, own_df)

    def df(self, key: Any) -> Any:
        if not self._is_traced(key):
            return self.solution.parameters[key].df if self._has_own(key) else super().df(key)
        is_profiled = self._columns(key, self._profiles.wanted)
        return np.where(is_profiled, self._columns(key, self._profiles.df), super().df(key))

    def wider(self, key: Any, factors: Array) -> Interval:
        """A coefficient's is traced again, so that its p-value goes with it."""
        found = super().wider(key, factors)
        if key not in self.solution.tested or not self._is_traced(key):
            return found
        every = np.full(self._profiles.wanted.shape, np.nan)
        every[:, self._places(key)] = np.where(factors > 1, factors, np.nan)
        return self._or_else(key, self._profiles.ends(every), found).where(factors > 1, found)

    def joint_interval(self, name: Any, factors: Any = 1.0) -> Interval:
        quantity, solution, moving = self.quantities[name], self.solution, self.moving(name)
        laws = [solution.parameters[solution.key_of(each)] for each in moving]
        if (
            self.is_thrifty
            and quantity.gaussian_share
            and list(map(type, laws)) == [Mean, Variance]
        ):
            mean: Any = laws[0]
            ends = tolerance_limits(
                mean.value,
                mean.error * np.sqrt(mean.n),
                mean.n,
                quantity.gaussian_share,
                self.level,
            )
            exact = Interval(*quantity.domain.bounded(ends), "exact")  # type: ignore[call-arg]
            return stretched(exact, quantity.domain, self.value(name), factors)
        wald = super().joint_interval(name, factors)
        if quantity.smoothed or not (solution.objective and np.any(solution.has_peak)):
            return wald
        # A profile needs a smooth way to move the quantity, and no corner to catch on.
        kinds = {each.name: each.kind for each in solution.objective().likelihood.map.estimated}
        edges = [each for each in moving if kinds[each] == "edge"]
        if "corner" in kinds.values() or edges == moving:
            return wald
        own = self._profiles_of({name: quantity})
        ends = own.ends(np.broadcast_to(factors, solution.size)[:, None])[:, :, 0]
        lower, upper, method = Interval(ends[0], ends[1], self.label).where(own.wanted[:, 0], wald)
        for edge in edges:  # which a profile leaves where it is, so its own may reach further
            least, most, _ = self.image(name, edge, self.own_interval(edge))
            lower, upper = np.minimum(lower, least), np.maximum(upper, most)
        return Interval(lower, upper, method)

    def doubts(self, found: Mapping[Any, Estimate]) -> Flags:
        """Notes on the ends that are null."""
        notes: list[tuple[Array, Notice]] = []
        for key, each in found.items():
            if each.interval and np.any(
                used := np.equal(np.asarray(each.interval.method, object), self.label)
            ):
                ends = np.where(used & np.isfinite(each.value), each.interval[:2], 0.0)
                for name, own in zip(
                    [key] if isinstance(key, str) else key,
                    np.atleast_3d(ends).transpose(2, 0, 1),
                    strict=True,
                ):
                    notes += self._null_ends(name, own)
        return notes

    def _null_ends(self, name: str, ends: Array) -> Iterator[tuple[Array, Notice]]:
        has_rows = self.solution.n >= len(self.solution.places)
        for side, end in zip(("a lower", "an upper"), ends, strict=True):
            never = f"the likelihood never falls far enough to give {quoted(name)} {side} end"
            failed = (
                f"the search for the {side.split()[1]} end of {quoted(name)} failed; "
                f"--interval wald{' or bootstrap' * (not self.solution.restricted)} needs none"
            )
            yield np.isinf(end), Notice("open-interval", never, is_note=True)
            yield np.isnan(end) & has_rows, Notice("no-interval", failed, is_note=True)

    def _has_own(self, key: Any) -> bool:
        return self.is_thrifty and type(self.solution.parameters[key]).interval is not Law.interval

    def _is_traced(self, key: Any) -> bool:
        solution = self.solution
        is_free = not (self._has_own(key) or isinstance(solution.parameters[key], Known))
        return is_free and bool(solution.objective and np.any(solution.has_peak))

    def _profiles_of(self, quantities: Mapping[Any, Any]) -> Profiles:
        from mlfit.core.inference.profiles import Profiles

        return Profiles(
            self.solution, quantities, self.level, self.label == "adjusted", self.is_thrifty
        )

    @lazy
    def _profiles(self) -> Profiles:
        """Of all the parameters, which a large fit traces together."""
        from mlfit.core.likelihood.quantity import Quantity

        keys = filter(self._is_traced, self.solution.parameters)
        names = (name for key in keys for name in ([key] if isinstance(key, str) else key))
        assert self.solution.objective
        shares = {
            each.name: each.domain
            for each in self.solution.objective().likelihood.map.scalars
            if each.kind == "share"
        }
        return self._profiles_of(
            {name: Quantity.of(name, shares.get(name, REALS)) for name in names}
        )

    def _places(self, key: Any) -> Any:
        places = self._profiles.places
        return places[key] if isinstance(key, str) else [places[name] for name in key]

    def _columns(self, key: Any, table: Array) -> Array:
        return np.asarray(table[..., self._places(key)])

    def _or_else(self, key: Any, ends: Array, other: Interval) -> Interval:
        lower, upper = self._columns(key, ends)
        return Interval(lower, upper, self.label).where(
            self._columns(key, self._profiles.wanted), other
        )


METHOD = Profile
