"""What counts as one observation in each comparison, and the scale that it is made on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.analyses.diff.differences import (
    Difference,
    Grain,
    Observations,
    average_difference,
    quantile_difference,
)
from mlfit.core.analyses.diff.samples import Samples
from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.records import dataclass

_FINE_STEP = 0.01  # of the values' size: where none repeats, their gaps show no clock's tick


@dataclass(frozen=True)
class Side:
    """The rows are sorted by run, and otherwise in the input's order."""

    rows: Block

    @lazy
    def run_begins(self) -> Array:
        runs = self.rows.context[RUN]
        begins = np.asarray(runs != np.roll(runs, 1))
        begins[self.rows.segments.starts] = True
        return begins

    @lazy
    def run_sizes(self) -> Segments:
        return Segments(np.diff(self.run_starts, append=len(self.rows)))

    @lazy
    def run_starts(self) -> Array:
        return np.flatnonzero(self.run_begins)

    @lazy
    def run_keys(self) -> Array:
        """Each run with its comparison, as one rising number."""
        owners = np.searchsorted(self.rows.segments.ends, self.run_starts, "right")
        return np.asarray(owners.astype(np.int64) << 32 | self.rows.context[RUN][self.run_starts])

    @lazy
    def runs(self) -> Array:
        return np.bincount(self.run_keys >> 32)

    @lazy
    def extremes(self) -> tuple[Array, Array]:
        return self.rows.segments.min(self.rows.x[0]), self.rows.segments.max(self.rows.x[0])

    def with_runs(self, kept: Array) -> Side:
        if kept.all():
            return self
        return Side(self.rows.where(kept.repeat(self.run_sizes.counts)))


@dataclass(frozen=True)
class Pairing:
    """Runs are paired where at least four fifths of each side's have a partner."""

    old: Side
    new: Side

    @lazy
    def shared(self) -> Array:
        return np.bincount(self._keys >> 32, minlength=len(self.old.runs))

    @lazy
    def most(self) -> Array:
        return np.asarray(np.maximum(self.old.runs, self.new.runs))

    @lazy
    def paired(self) -> Array:
        return np.asarray((5 * self.shared >= 4 * self.most) & (self.most > 1))

    @property
    def left_out(self) -> Array:
        return np.where(self.paired, self.old.runs + self.new.runs - 2 * self.shared, 0)

    def design(self, ordered: bool) -> Design:
        old, new = (
            side.with_runs(~self.paired.repeat(side.runs) | np.isin(side.run_keys, self._keys))
            for side in (self.old, self.new)
        )
        return Design(old, new, self.paired, ordered)

    @lazy
    def _keys(self) -> Array:
        return np.asarray(np.intersect1d(self.old.run_keys, self.new.run_keys, assume_unique=True))


