"""A weighted sum of Gaussians. The weights add up to 1."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.distributions.common import bisected_quantile, mean_and_deviation, positive
from mlfit.core.distributions.family import (
    POSITIVE,
    REALS,
    UNIT_INTERVAL,
    Family,
    Parameter,
    Random,
    Values,
)
from mlfit.core.numerics.arrays import Array, log_sum_exp
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI, split_tails
from mlfit.records import dataclass

STEMS = ("weight", "mean", "variance")


@dataclass(frozen=True)
class Mixture(Family):
    name = "mixture"

    components: int = 2

    @lazy
    def parameters(self) -> Sequence[Parameter]:
        """By default equal parts, four deviations apart."""
        k = int(self.components)
        domains = (UNIT_INTERVAL if k > 1 else POSITIVE, REALS, POSITIVE)
        defaults = ([1 / k] * k, [4.0 * place for place in range(k)], [1.0] * k)
        return tuple(
            Parameter(
                name,
                domain,
                default,
                kind="share" if stem == "weight" else "smooth",
                is_spread=stem == "variance",
            )
            for stem, domain, each in zip(STEMS, domains, defaults, strict=True)
            for name, default in zip(self.names(stem), each, strict=True)
        )

    def names(self, stem: str) -> list[str]:
        return [f"{stem}[{place}]" for place in range(1, int(self.components) + 1)]

    def log_density(self, x: Array, at: Values) -> Array:
        parts = zip(*(map(at.__getitem__, self.names(stem)) for stem in STEMS), strict=True)
        logs = [
            np.log(weight / (sd := np.sqrt(variance))) - ((x - mean) / sd) ** 2 / 2
            for weight, mean, variance in parts
        ]
        top = np.maximum(reduce(np.maximum, logs), -np.finfo(float).max)
        return np.asarray(
            np.log(sum(np.exp(each - top) for each in logs)) + (top - LOG_ROOT_TWO_PI)
        )

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        values = self._listed(at)
        weights, means, _ = _stacked(*values)
        is_low = x < (weights * means).sum(axis=-1)
        return split_tails(is_low, partial(_log_tail, 1), partial(_log_tail, -1), x, *values)

    def quantile(self, share: Array, at: Values) -> Array:
        from scipy.special import ndtr

        weights, means, deviations = _stacked(*self._listed(at))

        def reaches(x: Array) -> Array:
            return np.asarray(
                (ndtr((x[..., None] - means) / deviations) * weights).sum(-1) >= share
            )

        low, high = (means - 40 * deviations).min(axis=-1), (means + 40 * deviations).max(axis=-1)
        return bisected_quantile(reaches, share, low, high, whole=False)

    def draw(self, random: Random, size: int, at: Values) -> Array:
        weights, means, deviations = _stacked(*self._listed(at))
        edges = np.cumsum(weights / weights.sum(axis=-1, keepdims=True), axis=-1)
        chosen = (edges / edges[..., -1:] <= random.random(size)[:, None]).sum(axis=-1)
        shape, at_chosen = (size, edges.shape[-1]), (np.arange(size), chosen)
        mean, sd = (np.broadcast_to(each, shape)[at_chosen] for each in (means, deviations))
        return np.asarray(random.normal(mean, sd))

    def start(self, rows: Block) -> Values:
        """Equal parts at evenly spaced quantiles, nudged apart in case those are tied."""
        k, sd = int(self.components), mean_and_deviation(rows)[1]
        shares = (np.arange(k) + 0.5) / k
        means = np.nan_to_num(
            quantiles_of(distinct(rows), shares).T + np.outer(shares - 0.5, sd / 10)
        )
        values = [*np.full(means.shape, 1 / k), *means, *[positive((sd / k) ** 2)] * k]
        return {each.name: value for each, value in zip(self.parameters, values, strict=True)}

    def parts(self, x: Array, at: Values) -> Mapping[str, Array]:
        weights, means, deviations = _stacked(*self._listed(at))
        logs = np.log(weights / deviations) - ((x[:, None] - means) / deviations) ** 2 / 2
        return dict(zip(self.names("p"), np.exp(logs.T - log_sum_exp(logs)), strict=True))

    def canonical(self, at: Values) -> Values:
        """The components by rising mean."""
        values = np.stack(np.broadcast_arrays(*self._listed(at)))
        by_stem = values.reshape(len(STEMS), int(self.components), *values.shape[1:])
        order = np.argsort(by_stem[1:2], axis=1, kind="stable")
        ordered = np.take_along_axis(by_stem, order, axis=1).reshape(values.shape)
        return {**at, **{each.name: v for each, v in zip(self.parameters, ordered, strict=True)}}

    def _listed(self, at: Values) -> list[Any]:
        return [at[each.name] for each in self.parameters]


def _stacked(*values: Any) -> tuple[Array, Array, Array]:
    """The weights, means and deviations, with the components on the last axis."""
    weights, means, variances = np.split(np.stack(np.broadcast_arrays(*values), -1), 3, -1)
    return weights, means, np.sqrt(variances)


def _log_tail(sign: int, x: Array, *values: Any) -> Array:
    from scipy.special import log_ndtr

    weights, means, deviations = _stacked(*values)
    z = (np.expand_dims(x, -1) - means) / deviations
    return log_sum_exp(np.log(weights) + log_ndtr(sign * z))
