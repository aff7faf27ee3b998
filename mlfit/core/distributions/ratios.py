"""The logarithm of a ratio, for likelihoods that are evaluated on large arrays."""

from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import patched


def log_quotient(x: Any, base: Any) -> Array:
    """log(x / base) to full precision, in one logarithm: of the larger over the smaller."""
    difference = np.subtract(x, base, dtype=float)
    logs = np.asarray(np.minimum(x, base, dtype=float))
    np.abs(np.divide(difference, logs, out=logs), out=logs)
    np.log1p(logs, out=logs)
    overflowed = logs == np.inf
    np.copysign(logs, difference, out=logs)
    return patched(logs, overflowed, lambda a, b: np.log(a) - np.log(b), x, base)
