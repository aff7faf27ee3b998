"""Draw many datasets from a known truth, fit each one, and measure the estimators' errors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.infer import infer
from mlfit.core.inference.intervals import Interval
from mlfit.core.models.protocols import Truth
from mlfit.core.numerics.arrays import Array, quietly, representable
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.result import Entry, Notice, Result, number
from mlfit.core.summaries.moments import Moments
from mlfit.records import dataclass

_DRAWS_IN_BATCH = 1 << 18
_TRIALS_IN_BATCH = 1 << 14


class Trials(NamedTuple):
    """What is kept of a batch of fits."""

    failed: Array
    estimates: Mapping[str, Estimate]


@dataclass(frozen=True)
class Experiment:
    estimator: Any  # one that is `Simulated`
    truth: Truth
    n: int
    trials: int
    seed: int

    @property
    def _batch_size(self) -> int:
        cost = max(
            self.n * len(self.true if self.truth.inputs else self.truth.schema.x), len(self.true)
        )
        return min(max(_DRAWS_IN_BATCH // cost, 1), _TRIALS_IN_BATCH)

    def datasets(self, batch: int, count: int) -> Block:
        """Each batch has a stream of its own, so neither threads nor other sizes can move it."""
        stream = np.random.SeedSequence(self.seed, spawn_key=(self.n, batch))
        draw = self.truth.model.sampler(np.random.Generator(np.random.SFC64(stream)))
        # A sampler that draws in stages gives other values when asked for fewer.
        whole = draw(max(count, self._batch_size) * self.n)
        drawn = tuple(each[: count * self.n] for each in whole)
        if self.truth.inputs:
            return replace(self.truth.inputs.picked(np.zeros(count, int)), y=drawn)
        return Block(Segments(np.full(count, self.n)), drawn)

    def blocks(self) -> Iterator[Block]:
        size = self._batch_size
        return (
            self.datasets(start // size, min(size, self.trials - start)) for start in self.starts
        )

    @property
    def starts(self) -> range:
        """The first trial of each batch."""
        return range(0, self.trials, self._batch_size)

    @property
    def is_searched(self) -> bool:
        return bool(self.estimator.effort()[1] <= 10_000)

    @lazy
    def true(self) -> dict[str, float]:
        """The true parameters, and then what is derived from them."""
        own, asked = self.truth.values, self.estimator.spec.asked
        if not asked.derived:
            return dict(own)
        from mlfit.core.inference.derivations import Derivations

        quantities = Derivations(
            asked, own, self.truth.distribution or getattr(self.estimator, "distribution", None)
        ).quantities
        return {
            **own,
            **{name: float(np.ravel(each.function(own))[0]) for name, each in quantities.items()},
        }

    def batch(self, level: float | None, start: int, count: int | None = None) -> Trials:
        estimator, schema, size = (
            replace(self.estimator, brief=True),
            self.truth.schema,
            self._batch_size,
        )
        rows = self.datasets(start // size, count or min(size, self.trials - start))
        found = replace(estimator.solve(estimator.condensed(rows, schema), rows, schema), rows=rows)
        estimates = infer(
            found, estimator.spec, level, corrects=estimator.corrects, stems=()
        ).parameters

        def own(name: str) -> Estimate:
            if name in estimates:
                return estimates[name]
            if not estimates:
                return Estimate(np.full(found.size, np.nan))
            whole, part = estimates[found.key_of(name)], partial(found.picked, name)
            interval = whole.interval and Interval(*map(part, whole.interval))
            unbiased = None if whole.unbiased is None else part(whole.unbiased)
            return Estimate(part(whole.value), unbiased, whole.correction, interval=interval)

        return Trials(found.failed, {name: own(name) for name in self.true})

    def batches(self, threads: int, level: float | None = None) -> Iterator[Trials]:
        return in_order(partial(self.batch, level), self.starts, threads)

    @quietly
    def corrected(self) -> set[str]:
        """The parameters whose unbiased form is a thing apart."""
        estimates = (
            replace(self, estimator=replace(self.estimator, corrects=True))
            .batch(None, 0, 1)
            .estimates.items()
        )
        own = (name for name, each in estimates if each.correction not in (None, "not-needed"))
        return {*own, *self.estimator.divisors}

    def measure(self, batches: Iterable[Trials]) -> Result:
        """The average, bias and spread of every estimator, and its intervals' coverage."""
        tally: Moments | None = None
        for outcomes in _pooled(self._outcomes(each) for each in batches):
            finite = np.isfinite(outcomes)
            part = Moments.of(Block(Segments(finite.sum(axis=1)), (outcomes[finite],)), brief=True)
            tally = tally.merge(part) if tally else part
        assert tally is not None
        return self._result(tally)

    def _outcomes(self, trials: Trials) -> Array:
        """A column for each trial that was fitted, and a row for each thing to be averaged.

        The first row is ones, to count them. Then each parameter has ML, unbiased and covered.
        """
        fitted = ~trials.failed
        rows, unknown = [np.ones(len(fitted))], np.full(len(fitted), np.nan)
        for name, true in self.true.items():
            estimate, covered = trials.estimates[name], unknown
            if estimate.interval:
                lower, upper, _ = estimate.interval
                undefined = np.isnan(lower) | np.isnan(upper)
                covered = np.where(undefined, np.nan, (lower <= true) & (true <= upper))
            unbiased = unknown if estimate.unbiased is None else estimate.unbiased
            rows += [estimate.value, unbiased, covered]
        return np.array(rows)[:, fitted]

    def _result(self, tally: Moments) -> Result:
        means = np.where(tally.n > 0, tally.mean, np.nan)
        variances, deviations = tally.variance(tally.n)
        errors = tally.variance(tally.n - 1)[1] / np.sqrt(tally.n)
        theory = self.estimator.expected(self.truth.values, self.n)
        fitted = int(tally.n[0])
        warnings = []
        if failed := self.trials - fitted:
            message = f"{failed:,} of {self.trials:,} fits failed and are left out"
            warnings.append(Notice("failed-fits", message))

        def averaged(row: int, true: float, expected: float, path: str) -> Entry:
            if 0 < tally.n[row] < fitted:
                left_out = fitted - int(tally.n[row])
                message = (
                    f"{path} was infinite or undefined in {left_out:,} fits, which are left out"
                )
                warnings.append(Notice("undefined-estimates", message))
            bias = means[row] - true
            root = np.hypot(deviations[row], bias)
            return {
                "mean": number(means[row]),
                "bias": number(bias),
                "mc_error": number(errors[row]),
                "theory": number(expected),
                "mse": number(representable(variances[row] + bias * bias, root)),
            }

        parameters = {}
        for place, (name, true) in enumerate(self.true.items()):
            ml, unbiased = theory.get(name, (np.nan, np.nan))
            parameters[name] = {
                "true": float(true),
                "coverage": number(means[3 * place + 3]),
                "ml": averaged(3 * place + 1, true, ml, name),
                "unbiased": averaged(3 * place + 2, true, unbiased, f"{name}.unbiased"),
            }
        return Result(
            model=self.estimator.name,
            n=self.n,
            parameters=parameters,
            statistics={"trials": self.trials, "failed": failed, "seed": self.seed},
            warnings=warnings,
            error=None
            if fitted
            else Notice(
                "failed-fits", "every fit failed" + "; try a larger -n" * (not self.truth.inputs)
            ),
        )


def _pooled(outcomes: Iterable[Array]) -> Iterator[Array]:
    """Join small batches, as summarising each by itself would cost more than drawing it."""
    waiting: list[Array] = []
    cells = 0
    for each in outcomes:
        waiting.append(each)
        cells += each.size
        if cells >= _DRAWS_IN_BATCH:
            yield np.hstack(waiting)
            waiting, cells = [], 0
    if waiting:
        yield np.hstack(waiting)
