"""How much more an estimate varies than its model says. A saved fit keeps that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntFlag
from typing import Any, NamedTuple

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.critical_values import t_critical

LEAST_WIDENING = 1.1
_SURE = 1e15  # degrees of freedom, where JSON has no infinity


class Cause(IntFlag):
    DISPERSION = 1
    TAILS = 2
    UNEQUAL = 4
    SERIAL = 8
    BINARY = 16
    RESAMPLED = 32  # the errors that were asked for are not the model's


class Allowance(NamedTuple):
    """Numbers, or arrays that broadcast against each other."""

    scale: Any = 1.0  # of the estimate's variance
    df: Any = np.inf  # with which that is known
    causes: Any = 0
    dispersion: Any = 1.0  # the part of the scale that a new row has too
    noise: Any = 0.0  # its coefficient in a line that gives a new row's deviation, over the average

    @staticmethod
    def none(shape: tuple[int, ...]) -> Allowance:
        return Allowance(*(np.full(shape, each) for each in Allowance()))

    @staticmethod
    def of(cause: Cause, where: Any, scale: Any, df: Any) -> Allowance:
        return Allowance(
            np.where(where, scale, 1.0), np.where(where, df, np.inf), where * int(cause)
        )

    @staticmethod
    def saved(state: Mapping[str, Any]) -> dict[str, Allowance]:
        return {name: Allowance(*each) for name, each in state.get("widening", {}).items()}

    def state(self, names: Iterable[str]) -> dict[str, Any]:
        """Of one dataset. That values were all 0 or 1 says nothing of another shard's."""
        own = self._replace(df=np.minimum(self.df, _SURE), causes=self.causes & ~int(Cause.BINARY))
        rows = zip(names, zip(*(each.tolist() for each in own), strict=True), strict=True)
        found = {name: list(row) for name, row in rows if row[2] or row[4]}
        return {"widening": found} if found else {}

    def at(self, cells: Any) -> Allowance:
        return Allowance(*(each[cells] for each in self))

    def put(self, cells: Any, other: Allowance) -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine[cells] = theirs

    def times(self, other: Allowance) -> Allowance:
        return Allowance(
            self.scale * other.scale,
            np.divide(1, np.divide(1, self.df) + np.divide(1, other.df)),
            self.causes | other.causes,
            self.dispersion * other.dispersion,
            self.noise + other.noise,
        )

    def or_wider(self, other: Allowance) -> Allowance:
        wins = other.reach > self.reach
        return Allowance(*(np.where(wins, b, a) for a, b in zip(self, other, strict=True)))

    @property
    def reach(self) -> Array:
        return self.factor(0.95, np.inf)

    def factor(self, level: float, df: Any) -> Array:
        """On the critical value of a statistic with `df` degrees of freedom."""
        growth = t_critical(np.minimum(self.df, df), level) / t_critical(df, level)
        return np.asarray(np.sqrt(self.scale) * growth)
