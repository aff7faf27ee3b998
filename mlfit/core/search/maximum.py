"""The maximum of each dataset's likelihood, or the reason why there is none."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.likelihood.likelihood import Likelihood
from mlfit.core.numerics.arrays import Array, by_pattern
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import diagonal, inverse_root
from mlfit.core.results.notices import NOT_CONVERGED
from mlfit.core.results.result import Notice
from mlfit.core.search.climb import Ascent, climb
from mlfit.core.search.frames import exact_steps, longest_steps
from mlfit.errors import listed, quoted
from mlfit.records import dataclass

_FALL = 1e-3  # of the log-likelihood, at the points that test a peak
_FAR = 6  # a coordinate that has travelled so many of its units was running away
_MANY_ROWS, _MUCH_WORK = 10_000, 1e8

NOT_FINITE = Notice("not-finite", "the likelihood is 0 or undefined for some row at every start")


@dataclass(frozen=True)
class Maximum:
    likelihood: Likelihood
    peak: Ascent
    errors: Array  # a Notice or None for each dataset

    @lazy
    def found(self) -> Array:
        return np.flatnonzero(~self.errors.astype(bool))

    @lazy
    def profiles(self) -> dict[Any, tuple[Array, Array]]:
        """Those that have been traced, as a solver and an interval may want the same one."""
        return {}

    def alike(self) -> Iterator[tuple[Array, Array]]:
        """The datasets that have a maximum, with their free coordinates that are at no limit."""
        free = self.likelihood.map.free
        for members, finite in by_pattern(np.isfinite(self.peak.point[self.found][:, free])):
            yield self.found[members], free[finite]

    @lazy
    def is_large(self) -> Array:
        """Where a refit for each end of each interval would cost far more than the fit did."""
        parameters, rows = self.likelihood.map, self.likelihood.rows.segments.counts
        cost = len(parameters.free) * (
            len(parameters.free) ** 2 + 30 * len(parameters.searched) ** 3
        )
        return np.asarray((rows > _MANY_ROWS) | (rows * float(cost) > _MUCH_WORK))

    @lazy
    def footholds(self) -> Array:
        """The peak's point, but off each bound that it is on, just so far that the fall shows."""
        point = self.peak.point.copy()
        for at in self.likelihood.map.bounded:
            own = np.flatnonzero(np.isinf(point[:, at]))
            tried, inward = self.peak.point[own], -np.sign(point[own, at])
            tried[:, at] = 0
            for width in 256 / 2 ** np.arange(11 * bool(len(own))):
                is_near = self.likelihood.values(own, tried) > self.peak.value[own] - 0.02
                tried[:, at] += width * np.where(is_near, inward, -inward)
            point[own, at] = np.where(inward * tried[:, at] > 200, 0, tried[:, at])
        return point

    def frame(self, datasets: Array, moving: Array) -> Array:
        slots = self.likelihood.slots(moving)
        return np.asarray(self.peak.frame[np.ix_(datasets, slots, slots)])

    def is_at_cliff(self, coordinate: int | None) -> Array:
        """Where the least move of a rough coordinate makes some row impossible."""
        every = np.arange(len(self.errors))
        if coordinate not in self.likelihood.map.rough.tolist():
            return np.zeros(len(every), bool)
        move = np.zeros(self.peak.point.shape)
        move[:, coordinate] = 1e-13 * self.likelihood.magnitudes
        sides = [self.likelihood.values(every, self.peak.point + each) for each in (move, -move)]
        return np.asarray(np.isinf(sides).any(axis=0))

    @lazy
    def root(self) -> Array:
        """(datasets, coordinates, coordinates), which times its transpose is the covariance."""
        root, parameters = np.zeros(self.peak.information.shape), self.likelihood.map
        first = len(parameters.coefficients)
        edges = [at for at, each in enumerate(parameters.searched, first) if each.kind == "edge"]
        for datasets, moving in self.alike():
            moving = np.setdiff1d(moving, edges)
            frame, information = (
                self.frame(datasets, moving),
                self.peak.information[np.ix_(datasets, moving, moving)],
            )
            if np.isin(moving, parameters.rough).any():
                frame, information = self._from_scores(datasets, moving)
            basis = self.likelihood.basis(frame, moving)
            root[datasets, :, : len(moving)] = basis @ inverse_root(information)
        return root

    def influences(self, moving: Array, datasets: Array, rows: Block) -> Array:
        """(parameters, rows): how far each of some datasets' rows moves their estimates."""
        own, point = self.likelihood.of_rows(datasets, rows), self.peak.point[datasets]
        frame = self.frame(datasets, moving)
        half = inverse_root(self.peak.information[np.ix_(datasets, moving, moving)])
        bread = own.map.slopes(point) @ own.basis(frame, moving) @ half @ half.swapaxes(1, 2)
        scores = [each for _, _, each in own.scores(np.arange(len(datasets)), point, frame, moving)]
        return rows.segments.times(bread, np.nan_to_num(np.hstack(scores)))

    def _from_scores(self, datasets: Array, moving: Array) -> tuple[Array, Array]:
        """Corners hide the curvature, but the scores' spread measures the same information."""
        point = self.peak.point[datasets]
        slots, frame = self.likelihood.slots(moving), self.frame(datasets, moving)
        for _ in range(3):
            products = self.likelihood.score_products(datasets, point, frame, moving)
            used, own = frame, np.sqrt(diagonal(products)[:, len(moving) - len(slots) :])
            frame = exact_steps(
                frame * np.clip(1e-5 / own, 1e-4, 1e4)[:, None, :],
                point[:, moving][:, len(moving) - len(slots) :],
            )
        return used, products


