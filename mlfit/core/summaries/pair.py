"""Two summaries of the same rows, as one."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from mlfit.core.data.recoding import Recoding
from mlfit.core.numerics.arrays import Array
from mlfit.core.summaries.base import Batched
from mlfit.records import dataclass

A = TypeVar("A", bound=Batched)
B = TypeVar("B", bound=Batched)


@dataclass(frozen=True)
class Pair(Generic[A, B]):
    first: A
    second: B

    @property
    def size(self) -> int:
        return self.first.size

    def merge(self, later: Pair[A, B]) -> Pair[A, B]:
        return Pair(self.first.merge(later.first), self.second.merge(later.second))

    def recoded(self, recoding: Recoding) -> Pair[A, B]:
        return Pair(self.first.recoded(recoding), self.second.recoded(recoding))

    def scaled(self, factors: Array) -> Pair[A, B]:
        return Pair(self.first.scaled(factors), self.second.scaled(factors))

    def state(self, index: int) -> dict[str, Any]:
        return {"first": self.first.state(index), "second": self.second.state(index)}
