"""What counts as one observation in each comparison, and the scale that it is made on."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.inference.change.differences import (
    Difference,
    quantile_difference,
    typical_difference,
)
from mlfit.core.inference.change.samples import Samples
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.records import dataclass


@dataclass(frozen=True)
class Side:
    """`rows` has the columns value and run, sorted by run and otherwise in the input's order."""

    rows: Block

    @lazy
    def run_begins(self) -> Array:
        runs = self.rows.x[1]
        begins = np.asarray(runs != np.roll(runs, 1))
        begins[self.rows.segments.starts] = True
        return begins

    @lazy
    def runs(self) -> Array:
        return self.count(self.run_begins)

    @lazy
    def run_keys(self) -> Array:
        """Each run with its comparison, as one rising number."""
        keys = self.rows.segments.ids().astype(np.int64) << 32 | self.rows.x[1]
        return np.asarray(keys[self.run_begins])

    def count(self, marked: Array) -> Array:
        return self.rows.segments.sum(marked.astype(np.intp))


@dataclass(frozen=True)
class Design:
    """Rows are `ordered` unless they stand for counts, which have lost their order."""

    old: Side
    new: Side
    ordered: bool = True

    @lazy
    def geometric(self) -> Array:
        return np.asarray(self._lowest > 0)

    @property
    def never_negative(self) -> Array:
        return np.asarray(self._lowest >= 0)

    @lazy
    def within_run(self) -> Array:
        """With one run a side, the rows are the observations."""
        return np.asarray((self.old.runs == 1) & (self.new.runs == 1))

    @lazy
    def shared_runs(self) -> Array:
        shared = np.intersect1d(self.old.run_keys, self.new.run_keys, assume_unique=True)
        return np.bincount(shared >> 32, minlength=len(self.old.runs))

    @lazy
    def paired(self) -> Array:
        most = np.maximum(self.old.runs, self.new.runs)
        return np.asarray((self.shared_runs == most) & (most > 1))

    @lazy
    def smallest_run(self) -> Array:
        """The fewest rows in one observation; 0 where every observation is a row."""
        sides = [Samples(each.n, by) for each, by in self._observations]
        fewest = np.minimum(*(each.segments.min(each.values) for each in sides))
        most = np.maximum(*(each.segments.max(each.values) for each in sides))
        return np.where(most == 1, 0, fewest)

    def typical(self, alpha: float) -> Difference:
        old, new = (Samples(each.typical, by) for each, by in self._observations)
        return typical_difference(old, new, self.paired, self._in_series, alpha)

    def quantile(self, share: float, alpha: float) -> Difference:
        """Each run's quantile is an observation, but single rows only have one between them."""
        old, new = (
            Samples(each.quantile(share), by, self.geometric) for each, by in self._observations
        )
        of_runs = typical_difference(old, new, self.paired, self._in_series, alpha)
        if not (of_rows := self.smallest_run == 0).any():
            return of_runs
        return of_runs.replaced(
            of_rows, quantile_difference(old, new, share, self._in_series, alpha)
        )

    def unscaled(self, found: Difference) -> list[Array]:
        """Old and new in the data's own unit, and exactly so where a side's values are equal."""
        return [
            np.clip(np.where(self.geometric, np.exp(each), np.ldexp(each, self._exponent)), *ends)
            for each, ends in zip((found.old, found.new), self._extremes, strict=True)
        ]

    @property
    def _in_series(self) -> Array:
        return np.asarray(self.within_run & self.ordered)

    @lazy
    def _extremes(self) -> list[tuple[Array, Array]]:
        every = (self.old.rows, self.new.rows)
        return [(rows.segments.min(rows.x[0]), rows.segments.max(rows.x[0])) for rows in every]

    @lazy
    def _lowest(self) -> Array:
        return np.asarray(np.minimum(*(lowest for lowest, _ in self._extremes)))

    @lazy
    def _exponent(self) -> Array:
        """Values that have no logarithm are brought near 1, where their squares are safe."""
        return np.asarray(np.frexp(np.abs(self._extremes).max(axis=(0, 1)))[1])

    @lazy
    def _observations(self) -> list[tuple[Samples, Segments]]:
        """For each side, each observation's scaled rows, and each comparison's observations."""
        sides = []
        for side in self.old, self.new:
            values, spread = side.rows.x[0], side.rows.segments.spread
            plain = np.ldexp(values, -spread(self._exponent))
            scaled = np.where(spread(self.geometric), np.log(values), plain)
            begins = side.run_begins | spread(self.within_run)
            sizes = np.diff(np.flatnonzero(begins), append=len(values))
            counts = side.count(begins)
            rows = Samples(scaled, Segments(sizes), self.geometric.repeat(counts))
            sides.append((rows, Segments(counts)))
        return sides
