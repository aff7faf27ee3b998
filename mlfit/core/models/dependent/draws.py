"""New effects and new noise: for given rows, or for the fitted design over and over."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mlfit.core.data.block import LABEL, SEQUENCE, SLOPE, Block
from mlfit.core.numerics.arrays import Array
from mlfit.core.solvers.dependent.effects import label_codes, parameter_names
from mlfit.core.solvers.dependent.system import System
from mlfit.core.spec.random_terms import Term
from mlfit.core.summaries.cells import joint_codes
from mlfit.errors import require_option
from mlfit.records import dataclass


@dataclass(frozen=True)
class NewTargets:
    means: Array
    effects: Sequence[tuple[Array, Array]]  # each term's codes, and what standard draws multiply
    sd: float
    order: Array  # that gathers each series
    carried: Array  # in that order: how much of the last row's noise each has

    @staticmethod
    def of(
        terms: Sequence[Term], true: Mapping[str, float], rows: Block, means: Array
    ) -> NewTargets:
        rho, effects = true.get("rho", 0.0), []
        require_option(abs(rho) < 1, f"the true rho must be between −1 and 1, not {rho:g}")
        require_option(true["variance"] >= 0, "the true variance must be 0 or more")
        for term in terms:
            covariance = np.zeros((term.size, term.size))
            for name, (a, b) in parameter_names(term).items():
                covariance[a, b] = covariance[b, a] = true[name]
            units = np.sqrt(np.abs(covariance.diagonal())) + (covariance.diagonal() == 0)
            sizes, axes = np.linalg.eigh(covariance / units / units[:, None])
            require_option(
                sizes[0] > -1e-9, f"no effects of {term.name} can have those true variances"
            )
            columns = [np.ones(len(rows)), *(rows.context[SLOPE + name] for name in term.slopes)]
            root = units[:, None] * axes * np.sqrt(np.maximum(sizes, 0))
            effects.append((label_codes(term, rows)[0], root.T @ columns))
        series = rows.context.get(SEQUENCE, np.zeros(len(rows), int))
        order = np.argsort(series, kind="stable")
        carried = rho * (np.diff(series[order], prepend=-1) == 0)
        return NewTargets(means, effects, true["variance"] ** 0.5, order, carried)

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        """The rows come round again for each dataset."""

        def draw(size: int) -> tuple[Array, ...]:
            found = np.tile(self.means, (count := size // len(self.means), 1))
            noise = _noise(random, np.tile(self.carried, count), 0.0)
            found[:, self.order] += self.sd * noise.reshape(count, -1)
            for codes, columns in self.effects:
                for each in columns:
                    found += each * random.standard_normal((count, codes.max() + 1))[:, codes]
            return (found.ravel(),)

        return draw


class NewRows:
    """Draws values and then their labels, which are numbered from 1 and new in each round."""

    def __init__(
        self,
        system: System,
        values: Mapping[str, float],
        sequence: str | None,
        random: np.random.Generator,
    ) -> None:
        rows = system.sides[0]
        own = {role: joint_codes([each]) for role, each in rows.context.items()}
        order = np.lexsort(
            [np.zeros(len(rows)), *own.values(), own.get(f"{LABEL}{sequence}", 0 * rows.y[0])]
        )
        self._labels = {role: each[order] for role, each in own.items()}
        self._ends = np.cumsum(np.ceil(rows.row_weights[order] - 1e-9), dtype=np.int64)
        self._terms = [
            (each.codes[0][order], values[next(iter(parameter_names(each.term)))] ** 0.5)
            for each in system.effects
        ]
        self._effects = [random.standard_normal((1, codes.max() + 1)) for codes, _ in self._terms]
        self._values, self._random, self._sequence = values, random, f"{LABEL}{sequence}"
        self._done, self._last = 0, (np.nan, 0.0)  # the series of the latest row, and its noise

    def __call__(self, size: int) -> tuple[Array, ...]:
        rounds, places = np.divmod(self._done + np.arange(size + 1), self._ends[-1])
        cells, values = np.searchsorted(self._ends, places[:-1], "right"), self._values
        labels = {
            role: 1.0 + each[cells] + rounds[:-1] * (each.max() + 1)
            for role, each in self._labels.items()
        }
        series = labels.get(self._sequence, np.zeros(size))
        carried = values.get("rho", 0.0) * (np.diff(series, prepend=self._last[0]) == 0)
        noise = _noise(self._random, carried, self._last[1])
        found = values["mean"] + values["variance"] ** 0.5 * noise
        for at, (codes, sd) in enumerate(self._terms):
            fresh = self._random.standard_normal((rounds[-1] - rounds[0], codes.max() + 1))
            self._effects[at] = effects = np.vstack([self._effects[at][-1:], fresh])
            found += sd * effects[rounds[:-1] - rounds[0], codes[cells]]
        self._done, self._last = self._done + size, (series[-1], noise[-1])
        return found, *labels.values()


def _noise(random: np.random.Generator, carried: Array, last: float) -> Array:
    """Of variance 1, with each value so much of the one before it, by doubling the span."""
    noise, carried, span = (
        random.standard_normal(len(carried)) * np.sqrt(1 - carried**2),
        carried.copy(),
        1,
    )
    noise[0] += carried[0] * last
    while span < len(noise) and np.abs(carried[span:]).max() > 1e-17:
        noise[span:] += carried[span:] * noise[:-span]
        carried[span:], span = carried[span:] * carried[:-span], 2 * span
    return np.asarray(noise)
