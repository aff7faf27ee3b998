"""The categorical distribution: p[label] = count/n, which is unbiased already."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Labels, Schema, Variable, places
from mlfit.core.inference.drift.p_values import Question, share_p_values
from mlfit.core.inference.estimates import (
    Estimate,
    Estimates,
    likelihood_statistics,
    proportion_estimate,
)
from mlfit.core.models.distribution_fit import Density, Truth, as_fit
from mlfit.core.models.estimator import NO_VALUES, Model, require_option
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.parameter_names import indexed, split_name
from mlfit.core.results.result import Fit, Result, numbers
from mlfit.core.summaries.label_counts import Counts
from mlfit.errors import quoted


@dataclass(frozen=True)
class Categorical(Density[Counts]):
    name = "categorical"
    inputs = "labels"

    smoothing: float = 0.0

    def __post_init__(self) -> None:
        require_option(0 <= self.smoothing < np.inf, "--smoothing must be 0 or more")

    @property
    def penalty(self) -> str | None:
        return f"--smoothing {self.smoothing:g}" if self.smoothing else None

    def summarise(self, block: Block, schema: Schema) -> Counts:
        return Counts.of(block)

    def fit(self, summary: Counts, schema: Schema, level: float | None) -> list[Fit]:
        labels, cells, counts = schema.x[0].dictionary, summary.segments, summary.counts
        n, levels, datasets = cells.sum(counts), cells.counts, summary.field(0)
        estimate = self._shares(counts, n[datasets], levels[datasets])
        log_shares = np.log(estimate.value)
        free = np.nan if self.smoothing else levels - 1
        statistics = likelihood_statistics(cells.sum(counts * log_shares), free, n)
        statistics["entropy"] = -cells.sum(estimate.value * log_shares)
        columns = {name: numbers(values) for name, values in statistics.items()}
        entries, codes = estimate.entries(level), summary.field(1)

        def fit_of(index: int, start: int, end: int) -> Fit:
            order = start + labels.order(codes[start:end])
            cells = zip(labels.named(codes[order]), order.tolist(), strict=True)
            return Fit(
                parameters={indexed("p", label): entries[cell] for label, cell in cells},
                statistics={name: each[index] for name, each in columns.items()}
                | {"levels": end - start},
            )

        spans = enumerate(zip(cells.starts.tolist(), cells.ends.tolist(), strict=True))
        return [fit_of(i, a, b) if b > a else Fit(error=NO_VALUES) for i, (a, b) in spans]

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
