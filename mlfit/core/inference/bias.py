"""The first-order bias of any regular fit, and of a function of its parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows
from mlfit.core.data.thinning import thinned
from mlfit.core.distributions.family import Family
from mlfit.core.inference.adjustments import restricted
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.observations import Observations
from mlfit.core.likelihood.skew import Skew
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import diagonal, inverse_root
from mlfit.core.results.result import Notice
from mlfit.core.search.frames import longest_steps, wanted_bend
from mlfit.core.search.maximum import Maximum, maximum_at
from mlfit.core.spec.spec import Seen
from mlfit.records import dataclass

_STEP = 0.03  # of one row's own standard error, so that a third difference is far above rounding
_CELLS_AT_ONCE, _ROWS_AT_ONCE, _MUCH_WORK = 1 << 18, 1 << 17, 1e8
_MOST_REFITS = 50
_REASONS = {
    "rough": "the likelihood has corners or edges",
    "mixture": "a mixture's likelihood is not regular",
    "many": f"it has over {limits.CORRECTED_SCALARS} parameters besides coefficients",
    "limit": "an estimate lies on a boundary",
    "wild": "the correction would be larger than so few rows can support",
}


def corrected(solution: Solution, seen: Seen) -> Solution:
    """With a bias for each estimate that its solver gave none, or a note on why there is none."""
    keys = [
        key
        for key, each in solution.parameters.items()
        if isinstance(each, Asymptotic) and each.bias is None
    ]
    if not (keys and solution.objective) or solution.failed.all():
        return solution
    maximum, laws = solution.objective(), dict[Any, Any](solution.parameters)
    parameters, reasons = maximum.likelihood.map, np.full(solution.size, "", object)
    if len(parameters.rough) or not (np.ndim(solution.has_peak) or solution.has_peak):
        reasons[:] = "rough"
    elif parameters.has_shares or len(parameters.searched) > limits.CORRECTED_SCALARS:
        reasons[:] = "mixture" if parameters.has_shares else "many"
    else:
        is_gaussian = bool(solution.family and solution.family.is_gaussian and seen.is_plain)
        own = (
            parameters.spreads
            if is_gaussian and parameters.formulas and parameters.centre_names
            else []
        )
        by_reml = set(own) & set(keys) if set(own).isdisjoint(parameters.centre_names) else set()
        biases = np.zeros((solution.size, len(parameters.names)))
        is_even = bool(by_reml) and parameters.has_linear_centre
        if not is_even:
            biases, reasons = _Expansion(solution, maximum, seen).checked()
        if by_reml:
            places = [solution.places[name] for name in by_reml]
            biases[:, places] = _gaps_to_reml(solution, maximum)[:, places]
        for key in keys:
            bias = biases[:, solution.columns[key]]
            laws[key] = replace(
                laws[key],
                bias=0 if is_even and key not in by_reml else bias,
                by="reml" if key in by_reml else "first-order",
            )
            reasons[np.isnan(np.atleast_2d(bias.T)).any(axis=0) & (reasons == "")] = "wild"
    notes = [
        (
            (reasons == name) & (solution.has_peak | (name == "rough")),
            Notice(
                "no-correction",
                f"not every estimate has an unbiased form, as {words}",
                is_note=True,
            ),
        )
        for name, words in _REASONS.items()
    ]
    return replace(solution, parameters=laws, warnings=[*solution.warnings, *notes])


def _gaps_to_reml(solution: Solution, maximum: Maximum) -> Array:
    """With many rows the gap is so slight that a sample, weighted as they all are, shows it."""
    likelihood, family, rows = maximum.likelihood, solution.family, maximum.likelihood.rows
    assert family
    if (sample := thinned(rows)) is not rows:
        own = replace(likelihood, rows=sample.scaled(rows.n / sample.n))
        near = maximum_at(own, maximum.peak.point, solution.failed, is_exact=False)
        gaps = likelihood.map.table(near.peak.point) - _reml(near, family, ~solution.failed)
        if np.isfinite(gaps[~solution.failed]).all():
            return np.asarray(gaps)
    return np.asarray(solution.table() - _reml(maximum, family, ~solution.failed))


def _reml(maximum: Maximum, family: Family, wanted: Array) -> Array:
    """The peak of Cox and Reid's likelihood, with the leverages taken again until they settle."""
    for _ in range(_MOST_REFITS):
        before = maximum.peak.point
        found = restricted(maximum, family, wanted)
        maximum = replace(found, likelihood=maximum.likelihood)
        errors = np.linalg.norm(found.root, axis=2)
        if not (np.abs(maximum.peak.point - before) > 1e-7 * errors).any():
            break
    is_settled = ~(np.abs(maximum.peak.point - before) > 1e-4 * errors).any(axis=1, keepdims=True)
    return np.where(is_settled, maximum.likelihood.map.table(maximum.peak.point), np.nan)


