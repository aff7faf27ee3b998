"""Where twice the fall of the profile log-likelihood reaches the quantile of χ²."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import Interval
from mlfit.core.inference.methods.wald import Need, Wald
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice
from mlfit.errors import quoted


class Profile(Wald):
    """Wald's interval stands in for the datasets that are not `profiled`."""

    needs: ClassVar[Need] = "objective"
    label: ClassVar[str] = "profile"

    @lazy
    def profiled(self) -> Array:
        return np.broadcast_to(self.solution.has_peak, self.solution.size)

    def interval(self, key: Any) -> Interval:
        if not self.profiled.any():
            return super().interval(key)
        if isinstance(key, str):
            lower, upper = self._ends(key)
        else:
            lower, upper = np.stack([self._ends(name) for name in key], axis=-1)
        return Interval(lower, upper, self.label).where(
            self.shaped(self.profiled, key), super().interval(key)
        )

    def joint_interval(self, name: Any) -> Interval:
        quantity = self.quantities[name]
        if quantity.smoothed or not (self.profiled.any() and self.solution.objective):
            return super().joint_interval(name)
        # A profile needs a smooth way to move the quantity, and no corner to catch on.
        kinds = {
            each.name: each.kind for each in self.solution.objective().likelihood.map.estimated
        }
        edges = [each for each in self.moving(name) if kinds[each] == "edge"]
        if "corner" in kinds.values() or edges == self.moving(name):
            return super().joint_interval(name)
        found = Interval(*self._ends(name), self.label)
        lower, upper, method = (
            found
            if self.profiled.all()
            else found.where(self.profiled, super().joint_interval(name))
        )
        for edge in edges:  # which a profile leaves where it is, so its own may reach further
            least, most, _ = self.image(name, edge)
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
                "--interval wald or bootstrap needs none"
            )
            yield np.isinf(end), Notice("open-interval", never, is_note=True)
            yield np.isnan(end) & has_rows, Notice("no-interval", failed, is_note=True)

    def _ends(self, name: Any) -> tuple[Array, Array]:
        from mlfit.core.likelihood.quantity import Quantity
        from mlfit.core.search.profile import profile_interval

        assert self.solution.objective
        maximum, is_adjusted = self.solution.objective(), self.label == "adjusted"
        quantity = self.quantities.get(name) or Quantity.of(name)
        return profile_interval(maximum, name, quantity, self.level, is_adjusted, self.profiled)[:2]


METHOD = Profile
