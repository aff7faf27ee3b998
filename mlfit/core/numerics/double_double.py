"""Numbers held as two doubles, which gives about 32 digits (Dekker, 1971)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array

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


def decimal_unit(values: Array, largest: float) -> tuple[Array, float] | None:
    """Whole numbers and a power of ten whose quotients are `values`, or None if there are none.

    This recovers the decimals that were typed, which conversion to binary had rounded.
    """
    units = _EXACT_POWERS_OF_TEN[largest * _EXACT_POWERS_OF_TEN < _LARGEST_WHOLE]
    witnesses = values[:16, None]
    while len(units := units[(np.rint(witnesses * units) / units == witnesses).all(axis=0)]):
        whole = values * units[0]
        np.rint(whole, out=whole)
        differs = whole / units[0] != values
        if not differs.any():
            return whole, float(units[0])
        witnesses = values[differs][:16, None]
    return None


def as_typed(values: Array) -> Wide:
    """`values`, with the digits restored that reading them as doubles rounded away."""
    decimals = decimal_unit(values, float(np.abs(values).max(initial=0)))
    if decimals is None or decimals[1] == 1:
        return Wide.of(values)
    whole, unit = decimals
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
