"""What `infer()` finds, as arrays over a batch, and its table of results."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Any

import numpy as np

from mlfit.core.inference.intervals import Interval
from mlfit.core.inference.solution import State
from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.results.fits import Entries, Fits, Flags
from mlfit.records import dataclass


@dataclass(frozen=True)
class Estimate:
    """Maximum-likelihood values and what is known of their error. NaN is undefined."""

    value: Array
    unbiased: Array | None = None
    correction: str | None = None
    std_error: Array | None = None
    interval: Interval | None = None
    more: Mapping[str, Array] = field(default_factory=dict)  # fields that only some have
    widening: Array | None = None

    def fields(self) -> dict[str, Array]:
        null = np.broadcast_to(np.nan, self.value.shape)
        unbiased = null if self.unbiased is None else self.unbiased
        return {
            "estimate": self.value,
            "unbiased": unbiased,
            "correction": objects([None, self.correction])[1 * np.isfinite(unbiased)],
            "std_error": null if self.std_error is None else self.std_error,
            **self.ends(),
            "widening": np.broadcast_to(1.0, null.shape)
            if self.widening is None
            else self.widening,
            **self.more,
        }

    def ends(self) -> dict[str, Array]:
        """With the method, wherever it gave an end."""
        null = np.broadcast_to(np.nan, self.value.shape)
        lower, upper, method = self.interval or (null, null, None)
        names = np.broadcast_to(np.array(None), lower.shape)
        if self.interval:
            known = np.isfinite(lower) | np.isfinite(upper)
            names = np.where(known, np.asarray(method, object), names)
        return {"lower": lower, "upper": upper, "interval": names}


@dataclass(frozen=True)
class Estimates:
    """Keys are as in a `Solution`. A statistic that has an interval is an `Estimate`."""

    size: int
    parameters: Mapping[Any, Estimate]
    statistics: Mapping[Any, Any]
    errors: Flags
    warnings: Flags
    state: State
    owners: Array | None = None

    def fits(self) -> Fits:
        entries = [
            Entries.alike(names, self.size, each.fields())
            if self.owners is None
            else Entries(self.owners, names, each.fields())
            for names, each in self.parameters.items()
        ]
        own = {name: each for name, each in self.statistics.items() if isinstance(each, Estimate)}
        fits = Fits(np.full(self.size, None), entries, state=self.state).with_statistics(
            {**self.statistics, **{name: each.value for name, each in own.items()}},
            intervals={name: each.ends() for name, each in own.items()},
        )
        return fits.flagged(self.errors, self.warnings)
