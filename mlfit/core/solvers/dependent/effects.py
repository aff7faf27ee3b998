"""One term of `--random`, as it falls on the pooled rows of a batch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.data.block import LABEL, SLOPE, Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.parameter_names import indexed
from mlfit.core.spec.random_terms import Term
from mlfit.core.summaries.cells import joint_codes
from mlfit.records import dataclass


def parameter_names(term: Term) -> dict[str, tuple[int, int]]:
    """Each with its cell in the covariance of a label's effects."""
    effects = "intercept", *term.slopes
    names = {
        indexed("variance", term.name, *effects[1:][at - 1 : at]): (at, at)
        for at in range(term.size)
    }
    pairs = ((a, b) for a in range(term.size) for b in range(a + 1, term.size))
    return names | {
        indexed("covariance", term.name, effects[a], effects[b]): (a, b) for a, b in pairs
    }


def label_codes(term: Term, *blocks: Block) -> list[Array]:
    """For the rows of each block: one numbering of the term's labels, dataset after dataset."""
    columns = ([e.segments.ids(), *(e.context[LABEL + n] for n in term.labels)] for e in blocks)
    codes = joint_codes(map(np.concatenate, zip(*columns, strict=True)))
    return np.split(codes, np.cumsum([len(each) for each in blocks[:-1]]))


@dataclass(frozen=True)
class Effects:
    term: Term
    sides: Sequence[Block]  # the rows and, of pairs, the earlier ones

    @lazy
    def codes(self) -> list[Array]:
        return label_codes(self.term, *self.sides)

    @lazy
    def labels(self) -> Segments:
        """How many each dataset has."""
        return Segments(np.diff(self.sides[0].segments.max(self.codes[0]), prepend=-1))

    @lazy
    def members(self) -> Array:
        """A row of each label."""
        members = np.zeros(self.labels.ends[-1], np.intp)
        members[self.codes[0]] = np.arange(len(self.sides[0]))
        return members

    def is_within(self, other: Effects) -> bool:
        return np.array_equal(other.codes[0][self.members][self.codes[0]], other.codes[0])

    @lazy
    def centres(self) -> Array:
        """(datasets, effects): each slope's mean, after a 0 for the intercept."""
        rows = self.sides[0]
        means = (rows.total(rows.context[SLOPE + name]) / rows.n for name in self.term.slopes)
        return np.column_stack([np.zeros(len(rows.n)), *means])

    @lazy
    def units(self) -> Array:
        """The same for the norm of each centred column, in a label of average size."""
        rows = self.sides[0]
        squares = rows.segments.sum(self._centred(rows).T ** 2)
        return np.asarray(np.sqrt(squares / self.labels.counts[:, None]))

    def columns(self, rows: Block) -> Array:
        """(effects, rows), centred and in those units."""
        return np.asarray(self._centred(rows) / rows.segments.spread(self.units).T)

    @lazy
    def to_plain(self) -> Array:
        """(datasets, effects, effects): from those columns' effects to the plain columns'."""
        matrix = np.tile(np.eye(self.term.size), (len(self.centres), 1, 1))
        matrix[:, 0] -= self.centres
        return np.asarray(matrix / self.units[:, None])

    def _centred(self, rows: Block) -> Array:
        weights, centres = rows.row_weights, rows.segments.spread(self.centres).T
        own = np.array([np.ones(len(rows)), *(rows.context[SLOPE + e] for e in self.term.slopes)])
        own[0] = weights > 0
        return np.where(weights > 0, (own - centres) * np.sqrt(weights), own)
