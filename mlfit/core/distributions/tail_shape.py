"""The shape that bends a Gumbel into a GEV, and an exponential into a generalised Pareto."""

from typing import Any

import numpy as np

from mlfit.core.distributions.family import Support, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import patched

TAIL_SHAPES = Support(-1.0, np.inf, "numbers above -1")  # below, the likelihood has no maximum

_UNBENT = 1e-17  # a bend smaller than this is lost in rounding


def straightened(z: Array, shape: Any) -> Array:
    """log(1 + shape z) / shape, which is z at shape 0 and infinite beyond the end."""
    bend = shape * z
    logs = np.log1p(np.maximum(bend, -1))
    logs = patched(logs, bend == np.inf, lambda a, b: np.log(abs(a)) + np.log(abs(b)), shape, z)
    return np.where((shape == 0) | (np.abs(bend) < _UNBENT), z, logs / shape)


def bent(y: Array, shape: Any) -> Array:
    """The inverse of `straightened`."""
    bend = shape * y
    return np.where((shape == 0) | (np.abs(bend) < _UNBENT), y, np.expm1(bend) / shape)


def end_of(known: Values, side: int) -> Any:
    """The end that the shape puts above (`side` 1) or below (−1), if all of it is known."""
    if not {"location", "scale", "shape"} <= known.keys():
        return side * np.inf
    end = known["location"] - np.divide(known["scale"], known["shape"])
    return np.where(side * known["shape"] < 0, end, side * np.inf)
