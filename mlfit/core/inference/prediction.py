"""Where a new row should lie, allowing for the uncertainty of the estimates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.distributions.bounded import Bounded
from mlfit.core.inference.allowances import LEAST_WIDENING, Allowance
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.critical_values import normal_critical, t_critical
from mlfit.records import dataclass

_SIDES = np.array([[-1], [1]])


@dataclass(frozen=True)
class Doubt:
    """What a fit's widening means for a new row."""

    scale: float = 1.0  # of the variance of its fitted centre
    df: float = np.inf
    dispersion: float = 1.0
    line: Array | None = None  # coefficients that give its noise's deviation, over the average

    @staticmethod
    def of(state: Mapping[str, Any], names: Sequence[str], to_plain: Array | None = None) -> Doubt:
        """From a saved fit, for some coefficients. `to_plain` gives those from the terms' own."""
        saved = Allowance.saved(state)
        scales, dfs, _, dispersions, line = np.reshape(
            [saved.get(name, Allowance()) for name in names], (-1, 5)
        ).T
        if not (scales > 1).any() and not line.any():
            return Doubt()
        own = line if to_plain is None else np.linalg.solve(to_plain, line)
        return Doubt(
            max(scales.max(), 1),
            dfs[scales.argmax()],
            dispersions.max(),
            own if line.any() else None,
        )

    def widened(self, ends: Callable[[Any, float, float], Array], slopes: Array) -> Array:
        """`ends` takes factors on the noise's deviation and on the centre's error, and a df."""
        own = ends(1.0, 1.0, np.inf)
        if self.scale == 1 and self.line is None:
            return own
        noise = np.maximum(1.0 if self.line is None else self.line @ slopes, 1)
        wide = ends(noise * self.dispersion**0.5, self.scale**0.5, self.df)
        return np.where(wide[1] - wide[0] >= LEAST_WIDENING * (own[1] - own[0]), wide, own)


def gaussian_prediction(
    centre: Array, sd: float, df: float, leverage: Array, level: float, doubt: Doubt, slopes: Array
) -> Array:
    """Both ends. `leverage` is the variance of the `centre`, in units of the noise's."""

    def ends(noise: Any, error: float, error_df: float) -> Array:
        own, fitted = (
            noise * t_critical(df, level),
            error * t_critical(np.minimum(df, error_df), level),
        )
        reach = sd * np.sqrt(own * own + fitted * fitted * leverage)
        return np.array([centre - reach, centre + reach])

    return doubt.widened(ends, slopes)


def dependent_prediction(
    centre: Array, sd: float, variance: Array, parts: Array, df: Array, level: float
) -> Array:
    """Both ends. The `variance`, over the noise's, is as sure as the sum of its main `parts`."""
    doubts = (parts**2 / np.fmax(df, 1)[:, None]).sum(axis=0)
    reach = sd * np.sqrt(variance) * t_critical(parts.sum(axis=0) ** 2 / doubts, level)
    return np.asarray(centre + _SIDES * reach)


def mean_interval(
    mean: Array,
    errors: Array,
    ends: Sequence[Any],
    df: Any,
    level: float,
    doubt: Doubt = Doubt(),  # noqa: B008
) -> Array:
    """Both ends, from its `errors` on the scale where the `ends` of its range are out of reach."""
    (low, high), factor = ends, Allowance(doubt.scale, doubt.df).factor(level, df)
    reach = _SIDES * errors * t_critical(df, level) * np.where(factor < LEAST_WIDENING, 1, factor)
    return _unstretched(_stretched(mean, low, high) + reach, low, high)


def joint_errors(
    own: Array, moves: Array, among: Array, across: Array, n: float, df: float
) -> Array:
    """Of a mean that a standard error of its response moves by `own`, and of others by `moves`.

    Those have correlations `among` them, and `across` with each row's response.
    """
    variance = own**2 + (moves * (among @ moves + 2 * across * own)).sum(axis=0)
    return np.asarray(np.sqrt(variance * (n / df if df < np.inf else 1)))


def effect_interval(effects: Array, errors: Array, level: float) -> Array:
    """Both ends, with the variances taken as known."""
    return np.asarray(effects + _SIDES * normal_critical(level) * errors)


def family_prediction(
    fitted: Bounded, errors: Array, n: float, df: float, level: float, doubt: Doubt, slopes: Array
) -> Array:
    """Both ends, from the family's own and the linked response's standard `errors`.

    The two reaches add in squares, on a scale where values are nearly symmetric. With Student's t
    for a fitted spread, that is exact for a Gaussian and a lognormal.
    """
    family, at, z = fitted.family, fitted.at, normal_critical(level)
    assert family.response
    name, domain, is_discrete = (
        family.response.parameter,
        family.response.domain,
        family.support.discrete,
    )
    least, most = family.ends({key: each for key, each in at.items() if key != name})
    low, high = np.maximum(least, fitted.floor), np.minimum(most, fitted.ceiling)
    own = fitted.quantile(np.array([[1 - level], [1 + level]]) / 2)

    def scaled(x: Any) -> Array:
        return np.asarray(np.sqrt(x)) if is_discrete else _stretched(x, low, high)

    def unscaled(u: Array) -> Array:
        if is_discrete:
            return np.asarray(np.clip(np.rint(np.maximum(u, 0) ** 2), np.ceil(low), np.floor(high)))
        return _unstretched(u, low, high)

    def middle(shift: Any) -> Array:
        moved = replace(fitted, at={**at, name: domain.bounded(domain.unbounded(at[name]) + shift)})
        return scaled(moved.mean() if is_discrete else moved.quantile(np.array(0.5)))

    def ends(noise: Any, error: float, error_df: float) -> Array:
        centre, stretch = middle(0.0), 1.0 if np.isinf(df) else (n / df) ** 0.5
        # A dispersion that was estimated is as unsure for the noise as for the centre.
        noise_df = error_df if doubt.dispersion > 1 else df
        shifts = stretch * error * t_critical(np.minimum(df, error_df), level) * errors
        moves = np.sort([middle(-shifts), middle(shifts)], axis=0) - centre
        reach = stretch * noise * t_critical(noise_df, level) / z * (scaled(own) - centre)
        # A rare count's own end may lie on the other side of its mean.
        outward = np.where(
            reach * _SIDES < 0, np.abs(moves) - np.abs(reach), np.hypot(reach, moves)
        )
        return unscaled(centre + _SIDES * outward)

    return doubt.widened(ends, slopes)


def _stretched(x: Any, low: Any, high: Any) -> Array:
    """On the scale where the ends of its range are out of reach."""
    above = np.where(low > -np.inf, np.log(x - low), np.where(high < np.inf, 0, x))
    return np.asarray(above - np.where(high < np.inf, np.log(high - x), 0))


def _unstretched(u: Array, low: Any, high: Any) -> Array:
    found = [low + (high - low) / (1 + np.exp(-u)), low + np.exp(u), high - np.exp(-u)]
    return np.asarray(np.select([np.isfinite(high - low), low > -np.inf, high < np.inf], found, u))