@dataclass(frozen=True)
class Design:
    """Rows are `ordered` unless they stand for counts, which have lost their order."""

    old: Side
    new: Side
    paired: Array
    ordered: bool
    trims: bool = True  # for typical values; without it, averages are plain means

    @lazy
    def lowest(self) -> Array:
        return np.asarray(np.minimum(self.old.extremes[0], self.new.extremes[0]))

    @lazy
    def geometric(self) -> Array:
        return np.asarray((self.lowest > 0) & self.trims)

    @lazy
    def within_run(self) -> Array:
        """With one run a side, the rows are the observations."""
        return np.asarray((self.old.runs == 1) & (self.new.runs == 1))

    @property
    def fewest_observations(self) -> Array:
        return np.asarray(np.minimum(self._averages.old.n, self._averages.new.n))

    @lazy
    def smallest_run(self) -> Array:
        """The fewest rows in one observation; 0 where every observation is a row."""
        fewest = np.minimum(*(by.min(runs.n) for runs, by in self._runs))
        most = np.maximum(*(by.max(runs.n) for runs, by in self._runs))
        return np.where(self.within_run | (most == 1), 0, fewest)

    @property
    def tied(self) -> Array:
        """Where ties fill the untrimmed middle: of the observations, or of most runs."""
        in_runs = [2 * by.sum(runs.tied.astype(int)) > by.counts for runs, by in self._runs]
        return np.asarray(self._averages.tied | in_runs[0] | in_runs[1])

    def average(self, alpha: float) -> Difference:
        return average_difference(self._averages, alpha)

    def quantile(self, share: float, alpha: float) -> Difference:
        """Each run's quantile is an observation, but single rows only have one between them."""
        sides = self._observed([runs.quantile(share) for runs, _ in self._runs])
        of_runs = average_difference(sides, alpha)
        if not (of_rows := self.smallest_run == 0).any():
            return of_runs
        return of_runs.replaced(of_rows, quantile_difference(sides, share, alpha))

    def unscaled(self, found: Difference) -> list[Array]:
        """Old and new in the data's own unit, and exactly so where a side's values are equal."""
        return [
            np.clip(np.where(self.geometric, np.exp(each), np.ldexp(each, self._exponent)), *ends)
            for each, ends in ((found.old, self.old.extremes), (found.new, self.new.extremes))
        ]

    @lazy
    def _exponent(self) -> Array:
        """Values that have no logarithm are brought near 1, where their squares are safe."""
        return np.asarray(np.frexp(np.abs([*self.old.extremes, *self.new.extremes]).max(axis=0))[1])

    @lazy
    def _rows(self) -> list[Samples]:
        """Each side's, on the scale of the comparison."""
        sides = []
        for rows in self.old.rows, self.new.rows:
            values, spread = rows.x[0], rows.segments.spread
            scaled = np.log(values) if self.geometric.any() else values
            if not self.geometric.all():
                plain = np.ldexp(values, -spread(self._exponent))
                scaled = np.where(spread(self.geometric), scaled, plain)
            sides.append(Samples(scaled, rows.segments, self.geometric, self.trims))
        return sides

    @lazy
    def _runs(self) -> list[tuple[Samples, Segments]]:
        """For each side, each run's rows, and each comparison's runs."""
        sides = []
        for side, rows in zip((self.old, self.new), self._rows, strict=True):
            sizes = side.run_sizes
            runs = replace(rows, segments=sizes, logged=self.geometric.repeat(side.runs))
            sides.append((rows if len(sizes) == len(rows.n) else runs, Segments(side.runs)))
        return sides

    @lazy
    def _averages(self) -> Observations:
        sides = self._observed([runs.average for runs, _ in self._runs])
        if self.trims or not ((self.old.runs == 1) ^ (self.new.runs == 1)).any():
            return sides
        # One freak row moves a lone run's mean, which the other side's runs cannot foretell.
        noise = [by.first(runs.variance / runs.n) * (by.counts == 1) for runs, by in self._runs]
        return replace(sides, lone_noise=np.nansum(noise, axis=0))

    def _observed(self, of_runs: list[Array]) -> Observations:
        """A value for each run, or with one run a side, its rows."""
        sides = []
        for side, rows, own in zip((self.old, self.new), self._rows, of_runs, strict=True):
            by = Segments(np.where(self.within_run, rows.n, side.runs))
            if self.within_run.all():
                sides.append(rows)
                continue
            are_rows = self.within_run.repeat(by.counts)
            values = np.empty(len(are_rows))
            values[are_rows] = rows.values[self.within_run.repeat(rows.n)]
            values[~are_rows] = own[~self.within_run.repeat(side.runs)]
            sides.append(replace(rows, values=values, segments=by))
        in_series = self.within_run & self.ordered & ~(sides[0].is_tally & sides[1].is_tally)
        return Observations(sides[0], sides[1], self.paired, in_series, lambda: self._grain)

    @lazy
    def _grain(self) -> Grain:
        old, new = self._rows
        gaps, repeats = zip(old.spacing, new.spacing, strict=True)
        within, is_coarse = np.minimum(*gaps), np.logical_or(*repeats)
        between = np.abs(old.segments.min(old.values) - new.segments.min(new.values))
        step = np.where(between > 0, np.minimum(within, between), within)
        sizes = (each.segments.sum(np.abs(each.values)) / each.n for each in (old, new))
        fine = _FINE_STEP * np.where(self.geometric, 1, np.maximum(*sizes))
        step = np.where(is_coarse, step, np.minimum(step, fine))
        step[np.isinf(within)] = 0
        return Grain(step, step / np.minimum(old.n, new.n), is_coarse)
