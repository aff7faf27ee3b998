"""Whether the data belie the model's assumptions, and how much more its estimates then vary.

Each test is one-sided, and their chances of a false alarm add up to under 5%.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit.core.data.block import HIGH, Block
from mlfit.core.inference.allowances import Allowance, Cause
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import normal_critical
from mlfit.core.summaries.excerpt import PLACE, fewer
from mlfit.core.summaries.moments import Moments
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.linearised import Linearised

_CHANCES = {Cause.DISPERSION: 0.02, Cause.TAILS: 0.035, Cause.UNEQUAL: 0.01, Cause.SERIAL: 0.003}
_LEAST_DF = 5  # a factor is never taken to be less sure than this, unless the model itself is
_CELLS_AT_ONCE, _CELLS_IN_BATCH = 1 << 20, 1 << 17


def allowances(solution: Solution) -> Allowance | None:
    """(datasets, parameters), or None where there is nothing to judge by."""
    if solution.failed.all():
        return None
    found = (
        Allowance.none((solution.size, len(solution.places)))
        if solution.moments or solution.excerpt or solution.shards
        else None
    )
    if found and solution.moments:
        moments, names = solution.moments
        for name, own in zip(names, _of_moments(moments, names[0] == "mean"), strict=False):
            if name:
                found.put((slice(None), solution.places[name]), own)
    elif found and solution.excerpt and (linear := solution.linearised()):
        size = linear.places.shape[1]
        rows = fewer(solution.excerpt(), max(_CELLS_AT_ONCE // size, 4 * size))
        fitted = np.flatnonzero(~solution.failed & (rows.segments.counts > 0))
        batches = (
            np.cumsum(rows.segments.counts[fitted]) * (size + len(linear.places)) // _CELLS_IN_BATCH
        )
        for datasets in (
            np.split(fitted, np.flatnonzero(np.diff(batches)) + 1) if len(fitted) else ()
        ):
            for places, own in _Rows(
                linear, datasets, rows.only(datasets), solution.n[datasets]
            ).judged():
                found.put((datasets[:, None], places), own)
    for index, states in enumerate(solution.shards):
        assert found
        for name, own in (each for state in states for each in Allowance.saved(state).items()):
            if (cell := (index, solution.places.get(name, -1)))[1] >= 0 and own.reach > found.at(
                cell
            ).reach:
                found.put(cell, own)
    return found


def _of_moments(moments: Moments, is_plain: bool) -> tuple[Allowance, Allowance]:
    """For a mean and for a variance. `is_plain` says that they are of the values themselves."""
    n, mean = moments.n, moments.mean
    rho = _autocorrelation(moments.lag1, n, n - 1, 1.0, moments.skewness, _CHANCES[Cause.SERIAL])
    rho = np.where(_is_mixed(moments.rises, moments.falls), rho, 0.0)
    own = _serial(np.minimum((1 + rho) / (1 - rho), n / 2), n)
    ends = np.isin(moments.low, (0, 1)) & np.isin(moments.high, (0, 1)) & is_plain
    is_binary = ends & (n > 1) & np.isclose(moments.variance(n)[0], mean * (1 - mean), 1e-12, 0)
    tails = _tails(moments.kurtosis, n, n - 1, _CHANCES[Cause.TAILS])
    return own.times(Allowance.of(Cause.BINARY, is_binary, 1.0, np.inf)), tails


@dataclass(frozen=True)
class _Rows:
    """An excerpt of some datasets, which had `n` rows. Tables are (datasets, coefficients)."""

    linear: Linearised
    datasets: Array
    rows: Block
    n: Array

    def judged(self) -> Iterator[tuple[Any, Allowance]]:
        scores, normal, counts = self.linear.residuals(self.datasets, self.rows)
        targets, tails = len(scores), []
        for target, own in enumerate(scores * np.sqrt(self._precisions)):
            found, noise = Allowance.none((len(self.n), 1)), None
            if normal is not None:
                noise = normal[target] * np.sqrt(self._precisions)
                kurtosis = self._sum(noise**4) * self._size / self._sum(noise**2) ** 2
                tails.append(
                    _tails(
                        kurtosis,
                        self._size,
                        self.n[:, None] * self._df / self._size,
                        _CHANCES[Cause.TAILS] / targets,
                    )
                )
            elif counts is not None:
                found = self._dispersion(*counts * self._precisions)
                noise = own * self._spread(found.causes > 0)
            if noise is not None and self._levers.shape[0] > 1:
                found = found.times(self._unequal(own, noise, _CHANCES[Cause.UNEQUAL] / targets))
            # Lifetimes are listed by their outcome, so their order says nothing.
            if self.rows.weights is None and HIGH not in self.rows.context:
                serial = self._serial(own, target, _CHANCES[Cause.SERIAL] / targets)
                # With no inputs, a level that wanders also shows as dispersion, so one will do.
                found = found.times(serial) if self.rows.y else found.or_wider(serial)
            yield self.linear.places[target], found
        for place, own_targets in self.linear.variances.items() if tails else ():
            yield [place], _between([tails[each] for each in own_targets])

    def _dispersion(self, gaps: Array, variances: Array) -> Allowance:
        """Pearson's. Adding a half to each variance keeps χ² true where counts are rare."""
        from scipy.special import chdtrc

        squares = self._sum(gaps * gaps / (variances + 0.5))
        df = self._sum(self._room * variances / (variances + 0.5))
        is_beyond = (df >= 1) & (chdtrc(df, squares) < _CHANCES[Cause.DISPERSION])
        found = Allowance.of(Cause.DISPERSION, is_beyond, squares / df, df)
        return found._replace(dispersion=found.scale)

    def _unequal(self, scores: Array, noise: Array, chance: float) -> Allowance:
        """HC2, once the noise is seen to rise with a coefficient's lever, or with its square."""
        from scipy.special import stdtr

        levers, undone = self._levers, np.where(self._room > 1e-8, 1 / self._room, 0)
        weights = self._sum(levers**2)
        df = weights**2 / self._sum(levers**4 * undone)

        def ratios(values: Array) -> Array:
            return np.asarray(
                self._sum(levers**2 * (undone * values**2))
                / weights
                * self._df
                / self._sum(values**2)
            )

        sizes, used = np.abs(noise) * np.sqrt(undone), undone > 0
        gaps, own = (
            (each - self._spread(self._sum(each * used) / self._sum(used))) * used
            for each in (sizes, levers)
        )
        spreads = self._sum(own**2)
        r = np.where(
            spreads > 1e-9 * weights,
            self._sum(own * gaps) / np.sqrt(spreads * self._sum(gaps**2)),
            0,
        )
        along = 2 * stdtr(self._df - 1, -np.abs(r) * np.sqrt((self._df - 1) / (1 - r * r)))
        gaps = levers**2 / self._spread(weights) - self._room / self._spread(self._df)
        spread = np.sqrt(2 * self._sum(gaps**2))
        each = chance / (2 * len(levers))
        z = np.where(spread > 1e-9, (ratios(noise) - 1) / spread, 0)
        is_seen = (along < each) | _is_beyond(
            z, np.maximum(8 * self._sum(gaps**3) / spread**3, 0), each
        )
        is_seen = is_seen.any(axis=1, keepdims=True)
        scale = ratios(scores)
        # The noise's deviation as a line in the terms, in units of its average, for predictions.
        line = self._sum(self._white * sizes)
        line *= np.sqrt(self._size / (line * line).sum(axis=1, keepdims=True))
        found = Allowance.of(Cause.UNEQUAL, is_seen & (scale > 0) & (df > 0), scale, df)
        return found._replace(
            noise=np.where(is_seen, np.nan_to_num((self._to_plain @ line[:, :, None])[:, :, 0]), 0)
        )

    def _serial(self, scores: Array, target: int, chance: float) -> Allowance:
        """Noise that is `rho` times the last row's, plus its own, summed along each lever."""
        follows, squares = self._follows, self._sum(scores**2)
        pairs = (self._size - 1) / self._sum(follows)
        lag, pull = (
            self._sum((each * np.roll(each, 1, axis=1)).sum(axis=0) * follows) * pairs
            for each in (scores[None], self._white)
        )
        skewness = self._sum(scores**3) * np.sqrt(self._size) / squares**1.5
        rho = _autocorrelation(
            lag / squares,
            self._size,
            self._df,
            pull * self._size / self.n[:, None],
            skewness,
            chance,
        )
        if rho.any():
            rho = np.where(self._is_sorted(target), 0.0, rho)
        sums, factors, ids, step = (
            self._levers.copy(),
            self._spread(rho) + 0 * scores,
            self.rows.segments.ids(),
            1,
        )
        while step < len(ids) and factors.max() > 1e-4:
            sums[:, step:] += factors[step:] * (ids[step:] == ids[:-step]) * sums[:, :-step]
            factors, step = factors * factors, 2 * step
        scale = 2 * self._sum(self._levers * sums) / self._sum(self._levers**2) - 1
        return _serial(np.where(rho > 0, scale, 1.0), self._size)

    def _is_sorted(self, target: int) -> Array:
        """By the target: throughout, unless an input is too, or among rows with equal inputs."""
        columns, inputs = self.rows.y or self.rows.x, self.rows.x if self.rows.y else ()

        def is_monotone(values: Array, pairs: Array) -> Array:
            steps = np.diff(values, prepend=values[:1])
            return ~_is_mixed(self._sum(pairs & (steps > 0)), self._sum(pairs & (steps < 0)))

        values, alike = columns[min(target, len(columns) - 1)], self._follows.copy()
        found = is_monotone(values, self._follows)
        for each in inputs:
            alike &= each == np.roll(each, 1)
            found &= ~is_monotone(each, self._follows)
        return np.asarray(
            found | (is_monotone(values, alike) & (2 * self._sum(alike) > self._size))
        )

    def _sum(self, values: Array) -> Array:
        values = values if self.rows.weights is None else values * self.rows.copies
        return self.rows.segments.sum(np.atleast_2d(values).T.astype(float, copy=False))

    def _spread(self, table: Array) -> Array:
        own = self.rows.segments.spread(table).T
        return own[0] if len(own) == 1 else own

    @lazy
    def _precisions(self) -> Array:
        return np.asarray(self.rows.row_weights / self.rows.copies)

    @lazy
    def _follows(self) -> Array:
        follows = np.diff(self.rows.context[PLACE], prepend=-2) == 1
        follows[self.rows.segments.starts] = False
        return np.asarray(follows)

    @lazy
    def _whitening(self) -> Array:
        return self.linear.whitening(self.datasets, self.rows)

    @lazy
    def _white(self) -> Array:
        return np.asarray(
            self.linear.white(self.datasets, self.rows, self._whitening) * np.sqrt(self._precisions)
        )

    @lazy
    def _to_plain(self) -> Array:
        return np.asarray(self.linear.to_plain[self.datasets] @ self._whitening)

    @lazy
    def _levers(self) -> Array:
        """(coefficients, rows): how far each row's noise moves each, up to a factor."""
        return self.rows.segments.times(
            self._to_plain / np.abs(self._to_plain).max(axis=2, keepdims=True), self._white
        )

    @lazy
    def _size(self) -> Array:
        return self._sum(np.ones(len(self.rows)))

    @lazy
    def _room(self) -> Array:
        """The share of its noise that each row's residual shows."""
        shares = np.where(self.rows.has_fractions, 1, self._size[:, 0] / self.n)[:, None]
        return np.asarray(np.maximum(1 - (self._white**2).sum(axis=0) * self._spread(shares), 0))

    @lazy
    def _df(self) -> Array:
        return self._sum(self._room)


