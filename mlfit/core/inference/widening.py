"""A method's intervals and p-values, widened by what the data show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from mlfit.core.inference.allowances import LEAST_WIDENING, Allowance, Cause
from mlfit.core.inference.intervals import Interval, wilson_interval
from mlfit.core.inference.methods.wald import Wald
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.critical_values import two_sided
from mlfit.core.results.result import Notice
from mlfit.records import dataclass

_MOST_NOTES_WITH_NUMBERS = 100
_WORDS = {
    Cause.DISPERSION: ("the counts vary more than the family allows", "-m negative-binomial"),
    Cause.TAILS: ("the tails are heavier than a Gaussian's", "-m student-t"),
    Cause.UNEQUAL: ("the noise differs with the inputs", "a spread by --let, such as variance=…"),
    Cause.SERIAL: ("neighbouring rows are correlated", "--run"),
    Cause.BINARY: ("the values are all 0 or 1", "-m binomial"),
}


class Widened(NamedTuple):
    interval: Interval
    growth: Array  # 1 where it is the model's own
    allowance: Allowance = Allowance()  # as far as it was applied


@dataclass(frozen=True, eq=False)
class Widening:
    method: Wald
    allowances: Allowance | None  # (datasets, parameters)
    _found: dict[Any, Widened] = field(default_factory=dict)

    def of(self, key: Any) -> Widened:
        if key not in self._found:
            self._found[key] = self._widened(key)
        return self._found[key]

    def p_value(self, key: Any) -> Array:
        """Where 0 is within a search's rounding of an end, it goes by the interval."""
        (t, df), ((lower, upper, _), _, own) = self.method.test(key), self.of(key)
        p, alpha = two_sided(t / np.sqrt(own.scale), np.minimum(df, own.df)), 1 - self.method.level
        if_beyond, if_within = np.minimum(p, alpha * (1 - 1e-9)), np.maximum(p, alpha)
        return np.select(
            [(lower > 0) | (upper < 0), (lower <= 0) & (upper >= 0)], [if_beyond, if_within], p
        )

    def of_derived(self, name: Any) -> Widened | None:
        """A function of several parameters takes each one's factor, by its part in the variance."""
        method, solution, moving = self.method, self.method.solution, self.method.moving(name)
        if all(each in method.unseen_spreads for each in moving) and method.takes_images:
            return None
        if len(moving) == 1 and method.takes_images:
            key = solution.key_of(moving[0])
            own, wide = (
                method.image(name, moving[0], each)
                for each in (method.own_interval(key), self.of(key).interval)
            )
            return Widened(
                wide, _growth(own, wide, solution.picked(moving[0], self.of(key).growth))
            )
        own, factors = method.joint_interval(name), np.ones(solution.size)
        if self.allowances and self.allowances.causes.any():
            parts = method.delta(name).slopes
            parts = (parts / np.abs(parts).max(axis=1, keepdims=True, initial=0)) ** 2
            each = [solution.picked(one, self._factors(solution.key_of(one))) for one in moving]
            factors = np.sqrt((parts * np.transpose(each) ** 2).sum(axis=1) / parts.sum(axis=1))
            factors = np.where(factors >= LEAST_WIDENING, factors, 1.0)
        wide = method.joint_interval(name, factors) if (factors > 1).any() else own
        return Widened(wide, _growth(own, wide, factors))

    def notes(self) -> Iterator[tuple[Array, Notice]]:
        """One for each dataset."""
        solution, keys = self.method.solution, list(self._found)
        if not (self.allowances and any(np.any(each.growth > 1) for each in self._found.values())):
            return
        names = [name for key in keys for name in ([key] if isinstance(key, str) else key)]
        is_gaussian = "variance" in solution.places
        growth = np.column_stack([self.of(key).growth for key in keys])
        lower, upper = (
            np.column_stack([self.method.own_interval(key)[side] for key in keys])
            for side in (0, 1)
        )
        causes = np.bitwise_or.reduce(
            self.allowances.causes[:, [solution.places[name] for name in names]] * (growth > 1),
            axis=1,
        )
        for at in np.flatnonzero(causes)[:_MOST_NOTES_WITH_NUMBERS].tolist():
            most = int(growth[at].argmax())
            ends = f"{lower[at, most]:.6g} to {upper[at, most]:.6g}"
            own = f"the model's own for {names[most]} is {ends}"
            yield np.arange(solution.size) == at, _note(causes[at], own, is_gaussian)
            causes[at] = 0
        for each in np.unique(causes[causes > 0]):
            yield causes == each, _note(each, "--interval model gives the model's own", is_gaussian)

    def _factors(self, key: Any) -> Array:
        assert self.allowances
        own = self.allowances.at((slice(None), self.method.solution.columns[key]))
        factors = np.ones(own.scale.shape)
        if (some := own.causes > 0).any():
            df = np.broadcast_to(self.method.df(key), some.shape)
            factors[some] = own.at(some).factor(self.method.level, df[some])
        return np.fmax(factors, 1)

    def _widened(self, key: Any) -> Widened:
        method, own = self.method, self.method.own_interval(key)
        if not self.allowances:
            return Widened(own, np.broadcast_to(1.0, own.lower.shape))
        allowance, factors = (
            self.allowances.at((slice(None), method.solution.columns[key])),
            self._factors(key),
        )
        is_wider = (factors >= LEAST_WIDENING) & (own.upper > own.lower)
        factors = np.where(is_wider, factors, 1.0)
        wide = method.wider(key, factors) if is_wider.any() else own
        if (is_binary := allowance.causes & Cause.BINARY > 0).any():
            law: Any = method.solution.parameters[key]
            share = wilson_interval(
                law.value * law.n / factors**2, law.n / factors**2, method.level
            )
            # It is lopsided, so it counts as growing by as much as its longer side does.
            longer = np.maximum(share.upper - law.value, law.value - share.lower) / (
                own.upper - law.value
            )
            is_binary &= is_wider | (longer >= LEAST_WIDENING)
            wide, factors = share.where(is_binary, wide), np.where(is_binary, longer, factors)
        applied = Allowance.of(Cause(0), is_wider, allowance.scale, allowance.df)
        return Widened(wide, _growth(own, wide, factors), applied)


def _growth(own: Interval, wide: Interval, factors: Array) -> Array:
    """Of the width, or where an open end hides that, of the critical value."""
    growth = (wide.upper - wide.lower) / (own.upper - own.lower)
    return np.where(
        (factors > 1) & np.isfinite(growth) & (growth >= LEAST_WIDENING), growth, factors
    )


def _note(causes: int, own: str, is_gaussian: bool) -> Notice:
    what, options = zip(*(words for cause, words in _WORDS.items() if causes & cause), strict=True)
    remedy = f"To model that, fit with {' and '.join(options)}"
    remedy = remedy.replace("--run", "--serial, --random or --run") if is_gaussian else remedy
    message = f"{' and '.join(what)}, so intervals are widened; {own}. {remedy}"
    return Notice("widened", message, is_note=True)
