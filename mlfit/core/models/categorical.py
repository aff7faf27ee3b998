"""The categorical distribution: p[label] = count/n, which is unbiased already."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.variables import Cells, Labels, Schema, Variable, places
from mlfit.core.distributions.family import PROBABILITY, Parameter, Values
from mlfit.core.inference.correlations import apart
from mlfit.core.inference.infer import infer
from mlfit.core.inference.laws import Share
from mlfit.core.inference.solution import Solution
from mlfit.core.models.estimator import Batch, Estimator
from mlfit.core.models.model import Model
from mlfit.core.models.protocols import Truth
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.results.notices import NO_VALUES
from mlfit.core.results.parameter_names import Names, split_name
from mlfit.core.results.result import Fit, counted_entries
from mlfit.core.solvers.family_solver import QUICK, SEARCHED, Theory
from mlfit.core.spec.spec import Asked
from mlfit.core.summaries.label_counts import Counts
from mlfit.errors import quoted, require_option
from mlfit.records import dataclass


class Categorical(Estimator):
    @property
    def inputs(self) -> Cells:
        return "labels"

    def condensed(self, block: Block, schema: Schema) -> Counts:
        return Counts.of(block)

    def batches(self, summary: Counts, rows: Any, schema: Schema) -> Iterator[Batch]:
        """Where only each share's own law is asked for, groups with any labels go as one batch."""
        labels, cells, datasets = schema.x[0].dictionary, summary.segments, summary.field(0)
        order = labels.order_within(summary.field(1), cells)
        codes, counts = summary.field(1)[order], summary.counts[order]

        def together() -> Solution:
            found = self._solution(Names("p", [labels.names], codes), counts, cells)
            return replace(found, owners=datasets, saves_covariance=False)

        if self.spec.asked.is_plain:
            yield np.arange(summary.size), together
            return
        for at in cells.filled[:, None]:
            own = cells.span(at[0])
            yield at, partial(self._of_table, labels, codes[own], counts[None, own])

    def solve(self, summary: Counts, rows: Any, schema: Schema) -> Solution:
        """With a share for every label in the dictionary, as a simulation needs."""
        labels = schema.x[0].dictionary
        every = np.arange(len(labels))
        return self._of_table(labels, every, summary.table(every))

    def _solution(self, names: Names, counts: Array, cells: Segments) -> Solution:
        """`counts` are flat, or (datasets, labels)."""
        smoothing, n, levels = self.spec.model.smoothing, cells.sum(counts.ravel()), cells.counts
        totals = np.repeat(n + smoothing * levels, levels).reshape(counts.shape)
        law = Share(counts + smoothing, totals, counts)
        logs = np.where(law.value > 0, np.log(law.value), 0.0)
        return Solution(
            {names: law},
            n,
            cells.sum((counts * logs).ravel()),
            [(levels == 0, NO_VALUES)],
            statistics={"entropy": -cells.sum((law.value * logs).ravel()), "levels": levels},
            free=levels - 1,
        )

    def _of_table(self, labels: Labels, codes: Array, table: Array) -> Solution:
        from mlfit.core.solvers.shares import with_joint_laws

        cells = Segments(np.full(len(table), len(codes)))
        found = self._solution(Names("p", [labels.names], codes), table, cells)
        return with_joint_laws(found, codes, self.spec.asked)

    def unseen(self, n: Array, level: float) -> Mapping[str, Array]:
        """The fields of a label that none of `n` rows had."""
        none, spec = np.zeros(len(n)), self.spec._replace(asked=Asked())
        found = infer(Solution({"p": Share(none, n, none)}, n, none), spec, level)
        return found.parameters["p"].fields()

    def covariance(self, fit: Fit) -> Array | None:
        if self.spec.model.smoothing or "covariance" in fit.state:
            return super().covariance(fit)
        return shares_covariance(fit, len(counted_entries(fit)))

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Counts:
        return restored_counts(fits, schema.x[0].dictionary, 1)

    def model(self, fit: Fit, schema: Schema) -> Shares:
        return _shares({name: fit.estimate(name) for name in counted_entries(fit)}, schema)

    def parameter(self, name: str) -> Parameter:
        return Parameter(name, PROBABILITY, 0.0)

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
        return Truth(values, schema, _shares(values, schema))

    def expected(self, true: Values, n: int) -> Theory:
        return {name: (p, p) for name, p in true.items()}

    def effort(self) -> tuple[Sequence[int], int]:
        return QUICK if self.spec.asked.is_plain else SEARCHED


def _shares(values: Mapping[str, float], schema: Schema) -> Shares:
    codes = schema.x[0].dictionary.codes(split_name(name)[1][0] for name in values)
    return Shares(codes, np.array(list(values.values())))


@dataclass(frozen=True)
class Shares(Model):
    codes: Array
    shares: Array

    def log_likelihood(self, block: Block) -> Array:
        return appended(np.log(self.shares), -np.inf)[places(self.codes, block.x[0])]

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        shares = self.shares / self.shares.sum()
        return lambda size: (random.choice(self.codes, size, p=shares),)


def restored_counts(fits: Sequence[Fit | None], labels: Labels, depth: int) -> Counts:
    """The counts that stand beside saved probabilities, whose names hold `depth` labels."""
    cells, counts = [], []
    for index, fit in enumerate(fits):
        for name, entry in counted_entries(fit).items() if fit else ():
            cells.append([index, *map(labels.code, split_name(name)[1])])
            counts.append(entry["count"])
    fields = np.array(cells, np.int64).reshape(-1, depth + 1).T
    return Counts.from_cells(len(fits), list(fields), np.array(counts, float))


def shares_covariance(fit: Fit, run: int) -> Array | None:
    """From the saved counts, of which each `run` make one total."""
    if len(fit.parameters) > limits.SAVED_COVARIANCE:
        return None
    table = np.array([each["count"] for each in counted_entries(fit).values()], float).reshape(
        -1, run
    )
    shares, totals = table / table.sum(axis=1, keepdims=True), table.sum(axis=1)
    return apart(*((np.diag(p) - np.outer(p, p)) / n for p, n in zip(shares, totals, strict=True)))
