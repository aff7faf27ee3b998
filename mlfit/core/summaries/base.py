"""The plumbing shared by summaries that are a few arrays with the batch on their first axis."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.recoding import Recoding
from mlfit.core.numerics.arrays import Array, grown
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import numbers
from mlfit.records import dataclass

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True)
class Batched:
    """Every field is an array over the batch, and zeros stand for a dataset with no rows."""

    sums: ClassVar[Collection[str]] = ()  # the fields besides `n` that grow with the weights

    n: Array

    @property
    def size(self) -> int:
        return len(self.n)

    def merge(self, later: Self) -> Self:
        size = max(len(self.n), len(later.n))
        return self._grown(size)._combine(later._grown(size))

    def recoded(self, recoding: Recoding) -> Self:
        return type(self)(**{name: recoding.placed(each) for name, each in self._arrays().items()})

    def scaled(self, factors: Array) -> Self:
        """As if each dataset's weights were multiplied."""
        arrays = self._arrays()
        return type(self)(
            **arrays | {name: (arrays[name].T * factors).T for name in ("n", *self.sums)}
        )

    def state(self, index: int) -> dict[str, Any]:
        return {name: values[index] for name, values in self._listed.items()}

    @classmethod
    def restore(cls, states: Sequence[Mapping[str, Any] | None]) -> Self:
        present = [index for index, state in enumerate(states) if state is not None]
        arrays = {}
        for name in cls.__match_args__:
            # A field that is newer than a saved model is NaN.
            values = np.array([state.get(name) for state in states if state is not None], float)
            arrays[name] = np.zeros((len(states), *values.shape[1:]))
            arrays[name][present] = values
        return cls(**arrays)

    def _combine(self, later: Self) -> Self:
        raise NotImplementedError

    def _arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__match_args__}

    @lazy
    def _listed(self) -> dict[str, list[Any]]:
        return {name: numbers(values) for name, values in self._arrays().items()}

    def _grown(self, size: int) -> Self:
        if len(self.n) == size:
            return self
        return type(self)(**{name: grown(each, size) for name, each in self._arrays().items()})


@dataclass(frozen=True)
class Sums(Batched):
    """Weighted totals of some quantities: (datasets, quantities)."""

    sums = ("totals",)

    totals: Array

    @staticmethod
    def of(block: Block, *quantities: Array) -> Sums:
        return Sums(block.n, np.column_stack([block.total(each) for each in quantities]))

    def _combine(self, later: Sums) -> Sums:
        return Sums(self.n + later.n, self.totals + later.totals)
