"""Histories of builds: each one's steps, as changes between the stretches on either side."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from mlfit.core.analyses.diff.design import Pairing, Side
from mlfit.core.analyses.diff.samples import Samples
from mlfit.core.analyses.diff.steps import least_p_value, steps_in
from mlfit.core.analyses.diff.verdicts import Question, changes
from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.results.fits import Fits
from mlfit.core.results.result import Notice
from mlfit.records import dataclass

_SHORT = Notice("short-history", "there are too few builds for any step to stand out from chance")
_SURELY_ENOUGH = 100  # builds


@dataclass(frozen=True)
class Histories:
    """A dataset for each, none of them empty, and a row for each of its builds."""

    builds: Block  # their averages, with their codes as runs
    rows_before: Array  # for each build, and then for the end

    @staticmethod
    def of(rows: Block, average: str) -> Histories:
        """By default a build is its typical value, but the mean where there are zeros to count."""
        side, values = Side(rows), rows.x[0]
        sizes = side.run_sizes
        is_positive = rows.segments.min(values) > 0
        logged = np.where(is_positive.repeat(rows.segments.counts), np.log(values), values)
        typical, is_positive = Samples(logged, sizes).average, is_positive.repeat(side.runs)
        found = np.where(
            (is_positive if average == "auto" else average == "typical") & (sizes.counts > 1),
            np.where(is_positive, np.exp(typical), typical),
            Samples(values, sizes, trims=False).average,
        )
        builds = Block(Segments(side.runs), (found,), context={RUN: sizes.first(rows.context[RUN])})
        return Histories(builds, appended(0, sizes.ends))


@dataclass(frozen=True)
class Steps:
    """One for each step, or for a history with none, its likeliest. Places are among all builds."""

    histories: Histories
    owners: Array
    starts: Array
    places: Array
    ends: Array
    p_values: Array
    is_step: Array
    is_short: Array

    @staticmethod
    def of(histories: Histories, alpha: float) -> Steps:
        """Bonferroni's bound shares out alpha among the histories."""
        segments, found, least = histories.builds.segments, [], cache(least_p_value)
        alpha /= len(segments)
        for owner in range(len(segments)):
            own = segments.span(owner)
            places, p_values, is_step = steps_in(histories.builds.x[0][own], alpha)
            edges = [own.start, *(own.start + each for each in places), own.stop]
            is_short = not is_step and least(min(own.stop - own.start, _SURELY_ENOUGH)) >= alpha
            found += [
                (owner, *edges[at : at + 3], each, is_step, is_short)
                for at, each in enumerate(p_values)
            ]
        return Steps(histories, *map(np.array, zip(*found, strict=True)))

    def fits(self, question: Question) -> Fits:
        """Builds are the observations of `diff`, so their autocorrelation widens each interval."""
        before = np.maximum(self.places, self.starts + 1)  # a lone build stands on both sides
        old, new = self._side(self.starts, before), self._side(self.places, self.ends)
        found = changes(Pairing(old, new), question, True, (self.p_values, self.is_step))
        rows = self.histories.rows_before
        sizes = {
            "n_old": rows[self.places] - rows[self.starts],
            "n_new": rows[self.ends] - rows[self.places],
            "runs_old": self.places - self.starts,
            "runs_new": self.ends - self.places,
        }
        kept = [each for each in found.statistics if next(iter(each.names)) not in sizes]
        found = replace(found, statistics=(), warnings=()).with_statistics(sizes)
        found = replace(found, statistics=[*found.statistics, *kept])
        return found.flagged(warnings=[(self.is_short, _SHORT)])

    def _side(self, starts: Array, ends: Array) -> Side:
        segments = Segments(ends - starts)
        places = np.arange(segments.ends[-1]) + (starts - segments.starts).repeat(segments.counts)
        values = self.histories.builds.x[0][places]
        return Side(Block(segments, (values,), context={RUN: np.zeros(len(values), np.int64)}))
