"""Fieller's interval for a ratio, on which `check` and `diff` bound a relative change."""

import numpy as np

from mlfit.core.numerics.arrays import Array


def fieller_reaches(residual: Array, slope: Array, baseline: Array) -> Array:
    """How far a ratio's interval runs below and above its estimate; infinite where it has no end.

    At δ from the estimate, the numerator less that ratio of the denominator has the variance
    `residual` + 2δ·`slope` + δ²·`baseline`. Each is in units of (denominator / critical value)².
    """
    room = np.sqrt(slope**2 + residual * (1 - baseline)) + np.array([slope, -slope])
    return np.where(room > 0, residual / room, np.where(residual == 0, 0.0, np.inf))
