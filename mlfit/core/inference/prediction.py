"""Where a new row should lie."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mlfit.core.distributions.family import Family, Support, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.critical_values import normal_critical, t_critical


def gaussian_prediction(
    centre: Array, sd: float, df: float, leverage: Array, level: float
) -> Array:
    """Both ends. `leverage` is the variance of the `centre`, in units of the noise's."""
    reach = t_critical(df, level) * sd * np.sqrt(1 + leverage)
    return np.array([centre - reach, centre + reach])


def family_prediction(family: Family, at: Values, level: float) -> Array:
    return family.quantile(np.array([[1 - level], [1 + level]]) / 2, at)


def confidence_band(
    linked: Callable[[Array], Array], covariance: Array, domain: Support, level: float
) -> Array:
    """By the delta method. `linked` gives the curve, unbounded, after a move of the parameters."""
    steps = 1e-4 * np.sqrt(covariance.diagonal())
    centre = linked(0 * steps)
    slopes = np.nan_to_num([linked(each) - centre for each in np.diag(steps)] / steps[:, None])
    reach = normal_critical(level) * np.sqrt(np.einsum("ir,ij,jr->r", slopes, covariance, slopes))
    return domain.bounded(centre + np.outer([-1, 1], reach))
