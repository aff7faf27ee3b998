"""Student's t with a location and a scale. As df grows without bound it becomes the Gaussian."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import binned, distinct, quantiles_of
from mlfit.core.data.shards import AnyRows, at_hand, merged
from mlfit.core.distributions.family import POSITIVE
from mlfit.core.distributions.student_t import log_constant
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import Peak, maximise
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI, digamma_rest, trigamma_rest
from mlfit.core.results.result import Notice
from mlfit.core.solvers.family_solver import FamilySolver, searched
from mlfit.core.summaries.moments import Moments

_INFINITE_DF = 1e7
_SURELY_RISING_DF = 200  # past it, tails no heavier than a Gaussian's only gain from more
_COLLAPSED_SCALE = 1e-10
_VALUES_SEARCHED = 1_000  # more are binned until the best start is known
_NEARLY_GAUSSIAN_DF = 3e4  # past it, the limit of the errors is more exact than their formula

_GAUSSIAN_LIMIT = Notice(
    "infinite-limit",
    "the tails are no heavier than a Gaussian's, so df is infinite and the fit is the Gaussian",
)
_COLLAPSED = Notice(
    "collapsed",
    "the scale shrinks to 0 on one value, so the likelihood has no maximum; there are too many ties"
    " or too few values",
)


class Solver(FamilySolver):
    has_many_peaks = True

    def solve(self, rows: AnyRows) -> Solution:
        rows = rows.mapped(distinct)
        moments, n = rows.reduced(Moments.of, merged), rows.n
        sd, light = moments.variance(n)[1], moments.kurtosis <= 3
        low, middle, high = quantiles_of(_ordered(rows), [0.25, 0.5, 0.75]).T
        unit = np.where(high > low, (high - low) / 2, sd)

        def standard(own: Block) -> Block:
            spread = own.segments.spread
            return own.with_values((own.x[0] - spread(middle)) / spread(unit))

        z = rows.mapped(standard)
        gaussian = np.column_stack(
            [(moments.mean - middle) / unit, np.log(sd / unit), np.full(len(n), np.inf)]
        )
        peaks = _peaks(z, gaussian, light)
        best = reduce(Peak.better, peaks)
        limit = -gaussian[:, 1] - LOG_ROOT_TWO_PI - 0.5
        rises = light | np.any([each.point[:, 2] > np.log(_INFINITE_DF) for each in peaks], axis=0)
        infinite = rises & (limit >= best.value)
        point = np.where(infinite[:, None], gaussian, best.point)
        location, scale = middle + unit * point[:, 0], unit * np.exp(point[:, 1])
        df = np.exp(point[:, 2])
        errors = _relative_errors(df)
        location_error, scale_error, df_error = errors / np.sqrt(n)
        # From how much not knowing df adds to the scale's variance.
        correlation = np.sqrt(1 - (0.5 + 1.5 / df) / errors[1] ** 2)
        parameters = {
            "location": Asymptotic(location, scale * location_error),
            "scale": Asymptotic(scale, scale * scale_error, POSITIVE),
            "df": Asymptotic(df, df * df_error, POSITIVE),
        }
        log_likelihood = n * (np.where(infinite, limit, best.value) - np.log(unit))
        found = searched(parameters, n, log_likelihood, moments.constant, correlation)
        collapsed = ~np.isfinite(log_likelihood) & np.any(
            [each.point[:, 1] < np.log(_COLLAPSED_SCALE) for each in peaks], axis=0
        )
        return replace(
            found,
            errors=[(collapsed, _COLLAPSED), *found.errors],
            warnings=[(infinite, _GAUSSIAN_LIMIT)],
        )


def _ordered(rows: AnyRows) -> Block:
    """Shards are each in order, but a sample of them is not."""
    return rows if isinstance(rows, Block) else distinct(at_hand(rows))


def _peaks(z: AnyRows, gaussian: Array, light: Array) -> list[Peak]:
    """Where searches from several starts end: clustered data gives the likelihood many peaks."""

    def escaped(active: Array, point: Array) -> Array:
        rising = point[:, 2] > np.log(np.where(light[active], _SURELY_RISING_DF, _INFINITE_DF))
        return np.asarray(rising | (point[:, 1] < np.log(_COLLAPSED_SCALE)))

    def climb(rows: AnyRows, start: Array) -> Peak:
        return maximise(lambda active, point: _objective(rows.only(active), point), start, escaped)

    ordered = _ordered(z)
    coarse, starts = binned(ordered, _VALUES_SEARCHED), list(_starts(ordered, gaussian, light))
    first, *others = (climb(coarse, start) for start in starts)
    if coarse is z:
        return [first, *others]
    rival = reduce(Peak.better, others)
    return [
        climb(z, np.where(np.isfinite(first.value)[:, None], first.point, starts[0])),
        climb(z, np.where((rival.value > first.value + 1e-9)[:, None], rival.point, np.nan)),
    ]


def _starts(z: Block, gaussian: Array, light: Array) -> Iterator[Array]:
    """Points of (location, log scale, log df). NaN skips a dataset."""
    ones = np.ones(len(light))
    yield np.outer(ones, [0.0, 0.0, np.log(3.0)])
    yield np.where(light[:, None], np.nan, np.column_stack([gaussian[:, :2], np.log(30 * ones)]))
    # The densest third of the values, where a peak with very heavy tails would sit.
    edges = quantiles_of(z, np.linspace(0, 1, 13))
    widths = edges[:, 4:] - edges[:, :-4]
    centre = edges[np.arange(len(light)), widths.argmin(axis=1) + 2]
    yield np.column_stack([centre, np.log(widths.min(axis=1)), np.log(0.6 * ones)])


def _trigamma_step(df: Array) -> Array:
    """(ν/2)² (ψ′((ν+1)/2) − ψ′(ν/2))"""
    half = df / 2
    return half * ((half * trigamma_rest(half + 0.5) - 0.5) / (half + 0.5) - trigamma_rest(half))


def _terms(x: Array, point: Array) -> Array:
    location, scale, df = point
    z = (x - location) / scale
    square = z * z
    inverse = 1 / (df + square)
    far, pull = square * inverse, z * inverse
    return np.array(
        [np.log1p(square / df), far, far * far, inverse, inverse * far, pull, pull * far]
    )


def _objective(z: AnyRows, point: Array) -> tuple[Array, Array, Array]:
    scale, df = np.exp(point[:, 1:]).T
    sums = z.accumulate(_terms, np.column_stack([point[:, 0], scale, df]))
    logs, far, far2, inverse, inverse_far, pull, pull_far = sums.T / z.n
    digamma_step = df / 2 * (np.log1p(1 / df) - digamma_rest((df + 1) / 2) + digamma_rest(df / 2))
    more = df + 1
    value = log_constant(df) - point[:, 1] - more / 2 * logs
    gradient = [
        more * pull / scale,
        more * far - 1,
        digamma_step - 0.5 + (more * far - df * logs) / 2,
    ]
    with_scale, with_df = 2 * more * (pull - pull_far) / scale, (pull - more * pull_far) / scale
    scale_with_df = far - more * far2
    df_with_df = df * (logs / 2 - far) + more * (far - far2) / 2 - digamma_step - _trigamma_step(df)
    information = [
        [more * (inverse - 2 * inverse_far) / scale**2, with_scale, with_df],
        [with_scale, 2 * more * (far - far2), scale_with_df],
        [with_df, scale_with_df, df_with_df],
    ]
    return value, np.transpose(gradient), np.transpose(information)


def _relative_errors(df: Array) -> Array:
    """From the Fisher information of one value: of location/scale, log scale and log df."""
    scale, cross = 2 * df / (df + 3), -2 * df / ((df + 1) * (df + 3))
    own = -_trigamma_step(df) - df * (df + 5) / (2 * (df + 1) * (df + 3))
    determinant = scale * own - cross * cross
    errors = np.sqrt([(df + 3) / (df + 1), own / determinant, scale / determinant])
    # Not knowing df leaves the scale less certain than a Gaussian's, even in the limit.
    limit = np.sqrt([np.ones_like(df), np.full_like(df, 7 / 6), 2 / 3 * df * df])
    return np.where(df > _NEARLY_GAUSSIAN_DF, limit, errors)