def maximum(
    likelihood: Likelihood, starts: Sequence[Array], sample: Likelihood | None = None
) -> Maximum:
    """`sample` has some of a large input's rows, on which the starts are tried first."""
    size, free = len(starts[0]), likelihood.map.free
    datasets, n = np.arange(size), likelihood.rows.n
    best = _best(sample or likelihood, starts)
    is_sure = False
    if sample:
        # Where some rows have a proper peak, more rows only sharpen it.
        is_sure = not _finished(sample, datasets, best, starts[0], free).errors.astype(bool).any()
        point = np.where(best.converged[:, None], best.point, starts[0])
        worse = (
            ~(likelihood.values(datasets, point) >= likelihood.values(datasets, starts[0]))
            if not best.converged.all()
            else np.zeros(size, bool)
        )
        point[worse] = starts[0][worse]
        best = climb(
            likelihood, datasets, point, free, frame=best.frame, gain=1e-7 * n, takes_last_step=True
        )
        if len(again := np.flatnonzero(~best.converged)):
            best[again] = climb(likelihood, again, starts[0][again], free, gain=1e-7 * n[again])
    found = _finished(likelihood, datasets, best, starts[0], free, is_sure)
    limits = [
        (at, likelihood.map.links[at].unbounded(end))
        for at, each in enumerate(likelihood.map.searched, len(likelihood.map.coefficients))
        for end in each.limits
        if each.kind == "smooth"
    ]
    reached, together = (
        found.peak.point.copy(),
        np.where(np.isfinite(found.peak.point), found.peak.point, starts[0]),
    )
    inside = together.copy()
    for at, end in limits:
        point = inside.copy()
        point[:, at] = end
        _try_limits(found, point, starts[0])
        # Where the search ran toward several at once, it is as high at each.
        together[
            likelihood.values(datasets, point) > likelihood.values(datasets, reached) - 1e-3, at
        ] = end
    if len(limits) > 1:
        _try_limits(
            found,
            np.where(np.isinf(together).sum(axis=1)[:, None] > 1, together, np.nan),
            starts[0],
        )
    return found


