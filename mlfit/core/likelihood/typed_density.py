"""A family whose density is a formula, normalised by quadrature.

On each side of the data's centre, a variable v is stretched double-exponentially to the end of
the line. Gauss–Legendre panels in v then cope with heavy tails and with ends that are singular.
Narrower ones close in on each place where the formula may jump or peak.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlfit.core.data.block import CEILING, FLOOR, Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.distributions.common import mean_and_deviation
from mlfit.core.distributions.family import REALS, Family, Parameter, Random, Values
from mlfit.core.likelihood.landmarks import landmarks, root
from mlfit.core.numerics.arrays import Array, appended, equal_runs, log_sum_exp
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.special_functions import both_tails
from mlfit.core.spec.spec import ModelSpec
from mlfit.errors import listed, require_option
from mlfit.records import dataclass

# What the quadrature needs of each dataset. No formula can spell these names.
CENTRE, UNIT = " centre", " unit"
ANCHORS = CENTRE, UNIT, FLOOR, CEILING

_REACH, _PANELS_A_SIDE = 7.0, 28  # out to 1e238 units
_GRADES = 16  # the narrowest panel beside a landmark is a quarter to about this power
NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_LOG_NEGLIGIBLE = np.log(1e-4)  # of the integrand at its outermost node, against the integral


class Terms(NamedTuple):
    """At each of some panels' nodes."""

    logs: Array  # of what it adds
    heights: Array  # of the integrand
    usable: Array  # where that could be computed: not at an end, nor so far out that it overflows


class _Integrals(NamedTuple):
    """For each run of equal parameters, the logs below and above each edge; NaN if they diverge."""

    below: Array
    above: Array
    edges: Array
    runs: Array  # each row's

    @property
    def total(self) -> Array:
        return np.asarray(self.below[..., self.runs, -1])


