"""Profiles that follow from a law's own facts, with no search."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from mlfit.core.inference.laws import Covariance, Law, Mean, Share, Variance
from mlfit.core.inference.profile_curve import DEPTH, POINTS_A_SIDE, ProfileCurve
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.numerics.critical_values import fall_of, t_critical


def closed_law(solution: Solution, dataset: int, name: str) -> Law | None:
    """That of one parameter of one dataset, if its profile has a closed form."""
    law = solution.parameters[solution.key_of(name)] if name in solution.places else None
    is_gaussian = isinstance(law, Mean | Variance | Covariance) and not np.isinf(law.df).any()
    if not (law and (is_gaussian or isinstance(law, Share))):
        return None
    return law.mapped(lambda each: solution.picked(name, each)[dataset])


def closed_curve(law: Any, level: float, is_adjusted: bool) -> ProfileCurve | None:
    fall, step = partial(_fall, law), 1 / law.n if isinstance(law, Share) else law.error
    df = law.df if is_adjusted else np.inf
    cutoff = float(fall_of(t_critical(df, level), law.n, df)) / 2
    if not (step > 0 and np.isfinite(law.value + step + cutoff)):
        return None
    sides = []
    for sign in (-1, 1):
        ladder = law.value + sign * step * np.geomspace(1e-2, 1e7, 500)
        ladder = np.clip(
            ladder, 0 if getattr(law, "is_variance", False) else law.domain.low, law.domain.high
        )
        beyond = appended(~(fall(ladder[:-1]) < DEPTH * cutoff), True)
        sides.append(np.linspace(law.value, ladder[beyond.argmax()], POINTS_A_SIDE))
    values = np.union1d(*sides)
    falls = fall(values)
    return ProfileCurve(values[np.isfinite(falls)], falls[np.isfinite(falls)], cutoff)


def _fall(law: Law, values: Array) -> Any:
    from scipy.special import rel_entr

    match law:
        case Mean():
            return law.n / 2 * np.log1p(((values - law.value) / law.error) ** 2 / law.df)
        case Share():
            return rel_entr(law.hits, law.n * values) + rel_entr(
                law.n - law.hits, law.n * (1 - values)
            )
        case Covariance() if not law.is_variance:
            # It is one column's variance times the other's slope on it, whose falls add.
            unit = np.sqrt(law.first / law.n) * np.sqrt(law.second / law.n)
            r, ratios = (
                law.value / unit,
                np.exp(np.linspace(-20, 20, 4001) / np.sqrt(law.n))[:, None],
            )
            slopes = law.n / 2 * np.log1p((values / unit / ratios - r) ** 2 / (1 - r * r))
            return (_variance_fall(ratios, law.n) + slopes).min(axis=0)
        case Variance() | Covariance():
            return _variance_fall(values / law.value, law.n)


def _variance_fall(ratios: Array, n: Any) -> Array:
    return np.asarray(n / 2 * (1 / ratios - 1 + np.log(ratios)))
