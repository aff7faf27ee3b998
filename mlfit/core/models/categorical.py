"""The categorical distribution: p[label] = count/n, which is unbiased already."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.data.variables import Labels, Schema, Variable, places
from mlfit.core.inference.correlations import apart
from mlfit.core.inference.drift.bounds import Bounds, share_bounds
from mlfit.core.inference.drift.p_values import Question, share_p_values
from mlfit.core.inference.estimates import (
    Estimate,
    Estimates,
    likelihood_statistics,
    proportion_estimate,
)
from mlfit.core.models.distribution_fit import Density, Truth, as_fit
from mlfit.core.models.estimator import NO_VALUES, Model
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.fits import Entries, Fits
from mlfit.core.results.parameter_names import Names, indexed, split_name
from mlfit.core.results.result import Fit, Result
from mlfit.core.summaries.label_counts import Counts
from mlfit.errors import quoted, require_option
from mlfit.records import dataclass


@dataclass(frozen=True)
class Categorical(Density[Counts]):
    name = "categorical"
    inputs = "labels"
    open_stem = "p"
    described_by = ("levels",)

    smoothing: float = 0.0

    def __post_init__(self) -> None:
        require_option(0 <= self.smoothing < np.inf, "--smoothing must be 0 or more")

    @property
    def penalty(self) -> str | None:
        return f"--smoothing {self.smoothing:g}" if self.smoothing else None

    def summarise(self, block: Block, schema: Schema) -> Counts:
        return Counts.of(block)

    def fit(self, summary: Counts, schema: Schema, level: float | None) -> Fits:
        labels, cells, datasets = schema.x[0].dictionary, summary.segments, summary.field(0)
        order = labels.order_within(summary.field(1), cells)
        codes, counts = summary.field(1)[order], summary.counts[order]
        n, levels = cells.sum(counts), cells.counts
        estimate = self._shares(counts, n[datasets], levels[datasets])
        log_shares = np.log(estimate.value)
        free = np.nan if self.smoothing else levels - 1
        statistics = likelihood_statistics(cells.sum(counts * log_shares), free, n)
        statistics |= {"entropy": -cells.sum(estimate.value * log_shares), "levels": levels}
        shares = Entries(datasets, Names("p", [labels.names], codes), estimate.fields(level))
        fits = Fits(np.full(summary.size, None), [shares]).flagged([(levels == 0, NO_VALUES)])
        return fits.with_statistics(statistics)

    def covariance(self, fit: Fit) -> Array | None:
        return None if self.smoothing else shares_covariance(fit, len(fit.parameters))

    def unseen(self, n: Array) -> Estimate:
        none = np.zeros(len(n))
        return proportion_estimate(none, n).penalised(bool(self.smoothing))

    def estimate(self, summary: Counts, schema: Schema) -> Estimates:
        labels = schema.x[0].dictionary
        table = np.zeros((len(labels), summary.size))
        table[summary.field(1), summary.field(0)] = summary.counts
        n = table.sum(axis=0)
        return Estimates(
            {
                indexed("p", label): self._shares(counts, n, len(labels))
                for label, counts in zip(labels.names, table, strict=True)
            },
            {},
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Counts:
        return restored_counts(fits, schema.x[0].dictionary, 1)

    def model(self, fit: Fit, schema: Schema) -> Shares:
        codes = schema.x[0].dictionary.codes(split_name(name)[1][0] for name in fit.parameters)
        return Shares(codes, np.array([fit.estimate(name) for name in fit.parameters]))

    def truth(self, given: Mapping[str, float]) -> Truth:
        values = dict(given) or {"p[a]": 0.5, "p[b]": 0.5}
        for name, share in values.items():
            stem, indices = split_name(name)
            require_option(
                stem == "p" and len(indices) == 1,
                f"a categorical's parameters are written p[LABEL], not {quoted(name)}",
            )
            require_option(0 <= share <= 1, f"the true {name} must be from 0 to 1")
        total = sum(values.values())
        require_option(abs(total - 1) < 1e-9, f"the true p[...] must add up to 1, not {total:.10g}")
        schema = Schema((Variable("x", Labels()),))
        return Truth(values, schema, self.model(as_fit(values), schema))

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        return {} if self.smoothing else {name: (p, p) for name, p in truth.values.items()}

    def drift(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, question: Question
    ) -> list[dict[str, float]]:
        return share_p_values(pairs, question)

    def change_bounds(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, level: float
    ) -> list[Bounds]:
        return share_bounds(pairs, level)

    def _shares(self, counts: Array, n: Array, levels: Array | int) -> Estimate:
        if not self.smoothing:
            return proportion_estimate(counts, n)
        return Estimate((counts + self.smoothing) / (n + self.smoothing * levels), counts=counts)


@dataclass(frozen=True)
class Shares(Model):
    codes: Array
    shares: Array

    def log_likelihood(self, block: Block) -> Array:
        return np.append(np.log(self.shares), -np.inf)[places(self.codes, block.x[0])]

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        shares = self.shares / self.shares.sum()
        return lambda size: (random.choice(self.codes, size, p=shares),)


def restored_counts(fits: Sequence[Fit | None], labels: Labels, depth: int) -> Counts:
    """The counts that stand beside saved probabilities, whose names hold `depth` labels."""
    cells, counts = [], []
    for index, fit in enumerate(fits):
        for name, entry in fit.parameters.items() if fit else ():
            cells.append([index, *map(labels.code, split_name(name)[1])])
            counts.append(entry["count"])
    fields = np.array(cells, np.int64).reshape(-1, depth + 1).T
    return Counts.from_cells(len(fits), list(fields), np.array(counts, float))


def shares_covariance(fit: Fit, run: int) -> Array | None:
    """From the saved counts, of which each `run` make one total."""
    if len(fit.parameters) > limits.SAVED_COVARIANCE:
        return None
    table = np.array([each["count"] for each in fit.parameters.values()], float).reshape(-1, run)
    shares, totals = table / table.sum(axis=1, keepdims=True), table.sum(axis=1)
    return apart(*((np.diag(p) - np.outer(p, p)) / n for p, n in zip(shares, totals, strict=True)))