def _try_limits(found: Maximum, points: Array, start: Array) -> None:
    """In place: the peak with the infinite coordinates held, where that does as well."""
    likelihood, free, datasets = found.likelihood, found.likelihood.map.free, np.arange(len(points))
    due = np.flatnonzero(~np.isnan(points).any(axis=1))
    for members, is_moving in by_pattern(np.isfinite(points[due][:, free])):
        own = np.where(np.isin(datasets, due[members])[:, None], points, np.nan)
        peak = climb(likelihood, datasets, own, free[is_moving])
        limit = _finished(likelihood, datasets, peak, start, free[is_moving])
        wins = ~limit.errors.astype(bool) & (limit.peak.value >= found.peak.value - 1e-6)
        found.peak[wins], found.errors[wins] = limit.peak[wins], None


def maximum_at(
    likelihood: Likelihood, point: Array, failed: Array, is_exact: bool = True
) -> Maximum:
    """Around estimates that were found some other way, or else at the peak nearest to them."""
    size, free = len(point), likelihood.map.free
    point = np.where(failed[:, None], np.nan, point)
    peak = climb(likelihood, np.arange(size), np.full(point.shape, np.nan), free)
    for members, finite in by_pattern(np.isfinite(point[:, free])):
        smooth, frame = np.setdiff1d(free[finite], likelihood.map.rough), None
        if not is_exact:
            near = climb(likelihood, members, point[members], smooth, takes_last_step=True)
            point[members], frame = (
                np.where(near.converged[:, None], near.point, np.nan),
                near.frame,
            )
        peak[members] = climb(
            likelihood, members, point[members], smooth, frame=frame, fine=True, gain=np.inf
        )
    if is_exact:
        peak.point[:] = point
    return Maximum(likelihood, peak, np.where(peak.converged, np.array(None), np.array(NOT_FINITE)))


def _best(likelihood: Likelihood, starts: Sequence[Array]) -> Ascent:
    """A tie, to rounding, stays with the earlier start."""
    size = len(starts[0])
    datasets = np.tile(np.arange(size), len(starts))
    gain = 1e-7 * (likelihood.rows.n[datasets] if len(starts) == 1 else 1)
    peaks = climb(likelihood, datasets, np.concatenate(starts), likelihood.map.free, gain=gain)
    converged, values = (each.reshape(len(starts), size) for each in (peaks.converged, peaks.value))
    values = np.where(converged | ~converged.any(axis=0), values, -np.inf)
    chosen = (values >= values.max(axis=0) - 1e-5).argmax(axis=0)
    return peaks[chosen * size + np.arange(size)]


def _finished(
    likelihood: Likelihood,
    datasets: Array,
    rough: Ascent,
    start: Array,
    moving: Array,
    is_sure: bool = False,
    tries_again: bool = True,
) -> Maximum:
    near, peak = np.flatnonzero(rough.converged), rough[datasets]
    gain = (1e-12 if is_sure else 1e-14) * (10 + likelihood.rows.n[near])
    peak[near] = climb(
        likelihood, near, rough.point[near], moving, frame=rough.frame[near], fine=True, gain=gain
    )
    lost = near[np.isinf(peak.value[near])]  # so near a boundary that no stencil fits
    peak[lost] = replace(rough[lost], converged=np.zeros(len(lost), bool))
    errors = np.where(np.isfinite(peak.value), np.array(None), np.array(NOT_FINITE))
    ended, smooth = (
        np.flatnonzero(np.isfinite(peak.value)),
        np.setdiff1d(moving, likelihood.map.rough),
    )
    if len(smooth) and len(ended) and not (is_sure and peak.converged.all()):
        doubtful, ways, higher = _doubts(likelihood, ended, peak[ended], smooth)
        for at, way in zip(ended[doubtful].tolist(), ways[doubtful], strict=True):
            errors[at] = _diagnosis(likelihood, at, peak, start[at], way)
        if tries_again and len(due := ended[doubtful & ~np.isnan(higher[:, 0])]):
            # Until a far row's pull has died away, the others' is too slight to be seen.
            points = np.full(peak.point.shape, np.nan)
            points[due] = higher[np.isin(ended, due)]
            again = climb(likelihood, datasets, points, moving)
            found = _finished(likelihood, datasets, again, start, moving, tries_again=False)
            is_found = ~found.errors.astype(bool)
            peak[is_found], errors[is_found] = found.peak[is_found], None
    errors[~peak.converged & ~errors.astype(bool)] = NOT_CONVERGED
    return Maximum(likelihood, peak, errors)


