"""The peak of one likelihood, ML's or REML's, and what the shape around it says."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import diagonal
from mlfit.core.search.surface import Lowest, descended, lowest
from mlfit.core.solvers.dependent.deviance import Coefficients, Deviance
from mlfit.records import dataclass

_TURNS, _STEPS_IN_TURN = 4, 8
_LEVEL = 1e-3  # a curvature with which a standard error would span forty e-folds


@dataclass(frozen=True)
class Peak:
    deviance: Deviance
    low: Lowest

    @staticmethod
    def of(deviance: Deviance, first: Sequence[Array], others: Sequence[Array]) -> Peak:
        """Correlated effects make a narrow, curved valley, which their own axes straighten."""
        system, starts = deviance.system, [*first, *others]
        for _ in range(_TURNS * any(each.slopes for each in system.terms)):
            found = descended(deviance.surface, starts, _STEPS_IN_TURN)
            deviance, point = deviance.turned(found.point)
            starts = [point]
            if found.converged.all():
                break
        if deviance.axes and system.is_cheap:
            starts += others
        return Peak(
            deviance, lowest(deviance.surface, starts, deviance.is_restricted or system.is_cheap)
        )

    @lazy
    def coefficients(self) -> Coefficients:
        return self.deviance.coefficients(self.low.point)

    @lazy
    def values(self) -> dict[str, Array]:
        """Where few rows share a label, the peak may be where the noise has no variance left."""
        sample = self.deviance.surface.at(self.deviance.every, self.low.point[None])
        own = {name: each[0] for name, each in sample.values.items()}
        is_left = self._is_on_plateau[:, : len(self.deviance.cells)].any(axis=1)
        is_left &= self.deviance.parts(self.low.point).sum(axis=1) > 1e4
        return own | {"variance": np.where(is_left, 0, own["variance"])}

    @lazy
    def wanders(self) -> Array:
        """Where rho is as good as 1."""
        is_far = self._is_on_plateau[:, -2] & (self.low.point[:, -2] > 0)
        return np.asarray(is_far & self.deviance.system.is_serial)

    def moves(self, heights: Array) -> Array:
        """(datasets, ways): a root of the variance of something known on the last stencil."""
        return np.asarray(self.low.shape.of(heights)[1][:, None] @ self.root)[:, 0]

    @lazy
    def root(self) -> Array:
        """Of the coordinates' covariance."""
        curvatures, axes = self._eigen
        return np.asarray(
            axes * np.sqrt(2 / np.where(curvatures > _LEVEL, curvatures, np.inf))[:, None]
        )

    def df(self, weights: Array) -> Array:
        """Satterthwaite's, for (datasets, sums, terms) of the plain coefficients."""
        weights, point = weights @ self.deviance.system.design.to_plain, self.low.point
        step, slopes = 3 * self.low.rounding[:, None] ** (1 / 3), []
        for axis in np.eye(point.shape[1])[:-1]:
            roots = (self.deviance.coefficients(point + each * axis).root for each in (step, -step))
            up, down = (np.linalg.norm(weights @ each, axis=2) for each in roots)
            slopes.append(np.log(up / down) / step)
        moves = np.stack([*slopes, np.ones(weights.shape[:2])], axis=2) @ self.root
        return np.asarray(np.maximum(2 / (moves**2).sum(axis=2), 1))

    @lazy
    def df_of_parts(self) -> Array:
        """How well each term's variance is known, and then the noise's."""
        shape = self.low.shape
        parts = self.deviance.parts(
            self.low.point + shape.around.offsets[:, None] * shape.step[:, None]
        )
        sizes = parts.transpose(2, 0, 1) * shape.sample.values["variance"]
        return np.array([2 / ((self.moves(each / each[0])) ** 2).sum(axis=1) for each in sizes]).T

    @lazy
    def is_on_ridge(self) -> Array:
        """(datasets, terms): where a way along which nothing falls moves a term's variances."""
        (curvatures, axes), deviance = self._eigen, self.deviance
        is_level, system = 1e-5 + 10 * self.low.shape.floor > curvatures.T, deviance.system
        ends = self.low.point + np.multiply.outer([1e-3, -1e-3], axes.transpose(2, 0, 1))
        totals, found = (
            deviance.parts(ends).sum(axis=-1),
            np.zeros((len(axes), len(system.terms)), bool),
        )
        for at, factor in enumerate(deviance.factors(deviance.every, ends)):
            up, down = factor @ factor.swapaxes(-1, -2) / totals[..., None, None]
            change = np.abs(up - down).max(axis=(2, 3)) * deviance.labels_per_row[:, at]
            found[:, at] = (is_level & (change > 2e-6)).any(axis=0) & ~self.wanders
        return found

    @lazy
    def _bends(self) -> Array:
        return np.nan_to_num(self.low.shape.of(self.low.shape.sample.deviance)[2])

    @lazy
    def _eigen(self) -> Sequence[Array]:
        return np.linalg.eigh(self._bends)

    @lazy
    def _is_on_plateau(self) -> Array:
        return np.asarray((diagonal(self._bends) < _LEVEL) & (np.abs(self.low.point) > 3.5))
