"""Student's t with a location and a scale. An infinite df is the Gaussian."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.distributions.common import mean_and_deviation, positive, standardised
from mlfit.core.distributions.family import (
    POSITIVE,
    REALS,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import (
    LOG_FAR,
    LOG_ROOT_TWO_PI,
    both_tails,
    log_beta_fraction,
    patched,
    stirling_rest,
)
from mlfit.records import dataclass


@dataclass(frozen=True)
class StudentT(Family):
    name = "student-t"
    parameters = (
        Parameter("location", REALS, 0.0),
        Parameter("scale", POSITIVE, 1.0, is_spread=True),
        Parameter("df", POSITIVE, 5.0, limit=np.inf),
    )
    response = Response("location")

    def log_density(self, x: Array, at: Values) -> Array:
        z = standardised(x, at)
        return np.asarray(_standard_log_density(z, at["df"]) - np.log(at["scale"]))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        from scipy.special import log_ndtr, stdtr

        z, df = standardised(x, at), at["df"]
        distance, limit = np.abs(z), np.isinf(df)
        small = np.log(stdtr(np.where(limit, np.nan, df), -distance))
        small = patched(small, (small < LOG_FAR) & (distance < np.inf), _far_tail, distance, df)
        return both_tails(z < 0, patched(small, limit, log_ndtr, -distance))

    def quantile(self, share: Array, at: Values) -> Array:
        from scipy.special import ndtri, stdtrit

        z = patched(stdtrit(at["df"], share), np.isinf(at["df"]), ndtri, share)
        return np.asarray(at["location"] + at["scale"] * z)

    def draw(self, random: Random, size: int, at: Values) -> Array:
        limit = np.broadcast_to(np.isinf(at["df"]), size)
        z = patched(
            np.empty(size), ~limit, lambda df: random.standard_t(df, (~limit).sum()), at["df"]
        )
        z[limit] = random.standard_normal(limit.sum())
        return np.asarray(at["location"] + at["scale"] * z)

    def start(self, rows: Block) -> Values:
        """From the quartiles, since the moments may not exist."""
        low, middle, high = np.nan_to_num(quantiles_of(distinct(rows), [0.25, 0.5, 0.75]).T)
        scale = np.where(high > low, (high - low) / 1.5, mean_and_deviation(rows)[1])
        return {"location": middle, "scale": positive(scale), "df": np.full(len(middle), 5.0)}

    def mean(self, at: Values) -> Array:
        return np.where(at["df"] > 1, at["location"], np.nan)


def log_constant(df: Any) -> Array:
    """log Γ((ν+1)/2) − log Γ(ν/2) − ½ log νπ, for a finite ν."""
    half = df / 2
    return np.asarray(
        half * np.log1p(1 / df)
        - 0.5
        + stirling_rest(half + 0.5)
        - stirling_rest(half)
        - LOG_ROOT_TWO_PI
    )


def _standard_log_density(z: Array, df: Any) -> Array:
    logs = np.log1p(z * z / df)
    logs = patched(logs, np.isinf(logs), lambda z, df: 2 * np.log(np.abs(z)) - np.log(df), z, df)
    finite = log_constant(df) - (df + 1) / 2 * logs
    return patched(finite, np.isinf(df), lambda z: -z * z / 2 - LOG_ROOT_TWO_PI, z)


def _far_tail(z: Array, df: Any) -> Array:
    """Half of a beta's lower tail, written so that z² may overflow."""
    odds = z * z / df
    fraction = log_beta_fraction(df / 2, 0.5, 1 / (1 + odds), 1 / (1 + 1 / odds))
    return np.asarray(_standard_log_density(z, df) + np.log(z / 2) - fraction)