def _doubts(
    likelihood: Likelihood, datasets: Array, peak: Ascent, moving: Array
) -> tuple[Array, Array, Array]:
    """Where the likelihood does not fall as its curvature says, in which way, and any higher point.

    A ridge, or a slope that levels out, can pass for a peak by its derivatives alone.
    """
    slots, size = likelihood.slots(moving), len(datasets)
    basis = likelihood.basis(peak.frame[:, slots[:, None], slots], moving)
    information = peak.information[:, moving[:, None], moving]
    own = np.maximum(np.abs(diagonal(information)), 1e-300)
    scale = np.sqrt(own)
    weakest = (
        np.linalg.eigh(information / scale[:, None, :] / scale[:, :, None])[1][:, :, 0] / scale
    )
    flattest, last = np.eye(len(moving))[own.argmin(axis=1)], peak.last_step[:, moving]
    last = np.where(last.any(axis=1, keepdims=True), last, flattest)
    fall, doubtful, way = (
        _FALL + 1e4 * peak.rounding,
        ~peak.converged,
        np.einsum("bij,bj->bi", basis, last),
    )
    higher = np.full(peak.point.shape, np.nan)
    for direction in (
        (last, flattest, weakest)[: len(moving) + 1] if len(moving) > 1 else (flattest,)
    ):
        direction = direction / np.abs(direction).max(axis=1, keepdims=True)
        bend = np.einsum("bi,bij,bj->b", direction, information, direction)
        unit = np.einsum("bij,bj->bi", basis, direction)
        move = unit * np.sqrt(2 * fall / bend)[:, None]
        both = likelihood.values(
            np.tile(datasets, 2), np.concatenate([peak.point + move, peak.point - move])
        )
        falls = (peak.value - both.reshape(2, size)) / fall
        for sign, rises in zip((1, -1), falls * fall < -1e3 * peak.rounding, strict=True):
            higher[rises] = (peak.point + sign * move)[rises]
        failed = ~((falls > 0.02) & (falls < 50)).all(axis=0) & ~doubtful
        doubtful, way = doubtful | failed, np.where(failed[:, None], unit, way)
    return doubtful, way, higher


def _diagnosis(likelihood: Likelihood, at: int, peak: Ascent, start: Array, way: Array) -> Notice:
    parameters, point = likelihood.map, peak.point[at]
    units = np.where(
        [each.is_bounded for each in parameters.links],
        1.0,
        np.where(start == 0, 1.0, np.abs(start)),
    )
    if parameters.predictor:
        reach = longest_steps(likelihood, np.array([at]), point[None])[0, 0]
        units[: len(parameters.coefficients)] = 20 * reach / parameters.predictor.scales
    pulls = np.nan_to_num(np.abs(way / np.maximum(units, 0)))
    culprits = [each for each in np.argsort(-pulls).tolist() if pulls[each] > 0.05 * pulls.max()]
    names = [parameters.coordinates[each] for each in culprits]
    if runaways := [
        each for each in culprits if abs(point[each] - start[each]) > _FAR * units[each]
    ]:
        moves = (
            f"{quoted(parameters.coordinates[each])} "
            f"{'grows' if point[each] > start[each] else 'falls'}"
            for each in runaways[:3]
        )
        code = "separated" if min(runaways[:3]) < len(parameters.coefficients) else "no-maximum"
        return Notice(
            code, f"the likelihood has no maximum: it keeps rising as {' and '.join(moves)}"
        )
    if not peak.converged[at] or not names:
        return NOT_CONVERGED
    cause = (
        f"cannot tell {listed(names, 4)} apart"
        if names[1:]
        else f"does not determine {quoted(names[0])}"
    )
    return Notice(
        "not-identified",
        f"the data {cause}. Drop {'one' if names[1:] else 'it'}, or hold it with --fix",
    )
