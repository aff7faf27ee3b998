"""The steps of Markov chains, with each chain's two ends so that runs of rows can be joined."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import SEQUENCE, Block
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import MISSING
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.summaries.label_counts import Counts, pack, unpack
from mlfit.records import dataclass


@dataclass(frozen=True)
class Ends:
    """Each chain's first and last state, by its sorted (dataset, sequence) key."""

    chains: Array
    first: Array
    last: Array

    def before(self, chains: Array) -> Array:
        """The last state of each of `chains`, missing for one that has not begun."""
        at = np.searchsorted(self.chains, chains)
        known = appended(self.chains, -1)[at] == chains
        return np.where(known, appended(self.last, MISSING)[at], MISSING)

    def recoded(self, recoding: Recoding) -> Ends:
        (datasets, sequences), (states, *others) = unpack(self.chains, 2), recoding.labels
        chains = pack([recoding.datasets[datasets], others[0][sequences] if others else sequences])
        order = np.argsort(chains)
        return Ends(chains[order], states[self.first[order]], states[self.last[order]])

    def merge(self, later: Ends) -> Ends:
        chains = np.union1d(self.chains, later.chains)
        mine, theirs = np.searchsorted(chains, self.chains), np.searchsorted(chains, later.chains)
        first, last = np.empty((2, len(chains)), np.int64)
        first[theirs], last[mine] = later.first, self.last
        first[mine], last[theirs] = self.first, later.last
        return Ends(chains, first, last)


def previous_states(block: Block, earlier: Ends | None = None) -> tuple[Array, Ends]:
    """The state before each row in its own chain."""
    sequences = block.context.get(SEQUENCE, np.zeros(len(block), np.int64))
    chains = pack([block.segments.ids(), sequences])
    order = np.argsort(chains, kind="stable")
    chains, states = chains[order], block.x[0][order].astype(np.int64)
    starts = np.flatnonzero(np.diff(chains, prepend=-1))
    shifted = np.roll(states, 1)
    ends = Ends(chains[starts], states[starts], np.roll(shifted[starts], -1))
    shifted[starts] = earlier.before(ends.chains) if earlier else MISSING
    previous = np.empty_like(shifted)
    previous[order] = shifted
    return previous, earlier.merge(ends) if earlier else ends


@dataclass(frozen=True)
class Transitions:
    states: Counts
    steps: Counts
    ends: Ends

    @property
    def size(self) -> int:
        return self.states.size

    @staticmethod
    def of(block: Block) -> Transitions:
        previous, ends = previous_states(block)
        states = block.x[0]
        return Transitions(
            Counts.of(Block(block.segments, (states,)).where(states >= 0)),
            Counts.of(
                Block(block.segments, (previous, states)).where((previous >= 0) & (states >= 0))
            ),
            ends,
        )

    def merge(self, later: Transitions) -> Transitions:
        before, after = self.ends.before(later.ends.chains), later.ends.first
        joined = (before >= 0) & (after >= 0)
        cells = [each[joined] for each in (unpack(later.ends.chains, 2)[0], before, after)]
        bridges = Counts.from_cells(0, cells, np.ones(joined.sum()))
        return Transitions(
            self.states.merge(later.states),
            self.steps.merge(later.steps.merge(bridges)),
            self.ends.merge(later.ends),
        )

    def recoded(self, recoding: Recoding) -> Transitions:
        return Transitions(
            self.states.recoded(recoding), self.steps.recoded(recoding), self.ends.recoded(recoding)
        )
