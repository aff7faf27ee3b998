"""Central moments of one column, to the last digit of a double."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.double_double import Wide, decimal_units
from mlfit.core.summaries.base import Batched
from mlfit.records import dataclass

_SAFE_EXPONENT = 150  # within 2^±150, fourth powers of deviations neither overflow nor vanish


@dataclass(frozen=True)
class Moments(Batched):
    """`m2`, `m3` and `m4` are sums of powers of deviations from the mean.

    `lag` sums the products of neighbouring deviations, and `first` and `last` are the deviations
    at the two ends, which joining two runs needs. All but `n`, `low` and `high` are in units of
    2**exponent. `centre` and `m2` each have a second double, for the digits beyond the first.
    `rises` and `falls` count the values that are above, and below, the one before them.
    """

    sums = ("m2", "m2_rest", "m3", "m4", "lag")

    low: Array
    high: Array
    centre: Array
    centre_rest: Array
    m2: Array
    m2_rest: Array
    m3: Array
    m4: Array
    lag: Array
    first: Array
    last: Array
    rises: Array
    falls: Array

    @staticmethod
    def of(block: Block, *, brief: bool = False, has_shape: bool = True) -> Moments:
        """Of `block.x[0]`. With no shape it has only the range, the mean and `m2`; so has a `brief`
        one, which also spares their last digits.
        """
        values, segments, n = block.x[0], block.segments, block.n
        low, high = segments.min(values), segments.max(values)
        largest = np.maximum(-low, high)
        exponent, unit = _exponent(largest), np.zeros(len(n))
        if not brief:
            unit, values = decimal_units(values, segments.counts, largest)
        decimal, unit = unit > 0, np.maximum(unit, 1)
        if exponent.any():
            values = np.ldexp(values, -segments.spread(exponent))
        divisor = np.where(n > 0, n, 1.0)
        origin = block.total(values) / divisor
        origin = np.where(decimal, np.rint(origin), origin)
        origin = np.where(low == high, segments.first(values), origin)
        spare = values if not brief and decimal.any() and (decimal | (n == 0)).all() else None
        deviations = np.subtract(values, segments.spread(origin), out=spare)
        s1, has_shape = block.total(deviations), has_shape and not brief
        squares = np.square(deviations, out=None if has_shape else deviations)
        s2 = block.total(squares)
        own = 0 if len(n) == 1 else slice(None)  # scalars take a third of the time, as in `merge`
        offset = Wide.of(s1[own]) / divisor[own]
        centre = ((offset + origin[own]) / unit[own]).map(np.atleast_1d)
        if not brief and block.weights is None and (binary := ~decimal & (n > 0)).any():
            exact = _exact_sum(values, segments, np.ldexp(largest, -exponent))[own] / divisor[own]
            centre[binary] = exact.map(np.atleast_1d)[binary]
        m2 = ((offset * -s1[own] + s2[own]) / unit[own] / unit[own]).map(np.atleast_1d)

        m3 = m4 = lag = first = last = rises = falls = np.full(len(n), np.nan)
        if has_shape:
            shift = offset.high
            weighted = block.weighted(squares)
            s3, s4 = segments.dot(weighted, deviations), segments.dot(weighted, squares)
            m3 = (s3 - shift * (3 * s2 - 2 * shift * s1)) / unit**3
            m4 = (s4 - shift * (4 * s3 - shift * (6 * s2 - 3 * shift * s1))) / unit**4
            head, tail = segments.first(deviations), segments.last(deviations)
            first, last = (head - shift) / unit, (tail - shift) / unit
            if block.weights is None:
                lag = _neighbour_sum(deviations, segments)
                lag = (lag - shift * (2 * s1 - head - tail) + (n - 1) * shift**2) / unit**2
                rises, falls = _directions(block.x[0], segments)
        return Moments(
            n,
            low,
            high,
            centre.high,
            centre.low,
            m2.high,
            m2.low,
            m3,
            m4,
            lag,
            first,
            last,
            rises,
            falls,
        )

    @lazy
    def exponent(self) -> Array:
        return _exponent(np.maximum(-self.low, self.high))

    @property
    def constant(self) -> Array:
        return np.equal(self.low, self.high)

    @property
    def mean(self) -> Array:
        return np.where(self.constant, self.low, np.ldexp(self.centre, self.exponent))

    @property
    def skewness(self) -> Array:
        return np.asarray(np.divide(self.m3 * np.sqrt(self.n), self._spread**1.5))

    @property
    def kurtosis(self) -> Array:
        return np.divide(self.m4 / self._spread * self.n, self._spread)

    @property
    def lag1(self) -> Array:
        return np.divide(self.lag, self._spread)

    def variance(self, divisor: Array, about: float | None = None) -> tuple[Array, Array]:
        """Squared deviations over `divisor`, and its root, which may be finite when it is not."""
        varies, exponent = ~self.constant, self.exponent
        squares = Wide(self.m2 * varies, self.m2_rest * varies)
        if about is not None:
            exponent = _exponent(np.maximum(np.maximum(-self.low, self.high), abs(about)))
            known = np.array([about])
            unit, digits = decimal_units(known, np.ones(1, int), np.abs(known))
            gap = Wide(self.centre, self.centre_rest).scaled(self.exponent - exponent)
            gap -= Wide.of(np.ldexp(digits, -exponent)) / np.maximum(unit, 1)
            gap *= 1.0 * (varies | (self.low != about))
            squares = squares.scaled(2 * (self.exponent - exponent)) + gap * gap * self.n
        scaled = (squares / np.where(divisor > 0, divisor, np.nan)).high
        return np.ldexp(scaled, 2 * exponent), np.ldexp(np.sqrt(scaled), exponent)

    @property
    def _spread(self) -> Array:
        return np.where(self.constant, np.nan, self.m2)

    def merge(self, later: Moments) -> Moments:
        if not len(self.n) == len(later.n) == 1:
            return super().merge(later)
        # The same arithmetic takes a third of the time on scalars, and every chunk needs it.
        a, b = (Moments(*[one[0] for one in each._arrays().values()]) for each in (self, later))
        return Moments(*np.array([*a._combine(b)._arrays().values()], float)[:, None])

    def _combine(self, later: Moments) -> Moments:
        """The pairwise update of Chan, Golub and LeVeque, about the joint mean."""
        has_a, has_b = self.n > 0, later.n > 0
        both = has_a & has_b
        low = np.where(both, np.minimum(self.low, later.low), self.low + later.low)
        high = np.where(both, np.maximum(self.high, later.high), self.high + later.high)
        exponent = _exponent(np.maximum(-low, high))
        a, b = self._in_units(exponent), later._in_units(exponent)
        n = a.n + b.n
        start = Wide(a.centre, a.centre_rest)
        gap = Wide(b.centre, b.centre_rest) - start
        step = gap * (Wide.of(b.n) / np.where(n > 0, n, 1.0))
        centre = start + step
        m2 = Wide(a.m2, a.m2_rest) + Wide(b.m2, b.m2_rest) + gap * step * a.n
        shift_a, shift_b = -step.high * has_a, gap.high * (a.n / np.where(has_b, n, np.inf))
        (m3a, m4a, lag_a), (m3b, m4b, lag_b) = a._shifted(shift_a), b._shifted(shift_b)
        leap = both * (b.first + shift_b - a.last - shift_a)
        leap = np.where(
            np.abs(leap) > 1e-12 * (np.abs(b.first) + np.abs(a.last) + np.abs(gap.high)), leap, 0
        )
        join = np.where(both, (a.last + shift_a) * (b.first + shift_b), 0.0)
        return Moments(
            n,
            low,
            high,
            centre.high,
            centre.low,
            m2.high,
            m2.low,
            m3a + m3b,
            m4a + m4b,
            lag_a + lag_b + join,
            np.where(has_a, a.first + shift_a, b.first),
            np.where(has_b, b.last + shift_b, a.last),
            a.rises + b.rises + (leap > 0),
            a.falls + b.falls + (leap < 0),
        )

    def _shifted(self, by: Array) -> tuple[Array, Array, Array]:
        """`m3`, `m4` and `lag` after adding `by` to every deviation."""
        square = by * by
        return (
            self.m3 + by * (3 * self.m2 + self.n * square),
            self.m4 + by * (4 * self.m3 + by * (6 * self.m2 + self.n * square)),
            self.lag - by * (self.first + self.last) + (self.n - 1) * square,
        )

    def _in_units(self, exponent: Array) -> Moments:
        change = self.exponent - exponent
        if not change.any():
            return self
        powers = {"m2": 2, "m2_rest": 2, "lag": 2, "m3": 3, "m4": 4}
        powers |= dict.fromkeys(("n", "low", "high", "rises", "falls"), 0)
        return Moments(
            **{
                name: np.ldexp(values, powers.get(name, 1) * change)
                for name, values in self._arrays().items()
            }
        )


def _directions(values: Array, segments: Segments) -> tuple[Array, Array]:
    def count(holds: np.ufunc) -> Array:
        steps = np.empty(len(values), bool)
        holds(values[1:], values[:-1], out=steps[1:])
        steps[segments.starts[segments.filled]] = False
        if len(segments) == 1:
            return np.array([np.count_nonzero(steps)], float)
        return 1.0 * segments.sum(steps.astype(np.int32))

    return count(np.greater), count(np.less)


def _exponent(largest: Array) -> Array:
    exponent = np.frexp(largest)[1]
    return np.where(np.abs(exponent) > _SAFE_EXPONENT, exponent, 0)


def _exact_sum(values: Array, segments: Segments, largest: Array) -> Wide:
    """Split values on a grid so coarse that the upper parts add without rounding."""
    grid = segments.spread(np.ldexp(1.0, np.frexp(largest * segments.counts)[1] + 1))
    upper = values + grid
    upper -= grid
    return Wide.of(segments.sum(upper)) + segments.sum(np.subtract(values, upper, out=upper))


def _neighbour_sum(deviations: Array, segments: Segments) -> Array:
    if len(segments) == 1:
        return segments.dot(deviations[:-1], deviations[1:])
    products = np.empty_like(deviations)
    np.multiply(deviations[:-1], deviations[1:], out=products[:-1])
    products[segments.ends[segments.filled] - 1] = 0
    return segments.sum(products)
