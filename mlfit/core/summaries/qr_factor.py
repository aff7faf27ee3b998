"""The triangular QR factor of the rows, which holds all that least squares needs.

The columns are a constant, the powers of each centred number, and an indicator for every label.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import Labels
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.double_double import Wide, as_typed, cross_products
from mlfit.core.numerics.linear_algebra import from_upper_rows, triangular, upper_rows
from mlfit.core.results.result import numbers
from mlfit.errors import InputError
from mlfit.records import dataclass

# Up to this width, wide cross products are kept too. They let a fit refine its last digits.
_WIDEST_REFINED = 16
_CELLS_IN_PIECE = 1 << 17

Indicator = tuple[int, int]  # a label column's place, and a label's code


@dataclass(frozen=True)
class Factor:
    degrees: tuple[int, ...]  # of each column of numbers
    indicators: tuple[Indicator, ...]
    n: Array
    centre: Array  # (datasets, numbers)
    r: Array  # (datasets, width, width)
    products: Wide | None

    @staticmethod
    def of(block: Block, degrees: Sequence[int], *, refined: bool = False) -> Factor:
        """`block.x` holds the numbers, and `block.y` the labels."""
        indicators = tuple(
            (place, code)
            for place, codes in enumerate(block.y)
            for code in np.flatnonzero(np.bincount(codes)).tolist()
        )
        whole = Factor.empty(len(block.segments), tuple(degrees), indicators, refined)
        occupied = block.n > 0
        first = np.column_stack([block.segments.first(each) for each in block.x])
        offsets = [
            block.total(x - block.segments.spread(x0))
            for x, x0 in zip(block.x, first.T, strict=True)
        ]
        whole.centre[occupied] = (first + np.column_stack(offsets) / block.n[:, None])[occupied]
        whole.n[:] = block.n
        if whole.products or len(indicators) <= sum(degrees) or not whole._pool(block):
            for touched, piece in block.pieces(whole._piece_rows):
                whole._absorb(piece, touched)
        return whole

    @staticmethod
    def empty(
        size: int, degrees: tuple[int, ...], indicators: tuple[Indicator, ...], refined: bool
    ) -> Factor:
        # One label of each column is the reference, and a target is no term.
        require_few_terms(sum(degrees) + len(indicators) - len({place for place, _ in indicators}))
        width = 1 + sum(degrees) + len(indicators)
        shape = (size, width, width)
        products = Wide.of(np.zeros(shape)) if refined and width <= _WIDEST_REFINED else None
        return Factor(
            degrees,
            indicators,
            np.zeros(size),
            np.zeros((size, len(degrees))),
            np.zeros(shape),
            products,
        )

    @property
    def width(self) -> int:
        return int(self.r.shape[2])

    def merge(self, later: Factor) -> Factor:
        size = max(len(self.n), len(later.n))
        indicators = tuple(dict.fromkeys(self.indicators + later.indicators))
        refined = self.products is not None and later.products is not None
        a, b = (
            each.placed(np.arange(len(each.n)), size, indicators, refined) for each in (self, later)
        )
        changed = np.flatnonzero(b.n)
        # The larger side keeps its centre, which is the nearer to the joint mean.
        centre = np.where((a.n >= b.n)[:, None], a.centre, b.centre)[changed]
        left, right = a.only(changed).about(centre), b.only(changed).about(centre)
        a.n[changed] += right.n
        a.centre[changed] = centre
        a.r[changed] = triangular(np.concatenate([left.r, right.r], axis=1))
        if a.products and left.products and right.products:
            a.products[changed] = left.products + right.products
        return a

    def recoded(self, recoding: Recoding) -> Factor:
        labels = recoding.labels
        indicators = tuple((place, int(labels[place][code])) for place, code in self.indicators)
        return replace(self, indicators=indicators).placed(
            recoding.datasets[: len(self.n)], recoding.size, indicators, self.products is not None
        )

    def placed(
        self,
        datasets: Array,
        size: int,
        indicators: tuple[Indicator, ...] = (),
        refined: bool = False,
    ) -> Factor:
        """A copy at `datasets` in a batch of `size`, with columns for all of `indicators`."""
        wider = Factor.empty(size, self.degrees, indicators, refined)
        columns = _columns_of(self.indicators, indicators, self.degrees)
        cells = np.ix_(datasets, columns, columns)
        wider.n[datasets], wider.centre[datasets], wider.r[cells] = self.n, self.centre, self.r
        if wider.products and self.products:
            wider.products[cells] = self.products
        return wider

    def only(self, datasets: Array) -> Factor:
        products = self.products and self.products[datasets]
        return replace(
            self,
            n=self.n[datasets],
            centre=self.centre[datasets],
            r=self.r[datasets],
            products=products,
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

    def by_labels(self, labels: Sequence[Labels]) -> Iterator[tuple[Array, Factor]]:
        """Datasets that have the same labels, each batch with just those, in sorted order."""
        fixed, occupied = 1 + sum(self.degrees), np.flatnonzero(self.n)
        present = (self.r[occupied, :, fixed:] != 0).any(axis=1)
        alike: dict[bytes, list[int]] = {}
        for at, pattern in enumerate(present):
            alike.setdefault(pattern.tobytes(), []).append(at)
        for members in alike.values():
            indicators = self._sorted_indicators(present[members[0]], labels)
            columns = _columns_of(indicators, self.indicators, self.degrees)
            some = self.only(occupied[members])
            r = triangular(some.r[:, :, columns])
            products = some.products and some.products[:, columns[:, None], columns]
            yield occupied[members], replace(some, indicators=indicators, r=r, products=products)

    def state(self, index: int, labels: Sequence[Labels] = ()) -> dict[str, Any]:
        products = self.products and self.products[index]
        parts = [products.high, products.low] if products else []
        return {
            "n": float(self.n[index]),
            "centre": numbers(self.centre[index]),
            "indicators": [[place, labels[place].names[code]] for place, code in self.indicators],
            "r": [row[at:] for at, row in enumerate(numbers(self.r[index]))],
            "products": [upper_rows(each) for each in parts] if np.isfinite(parts).all() else [],
        }

    @staticmethod
    def restore(
        states: Sequence[Mapping[str, Any] | None],
        degrees: Sequence[int],
        labels: Sequence[Labels] = (),
    ) -> Factor:
        saved = {index: state for index, state in enumerate(states) if state is not None}
        own = {
            index: [
                (int(place), labels[int(place)].code(label)) for place, label in state["indicators"]
            ]
            for index, state in saved.items()
        }
        indicators = tuple(dict.fromkeys(chain.from_iterable(own.values())))
        refined = all(state["products"] for state in saved.values())
        whole = Factor.empty(len(states), tuple(degrees), indicators, refined)
        for index, state in saved.items():
            columns = _columns_of(own[index], indicators, degrees)
            cells = (index, columns[:, None], columns)
            whole.n[index], whole.centre[index] = state["n"], state["centre"]
            whole.r[cells] = from_upper_rows(state["r"])
            if whole.products:
                whole.products[cells] = Wide(
                    *(from_upper_rows(each, True) for each in state["products"])
                )
        return whole

    def _sorted_indicators(self, present: Array, labels: Sequence[Labels]) -> tuple[Indicator, ...]:
        own = np.array(self.indicators, int).reshape(-1, 2)[present]
        return tuple(
            (place, code)
            for place, dictionary in enumerate(labels)
            for code in dictionary.present(own[own[:, 0] == place, 1]).tolist()
        )

    @property
    def _piece_rows(self) -> int:
        return max(_CELLS_IN_PIECE // self.width, 8 * self.width)

    def _pool(self, block: Block) -> bool:
        """Rows with the same labels enter as their mean, and their scatter about it, which needs
        no indicators. Declines where few rows share their labels."""
        owners, cells = block.segments.ids(), block.segments.ids().astype(np.int64)
        for codes in block.y:
            cells = _renumbered(cells * (int(codes.max(initial=0)) + 1) + codes)
        if 2 * (size := int(cells.max(initial=0)) + 1) > len(block):
            return False
        narrow, members = (
            replace(self, indicators=(), r=self.r[:, :, : 1 + sum(self.degrees)]),
            np.zeros(size, int),
        )
        members[cells] = np.arange(len(block))
        columns = narrow._columns(block, block.segments.spread(self.centre)).high
        sums = np.array([np.bincount(cells, each) for each in block.weighted(columns.T).T])
        means = sums / np.where(sums[0] > 0, sums[0], 1)
        _extend(self.r[:, : len(means), : len(means)], block, columns - means[:, cells])
        pooled = Block(
            Segments(np.bincount(owners[members], minlength=len(self.n))),
            tuple(means),
            tuple(each[members] for each in block.y),
            sums[0],
        )
        for touched, piece in pooled.pieces(self._piece_rows):
            _extend(self.r[touched], piece, np.vstack([*piece.x, self._indicated(piece)]))
        return True

    def _indicated(self, piece: Block) -> Array:
        return np.array([piece.y[place] == code for place, code in self.indicators]).reshape(
            -1, len(piece)
        )

    def _absorb(self, piece: Block, touched: slice) -> None:
        """Add rows to a factor that is still being built."""
        columns, segments = (
            self._columns(piece, piece.segments.spread(self.centre[touched])),
            piece.segments,
        )
        _extend(self.r[touched], piece, columns.high)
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
        if self.indicators:
            columns.high[at:] = self._indicated(piece)
        return columns


def _extend(r: Array, piece: Block, columns: Array) -> None:
    """Each dataset's factor takes in its rows of the (width, rows) `columns`."""
    rooted = columns if piece.weights is None else columns * np.sqrt(piece.weights)
    for datasets, stack in piece.segments.stacks(rooted):
        own = triangular(stack.swapaxes(1, 2))
        r[datasets] = (
            triangular(np.concatenate([r[datasets], own], axis=1)) if r[datasets].any() else own
        )


def _renumbered(keys: Array) -> Array:
    """From 0 up, in their order."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    return np.asarray(np.cumsum(np.bincount(keys) > 0)[keys] - 1)


def _columns_of(
    some: Sequence[Indicator], every: Sequence[Indicator], degrees: Sequence[int]
) -> Array:
    """In a factor with `every` indicator: the constant, the numbers, and then `some` of them."""
    fixed = 1 + sum(degrees)
    place = {indicator: fixed + at for at, indicator in enumerate(every)}
    return np.array([*range(fixed), *(place[each] for each in some)])


def require_few_terms(terms: int, what: str = "terms") -> None:
    if terms > limits.TERMS:
        raise InputError(
            f"the model would have {terms:,} {what} or more, past the limit of {limits.TERMS:,}. "
            "Is a column of identifiers among those chosen?"
        )
