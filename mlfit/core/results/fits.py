"""What an estimator finds in a batch of datasets, as arrays. A `Fit` is a view of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from mlfit.core.data.block import Segments
from mlfit.core.data.variables import Labels
from mlfit.core.numerics.arrays import Array, objects, quietly
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.parameter_names import Names, split_name
from mlfit.core.results.result import ABSENT, Fit, Notice, Value, numbers
from mlfit.records import dataclass

Flags = Sequence[tuple[Any, Notice]]  # each notice with a mask of the datasets it is about
STATISTIC = ""  # the field that holds a statistic's value

_VIEWED_AT_ONCE = 4096


def by_error(errors: Array) -> list[tuple[Array, Notice]]:
    """As flags, from a Notice or None for each dataset."""
    return [(errors == each, each) for each in dict.fromkeys(errors.tolist()) if each]


@dataclass(frozen=True)
class Entries:
    """Named cells of several fits. A null is NaN, or None in an array of objects."""

    owners: Array  # the fit of each cell, rising
    names: Names
    fields: Mapping[str, Array]

    @staticmethod
    def alike(name: str | Names, size: int, fields: Mapping[str, Array]) -> Entries:
        """Each of `size` fits has the same names, and the fields run through them fit by fit."""
        names = Names.whole(name) if isinstance(name, str) else name
        flat = {field: values.reshape(-1) for field, values in fields.items()}
        owners = np.repeat(np.arange(size, dtype=np.int32), len(names))
        codes = np.broadcast_to(names.codes, (size, len(names))).reshape(-1)
        return Entries(owners, replace(names, codes=codes), flat)

    @staticmethod
    def of(named: Iterable[Mapping[str, Mapping[str, Value]]]) -> Entries:
        """From each fit's fields, by name."""
        cells = [(at, *item) for at, each in enumerate(named) for item in each.items()]
        owners, names, entries = zip(*cells, strict=True) if cells else ((), (), ())
        fields = dict.fromkeys(chain.from_iterable(entries))
        labels = Labels()
        return Entries(
            np.array(owners, np.intp),
            Names("", [labels.names], labels.codes(names)),
            {field: objects(each.get(field, ABSENT) for each in entries) for field in fields},
        )

    def __getitem__(self, cells: Array | slice) -> Entries:
        fields = {field: values[cells] for field, values in self.fields.items()}
        return Entries(self.owners[cells], self.names[cells], fields)

    def within(self, fits: slice) -> Entries:
        return self[slice(*np.searchsorted(self.owners, [fits.start, fits.stop]))]

    def moved(self, places: Array) -> Entries:
        """With fit i at `places[i]`, or dropped where that is -1."""
        owners = places[self.owners]
        moved = replace(self, owners=owners)
        if (np.diff(owners, prepend=0) >= 0).all():
            return moved
        if len(owners) == len(places) and owners.min() >= 0 and np.diff(self.owners).all():
            order = np.full(owners.max() + 1, -1)  # a cell for each fit needs no sort
            order[owners] = np.arange(len(owners))
            return moved[order[order >= 0]]
        order, segments = Segments.sorting(owners + 1, int(owners.max()) + 2)
        return moved[order[segments.counts[0] :]]


