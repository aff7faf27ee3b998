"""Parameter names such as `p[red]` and `coef[y,x]`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass
from mlfit.regex import regex

RESERVED = ("n", "missing", "model", "log_likelihood", "aic", "bic")  # which every result has
_NEEDS_QUOTES = regex(r'[,\]"]')
_INDEX = regex(r'("(?:[^"\\]|\\.)*"|[^,\]]*)(,|$)', re.DOTALL)


def indexed(stem: str, *indices: str) -> str:
    if not indices:
        return stem
    return f"{stem}[{','.join(map(_written, indices))}]"


def split_name(name: str) -> tuple[str, tuple[str, ...]]:
    """The inverse of `indexed`. Raises ValueError if the brackets or quotes are broken."""
    stem, bracket, rest = name.partition("[")
    if not bracket:
        return name, ()
    indices: list[str] = []
    position = 0
    while rest.endswith("]") and (found := _INDEX.match(rest, position, len(rest) - 1)):
        text, position = found[1], found.end()
        indices.append(json.loads(text, strict=False) if text.startswith('"') else text)
        if not found[2]:
            return stem, tuple(indices)
    raise ValueError(name)


def _written(index: str) -> str:
    return json.dumps(index, ensure_ascii=False) if _NEEDS_QUOTES.search(index) else index


@dataclass(frozen=True, eq=False)
class Names:
    """Many names under one stem, which are spelt only when they are printed.

    A code is a place in the product of the `axes`. With no stem, the one axis holds whole names.
    """

    stem: str
    axes: Sequence[Sequence[str]]
    codes: Array

    @staticmethod
    def every(stem: str, *axes: Sequence[str]) -> Names:
        size = math.prod(map(len, axes))
        return Names(stem, axes, np.arange(size, dtype=np.min_scalar_type(-size - 1)))

    @staticmethod
    def whole(name: str) -> Names:
        return Names.every("", [name]) if "[" in name else Names.every(name)

    @staticmethod
    def pairs(stem: str, *axes: Sequence[str], apart: bool = False) -> Names:
        """The last axis twice, as the upper triangle. Pairs that are `apart` skip its diagonal."""
        size, (a, b) = len(axes[-1]), np.triu_indices(len(axes[-1]), int(apart))
        outer = Names.every(stem, *axes[:-1]).codes[:, None].astype(np.int64)
        return Names(stem, (*axes, axes[-1]), ((outer * size + a) * size + b).ravel())

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, some: Array | slice) -> Names:
        return Names(self.stem, self.axes, self.codes[some])

    def __iter__(self) -> Iterator[str]:
        if not self.axes:
            return repeat(self.stem, len(self))
        places = np.unravel_index(self.codes, [max(len(axis), 1) for axis in self.axes])
        indices = [
            map(axis.__getitem__, each.tolist())
            for axis, each in zip(self.axes, places, strict=True)
        ]
        return map(partial(indexed, self.stem), *indices) if self.stem else indices[0]

    def places_of(self, stem: str, indices: Sequence[str]) -> Array:
        if not self.stem:
            stem, indices = "", [indexed(stem, *indices)]
        code = 0 if (stem, len(indices)) == (self.stem, len(self.axes)) else -1
        for axis, index in zip(self.axes, indices, strict=False):
            code = code * len(axis) + axis.index(index) if code >= 0 and index in axis else -1
        return np.flatnonzero(self.codes == code)


def coefficient_names(terms: Iterable[str], *owner: str) -> list[str]:
    """`owner` is a target or class, where there are several. The constant's term is empty."""
    return [
        indexed("coef", *owner, term) if term else indexed("intercept", *owner) for term in terms
    ]
