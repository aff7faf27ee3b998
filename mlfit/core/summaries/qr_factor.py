"""The triangular QR factor of the rows, which holds all that least squares needs.

The columns are a constant, the powers of each centred number, and some indicators of labels.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.recoding import Recoding
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.double_double import Wide, as_typed, cross_products
from mlfit.core.numerics.linear_algebra import from_upper_rows, triangular, upper_rows
from mlfit.core.results.result import numbers
from mlfit.errors import InputError
from mlfit.records import dataclass

# Up to this width, wide cross products are kept too. They let a fit refine its last digits.
WIDEST_REFINED = 16
_CELLS_IN_PIECE = 1 << 17


@dataclass(frozen=True)
class Factor:
    degrees: tuple[int, ...]  # of each column of numbers
    n: Array
    centre: Array  # (datasets, numbers)
    r: Array  # (datasets, width, width)
    products: Wide | None

    @staticmethod
    def of(block: Block, degrees: Sequence[int], slots: int = 0, refined: bool = False) -> Factor:
        """Of the numbers in `block.x`. Each of `block.y` names a slot that is 1 in each row."""
        whole = Factor.empty(len(block.segments), tuple(degrees), slots, refined)
        occupied = block.n > 0
        first = np.column_stack([block.segments.first(each) for each in block.x])
        offsets = [
            block.total(x - block.segments.spread(x0))
            for x, x0 in zip(block.x, first.T, strict=True)
        ]
        whole.centre[occupied] = (first + np.column_stack(offsets) / block.n[:, None])[occupied]
        whole.n[:] = block.n
        if whole.products or slots <= sum(degrees) or not whole._pool(block):
            for touched, piece in block.pieces(whole._piece_rows):
                whole._absorb(piece, touched)
        return whole

    @staticmethod
    def empty(size: int, degrees: tuple[int, ...], slots: int, refined: bool) -> Factor:
        require_few_terms(sum(degrees))
        shape = (size, width := 1 + sum(degrees) + slots, width)
        products = Wide.of(np.zeros(shape)) if refined and width <= WIDEST_REFINED else None
        centre = np.zeros((size, len(degrees)))
        return Factor(degrees, np.zeros(size), centre, np.zeros(shape), products)

    @property
    def size(self) -> int:
        return len(self.n)

    @property
    def width(self) -> int:
        return int(self.r.shape[2])

    @property
    def slots(self) -> int:
        return self.width - 1 - sum(self.degrees)

    def merge(self, later: Factor) -> Factor:
        size = max(self.size, later.size)
        a = self.placed(np.arange(self.size), size)
        changed = np.flatnonzero(later.n)
        left, right = a.only(changed), later.only(changed)
        # The larger side keeps its centre, which is the nearer to the joint mean.
        centre = np.where((left.n >= right.n)[:, None], left.centre, right.centre)
        left, right = left.about(centre), right.about(centre)
        a.n[changed] += right.n
        a.centre[changed] = centre
        a.r[changed] = triangular(np.concatenate([left.r, right.r], axis=1))
        if not (a.products and left.products and right.products):
            return replace(a, products=None)
        a.products[changed] = left.products + right.products
        return a

    def recoded(self, recoding: Recoding) -> Factor:
        return self.placed(recoding.datasets[: self.size], recoding.size)

    def scaled(self, factors: Array) -> Factor:
        own = factors[:, None, None]
        products = self.products and self.products * own
        return replace(self, n=self.n * factors, r=self.r * np.sqrt(own), products=products)

    def placed(self, datasets: Array, size: int) -> Factor:
        """A copy at `datasets` in a batch of `size`."""
        whole = Factor.empty(size, self.degrees, self.slots, self.products is not None)
        whole.put(datasets, self)
        return whole

    def put(self, datasets: Array, other: Factor, columns: Array | None = None) -> None:
        """Into a factor that is still being built. `columns` has each dataset's new places."""
        cells: Any = datasets
        if columns is not None:
            cells = datasets[:, None, None], columns[:, :, None], columns[:, None, :]
        self.n[datasets], self.centre[datasets], self.r[cells] = other.n, other.centre, other.r
        if self.products and other.products:
            self.products[cells] = other.products

    def picked(self, numbers: slice, slots: Array) -> Factor:
        """With only some of its numbers and indicators."""
        starts = np.cumsum([1, *self.degrees])
        first, last, _ = numbers.indices(len(self.degrees))
        columns = np.r_[0, starts[first] : starts[last], starts[-1] + slots].astype(int)
        products = self.products and self.products[:, columns[:, None], columns]
        r = triangular(self.r[:, :, columns])
        return Factor(self.degrees[numbers], self.n, self.centre[:, numbers], r, products)

    def only(self, datasets: Array, width: int | None = None) -> Factor:
        """Any columns past `width` must be spare."""
        cells = datasets, slice(width), slice(width)
        products = self.products and self.products[cells]
        return Factor(
            self.degrees, self.n[datasets], self.centre[datasets], self.r[cells], products
        )

    def about(self, centre: Array) -> Factor:
        """The same rows with their numbers taken about another centre. `r` is not triangular."""
        old = np.where(self.n[:, None] > 0, self.centre, centre)
        if np.array_equal(old, centre):
            return replace(self, centre=centre)
        change = self.shift(Wide.of(old) - centre)
        products = self.products and change.transposed @ self.products @ change
        return replace(self, centre=centre, r=self.r @ change.high, products=products)

    def shift(self, by: Wide) -> Wide:
        """The matrices that turn the columns into those of the numbers plus `by`."""
        change = Wide.of(np.tile(np.eye(self.width), (len(self.n), 1, 1)))
        start = 1
        for place, degree in enumerate(self.degrees):
            rows = np.r_[0, start : start + degree]
            power = change[:, rows, 0]
            for column in rows[1:]:
                # (x + by)ᵏ = x (x + by)ᵏ⁻¹ + by (x + by)ᵏ⁻¹
                power = (
                    power.map(lambda part: np.roll(part, 1, axis=1)) + power * by[:, place, None]
                )
                change[:, rows, column] = power
            start += degree
        return change

    def state(self, index: int, indicators: Sequence[Any] = ()) -> dict[str, Any]:
        products = self.products and self.products[index]
        parts = [products.high, products.low] if products else []
        return {
            "n": float(self.n[index]),
            "centre": numbers(self.centre[index]),
            "indicators": list(indicators),
            "r": [row[at:] for at, row in enumerate(numbers(self.r[index]))],
            "products": [upper_rows(each) for each in parts] if np.isfinite(parts).all() else [],
        }

    @staticmethod
    def restore(
        states: Sequence[Mapping[str, Any] | None], degrees: Sequence[int], slots: int = 0
    ) -> Factor:
        saved = {index: state for index, state in enumerate(states) if state is not None}
        refined = all(state["products"] for state in saved.values())
        whole = Factor.empty(len(states), tuple(degrees), slots, refined)
        for index, state in saved.items():
            whole.n[index], whole.centre[index] = state["n"], state["centre"]
            whole.r[index] = from_upper_rows(state["r"])
            if whole.products:
                high, low = (from_upper_rows(each, True) for each in state["products"])
                whole.products[index] = Wide(high, low)
        return whole

    @property
    def _piece_rows(self) -> int:
        return max(_CELLS_IN_PIECE // self.width, 8 * self.width)

    def _pool(self, block: Block) -> bool:
        """Rows with the same labels enter as their mean, and their scatter about it, which needs
        no indicators. Declines where few rows share their labels."""
        owners, cells = block.segments.ids(), block.segments.ids().astype(np.int64)
        for codes in block.y:
            cells = renumbered(cells * self.slots + codes)[1]
        if 2 * (size := int(cells.max(initial=0)) + 1) > len(block):
            return False
        narrow, members = (
            replace(self, r=self.r[:, :, : 1 + sum(self.degrees)]),
            np.zeros(size, int),
        )
        members[cells] = np.arange(len(block))
        columns = narrow._columns(block, block.segments.spread(self.centre)).high
        sums = np.array([np.bincount(cells, each) for each in block.weighted(columns.T).T])
        means = sums / np.where(sums[0] > 0, sums[0], 1)
        extend(self.r[:, : len(means), : len(means)], block, columns - means[:, cells])
        pooled = Block(
            Segments(np.bincount(owners[members], minlength=len(self.n))),
            tuple(means),
            tuple(each[members] for each in block.y),
            sums[0],
        )
        for touched, piece in pooled.pieces(self._piece_rows):
            extend(self.r[touched], piece, np.vstack([*piece.x, self._indicated(piece)]))
        return True

    def _indicated(self, piece: Block) -> Array:
        indicators = np.zeros((self.slots, len(piece)))
        for slots in piece.y:
            indicators[slots, np.arange(len(piece))] = 1
        return indicators

    def _absorb(self, piece: Block, touched: slice) -> None:
        """Add rows to a factor that is still being built."""
        columns, segments = (
            self._columns(piece, piece.segments.spread(self.centre[touched])),
            piece.segments,
        )
        extend(self.r[touched], piece, columns.high)
        if self.products:
            sides = [columns] if piece.weights is None else [columns, columns * piece.weights]
            parts = [segments.stacks(part) for side in sides for part in (side.high, side.low)]
            products = self.products[touched]
            for stacks in zip(*parts, strict=True):
                datasets, left = stacks[0][0], Wide(stacks[0][1], stacks[1][1])
                right = Wide(stacks[2][1], stacks[3][1]) if stacks[2:] else left
                products[datasets] += cross_products(left, right)

    def _columns(self, piece: Block, centres: Array) -> Wide:
        """(width, rows)"""
        columns = Wide.of(np.ones((self.width, len(piece))))
        at = 1
        for values, centre, degree in zip(piece.x, centres.T, self.degrees, strict=True):
            power = deviations = (
                as_typed(values) - centre if self.products else Wide.of(values - centre)
            )
            for step in range(degree):
                power = power * deviations if step else power
                columns[at + step] = power
            at += degree
        if self.slots:
            columns.high[at:] = self._indicated(piece)
        return columns


def extend(r: Array, piece: Block, columns: Array) -> None:
    """Each dataset's factor takes in its rows of the (width, rows) `columns`."""
    rooted = columns if piece.weights is None else columns * np.sqrt(piece.weights)
    for datasets, stack in piece.segments.stacks(rooted):
        own = triangular(stack.swapaxes(1, 2))
        r[datasets] = (
            triangular(np.concatenate([r[datasets], own], axis=1)) if r[datasets].any() else own
        )


def renumbered(keys: Array) -> tuple[Array, Array]:
    """The different keys, rising, and each one's place among those."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    occurs = np.bincount(keys) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[keys]


def require_few_terms(terms: int, what: str = "terms") -> None:
    if terms > limits.TERMS:
        raise InputError(
            f"the model would have {terms:,} {what} or more, past the limit of {limits.TERMS:,}. "
            "Is a column of identifiers among those chosen?"
        )
