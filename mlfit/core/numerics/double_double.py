"""Numbers held as two doubles, which gives about 32 digits (Dekker, 1971)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array, appended
from mlfit.kernel import kernel
from mlfit.records import dataclass

_SPLITTER = 2.0**27 + 1
_LARGEST_WHOLE = 1e15  # below this, distinct decimals are distinct doubles
_EXACT_POWERS_OF_TEN = 10.0 ** np.arange(23)


@dataclass(frozen=True, slots=True)
class Wide:
    """The unevaluated sum `high + low`, elementwise. Magnitudes must stay below 1e300."""

    high: Array
    low: Array

    # Makes numpy leave `array + wide` to this class.
    __array_ufunc__ = None

    @staticmethod
    def of(values: Array) -> Wide:
        return Wide(values, np.zeros(np.shape(values)))

    def __getitem__(self, index: Any) -> Wide:
        return Wide(self.high[index], self.low[index])

    def __neg__(self) -> Wide:
        return Wide(-self.high, -self.low)

    def __add__(self, other: Wide | Array) -> Wide:
        if isinstance(other, Wide):
            total, error = _two_sum(self.high, other.high)
            return Wide(*_two_sum(total, error + (self.low + other.low)))
        total, error = _two_sum(self.high, other)
        return Wide(*_two_sum(total, error + self.low))

    def __sub__(self, other: Wide | Array) -> Wide:
        return self + -other

    def __mul__(self, other: Wide | Array | float) -> Wide:
        if isinstance(other, Wide):
            product, error = _two_product(self.high, other.high)
            return _normalised(product, error + (self.high * other.low + self.low * other.high))
        product, error = _two_product(self.high, other)
        return _normalised(product, error + self.low * other)

    def __truediv__(self, divisor: Array | float) -> Wide:
        quotient = self.high / divisor
        product, error = _two_product(quotient, divisor)
        return _normalised(quotient, ((self.high - product) - error + self.low) / divisor)

    def __matmul__(self, other: Wide) -> Wide:
        """Over the last two axes. Loops over the inner one, so it suits small matrices."""
        total = self[..., :, :1] * other[..., :1, :]
        for inner in range(1, self.high.shape[-1]):
            total += self[..., :, inner : inner + 1] * other[..., inner : inner + 1, :]
        return total

    def __setitem__(self, index: Any, value: Wide) -> None:
        self.high[index], self.low[index] = value.high, value.low

    def map(self, rearrange: Callable[[Array], Array]) -> Wide:
        return Wide(rearrange(self.high), rearrange(self.low))

    @property
    def transposed(self) -> Wide:
        return self.map(lambda part: part.swapaxes(-1, -2))

    def scaled(self, exponent: Array) -> Wide:
        """Times 2**exponent, exactly."""
        return Wide(np.ldexp(self.high, exponent), np.ldexp(self.low, exponent))


def decimal_units(values: Array, counts: Array, largest: Array) -> tuple[Array, Array]:
    """Each run's least power of ten that makes its values whole, or 0; and the values times it.

    This recovers the decimals that were typed, which conversion to binary had rounded. The runs
    have `counts` values, none beyond `largest`.
    """
    if compiled := kernel():
        sizes = np.empty((len(counts), 2))
        sizes[:, 0], sizes[:, 1] = counts, largest
        found = np.frombuffer(compiled.decimal_units(np.require(values, float, ["C", "A"]), sizes))
        return found[: len(counts)], found[len(counts) :]
    starts, units = np.cumsum(counts) - counts, np.zeros(len(counts))
    runs, whole = np.flatnonzero(counts), values
    # A few witnesses propose a unit. A value that it fails on is the next witness.
    steps = np.arange(np.clip(len(values) // (8 * len(runs) + 1), 1, 16))
    witnesses = values[starts[runs, None] + np.minimum(steps, counts[runs, None] - 1)]
    while len(runs):
        units[runs] = _least_units(witnesses, units[runs], largest[runs])
        if not units.any():
            return units, values
        used = np.maximum(units, 1)
        by_row = used[0] if (used == used[0]).all() else np.repeat(used, counts)
        whole = values * by_row
        np.rint(whole, out=whole)
        failed = np.flatnonzero(whole / by_row != values)
        firsts = appended(failed, len(values))[np.searchsorted(failed, starts)]
        runs = np.flatnonzero((firsts < starts + counts) & (units > 0))
        witnesses = values[firsts[runs], None]
        if len(failed) and not len(runs):
            whole[failed] = values[failed]
    return units, whole


def _least_units(witnesses: Array, above: Array, largest: Array) -> Array:
    found, left = np.zeros(len(above)), np.arange(len(above))
    # Many runs try a unit at a time, so that most have dropped out before the next.
    for units in _EXACT_POWERS_OF_TEN.reshape((-1, 1) if len(left) > 64 else (1, -1)):
        some = witnesses[left, :, None]
        allowed = largest[left, None] * units < _LARGEST_WHOLE
        fits = (np.rint(some * units) / units == some).all(axis=1) & allowed
        fits &= units > above[left, None]
        found[left] = units[fits.argmax(axis=1)] * fits.any(axis=1)
        left = left[allowed[:, -1] & (found[left] == 0)]
    return found


def as_typed(values: Array) -> Wide:
    """`values`, with the digits restored that reading them as doubles rounded away."""
    largest = np.abs(values).max(initial=0, keepdims=True)
    (unit,), whole = decimal_units(values, np.array([len(values)]), largest)
    if unit <= 1:
        return Wide.of(values)
    product, error = _two_product(values, unit)
    return Wide(values, ((whole - product) - error) / unit)


def cross_products(left: Wide, right: Wide) -> Wide:
    """left @ rightᵀ for stacks of (columns, rows), to about 26 digits and at the speed of BLAS.

    Each column is cut into slices so short that their products add up without rounding (Ozaki).
    """
    bits = (52 - left.high.shape[-1].bit_length()) // 2

    def sliced(matrix: Wide) -> Array:
        largest = np.maximum(
            matrix.high.max(-1, keepdims=True), -matrix.high.min(-1, keepdims=True)
        )
        grid = np.ldexp(1.5, np.frexp(largest)[1] + 52 - bits)
        slices = np.empty((len(grid), 3, *matrix.high.shape[1:]))
        rest = matrix.high
        for place in range(2):
            np.add(rest, grid, out=slices[:, place])
            slices[:, place] -= grid
            rest = np.subtract(rest, slices[:, place], out=slices[:, 2])
            grid = np.ldexp(grid, -bits)
        slices[:, 2] += matrix.low
        return slices.reshape(len(grid), -1, slices.shape[-1])

    a = sliced(left)
    products = a @ (a if right is left else sliced(right)).swapaxes(1, 2)
    size = left.high.shape[1]
    parts = products.reshape(-1, 3, size, 3, size)
    total = Wide.of(parts[:, 2].sum(axis=2) + parts[:, :2, :, 2].sum(axis=1))
    for i, j in (1, 1), (0, 1), (1, 0), (0, 0):
        total += parts[:, i, :, j]
    return total


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _halves(a: Any) -> tuple[Array, Array]:
    spread = a * _SPLITTER
    upper = spread - (spread - a)
    return upper, a - upper


def _two_product(a: Array, b: Array | float) -> tuple[Array, Array]:
    product = a * b
    a1, a2 = _halves(a)
    b1, b2 = _halves(b)
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


def _normalised(large: Array, small: Array) -> Wide:
    total = large + small
    return Wide(total, small - (total - large))
