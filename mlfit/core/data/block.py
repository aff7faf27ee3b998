"""A block of rows, sorted into the datasets of a batch.

A dataset is one group of `-g`, or one trial of a simulation. Everything computed from a block
has the datasets on its leading axis.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.records import dataclass

T = TypeVar("T")

_PIECE_ROWS = 1 << 15  # small enough for a calculation's temporaries to stay in cache

# The roles in a block's context. No formula can spell these, so its columns go by their own names.
HIGH, FLOOR, CEILING, RUN, SEQUENCE = " high", " floor", " ceiling", " run", " sequence"
LABEL, SLOPE = " label ", " slope "  # of --random, each followed by its column's name


@dataclass(frozen=True)
class Segments:
    """How many consecutive rows belong to each dataset. Some may have none."""

    counts: Array

    @staticmethod
    def sorting(ids: Array, size: int) -> tuple[Array, Segments]:
        """The stable order that gathers rows by their dataset `ids`, and its segments."""
        # numpy radix-sorts only 8 and 16 bits, so wider ids take two passes.
        order = np.argsort(ids.astype(np.uint8 if size < 256 else np.uint16), kind="stable")
        if size > 1 << 16:
            order = order[np.argsort((ids[order] >> 16).astype(np.uint16), kind="stable")]
        return order, Segments(np.bincount(ids, minlength=size))

    def __len__(self) -> int:
        return len(self.counts)

    @lazy
    def ends(self) -> Array:
        return np.cumsum(self.counts)

    @lazy
    def starts(self) -> Array:
        return np.subtract(self.ends, self.counts)

    @lazy
    def filled(self) -> Array:
        return np.flatnonzero(self.counts)

    def ids(self) -> Array:
        """The dataset of each row."""
        return np.repeat(np.arange(len(self)), self.counts)

    def span(self, dataset: int) -> slice:
        return slice(int(self.starts[dataset]), int(self.ends[dataset]))

    def spread(self, per_dataset: Array) -> Array:
        """Each row's entry of `per_dataset`, or something that broadcasts to it."""
        return per_dataset if len(self) == 1 else np.repeat(per_dataset, self.counts, axis=0)

    def sum(self, values: Array) -> Array:
        return self._reduce(np.add, values)

    def dot(self, a: Array, b: Array) -> Array:
        """`sum(a * b)`, a little less exactly and, for one dataset, in half the time."""
        return np.einsum("i,i", a, b)[None] if len(self) == 1 else self.sum(a * b)

    def min(self, values: Array) -> Array:
        return self._reduce(np.minimum, values)

    def max(self, values: Array) -> Array:
        return self._reduce(np.maximum, values)

    def running(self, values: Array) -> Array:
        """Each dataset's own cumulative sum, which no other's size can round away."""
        if len(self.filled) < 2:
            return np.cumsum(values)
        totals = np.empty_like(values)
        for datasets, stack in self.stacks(values[None]):
            rows = np.repeat(np.isin(np.arange(len(self)), datasets), self.counts)
            inside = np.arange(stack.shape[2]) < self.counts[datasets, None]
            totals[rows] = np.cumsum(stack[:, 0], axis=1)[inside]
        return totals

    def first(self, values: Array) -> Array:
        return self._scatter(values[self.starts[self.filled]])

    def last(self, values: Array) -> Array:
        return self._scatter(values[self.ends[self.filled] - 1])

    def stacks(self, columns: Array) -> Iterator[tuple[Array, Array]]:
        """Datasets of like size, with their part of (k, rows) `columns` as (datasets, k, rows).

        Zeros pad the shorter ones, which changes neither a QR factor nor a cross product.
        """
        if len(self.filled) == 1:
            yield self.filled, columns[None]
            return
        padded = np.pad(columns, ((0, 0), (0, 1)))
        classes = np.frexp(self.counts[self.filled])[1]
        for each in np.unique(classes):
            datasets = self.filled[classes == each]
            steps = np.arange(self.counts[datasets].max())
            rows = np.where(
                steps < self.counts[datasets, None], self.starts[datasets, None] + steps, -1
            )
            yield datasets, padded[:, rows].swapaxes(0, 1)

    def times(self, matrices: Array, columns: Array) -> Array:
        """Each dataset's matrix times its part of the (k, rows) `columns`."""
        if len(self.filled) == 1:
            return np.asarray(matrices[self.filled[0]] @ columns)
        products = np.empty((matrices.shape[1], columns.shape[1]))
        for datasets, stack in self.stacks(columns):
            steps = np.arange(stack.shape[2])
            inside = steps < self.counts[datasets, None]
            rows = (self.starts[datasets, None] + steps)[inside]
            products[:, rows] = (matrices[datasets] @ stack).swapaxes(0, 1)[:, inside]
        return products

    def _reduce(self, operation: np.ufunc, values: Array) -> Array:
        return self._scatter(operation.reduceat(values, self.starts[self.filled], axis=0))

    def _scatter(self, of_filled: Array) -> Array:
        """Entries for every dataset, zero for the empty ones."""
        if len(of_filled) == len(self):
            return of_filled
        every = np.zeros((len(self), *of_filled.shape[1:]), of_filled.dtype)
        every[self.filled] = of_filled
        return every