@dataclass(frozen=True)
class _Expansion:
    """Cox and Snell's."""

    solution: Solution
    maximum: Maximum
    seen: Seen

    def checked(self) -> tuple[Array, Array]:
        """(datasets, parameters), with the reasons for those that are NaN.

        A correction is sound only if it stays in the region that the likelihood allows.
        """
        solution, likelihood = self.solution, self.maximum.likelihood
        parameters, values, biases = likelihood.map, solution.table(), self._biases()
        reasons = np.where(np.isfinite(self.maximum.peak.point).all(axis=1), "", "limit").astype(
            object
        )
        for each in parameters.estimated[
            len(parameters.centre_names) * bool(parameters.predictor) :
        ]:
            value, bias = values[:, (at := solution.places[each.name])], biases[:, at]
            # An estimate that is now and then infinite has no mean for an expansion to reach.
            # A spread's own bias then rests on the same failed expansion.
            is_wild = ~each.domain.holds(value - bias) | (
                (each.limit == np.inf) & (np.abs(bias) > value / 3)
            )
            biases[is_wild, at] = np.nan
            for name in parameters.spreads if each.limit == np.inf else ():
                biases[is_wild, solution.places[name]] = np.nan
        moved = dict(zip(solution.places, (values - np.nan_to_num(biases)).T, strict=True))
        falls = self.maximum.peak.value - likelihood.values(
            np.arange(solution.size), parameters.point(moved, solution.size)
        )
        free = len(parameters.free)
        biases[~(2 * falls < free + 6 * np.sqrt(free) + 4 + 1e3 * self.maximum.peak.rounding)] = (
            np.nan
        )
        return biases, reasons

    def _biases(self) -> Array:
        maximum, parameters = self.maximum, self.maximum.likelihood.map
        point, first = maximum.peak.point.copy(), len(parameters.coefficients)
        for at, each in enumerate(parameters.searched, first):
            if each.regular_from > -np.inf and not self.seen.is_ranged:
                point[:, at] = np.maximum(point[:, at], each.domain.unbounded(each.regular_from))
        found, variances = np.full(point.shape, np.nan), np.zeros(point.shape)
        for datasets in self._batches():
            frame, information = self._frames(datasets)
            basis = maximum.likelihood.basis(frame, parameters.free)
            inverse, pulls = self._sums(datasets, point[datasets], frame, information)
            found[datasets] = (basis @ inverse @ pulls[:, :, None])[:, :, 0]
            variances[datasets, first:] = diagonal(
                basis[:, first:] @ inverse @ basis[:, first:].swapaxes(1, 2)
            )
        # A link bends an estimate's scatter into a bias of its own.
        for at, link in enumerate(parameters.links[first:], first):
            if link.is_bounded:
                share = (link.bounded(point[:, at]) - link.low) / (link.high - link.low)
                found[:, at] += (1 - 2 * np.nan_to_num(share, nan=1)) * variances[:, at] / 2
        return np.asarray((parameters.slopes(point) @ found[:, :, None])[:, :, 0])

    def _batches(self) -> Iterator[Array]:
        """The datasets at no limit: each large one alone, and the others by the batch."""
        counts, free = (
            self.maximum.likelihood.rows.segments.counts,
            len(self.maximum.likelihood.map.free),
        )
        for datasets, moving in self.maximum.alike():
            if len(moving) == free:
                sizes = counts[datasets] * (free + len(self.maximum.likelihood.slots(moving)) ** 3)
                is_alone = (sizes > _CELLS_AT_ONCE) | (counts[datasets] > _CELLS_AT_ONCE // 8)
                ends = (
                    (np.diff(np.cumsum(sizes) // _CELLS_AT_ONCE) > 0) | is_alone[1:] | is_alone[:-1]
                )
                yield from np.split(datasets, np.flatnonzero(ends) + 1)

    def _frames(self, datasets: Array) -> tuple[Array, Array]:
        """With steps that suit one row, and the observed information in their units."""
        maximum, likelihood = self.maximum, self.maximum.likelihood
        moving, peak = likelihood.map.free, maximum.peak[datasets]
        frame, slots = maximum.frame(datasets, moving), likelihood.slots(moving)
        longest = longest_steps(likelihood, datasets, peak.point)[:, slots]
        room = 1 / np.abs(frame / longest[:, :, None]).max(axis=1)
        wanted = _STEP * np.sqrt(likelihood.rows.n[datasets] / wanted_bend(peak.size))[:, None]
        factors = 2 ** np.floor(np.log2(np.minimum(wanted, np.maximum(room, 1))))
        own = factors[
            :, np.searchsorted(slots, np.maximum(moving - len(likelihood.map.coefficients) + 1, 0))
        ]
        return frame * factors[:, None], peak.information[:, moving[:, None], moving] * own[
            :, None
        ] * own[:, :, None]

    def _sums(
        self, datasets: Array, point: Array, frame: Array, observed: Array
    ) -> tuple[Array, Array]:
        """The information's inverse, and the pulls. Many rows lend a fair sample."""
        likelihood, family = self.maximum.likelihood, self.solution.family
        rows: AnyRows = likelihood.rows.only(datasets)
        half, share = inverse_root(observed), np.ones((len(datasets), 1))
        if (sample := thinned(rows)) is not rows:
            moving, own = likelihood.map.free, (sample.n / rows.n)[:, None]
            seen = (
                likelihood.of_rows(datasets, sample)
                .measure(np.arange(len(datasets)), point, frame, moving, False)
                .information
            )
            ratios = np.linalg.eigvalsh(np.nan_to_num(half.swapaxes(1, 2) @ seen @ half)) / own
            if (np.abs(np.log(ratios)) < 0.4).all():
                rows, share = sample, own
        observations = family and Observations(family, self.seen)
        skew: Callable[..., Any] = self.solution.skew or partial(
            _skew, likelihood.of_rows(datasets, rows), observations
        )
        is_light = len(rows) * float(len(likelihood.map.coefficients)) ** 2 <= _MUCH_WORK
        if isinstance(rows, Block) and family and is_light and not self.seen.is_ranged:
            whole = skew(point, frame, rows)
            half = inverse_root(whole.information() / share[:, :, None])
            return (inverse := half @ half.swapaxes(1, 2)), whole.pulls(inverse) / share
        inverse = half @ half.swapaxes(1, 2)

        def pulls(shard: Block) -> Array:
            """They add up over the rows, so a large dataset needs room for only a piece."""
            is_large = len(datasets) == 1 and len(shard) > _ROWS_AT_ONCE
            pieces = (each for _, each in shard.pieces(_ROWS_AT_ONCE)) if is_large else [shard]
            return np.asarray(sum(skew(point, frame, each).pulls(inverse) for each in pieces))

        return inverse, rows.reduced(pulls) / share


def _skew(likelihood: Any, seen: Any, point: Array, frame: Array, rows: Block) -> Skew:
    return Skew(replace(likelihood, rows=rows), seen, point, frame)