def _is_mixed(rises: Array, falls: Array) -> Array:
    """A series goes both ways about as often. Sorted values, also in blocks, seldom turn back."""
    return np.asarray(np.minimum(rises, falls) > 0.1 * (rises + falls))


def _is_beyond(z: Array, skewness: Any, chance: float) -> Array:
    """For a statistic that is nearly Gaussian, by Cornish and Fisher's correction."""
    critical = normal_critical(1 - 2 * chance)
    return np.asarray(z > critical + (critical * critical - 1) * skewness / 6)


def _autocorrelation(
    lag1: Array, n: Array, df: Array, pull: Any, skewness: Array, chance: float
) -> Array:
    """Without the bias that the fit's terms `pull` into it, or 0 where chance could explain it."""
    is_seen = _is_beyond((lag1 + pull / df) * np.sqrt(df), skewness**2 / np.sqrt(n), chance)
    return np.where(is_seen, np.clip(lag1 + (pull + (3 + pull) * lag1) / n, 0, 1 - 2 / n), 0.0)


def _serial(scale: Array, n: Array) -> Allowance:
    return Allowance.of(Cause.SERIAL, scale > 1, scale, np.maximum(n / (2 * scale + 1), _LEAST_DF))


def _tails(kurtosis: Array, n: Array, df: Array, chance: float) -> Allowance:
    """As in Bonett's interval, with room for how far a sample's kurtosis falls short."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    skewness = 72 * (n * n - 5 * n + 2) / ((n + 1) * (n + 7) * (n + 9) * np.sqrt(variance))
    is_seen = _is_beyond((kurtosis - 3 * (n - 1) / (n + 1)) / np.sqrt(variance), skewness, chance)
    scale = (kurtosis * (1 + 1 / np.sqrt(n)) - 1) / 2
    return Allowance.of(
        Cause.TAILS, is_seen & (n > 4) & (scale > 1), scale, np.maximum(df / scale, _LEAST_DF)
    )


def _between(some: Sequence[Allowance]) -> Allowance:
    """For a variance that several targets share, or for the covariance of two."""
    scale = np.exp(np.mean([np.log(each.scale) for each in some], axis=0))
    return Allowance.of(Cause.TAILS, scale > 1, scale, np.min([each.df for each in some], axis=0))
