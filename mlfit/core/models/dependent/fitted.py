"""A fit by REML, ready for other rows. A label that was seen has its own effect."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlfit.core.data.block import SLOPE, Block, Segments
from mlfit.core.inference.prediction import dependent_prediction
from mlfit.core.likelihood.mixed.elimination import Eliminated
from mlfit.core.models.dependent.draws import NewRows
from mlfit.core.models.model import MEAN_ENDS, Model
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import inverse
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.result import as_float
from mlfit.core.solvers.dependent.effects import label_codes
from mlfit.core.solvers.dependent.system import System
from mlfit.core.summaries.cells import joint_codes
from mlfit.records import dataclass

_CELLS_IN_PIECE = 1 << 21


class Guess(NamedTuple):
    """Of a sum of effects and coefficients, for each row. Variances are over the noise's."""

    value: Array
    variance: Array  # of its error
    of_new_labels: Array  # (terms, rows): their parts in that


@dataclass(frozen=True)
class Fitted(Model):
    system: System
    fit: Any
    own_rows: Callable[[Block], Block]
    sequence: str | None

    @property
    def sd(self) -> float:
        return float(self.fit.state["sd"])

    def covers(self, block: Block) -> Array:
        return self.system.design.covers(block)

    def log_likelihood(self, block: Block) -> Array:
        return -self.losses(block)[0]

    def losses(self, block: Block) -> Sequence[Array]:
        """Each row by itself, as it would be predicted."""
        rows = self.own_rows(block)
        guess = self.guess(rows)
        errors, sd = rows.y[0] - guess.value, self.sd * np.sqrt(1 + guess.variance)
        return [(errors / sd) ** 2 / 2 + np.log(sd) + LOG_ROOT_TWO_PI, errors**2]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        return super().scores(totals, n) | {"sse": totals[1], "rmse": (totals[1] / n) ** 0.5}

    def predict(self, block: Block, level: float) -> Mapping[str, Array]:
        rows = self.own_rows(replace(block, y=(np.zeros(len(block)),)))
        guess, is_bounded = (
            self.guess(rows),
            self.fit.parameters["variance"]["unbiased"] is not None,
        )
        centre, parts = (
            guess.value - rows.y[0],
            np.vstack([guess.of_new_labels, np.ones(len(rows))]),
        )
        sd, df = self.sd if is_bounded else np.nan, np.array(self.fit.state["variances_df"], float)
        lower, upper = dependent_prediction(centre, sd, 1 + guess.variance, parts, df, level)
        parts[-1], df[-1] = (
            guess.variance - parts[:-1].sum(axis=0),
            min(map(as_float, self.fit.state["df"])),
        )
        ends = dependent_prediction(centre, sd, guess.variance, parts, df, level)
        found = {
            "predicted": centre,
            "lower": lower,
            "upper": upper,
            **dict(zip(MEAN_ENDS, ends, strict=True)),
        }
        for term, effects, codes in zip(
            self.system.terms, self.effects, self._codes(rows), strict=True
        ):
            columns = np.ones(len(rows)), *(rows.context[SLOPE + name] for name in term.slopes)
            own = (
                each.value[codes] * column for each, column in zip(effects, columns, strict=True)
            )
            found[indexed("effect", term.name)] = np.where(codes < 0, 0.0, sum(own))
        return found

    def guess(self, rows: Block) -> Guess:
        """Of some own rows' means."""
        rows = replace(rows, y=(np.zeros(len(rows)),), weights=None)
        columns = [each.columns(rows) for each in self.system.effects]
        return self._guessed(columns, self._codes(rows), self.system.fixed(rows))

    @lazy
    def effects(self) -> list[list[Guess]]:
        """For each term: its labels' intercepts, and then their slopes."""

        def guessed(term: int, weights: Array) -> Guess:
            labels = np.arange(len(self.system.effects[term].members))
            columns = [np.zeros((each.size, len(labels))) for each in self.system.terms]
            columns[term] += weights[:, None]
            codes = [labels if at == term else -np.ones_like(labels) for at in range(len(columns))]
            return self._guessed(
                columns, codes, np.broadcast_to(0.0, (len(self.system.r[0]), len(labels)))
            )

        terms = enumerate(self.system.effects)
        return [[guessed(at, weights) for weights in each.to_plain[0]] for at, each in terms]

    def _guessed(self, columns: Sequence[Array], codes: Sequence[Array], fixed: Array) -> Guess:
        size, found = max(_CELLS_IN_PIECE // len(self._inverse), 64), []
        for start in range(0, max(fixed.shape[1], 1), size):
            some = slice(start, start + size)
            found.append(
                self._guess([e[:, some] for e in columns], [e[some] for e in codes], fixed[:, some])
            )
        return Guess(*map(np.hstack, zip(*found, strict=True)))

    def _codes(self, rows: Block) -> list[Array]:
        """For each term, -1 for a new label."""
        found = []
        for each in self.system.effects:
            labels = each.sides[0].take(each.members, each.labels)
            seen, own = label_codes(each.term, labels, rows)
            table = np.full(len(seen) + len(own), -1)
            table[seen] = np.arange(len(seen))
            found.append(table[own])
        return found

    @lazy
    def _factors(self) -> list[Array]:
        roots = zip(self.fit.state["roots"], self.system.effects, strict=True)
        return [np.array(root, float) * each.units[:, :, None] for root, each in roots]

    @lazy
    def _eliminated(self) -> Eliminated:
        spin = np.array([self.fit.state.get("atanh_rho", 0.0)])
        return next(self.system.eliminated(np.zeros(1, int), self._factors, spin))

    @lazy
    def _inverse(self) -> Array:
        return inverse(self._eliminated.r[0, :-1, :-1])

    def _guess(self, columns: Sequence[Array], codes: Sequence[Array], fixed: Array) -> Guess:
        """The rows go through the elimination as passengers, which move nothing."""
        system, size = self.system, fixed.shape[1]
        own = zip(self._factors, columns, codes, strict=True)
        new = np.reshape(
            [((f[0].T @ z) ** 2).sum(axis=0) * (c < 0) for f, z, c in own], (len(columns), size)
        )
        tail, variance = (
            np.vstack([np.zeros((system.plan.crossed_width, size)), fixed]),
            new.sum(axis=0),
        )
        if system.plan.crossed:
            values, places = system.crossed(columns, codes)
            np.put_along_axis(tail, places, values, axis=0)
        self._through_chain(columns, codes, tail, variance)
        system.plan.scale(tail.T[None], self._factors)
        white, r = self._inverse.T @ tail[:-1], self._eliminated.r[0]
        value = (r[:-1, -1] @ white - tail[-1]) * system.r[0, -1, -1]
        return Guess(value, variance + (white**2).sum(axis=0), new)

    def _through_chain(
        self, columns: Sequence[Array], codes: Sequence[Array], tail: Array, variance: Array
    ) -> None:
        """Adds to the last two. A row may have left its label's parent, and then meets both."""
        from scipy.sparse import csr_array

        system, rows, members = self.system, *np.zeros((2, 0), int)
        carried = np.zeros((0, sum(system.plan.sizes[term] for term in system.plan.chain)))
        for term, level in zip(system.plan.chain, self._eliminated.levels, strict=True):
            effects, factor, (size, count, lead) = (
                system.effects[term],
                self._factors[term][0],
                level.own.shape,
            )
            seen = np.flatnonzero(codes[term] >= 0)
            rows, labels = np.r_[rows, seen], np.r_[effects.codes[0][members], codes[term][seen]]
            entries = np.vstack(
                [carried, np.pad(columns[term].T[seen], ((0, 0), (0, lead - size)))]
            )
            order, alike = Segments.sorting(
                keys := joint_codes([rows, labels]), keys.max(initial=-1) + 1
            )
            entries, rows, labels = (
                alike.sum(entries[order]),
                *(e[order[alike.starts]] for e in (rows, labels)),
            )
            places = system.places(term)[labels]
            own = level.own[:, places].transpose(1, 2, 0) @ factor
            pulled = (entries[:, :size] @ factor)[:, :, None]
            solved = np.linalg.solve(np.eye(size) + own.swapaxes(1, 2) @ own, pulled)
            variance += np.bincount(rows, (pulled * solved).sum(axis=(1, 2)), len(variance))
            cells = (
                (places[:, None] * lead + np.arange(lead)).ravel(),
                np.arange(len(rows)).repeat(lead),
            )
            moves = level.rest @ csr_array(
                ((own @ solved).ravel(), cells), (count * lead, len(rows))
            )
            moves = moves if isinstance(moves, np.ndarray) else moves.toarray()
            tail -= moves[lead - size :] @ csr_array(
                (np.ones(len(rows)), rows, np.arange(len(rows) + 1)), (len(rows), len(variance))
            )
            carried, members = entries[:, size:] - moves[: lead - size].T, effects.members[labels]


class FittedColumn(Fitted):
    """With no inputs or slopes, it is a distribution."""

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        values = {name: self.fit.estimate(name) for name in self.fit.parameters}
        return NewRows(self.system, values, self.sequence, random)
