"""QR factors in which each dataset has indicators for its own labels, and for no others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import Labels, Variable, places
from mlfit.core.numerics.arrays import Array, by_pattern
from mlfit.core.summaries.label_counts import pack, unpack
from mlfit.core.summaries.qr_factor import WIDEST_REFINED, Factor, renumbered, require_few_terms
from mlfit.records import dataclass


@dataclass(frozen=True)
class _Part:
    datasets: Array
    labels: Array  # (datasets, slots): each one's packed input and code, or -1 where it is spare
    factor: Factor

    @property
    def cells(self) -> Array:
        """A packed (dataset, input, code) for each slot that is not spare."""
        rows, slots = np.nonzero(self.labels >= 0)
        return pack([self.datasets[rows], *unpack(self.labels[rows, slots], 2)])


@dataclass(frozen=True)
class _Layout:
    """Gives each dataset's labels a slot, and batches the datasets that have about as many."""

    size: int
    degrees: tuple[int, ...]
    cells: Array  # sorted

    def slots_of(self, cells: Array) -> Array:
        firsts = pack([unpack(cells, 3)[0], *np.zeros((2, 1), int)])
        return np.searchsorted(self.cells, cells) - np.searchsorted(self.cells, firsts)

    def batches(self) -> Iterator[tuple[Array, Array]]:
        """The `datasets` and `labels` of each part."""
        owners, inputs, codes = unpack(self.cells, 3)
        counts = np.bincount(owners, minlength=self.size)
        # One label of each input is the reference, and a target is no term.
        require_few_terms(sum(self.degrees) + counts.max(initial=0) - inputs.max(initial=-1) - 1)
        kinds = np.where(sum(self.degrees) + counts < WIDEST_REFINED, -1, np.frexp(counts)[1])
        for kind in np.unique(kinds):
            datasets, own = np.flatnonzero(kinds == kind), kinds[owners] == kind
            labels = np.full((len(datasets), counts[datasets].max()), -1)
            labels[np.arange(labels.shape[1]) < counts[datasets, None]] = pack([inputs, codes])[own]
            yield datasets, labels


@dataclass(frozen=True)
class ByLabels:
    size: int
    degrees: tuple[int, ...]
    parts: Sequence[_Part]

    @staticmethod
    def of(numbers: Block, labels: Sequence[Array], degrees: tuple[int, ...]) -> ByLabels:
        size, cells, members = len(numbers.segments), [], []
        for place, codes in enumerate(labels):
            width = int(codes.max(initial=0)) + 1
            keys, own = renumbered(codes if size == 1 else numbers.segments.ids() * width + codes)
            cells.append(pack([keys // width, np.array(place), keys % width]))
            members.append(own)
        layout = _Layout(size, degrees, np.sort(np.concatenate([np.zeros(0, np.int64), *cells])))
        slots = (layout.slots_of(each)[own] for each, own in zip(cells, members, strict=True))
        rows = replace(numbers, y=tuple(slots))
        parts = [
            _Part(datasets, own, Factor.of(rows.only(datasets), degrees, own.shape[1], True))
            for datasets, own in layout.batches()
        ]
        return ByLabels(size, degrees, parts)

    def merge(self, later: ByLabels) -> ByLabels:
        cells = [np.zeros(0, np.int64), *(each.cells for each in (*self.parts, *later.parts))]
        layout = _Layout(max(self.size, later.size), self.degrees, np.unique(np.concatenate(cells)))
        parts = [
            _Part(*each, self._gathered(layout, *each).merge(later._gathered(layout, *each)))
            for each in layout.batches()
        ]
        return ByLabels(layout.size, self.degrees, parts)

    def recoded(self, recoding: Recoding) -> ByLabels:
        def recoded(part: _Part) -> _Part:
            inputs, codes = unpack(part.labels, 2)
            for place, new in enumerate(recoding.labels):
                codes[inputs == place] = new[codes[inputs == place]]
            labels = np.where(part.labels < 0, -1, pack([inputs, codes]))
            return _Part(recoding.datasets[part.datasets], labels, part.factor)

        return ByLabels(recoding.size, self.degrees, list(map(recoded, self.parts)))

    def scaled(self, factors: Array) -> ByLabels:
        own = (
            replace(each, factor=each.factor.scaled(factors[each.datasets])) for each in self.parts
        )
        return replace(self, parts=list(own))

    def alike(
        self, inputs_of_labels: Sequence[Variable]
    ) -> Iterator[tuple[Array, list[Array], Factor]]:
        """Datasets with the same labels: each input's sorted codes, and their factor."""
        for part in self.parts:
            filled = np.flatnonzero(part.factor.n)
            for members, labels in by_pattern(part.labels[filled]):
                inputs, codes = unpack(labels, 2)
                slots = [np.flatnonzero(inputs == place) for place in range(len(inputs_of_labels))]
                slots = [
                    own[each.order(codes[own])]
                    for own, each in zip(slots, inputs_of_labels, strict=True)
                ]
                factor = part.factor.only(filled[members]).picked(
                    slice(None), np.concatenate([[], *slots])
                )
                yield part.datasets[filled[members]], [codes[own] for own in slots], factor

    @staticmethod
    def restore(
        states: Sequence[Mapping[str, Any] | None],
        degrees: tuple[int, ...],
        dictionaries: Sequence[Labels],
    ) -> ByLabels:
        saved = {index: state for index, state in enumerate(states) if state is not None}
        counts = np.array([len(each["indicators"]) if each else -1 for each in states])
        parts = []
        for count in np.unique(counts[counts >= 0]).tolist():
            own = [saved[at] for at in np.flatnonzero(counts == count).tolist()]
            pairs = (pair for state in own for pair in state["indicators"])
            cells = [(int(place), dictionaries[int(place)].code(name)) for place, name in pairs]
            labels = pack(list(np.array(cells, int).reshape(-1, 2).T)).reshape(len(own), count)
            parts.append(
                _Part(np.flatnonzero(counts == count), labels, Factor.restore(own, degrees, count))
            )
        return ByLabels(len(states), degrees, parts)

    def _gathered(self, layout: _Layout, datasets: Array, labels: Array) -> Factor:
        """The factor of some datasets, with their indicators in the layout's slots."""
        if (
            len(self.parts) == 1
            and np.array_equal(self.parts[0].datasets, datasets)
            and np.array_equal(self.parts[0].labels, labels)
        ):
            return self.parts[0].factor
        sources = [(each, places(datasets, each.datasets)) for each in self.parts]
        refined = all(each.factor.products or (at < 0).all() for each, at in sources)
        whole, fixed = (
            Factor.empty(len(datasets), self.degrees, labels.shape[1], refined),
            1 + sum(self.degrees),
        )
        for part, at in sources:
            counts = np.where(at < 0, -1, (part.labels >= 0).sum(axis=1))
            for count in np.unique(counts[at >= 0]).tolist():
                own = np.flatnonzero(counts == count)
                some = _Part(
                    part.datasets[own],
                    part.labels[own, :count],
                    part.factor.only(own, fixed + count),
                )
                slots = fixed + layout.slots_of(some.cells).reshape(len(own), count)
                whole.put(
                    at[own],
                    some.factor,
                    np.hstack([np.tile(np.arange(fixed), (len(own), 1)), slots]),
                )
        return whole