@dataclass(frozen=True, eq=False)
class Fits(Sequence[Fit]):
    """A fit that failed has no cells and no warnings. Its state, if any, is for merging."""

    errors: Array  # a Notice or None for each fit
    parameters: Sequence[Entries] = ()
    statistics: Sequence[Entries] = ()
    warnings: Sequence[tuple[Array, Notice]] = ()  # each with the fits that it is about
    state: Callable[[int], Mapping[str, Any]] = lambda index: {}

    @staticmethod
    def blank(size: int, error: Notice | None = None) -> Fits:
        return Fits(np.full(size, error, object))

    @staticmethod
    def joined(size: int, parts: Sequence[tuple[Array, Fits]]) -> Fits:
        """Each part's fit i goes to its `places[i]`, or is dropped where that is -1."""
        errors, origins = np.full(size, None, object), np.full((size, 2), -1)
        for at, (places, fits) in enumerate(parts):
            kept = np.flatnonzero(places >= 0)
            errors[places[kept]] = fits.errors[kept]
            origins[places[kept], 0], origins[places[kept], 1] = at, kept
        states = [fits.state for _, fits in parts]

        def state(index: int) -> Mapping[str, Any]:
            at, own = origins[index].tolist()
            return states[at](own) if at >= 0 else {}

        return Fits(
            errors,
            [each.moved(places) for places, fits in parts for each in fits.parameters],
            [each.moved(places) for places, fits in parts for each in fits.statistics],
            [
                (places[about][places[about] >= 0], notice)
                for places, fits in parts
                for about, notice in fits.warnings
            ],
            state,
        )

    def without(self, some: Array, errors: Any) -> Fits:
        """The fits that the mask `some` marks are emptied, state too, and get `errors` instead."""
        if not some.any():
            return self
        kept = Fits.joined(len(self), [(np.where(some, -1, np.arange(len(self))), self)])
        return replace(kept, errors=np.where(some, np.asarray(errors, object), self.errors))

    def flagged(self, errors: Flags = (), warnings: Flags = ()) -> Fits:
        """A fit keeps its state, and the first error that it has or is given."""
        found = self.errors.copy()
        for mask, notice in reversed(errors):
            found[np.asarray(mask, bool) & ~self.failed] = notice
        failed = found.astype(bool)
        given = [(np.flatnonzero(mask & ~failed), notice) for mask, notice in warnings]
        flagged = replace(self, warnings=[*self.warnings, *given])
        return replace(flagged.without(failed & ~self.failed, found), state=self.state)

    def with_statistics(
        self,
        statistics: Mapping[Any, Any],
        only: Array | None = None,
        intervals: Mapping[Any, Mapping[str, Array]] = {},
    ) -> Fits:
        """Adds values by name or by `Names`, to the fits that did not fail or `only` to some."""
        places = np.arange(len(self), dtype=np.int32)
        places[self.failed if only is None else ~only] = -1
        added = (
            Entries.alike(
                name, len(self), {STATISTIC: np.asarray(values), **intervals.get(name, {})}
            ).moved(places)
            for name, values in statistics.items()
        )
        return replace(self, statistics=[*self.statistics, *added])

    @lazy
    def failed(self) -> Array:
        return self.errors.astype(bool)

    @lazy
    def fitted(self) -> Array:
        """Which have parameters."""
        mask = np.zeros(len(self), bool)
        for entries in self.parameters:
            mask[entries.owners] = True
        return mask

    def found(self, stem: str, indices: Sequence[str], field: str = "") -> Array:
        """Each fit's value as an object, or `ABSENT`. With no `field`, its main one."""
        values = np.full(len(self), ABSENT)
        for sides, wanted in (self.statistics, field), (self.parameters, field or "estimate"):
            for entries in (each for each in sides if wanted in each.fields):
                cells = entries.names.places_of(stem, indices)
                values[entries.owners[cells]] = objects(numbers(entries.fields[wanted][cells]))
        return values

    def numbers(self, name: str) -> Array:
        """A parameter's estimates or a statistic's values, NaN where there is none."""
        values = self.found(*split_name(name))
        return np.where(values == ABSENT, np.nan, values).astype(float)

    def __len__(self) -> int:
        return len(self.errors)

    def __getitem__(self, index: int) -> Fit:  # type: ignore[override]
        at = range(len(self))[index]
        return self._viewed(slice(at, at + 1))[0]

    def __iter__(self) -> Iterator[Fit]:
        return chain.from_iterable(map(self._viewed, self.runs()))

    def runs(self) -> Iterator[slice]:
        """Few enough fits at a time that their Python objects or their text stay small."""
        starts = range(0, len(self), _VIEWED_AT_ONCE)
        return (slice(at, min(at + _VIEWED_AT_ONCE, len(self))) for at in starts)

    def within(self, run: slice) -> Iterator[Entries]:
        """The cells of a run of fits: their parameters, and then their statistics."""
        every, (first, last) = self._spans
        touching = np.flatnonzero((first < run.stop) & (last >= run.start))
        return (every[at].within(run) for at in touching.tolist())

    @lazy
    def _spans(self) -> tuple[list[Entries], Array]:
        every = [each for each in (*self.parameters, *self.statistics) if len(each.owners)]
        return every, np.array([each.owners[[0, -1]] for each in every]).reshape(-1, 2).T

    def _viewed(self, run: slice) -> list[Fit]:
        places = range(run.start, run.stop)
        parameters: dict[int, dict[str, Any]] = {at: {} for at in places}
        statistics: dict[int, dict[str, Any]] = {at: {} for at in places}
        intervals: dict[int, dict[str, Any]] = {at: {} for at in places}
        warnings: dict[int, list[Notice]] = {at: [] for at in places}
        for entries in self.within(run):
            rows = zip(*map(numbers, entries.fields.values()), strict=True)
            for owner, name, row in zip(entries.owners.tolist(), entries.names, rows, strict=True):
                if STATISTIC in entries.fields:
                    statistics[owner][name] = row[0]
                    if ends := dict(zip(list(entries.fields)[1:], row[1:], strict=True)):
                        intervals[owner][name] = ends
                else:
                    parameters[owner][name] = dict(zip(entries.fields, row, strict=True))
        for about, notice in self.warnings:
            for owner in about[(about >= run.start) & (about < run.stop)].tolist():
                warnings[owner].append(notice)
        return [
            Fit(
                parameters=parameters[at],
                statistics=statistics[at],
                intervals=intervals[at],
                state=_Deferred(partial(self.state, at)),
                error=error,
                warnings=warnings[at],
            )
            for at, error in zip(places, self.errors[run], strict=True)
        ]


class _Deferred(Mapping[str, Any]):
    """A state can be far larger than what is printed, so it is made when first read."""

    def __init__(self, make: Callable[[], Mapping[str, Any]]) -> None:
        self._make = make

    @lazy
    def _made(self) -> Mapping[str, Any]:
        return quietly(self._make)()

    def __getitem__(self, name: str) -> Any:
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)
