"""Sandwich errors, from the spread of the rows' scores. They hold when the family is wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.methods.wald import Wald
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice
from mlfit.core.summaries.qr_factor import require_few_terms


class Robust(Wald):
    needs, reads_rows = "scores", True

    def spread(self, key: Any) -> Array:
        errors = column_norms(self.root())[:, self.solution.columns[key]]
        is_known = np.isfinite(self.solution.parameters[key].value + self.wald_df(key))
        return np.where(is_known, errors, np.nan)

    def wald_df(self, key: Any) -> Any:
        return self._sandwich[1][:, self.solution.columns[key]]

    def correlation(self, index: int, places: Array) -> Array:
        return of_root(self.root()[index][:, places])

    def root(self) -> Array:
        return self._sandwich[0]

    def doubts(self, found: Mapping[Any, Estimate]) -> Flags:
        is_null = np.isnan(self._sandwich[1])
        message = (
            f"what one {'run' if self.asked.run else 'row'} alone determines shows no scatter, "
            "so it has no standard error, interval or p-value"
        )
        has_others = self.solution.n > 1 if self.runs is None else self.runs > 1
        return [(is_null.any(axis=1) & has_others, Notice("no-interval", message, is_note=True))]

    @lazy
    def _sandwich(self) -> tuple[Array, Array]:
        from mlfit.core.inference.sandwich import sandwich
        from mlfit.core.likelihood.linearised import means_alone

        solution = self.solution
        require_few_terms(width := len(solution.places), "parameters")
        root, df = np.zeros((solution.size, width, width)), np.full((solution.size, width), np.nan)
        designs = [
            means_alone(np.arange(width), solution.size),
            *filter(None, [solution.linearised()]),
        ]
        for datasets, rows, influences in self._batches():
            units = len(rows) if self.runs is None else int(self.runs[datasets].sum())
            root[datasets], df[datasets] = sandwich(datasets, rows, influences, designs, units)
        return root, df

    def _batches(self) -> Iterator[tuple[Array, AnyRows, Callable[[Array, Block], Array]]]:
        solution = self.solution
        if solution.rows is not None and solution.influences:
            if len(datasets := np.flatnonzero(~solution.failed)):
                yield datasets, solution.rows.only(datasets), solution.influences
            return
        assert solution.objective
        maximum = solution.objective()
        for datasets, moving in maximum.alike():
            yield (
                datasets,
                maximum.likelihood.rows.only(datasets),
                partial(maximum.influences, moving),
            )


METHOD = Robust
