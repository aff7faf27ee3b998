"""What the columns of a block mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from itertools import islice, repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array, appended
from mlfit.errors import FitError, listed, quoted
from mlfit.records import dataclass
from mlfit.regex import regex

MISSING = -1  # the code of a missing label
Cells = Literal["numbers", "labels", "either"]
_NUMBER = regex(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


class Labels:
    """An append-only dictionary of labels. A label's code is its place in `names`."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names: list[str] = []
        self._codes: dict[str, int] = {}
        self.codes(names)

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: str) -> bool:
        return name in self._codes

    def code(self, name: str) -> int:
        code = self._codes.setdefault(name, len(self.names))
        if code == len(self.names):
            self.names.append(name)
        return code

    def codes(self, names: Iterable[str]) -> Array:
        codes = numbered(self._codes, names)
        self.names += list(islice(reversed(self._codes), len(self._codes) - len(self)))[::-1]
        return codes

    def named(self, codes: Array) -> list[str]:
        return [self.names[code] for code in codes.tolist()]

    def order(self, codes: Array) -> Array:
        """The indices that put `codes` in the sorted order of their labels."""
        return np.array(label_order(self.named(codes)), np.intp)

    def order_within(self, codes: Array, segments: Segments) -> Array:
        """`order` for the codes of each dataset in turn."""
        is_number = np.array([bool(_NUMBER.fullmatch(name)) for name in self.names], bool)
        ranks = np.argsort(self.order(np.arange(len(self))))[codes]
        if is_number.any() and not is_number.all():
            by_value = np.zeros(len(self), np.intp)
            by_value[is_number] = np.argsort(self.order(np.flatnonzero(is_number)))
            all_numbers = segments.spread(segments.min(is_number[codes]))
            ranks = np.where(all_numbers, by_value[codes], ranks)
        return np.lexsort((ranks, segments.ids()))


@dataclass(frozen=True)
class Variable:
    name: str
    labels: Labels | None = None  # None for a column of numbers
    baseline: str | None = None  # the label that comes first

    def order(self, codes: Array) -> Array:
        order = self.dictionary.order(codes)
        with suppress(FitError):
            if self.baseline is not None:
                first = self.place_of(self.baseline, codes[order], "")
                return appended(order[first], np.delete(order, first))
        return order

    def present(self, column: Array) -> Array:
        """The codes that occur in `column`, in that order."""
        codes = np.flatnonzero(np.bincount(column))
        return codes[self.order(codes)]

    def place_of(self, label: str, codes: Array, option: str) -> int:
        """Among some codes: of a typed label, or else of the only one that means the same."""
        names = self.dictionary.named(codes)
        for meaning in (
            str,
            lambda text: float(text) if _NUMBER.fullmatch(text) else text.casefold(),
        ):
            if (
                len(found := [at for at, e in enumerate(names) if meaning(e) == meaning(label)])
                == 1
            ):
                return found[0]
        message = f"{quoted(self.name)} has no label {quoted(label)}. It has {listed(names, 20)}"
        raise FitError("no-label", f"{option}: {message}")

    @property
    def dictionary(self) -> Labels:
        assert self.labels is not None, f"{self.name} holds numbers"
        return self.labels


@dataclass(frozen=True)
class Schema:
    """The variables behind a block's columns."""

    x: tuple[Variable, ...]
    y: tuple[Variable, ...] = ()
    context: Mapping[str, Variable] = field(default_factory=dict)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.x, *self.y, *self.context.values())

    def with_baselines(self, labels: Mapping[str, str]) -> "Schema":
        x, y = (
            tuple(replace(e, baseline=labels.get(e.name)) for e in own) for own in (self.x, self.y)
        )
        return Schema(x, y, self.context)

    def block(
        self, columns: Sequence[Array], segments: Segments, weights: Array | None = None
    ) -> Block:
        """From a column for each of the `variables`."""
        inputs, modelled = len(self.x), len(self.x) + len(self.y)
        context = dict(zip(self.context, columns[modelled:], strict=True))
        return Block(
            segments, tuple(columns[:inputs]), tuple(columns[inputs:modelled]), weights, context
        )

    @property
    def inputs(self) -> list[str]:
        return [variable.name for variable in self.x]

    @property
    def targets(self) -> list[str]:
        return [variable.name for variable in self.y]


def numbered(known: dict[Any, int], keys: Iterable[Any]) -> Array:
    """Each key's number. A new key gets the next one, in the same visit to the table."""
    return np.fromiter(map(known.setdefault, keys, map(len, repeat(known))), np.intp)


def places(known: Array, codes: Array) -> Array:
    """Where each of `codes` stands in `known`, or -1."""
    table = np.full(int(known.max(initial=-1)) + 2, -1)
    table[known] = np.arange(len(known))
    found: Array = table[np.minimum(codes, len(table) - 1)]
    return found


def saved_cells(state: Sequence[Any]) -> list[Cells]:
    """What each input of a saved design holds."""
    return ["labels" if isinstance(each, list) else "numbers" for each in state]


def label_order(labels: Sequence[str]) -> list[int]:
    """The indices that sort `labels`: as numbers where all are, and otherwise as text."""
    order = sorted(range(len(labels)), key=labels.__getitem__)
    if all(map(_NUMBER.fullmatch, labels)):
        order.sort(key=lambda index: float(labels[index]))
    return order


@dataclass(frozen=True)
class Coded:
    """A column of labels, as places in `names`; -1 is empty."""

    codes: Array
    names: Sequence[str]


class Extra(NamedTuple):
    """A column that a model needs for a role in its context."""

    name: str  # empty for the upper ends of the modelled column's ranges
    cells: Cells = "numbers"
    may_be_input: bool = False  # whether it is still one of a regression's by default


@dataclass(frozen=True)
class Rejection:
    """Rows that a model cannot take."""

    rows: Array  # a mask
    column: int  # the place, in x + y, of the cell to quote
    reason: str  # completes "the value ..."