@dataclass(frozen=True)
class TypedDensity(Family):
    name = "density"

    formula: Formula
    variable: str
    parameters: Sequence[Parameter]
    fineness: int = 1

    @classmethod
    def of(cls, model: ModelSpec) -> TypedDensity:
        formula, given = (
            Formula.parse(model.density or "", "--density"),
            {**model.fix, **model.start},
        )
        names = [name for name in (*model.start, *model.fix, *model.let) if name in formula.names]
        others = [name for name in formula.names if name not in names]
        require_option(bool(others), "--density must hold the column's name, or x")
        require_option(
            len(others) == 1,
            f"--density has {listed(others)}, but only one name can be the column's; give the "
            "parameters in --start",
        )
        require_option(bool(names), "--density needs a parameter to fit, named in --start")
        parameters = tuple(
            Parameter(
                name,
                REALS,
                given.get(name, 1.0),
                kind="corner" if name in formula.cornered_names else "smooth",
                is_spread=len(model.start) > 1,
            )
            for name in dict.fromkeys(names)
        )
        return cls(formula, others[0], parameters)

    def log_density(self, x: Array, at: Values) -> Array:
        inside = (x >= at[FLOOR]) & (x <= at[CEILING])
        return np.where(inside, self._log_formula(x, at) - self.log_integral(at), -np.inf)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        return self._tails(self._place(x, at), at, self._integrals(at))

    def quantile(self, share: Array, at: Values) -> Array:
        integrals, is_low = self._integrals(at), np.less(share, 0.5)
        shape = np.broadcast_shapes(np.shape(share), *map(np.shape, at.values()), (1,))
        low, high = np.full(shape, -_REACH), np.full(shape, _REACH)
        for _ in range(54):
            middle = (low + high) / 2
            lower, upper = self._tails(self._place_of_stretched(middle, at), at, integrals)
            reached = np.where(is_low, lower >= np.log(share), upper <= np.log1p(-share))
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        x = np.where(np.isnan(lower), np.nan, unstretched(high, at)[0])
        return np.where(share == 0, at[FLOOR], np.where(share == 1, at[CEILING], x))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return self.quantile(random.random(size), at)

    def start(self, rows: Block) -> Values:
        return {each.name: np.full(len(rows.segments), each.default) for each in self.parameters}

    def anchors(self, rows: Block, floor: Array, ceiling: Array) -> Values:
        low, middle, high = quantiles_of(distinct(rows), [0.25, 0.5, 0.75]).T
        mean, sd = mean_and_deviation(rows)
        unit = np.select([high > low, sd > 0, mean != 0], [high - low, sd, np.abs(mean)], 1.0)
        room = np.minimum(unit, (ceiling - floor) / 2) / 4
        centre = np.select(
            [middle <= floor, middle >= ceiling], [floor + room, ceiling - room], middle
        )
        return dict(zip(ANCHORS, (centre, unit, floor, ceiling), strict=True))

    def log_integral(self, at: Values) -> Array:
        return self._integrals(at).total

    def fault(self, values: Array, at: Values) -> str | None:
        """Why one set of parameters gives no density for these values, if it does not."""
        x, slopes = unstretched(np.linspace(-_REACH, _REACH, 450), at)
        x = np.rint(x) if self.support.discrete else x
        x = appended(values, x[np.isfinite(slopes) & (np.abs(x - at[CENTRE]) < 1e30 * at[UNIT])])
        x = x[np.argsort(np.abs(x - at[CENTRE]))]
        signs, logs = np.broadcast_arrays(*self.formula.logarithm({**at, self.variable: x}), x)[:2]
        for wrong, what in (signs < 0, "negative"), (np.isnan(signs + logs), "undefined"):
            if wrong.any():
                return f"is {what} at {self.variable} = {x[wrong][0]:.6g}"
        return None if np.isfinite(self.log_integral(at)).all() else "has no finite integral"

    def _log_formula(self, x: Array, at: Values) -> Array:
        sign, size = self.formula.logarithm({**at, self.variable: x})
        return np.where(sign >= 0, size, np.nan)

    # A *place* says how far along the line something is. Here it is v.

    def _place(self, x: Array, at: Values) -> Array:
        return stretched(x, at)

    def _place_of_stretched(self, v: Array, at: Values) -> Array:
        return v

    @lazy
    def _landmarks(self) -> list[Formula]:
        return landmarks(self.formula, self.variable)

    def _edges(self, at: Values) -> Array:
        """Of the panels, on a last axis that the parameters have too. They crowd each landmark."""
        edges = [np.linspace(-_REACH, _REACH, 2 * _PANELS_A_SIDE * self.fineness + 1)]
        steps = 4.0 ** -np.linspace(1, _GRADES + 1, _GRADES * self.fineness + 1)
        for each in self._landmarks:
            own = root(each, self.variable, at, lambda v: unstretched(v, at)[0], _REACH)
            if not np.isnan(own).all():
                edges.append(np.nan_to_num(own, nan=_REACH) + np.r_[-steps, 0, steps])
        return np.sort(np.clip(joined(*edges), -_REACH, _REACH), axis=-1)

    def _terms(self, low: Array, high: Array, at: Values) -> Terms:
        """Of the panels between these places."""
        half, own = (
            (high - low)[..., None] / 2,
            {name: np.expand_dims(e, -1) for name, e in at.items()},
        )
        x, slopes = unstretched(low[..., None] + half * (NODES + 1), own)
        logs = self._log_formula(x, own) + slopes
        is_vast = np.isnan(logs) & (np.abs(x - own[CENTRE]) > 1e30 * own[UNIT])
        usable = np.isfinite(slopes) & ~is_vast & (half > 0)
        logs = np.where(usable, logs, -np.inf)
        return Terms(logs + np.log(_WEIGHTS * half), logs, usable)

    def _integrals(self, at: Values) -> _Integrals:
        arrays = np.broadcast_arrays(*map(np.atleast_1d, at.values()))
        firsts, runs = equal_runs(arrays, arrays[0].shape[-1])
        own = {
            name: each[..., firsts, None]
            if np.shape(each)[-1:] > (1,)
            else np.expand_dims(np.atleast_1d(each), -1)
            for name, each in at.items()
        }
        edges, shape = self._edges(own), (*arrays[0].shape[:-1], len(firsts), -1)
        terms = self._terms(edges[..., :-1], edges[..., 1:], own)
        terms = Terms(*(np.broadcast_to(e, (*shape[:-1], *terms.logs.shape[-2:])) for e in terms))
        panels, usable = log_sum_exp(terms.logs), terms.usable.reshape(shape)
        outermost = np.stack([usable.argmax(axis=-1), -1 - usable[..., ::-1].argmax(axis=-1)], -1)
        ends = np.take_along_axis(terms.heights.reshape(shape), outermost, -1).max(axis=-1)
        padded = np.pad(panels, [(0, 0)] * (panels.ndim - 1) + [(1, 1)], constant_values=-np.inf)
        padded = np.where((ends - log_sum_exp(panels))[..., None] < _LOG_NEGLIGIBLE, padded, np.nan)
        below = np.logaddexp.accumulate(padded[..., :-1], axis=-1)
        above = np.logaddexp.accumulate(padded[..., :0:-1], axis=-1)[..., ::-1]
        return _Integrals(below, above, np.broadcast_to(edges, below.shape), runs)

    def _tails(self, places: Array, at: Values, integrals: _Integrals) -> tuple[Array, Array]:
        (below, above, edges, runs), total = integrals, integrals.total
        places = np.broadcast_to(places, np.broadcast_shapes(np.shape(places), total.shape))
        panel, count = np.zeros(places.shape, int), below.shape[-1]

        def entry(table: Array, edge: Array) -> Array:
            flat = table.reshape(*table.shape[:-2], -1)
            flat = np.broadcast_to(flat, (*places.shape[:-1], flat.shape[-1]))
            return np.take_along_axis(flat, runs * count + edge, -1)

        for step in 2 ** np.arange(count.bit_length())[::-1]:
            later = np.minimum(panel + step, count - 2)
            panel = np.where(entry(edges, later) <= places, later, panel)
        before, after = entry(below, panel), entry(above, panel + 1)
        is_low = before < after
        ends = np.sort([entry(edges, panel + ~is_low), places], axis=0)
        part = log_sum_exp(self._terms(ends[0], ends[1], at).logs)
        tail = np.logaddexp(np.where(is_low, before, after), part) - total
        return both_tails(is_low, np.minimum(tail, 0))


