"""An open dataset, and the choice of its columns."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from mlfit.core.data.variables import Cells, Labels, Variable
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.core.spec.option import declared
from mlfit.core.spec.random_terms import outside, parsed, spelt
from mlfit.core.spec.spec import SPEC_PARTS
from mlfit.errors import (
    InputError,
    UsageError,
    listed,
    quoted,
    require_option,
    suggestion,
    typed_as,
)
from mlfit.pipeline.arguments import Reading, if_set
from mlfit.reading.cells.lookalikes import disguised_number
from mlfit.reading.cells.range_cells import is_range
from mlfit.reading.cells.units import split_unit
from mlfit.reading.columns.column import Column
from mlfit.reading.columns.column_types import Profile
from mlfit.reading.columns.label_codes import Dictionary, Groups, group_order
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.dataset import Dataset
from mlfit.reading.formats.benchmarks.measurements import FAILED, NAME, SECONDS
from mlfit.reading.options import Hints
from mlfit.reading.source_reader import Request
from mlfit.reading.text.streams import is_open_file

if TYPE_CHECKING:
    from mlfit.pipeline.cluster.connection import Cluster


class Input:
    """An open dataset, which gathers the columns that a task needs into one request."""

    def __init__(
        self, reading: Reading, data: Any, columns: Sequence[str], several: bool = False
    ) -> None:
        """`columns` are the ones that will be asked for, as typed."""
        keys = (*filter(None, reading.group_by), *reading.weights)
        self._hints = Hints((*columns, *keys), several or bool(keys))
        self.reading = reading
        if reading.dask is not None:
            from mlfit.reading.shares import require_shareable

            data = list(data) if isinstance(data, Iterator) and not is_open_file(data) else data
            require_shareable(data)
        self.dataset = Dataset(data, reading.options, reading.where, self._hints)
        if self.dataset.is_benchmark_export:  # which is in memory already, and named as a whole
            self.reading = replace(reading, dask=None)
        self.is_by_benchmark = False  # whether that is only by default
        self.notices: list[Notice] = []
        self.dictionaries: dict[Column, Dictionary] = {}
        self._numbers: dict[Column, None] = {}

    def __enter__(self) -> Input:
        return self

    def __exit__(self, *exception: object) -> None:
        self.dataset.close()
        if "cluster" in vars(self):
            self.cluster.close()

    @lazy
    def cluster(self) -> Cluster:
        """Joined at first use, so that a misspelt column need not wait for it."""
        from mlfit.pipeline.cluster.connection import Cluster

        return Cluster(self.reading.dask, self.reading.threads)

    @lazy
    def group_by(self) -> list[Column]:
        return self.dataset.select(filter(None, self.reading.group_by))

    def group_by_benchmark(self) -> None:
        """An export's default, unless -g is given, even as '', or the names have another use."""
        is_used = bool(self.reading.group_by) or self._hints.names_one_of([NAME])
        if self.dataset.is_benchmark_export and not is_used:
            self.group_by, self.is_by_benchmark = self.dataset.select([NAME]), True

    @property
    def all_ran(self) -> bool:
        """Once it is read: whether no benchmark failed, which may have taken others with it."""
        return all(each.code != FAILED for each in self.dataset.notices)

    def times(self) -> list[Column]:
        """What an export is compared on by default. Other data has no such column."""
        return self.dataset.select([SECONDS] * self.dataset.is_benchmark_export)

    @lazy
    def weights(self) -> Column | None:
        chosen = self.dataset.select(self.reading.weights)
        if len(chosen) > 1:
            raise UsageError("-w takes one column")
        return chosen[0] if chosen else None

    @lazy
    def groups(self) -> Groups:
        return Groups([self._dictionary(column, Labels()) for column in self.group_by])

    @lazy
    def sorted_groups(self) -> Array:
        """Their ids, once every row has been read."""
        return group_order(self.groups.labels())

    def variable(
        self, column: Column, cells: Cells, *, optional: bool = False, labels: Labels | None = None
    ) -> Variable:
        """Add a column to the request, read as `cells` says or, for "either", as it looks."""
        if cells == "either":
            cells = "labels" if self.takes_for_labels(column) else "numbers"
        if cells == "numbers":
            self._numbers[column] = None
            return Variable(column.name)
        if column not in self.dictionaries:
            labels = Labels() if labels is None else labels
            self.dictionaries[column] = self._dictionary(column, labels, optional)
        return Variable(column.name, self.dictionaries[column].labels)

    def profile(self, column: Column) -> Profile:
        return self.dataset.profiles([column])[column]

    def takes_for_labels(self, column: Column) -> bool:
        """For a column that may be either. Remarks on labels that look like numbers."""
        profile = self.profile(column)
        if (
            profile.kind == "text"
            and not profile.dotted
            and column.recipe is None
            and (found := disguised_number(profile.cells))
        ):
            cell, is_plain = found
            remedy = "write them like -1234.5"
            if is_range(cell):
                remedy = "give --ranges"
            elif unit := split_unit(cell)[1]:
                remedy = f"give --unit {typed_as(unit)}"
            message = (
                f"column {quoted(column.name)}: cells such as {quoted(cell)} were taken as labels. "
                f"If they are numbers, {remedy}"
            )
            self.notices.append(Notice("numbers-as-labels", message, is_note=not is_plain))
        return profile.kind in ("text", "date")

    def prepare(self, columns: Sequence[Column]) -> dict[Column, Profile]:
        """Judge these columns, with the groups and weights, in one look at the first chunk."""
        return self.dataset.profiles([*columns, *self.group_by, *filter(None, [self.weights])])

    def request(self, text: bool = False) -> Request:
        numbers = list(self._numbers)
        for dictionary in (*self.dictionaries.values(), *self.groups.dictionaries):
            dictionary.inherit()
        return Request(numbers, self.dictionaries, self.group_by, self.groups, self.weights, text)

    def column_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a fit's options that name a column, with its own name."""
        named = (name for name, each in declared(*SPEC_PARTS).items() if each.spelling == "COL")
        found = {
            name: self.dataset.select([options[name]])[0].name for name in named if name in options
        }
        return found | if_set(random=self._random_terms(options.get("random", ())))

    def _random_terms(self, texts: Sequence[str]) -> list[str]:
        def own(name: str) -> str:
            column = self.dataset.select([name])[0]
            require_option(
                column.recipe is None or len(outside(name, "+/*")) == 1,
                f"--random: {quoted(name)} could be a sum, or R's notation. Give A,A:B for B "
                "within A, and 'x|A,z|A' for two slopes; every term has an intercept",
            )
            return column.name

        terms = (f"`{each}`" if each in self.dataset.header else each for each in texts)
        return spelt(parsed(spelt(each.renamed(own) for each in parsed(terms))))

    def recorded(self) -> dict[str, Any]:
        """The options that say which rows were fitted, with their columns' own names."""
        where = (
            Condition(self.dataset.select([each.column])[0].name, each.operator, each.value)
            for each in self.reading.where
        )
        return if_set(
            group_by=[column.name for column in self.group_by],
            weights=self.weights and self.weights.name,
            where=sorted(set(map(str, where))),
            na=list(self.reading.options.na),
            unit=self._units(),
        )

    def other_columns(
        self, used: Collection[Column], cells: Cells, *, together: bool, booleans: bool = False
    ) -> list[Column]:
        """The columns to take when none are named. Each one left out gets a warning.

        Columns fitted `together` also exclude any that --where holds to one value. `booleans`
        count as numbers.
        """
        taken = [*used, *self.group_by, *filter(None, [self.weights])]
        if together:
            held = (self.dataset.find(c.column) for c in self.reading.where if c.operator == "=")
            taken += [column for column in held if len(column.parts) == 1]
        parts = {part.index for column in taken for part in column.parts}
        candidates = [column for column in self.dataset.columns if column.index not in parts]
        profiles = self.prepare(candidates)
        reasons: dict[str, list[str]] = {}
        chosen = []
        for column in candidates:
            is_flag = booleans and profiles[column].format.booleans
            reason = None if is_flag else self._unfit(column, profiles[column], cells)
            if reason is None or (
                len(self.dataset.header) == 1 and (cells != "either" or reason in (_UNITS, _DOTTED))
            ):
                chosen.append(column)  # a lone column's own error says more than leaving it out
            else:
                reasons.setdefault(reason, []).append(column.name)
        self.notices += [left_out(names, reason) for reason, names in reasons.items()]
        if not chosen:
            raise self.nothing_to_fit()
        return chosen

    def nothing_to_fit(self) -> InputError:
        why = "; ".join(notice.message for notice in self.notices) or "every one has another use"
        if all(not each.cells for each in self.dataset.profiles(self.dataset.columns).values()):
            why = "there are no data rows with a value"
        return InputError(f"{self.dataset.source}: no column is left to fit: {why}")

    def _unfit(self, column: Column, profile: Profile, cells: Cells) -> str | None:
        if profile.kind == "missing":
            return "empty, at least at the start"
        if self._is_index(column, profile):
            return "an unnamed index"
        if self.dataset.has_arrays(column):
            return "arrays"
        if profile.dotted:
            return _DOTTED
        if profile.kind == "text" and cells == "numbers":
            return "text"
        return {"date": "dates or times", "units": _UNITS}.get(profile.kind)

    def _is_index(self, column: Column, profile: Profile) -> bool:
        header = self.dataset.header
        unnamed = not header[column.index] and any(header) and column.index in (0, len(header) - 1)
        if not (unnamed or header[column.index] == "Unnamed: 0"):
            return False
        cells = profile.cells
        whole = all(cell.isascii() and cell.isdigit() for cell in cells)
        if column.index:  # Parquet keeps an index last, where only a plain count is surely one
            return (
                whole
                and cells[0] in ("0", "1")
                and all(int(b) == int(a) + 1 for a, b in pairwise(cells))
            )
        return len(set(cells)) == len(cells) and (whole or not profile.numeric)

    def _units(self) -> list[str]:
        """The values of --unit that read other data as this was read."""
        given, inferred = self.reading.options.unit, self.dataset.inferred_units()
        for each in given:
            name, names = each.rpartition("=")[0], [column.name for column in self.dataset.columns]
            if name and name.casefold() not in map(str.casefold, names):
                raise InputError(
                    f"{self.dataset.source}: --unit names the column {quoted(name)}, "
                    f"which is not there.{suggestion(name, names)}"
                )
        if len(every := {*given, *inferred.values()}) < 2:
            return list(every)
        return sorted([*given, *(f"{name}={unit}" for name, unit in inferred.items())])

    def _dictionary(self, column: Column, labels: Labels, optional: bool = False) -> Dictionary:
        numeric = self.profile(column).numeric
        return Dictionary(column.name, labels, numeric, self.reading.options.na, optional)


_UNITS, _DOTTED = "numbers with units", "addresses or versions"


def left_out(names: Sequence[str], reason: str) -> Notice:
    return Notice(
        "column-left-out", f"left out {listed(names, 20)} ({reason}); name a column to use it"
    )
