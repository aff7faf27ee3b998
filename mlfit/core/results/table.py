"""Results as columns of arrays. A `Result` is a view of one row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.results.fits import STATISTIC, Entries, Fits
from mlfit.core.results.result import Fit, Notice, Result, flattened
from mlfit.records import dataclass

_ABOUT = ("model", "columns", "targets", "n", "missing")


@dataclass(frozen=True, eq=False)
class ResultTable(Sequence[Result]):
    """Fits, with arrays of the columns and rows that they came from."""

    fits: Fits
    model: Array
    columns: Array
    targets: Array
    n: Array
    missing: Array
    groups: Mapping[str, Array]  # each group column's labels

    @staticmethod
    def of(results: Sequence[Result]) -> ResultTable:
        """For selecting from and printing results that were loaded, or made one by one."""
        if isinstance(results, ResultTable):
            return results
        parameters = (
            {name: dict(flattened(entry)) for name, entry in each.parameters.items()}
            for each in results
        )
        statistics = (
            {
                name: {STATISTIC: value, **each.intervals.get(name, {})}
                for name, value in each.statistics.items()
            }
            for each in results
        )
        fits = Fits(
            objects(each.error for each in results),
            [Entries.of(parameters)],
            [Entries.of(statistics)],
            [
                (np.array([at]), notice)
                for at, each in enumerate(results)
                for notice in each.warnings
            ],
        )
        about = {name: objects(getattr(each, name) for each in results) for name in _ABOUT}
        names = results[0].group if results else ()
        groups = {name: objects(each.group[name] for each in results) for name in names}
        return ResultTable(fits, **about, groups=groups)

    @staticmethod
    def joined(tables: Sequence[ResultTable], order: Array | None = None) -> ResultTable:
        """The tables one after another; or of those rows, the ones in `order`."""
        ends = np.cumsum([len(each) for each in tables])
        rows = np.arange(ends[-1]) if order is None else order
        places = np.full(ends[-1], -1, np.int32)
        places[rows] = np.arange(len(rows))
        parts = list(zip(np.split(places, ends[:-1]), (each.fits for each in tables), strict=True))
        return ResultTable(
            Fits.joined(len(rows), parts),
            **{name: np.concatenate([getattr(t, name) for t in tables])[rows] for name in _ABOUT},
            groups={
                name: np.concatenate([each.groups[name] for each in tables])[rows]
                for name in tables[0].groups
            },
        )

    def __len__(self) -> int:
        return len(self.fits)

    def __getitem__(self, index: int) -> Result:  # type: ignore[override]
        return self._result(index, self.fits[index])

    def __iter__(self) -> Iterator[Result]:
        return map(self._result, range(len(self)), self.fits)

    def bare(self, index: int) -> Result:
        """A result without its numbers, which is all that a message needs."""
        return self._result(index, Fit(error=self.fits.errors[index]))

    def failures(self) -> list[Result]:
        return list(map(self.bare, np.flatnonzero(self.fits.failed).tolist()))

    def warnings(self) -> Iterator[Notice]:
        """The results' own, in their order, each under the name of its column and group."""
        own = [(at, notice) for about, notice in self.fits.warnings for at in about.tolist()]
        for at, notice in sorted(own, key=lambda each: each[0]):
            yield replace(notice, message=f"{self.bare(at).subject}: {notice.message}")

    def _result(self, index: int, fit: Fit) -> Result:
        return Result(
            **vars(fit),
            **{name: getattr(self, name).item(index) for name in _ABOUT},
            group={name: labels[index] for name, labels in self.groups.items()},
        )
