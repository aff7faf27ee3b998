"""A histogram in buckets of equal relative width, from which merged shards get their quantiles."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.numerics.arrays import Array, appended
from mlfit.records import dataclass

# A bucket is a double with this many bits after its point. With the fewest, any series of
# roundings moves a value by under 0.4%.
_FEWEST_BITS, _ALL_BITS = 8, 52
_STEPS_IN_MIDDLE = 128  # so that values of 1,000 ± 1 keep their shape
_MOST_UNPACKED = 1 << 23


@dataclass(frozen=True)
class Sketch:
    """`rows` are in order. A dataset with none is one whose sketch is unknown."""

    rows: Block
    bits: Array

    @staticmethod
    def of(rows: Block) -> Sketch:
        return Sketch(rows, np.full(len(rows.segments), _ALL_BITS))

    @staticmethod
    def pooled(shards: Sequence[Sequence[Mapping[str, Any]]]) -> Sketch:
        """From the states of each dataset's shards."""
        saved = [[each.get("sketch") for each in states if each] for states in shards]
        own: Any = [each if all(each) else [] for each in saved]
        parts = [np.hstack([np.zeros((2, 0)), *map(_unpacked, each)]) for each in own]
        values, weights = np.hstack(parts)
        rows = Block(Segments(np.array([each.shape[1] for each in parts])), (values,), (), weights)
        bits = [min((one["bits"] for one in each), default=_ALL_BITS) for each in own]
        return Sketch(distinct(rows) if len(rows) else rows, np.array(bits))

    @property
    def blur(self) -> Array:
        """The most by which a value may be off, as a share of it."""
        return np.where(self.bits < _ALL_BITS, 0.5**self.bits, 0.0)

    def state(self, dataset: int) -> dict[str, Any]:
        """Nothing where the values span too many powers of ten to fit."""
        rows = self.rows.only(np.array([dataset]))
        if not len(rows):
            return {}
        least, low, high, most = quantiles_of(rows, [0, 0.25, 0.75, 1])[0]
        low, high = (low, high) if low < high else (least, most)
        needed = np.log2(_STEPS_IN_MIDDLE * (max(-low, high) / (high - low))) if low < high else 99
        bits = int(min(max(np.ceil(needed), _FEWEST_BITS), self.bits[dataset]))
        # Weights are cut to four digits only if that is what makes room.
        tries = (bits, True), (_FEWEST_BITS, True), (_FEWEST_BITS, False)
        for own, is_whole in dict.fromkeys(tries):
            if len(text := _packed(rows, own, is_whole)) <= limits.SKETCH_BYTES:
                return {"sketch": {"bits": own, "buckets": text}}
        return {}


def _packed(rows: Block, bits: int, is_whole: bool) -> str:
    """The gaps between buckets and then their weights, a byte of each number at a time."""
    values, shift = rows.x[0], _ALL_BITS - bits
    sizes = np.minimum(np.abs(values), 1.79e308).view(np.int64)
    keys = np.sign(values).astype(np.int64) * ((sizes + (1 << shift >> 1)) >> shift)
    starts = np.flatnonzero(appended(True, keys[1:] != keys[:-1]))
    weights = np.add.reduceat(rows.row_weights, starts).view(np.int64)
    weights = weights if is_whole else (weights + (1 << 38)) >> 39 << 39
    numbers = np.array([np.diff(keys[starts], prepend=0), weights], "<i8")
    planes = numbers.view(np.uint8).reshape(2, -1, 8).swapaxes(1, 2)
    return base64.b85encode(zlib.compress(planes.tobytes())).decode()


def _unpacked(saved: Mapping[str, Any]) -> Array:
    """(2, buckets): values and weights."""
    try:
        data = zlib.decompressobj().decompress(base64.b85decode(saved["buckets"]), _MOST_UNPACKED)
    except zlib.error as error:
        raise ValueError(error) from None
    planes = np.frombuffer(data, np.uint8).reshape(2, 8, -1).swapaxes(1, 2)
    gaps, weights = planes.copy().view("<i8")[..., 0].astype(np.int64)
    keys = np.cumsum(gaps)
    values = np.sign(keys) * (np.abs(keys) << (_ALL_BITS - saved["bits"])).view(float)
    return np.array([values, weights.view(float)])