def joined(*parts: Array) -> Array:
    """Along their last axis."""
    shape = np.broadcast_shapes(*(each.shape[:-1] for each in parts))
    return np.concatenate([np.broadcast_to(each, (*shape, each.shape[-1])) for each in parts], -1)


def _side(above: Array, at: Values) -> tuple[Array, Array, Array]:
    """The end on each side, its distance from the centre, and the unit."""
    end = np.asarray(np.where(above, at[CEILING], at[FLOOR]))
    room = np.abs(end - at[CENTRE])
    return end, room, np.minimum(at[UNIT], room)


def unstretched(v: Array, at: Values) -> tuple[Array, Array]:
    """x, and the log of its slope in v, which is -inf where x has rounded to an end."""
    (end, room, unit), sign = _side(v >= 0, at), np.where(v >= 0, 1, -1)
    inner = np.sinh(np.abs(v))
    distance = unit * np.sinh(inner)
    share = distance / room
    near = at[CENTRE] + sign * np.where(np.isinf(room), distance, room * np.tanh(share))
    x = np.where(share > 1, end - sign * 2 * room / (1 + np.exp(2 * share)), near)
    squeeze = 2 * (np.log(2) - np.logaddexp(share, -share))
    slopes = np.log(unit) + np.log(np.cosh(inner) * np.cosh(v)) + squeeze
    return x, np.where((x > at[FLOOR]) & (x < at[CEILING]), slopes, -np.inf)


def stretched(x: Array, at: Values) -> Array:
    x = np.clip(x, at[FLOOR], at[CEILING])
    end, room, unit = _side(x >= at[CENTRE], at)
    gap = np.abs(x - at[CENTRE])
    distance = np.where(np.isinf(room), gap, room / 2 * np.log1p(2 * gap / np.abs(end - x)))
    return np.asarray(
        np.sign(x - at[CENTRE]) * np.minimum(np.arcsinh(np.arcsinh(distance / unit)), _REACH)
    )