@dataclass(frozen=True)
class Block:
    """Columns by role: floats for numbers, integer codes for labels.

    A model is of the targets `y` given the inputs `x`, or of `x` itself where there is no target.
    """

    segments: Segments
    x: tuple[Array, ...]
    y: tuple[Array, ...] = ()
    weights: Array | None = None
    context: Mapping[str, Array] = field(default_factory=dict)

    @staticmethod
    def single(
        x: tuple[Array, ...], y: tuple[Array, ...] = (), weights: Array | None = None
    ) -> Block:
        """A batch of one dataset."""
        return Block(Segments(np.array([max(map(len, x + y), default=0)])), x, y, weights)

    def __len__(self) -> int:
        return int(self.segments.ends[-1]) if len(self.segments) else 0

    @property
    def modelled(self) -> Array:
        """Of a model of one column. For a row that is a range, this is its lower end."""
        return (self.y or self.x)[0]

    @property
    def columns(self) -> tuple[Array, ...]:
        return (*self.x, *self.y, *self.context.values())

    def with_columns(
        self, columns: Iterable[Array], segments: Segments, weights: Array | None
    ) -> Block:
        """Other columns in the same roles."""
        rest = iter(columns)
        x, y = tuple(islice(rest, len(self.x))), tuple(islice(rest, len(self.y)))
        return Block(segments, x, y, weights, dict(zip(self.context, rest, strict=True)))

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @lazy
    def has_fractions(self) -> Array:
        """For each dataset, whether its weights are precisions and not counts."""
        if self.weights is None:
            return np.zeros(len(self.segments), bool)
        return self.segments.max(self.weights != np.floor(self.weights))

    @lazy
    def copies(self) -> Array:
        """How many independent rows each one stands for."""
        return np.where(self.segments.spread(self.has_fractions), 1.0, self.row_weights)

    def scaled(self, factors: Array) -> Block:
        """With each dataset's weights multiplied."""
        weights = self.row_weights * self.segments.spread(factors)
        return Block(self.segments, self.x, self.y, weights, self.context)

    def weighted(self, values: Array) -> Array:
        """Each row of `values` times its weight."""
        if self.weights is None:
            return values
        return np.multiply(values, self.weights.reshape(-1, *[1] * (values.ndim - 1)))

    def total(self, values: Array) -> Array:
        """The weighted sum of `values` in each dataset."""
        return self.segments.sum(self.weighted(values))

    @lazy
    def n(self) -> Array:
        """The total weight of each dataset."""
        if self.weights is None:
            return self.segments.counts.astype(float)
        return self.segments.sum(self.weights)

    def __sizeof__(self) -> int:
        return sum(each.nbytes for each in (*self.columns, self.weights) if each is not None)

    def mapped(self, work: Callable[[Block], Block]) -> Block:
        """As for `Shards`, of which a block is a single one."""
        return work(self)

    def reduced(self, work: Callable[[Block], T], combine: Any = operator.add) -> T:
        return work(self)

    def with_values(self, values: Array) -> Block:
        """One column in place of all the others."""
        return Block(self.segments, (values,), (), self.weights)

    def take(self, rows: Array | slice, segments: Segments) -> Block:
        weights = None if self.weights is None else self.weights[rows]
        return self.with_columns([column[rows] for column in self.columns], segments, weights)

    def where(self, keep: Array) -> Block:
        """The rows that `keep` marks."""
        return self.take(keep, Segments(self.segments.sum(keep.astype(np.int32)).astype(np.intp)))

    def only(self, datasets: Array) -> Block:
        """A smaller batch, of the datasets with these rising indices."""
        if len(datasets) == len(self.segments):
            return self
        return self.picked(datasets)

    def picked(self, datasets: Array) -> Block:
        """The batch of these datasets, in any order, and as often as they are named."""
        chosen = Segments(self.segments.counts[datasets])
        shift = np.repeat(self.segments.starts[datasets] - chosen.starts, chosen.counts)
        return self.take(np.arange(len(shift)) + shift, chosen)

    def dataset(self, index: int) -> Block:
        return self.take(
            self.segments.span(index), Segments(self.segments.counts[index : index + 1])
        )

    def pieces(self, rows: int = _PIECE_ROWS) -> Iterator[tuple[slice, Block]]:
        """Runs of at most `rows` rows, each with the slice of the datasets that it touches."""
        return (self.between(start, start + rows) for start in range(0, len(self), rows))

    def between(self, start: int, stop: int) -> tuple[slice, Block]:
        starts, ends = self.segments.starts, self.segments.ends
        touched = slice(np.searchsorted(ends, start, "right"), np.searchsorted(starts, stop))
        counts = np.minimum(ends[touched], stop) - np.maximum(starts[touched], start)
        return touched, self.take(slice(start, stop), Segments(counts))

    def pieces_of(self, datasets: Array, rows: int) -> Iterator[tuple[slice, Block]]:
        """`pieces` of the batch of these `datasets`, which may repeat, never built whole."""
        chosen = Segments(self.segments.counts[datasets])
        shifts = self.segments.starts[datasets] - chosen.starts
        start = 0
        for touched, bare in Block(chosen, ()).pieces(rows):
            stop, own = start + len(bare), shifts[touched]
            if (own == own[0]).all():
                yield touched, self.take(slice(start + own[0], stop + own[0]), bare.segments)
            else:
                yield (
                    touched,
                    self.take(np.arange(start, stop) + bare.segments.spread(own), bare.segments),
                )
            start = stop

    def accumulate(self, terms: Callable[[Array, Array], Array], point: Array) -> Array:
        """Sum `terms(values, parameters)` over each dataset, a piece at a time.

        `point` is (datasets, k). `terms` gets it as (k, rows) and returns (m, rows).
        The result is (datasets, m).
        """
        width = len(terms(self.x[0][:0], point[:0].T))
        sums = np.zeros((len(self.segments), width))
        for touched, piece in self.pieces(min(_PIECE_ROWS, max(64, (1 << 21) // width))):
            sums[touched] += piece.total(
                terms(piece.x[0], piece.segments.spread(point[touched]).T).T
            )
        return sums
