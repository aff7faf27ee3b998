"""Newton's method on the cross-entropy of a softmax, which also notices when it has no minimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, added, every_nth
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.solvers.softmax.coordinates import Basis
from mlfit.core.summaries.classes import Classes
from mlfit.records import dataclass

_MOST_STEPS = 300
_MOST_HALVINGS = 60
_SETTLED = 1e-9  # the largest change in any row's logits, as a share of them
_ROUNDING_FLOOR = 1e-5  # steps below this that have stopped shrinking are only rounding
_HARMLESS = 1e-9
_WARM_START_ROWS = 20_000


class NoMinimum(Exception):
    """The cross-entropy keeps falling along `direction`."""

    def __init__(self, direction: Array) -> None:
        self.direction = direction


@dataclass(frozen=True)
class CrossEntropyProblem:
    """A point is (classes − 1, terms): logits against the first class, over the basis."""

    rows: AnyRows
    classes: Classes
    basis: Basis
    penalty: Array  # a quadratic form on the flattened point

    def minimise(self) -> tuple[Array, Array]:
        """The best point, and the Hessian there."""
        point = step = self._start()
        loss, gradient, hessian = self.derivatives(point)
        moved_before = np.inf
        for _ in range(_MOST_STEPS):
            if not (np.isfinite(hessian).all() and hessian.diagonal().all()):
                break
            try:
                step = _newton_step(gradient, hessian).reshape(point.shape)
            except np.linalg.LinAlgError:
                break
            decrease = -gradient @ step.ravel()
            if decrease < 1e-3 * self.rows.n[0]:  # only then is a pass over the rows worth it
                moved, separates = self._effect(point, step)
                if moved < _SETTLED or moved_before <= moved < _ROUNDING_FLOOR:
                    return point + step, hessian
                if separates and not self.penalty.any():
                    break
                moved_before = moved
            for _ in range(_MOST_HALVINGS):
                trial = self.derivatives(point + step)
                if trial[0] <= loss * (1 + 1e-10):
                    break
                step = step / 2
            else:
                break
            point, (loss, gradient, hessian) = point + step, trial
        raise NoMinimum(step)

    def _start(self) -> Array:
        """Most of the way is found far more cheaply on a part of a large dataset."""
        zero = np.zeros((len(self.classes.names) - 1, len(self.basis.mixing)))
        stride = len(self.rows) // _WARM_START_ROWS
        if stride < 4:
            return zero
        part = every_nth(self.rows, stride)
        try:
            found = replace(self, rows=part, penalty=self.penalty / stride).minimise()[0]
        except NoMinimum:
            return zero
        # An outlier that the part lacks may make its answer worse than none.
        guessing = self.rows.n[0] * np.log(len(self.classes.names))
        return found if self.loss(found) < guessing else zero

    def _pieces(self, rows: Block) -> Iterator[tuple[Block, Array]]:
        return self.basis.pieces(rows, len(self.classes.names))

    def loss(self, point: Array) -> float:
        def total(rows: Block) -> float:
            return -sum(
                float(
                    np.vdot(
                        piece.weighted(self.classes.targets(piece).T).T,
                        log_softmax(with_reference(point @ terms)),
                    )
                )
                for piece, terms in self._pieces(rows)
            )

        return float(self.rows.reduced(total) + point.ravel() @ self.penalty @ point.ravel() / 2)

    def derivatives(self, point: Array) -> tuple[float, Array, Array]:
        loss, gradient, hessian = self.rows.reduced(partial(self._sums, point), added)
        square = np.triu(hessian.reshape(point.size, -1))
        pull = self.penalty @ point.ravel()
        return (
            loss + float(pull @ point.ravel()) / 2,
            gradient.ravel() + pull,
            square + np.triu(square, 1).T + self.penalty,
        )

    def _sums(self, point: Array, rows: Block) -> tuple[float, Array, Array]:
        (others, p), every = point.shape, np.arange(len(point))
        loss, gradient, hessian = 0.0, np.zeros((others, p)), np.zeros((others, p, others, p))
        for piece, terms in self.basis.pieces(rows, point.size):
            targets = piece.weighted(self.classes.targets(piece).T).T
            logs = log_softmax(with_reference(point @ terms))
            shares, totals = np.exp(logs), targets.sum(axis=0)
            loss -= float(np.vdot(targets, logs))
            # 1 − share, as the sum of the others: it must not cancel where a class is certain.
            is_most = shares > 0.5
            rest = np.where(is_most, (shares * ~is_most).sum(axis=0), 1 - shares)[1:]
            shares, targets = shares[1:], targets[1:]
            gradient += (shares * (totals - targets) - targets * rest) @ terms.T
            halves = (shares[:, None] * (terms * np.sqrt(totals))).reshape(others * p, -1)
            across = (halves @ halves.T).reshape(hessian.shape)
            own = halves.reshape(others, p, -1) * (rest * np.sqrt(totals))[:, None]
            across[every, :, every] = -own @ terms.T
            hessian -= across
        return loss, gradient, hessian

    def _effect(self, point: Array, step: Array) -> tuple[float, bool]:
        """The most that `step` moves any logit, as a share of it; and whether it separates.

        A step that moves logits and sets no row's class back shows that the classes are separated.
        Gain and harm are taken per unit of a row's size, so that an outlier counts as any row does.
        """
        moved, largest, gain, harm = self.rows.reduced(
            partial(self._moves, point, step), np.maximum
        )
        return moved, largest > 0.5 and harm < _HARMLESS * gain

    def _moves(self, point: Array, step: Array, rows: Block) -> Array:
        moved = largest = gain = harm = 0.0
        for piece, terms in self._pieces(rows):
            change, sizes = with_reference(step @ terms), np.abs(terms).max(axis=0)
            lengths, logits = np.abs(change).max(axis=0), np.abs(point @ terms).max(axis=0)
            setbacks = (change.max(axis=0) - change) * (self.classes.targets(piece) > 0)
            moved = max(moved, (lengths / (1 + logits)).max())
            largest = max(largest, lengths.max())
            gain, harm = max(gain, (lengths / sizes).max()), max(harm, (setbacks / sizes).max())
        return np.array([moved, largest, gain, harm])


def _newton_step(gradient: Array, hessian: Array) -> Array:
    """A trace of damping holds still the directions whose curvature is lost to rounding."""
    scale = np.sqrt(hessian.diagonal())
    damped = hessian / scale / scale[:, None] + 1e-15 * np.eye(len(scale))
    return np.asarray(-np.linalg.solve(damped, gradient / scale) / scale)


def with_reference(logits: Array) -> Array:
    return np.concatenate([np.zeros((1, logits.shape[1])), logits])
