"""Newton's method on the cross-entropy of a softmax, which also notices when it has no minimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mlfit.core.arrays import Array, log_softmax
from mlfit.core.block import Block
from mlfit.core.classification.classifier import Classes, piece_rows
from mlfit.core.design import Design

_MOST_STEPS = 200
_SETTLED = 1e-9  # the largest change in any row's logits
_WARM_START_ROWS = 20_000


class NoMinimum(Exception):
    """The cross-entropy keeps falling along `direction`."""

    def __init__(self, direction: Array) -> None:
        self.direction = direction


@dataclass(frozen=True)
class CrossEntropyProblem:
    """A point is (classes − 1, terms): logits against the first class, over whitened terms."""

    rows: Block
    classes: Classes
    design: Design
    whitening: Array  # (terms, terms); makes the terms uncorrelated, so units do not matter
    penalty: Array  # a quadratic form on the flattened point

    def minimise(self) -> tuple[Array, Array]:
        """The best point, and the Hessian there."""
        point = self._start()
        loss, gradient, hessian = self._derivatives(point)
        step = point
        for _ in range(_MOST_STEPS):
            try:
                step = -np.linalg.solve(hessian, gradient).reshape(point.shape)
            except np.linalg.LinAlgError:
                break
            decrease = -gradient @ step.ravel()
            if decrease < 1e-3 * self.rows.n[0]:  # only then is a pass over the rows worth it
                largest, harm = self._effect(step)
                if largest < _SETTLED * max(1.0, np.abs(point).max()):
                    return point + step, hessian
                if largest > 0.5 and harm < 1e-8 and not self.penalty.any():
                    break
            for _ in range(40):
                trial = self._derivatives(point + step)
                if trial[0] <= loss + 1e-13 * abs(loss):
                    break
                step = step / 2
            else:
                break
            point, (loss, gradient, hessian) = point + step, trial
        raise NoMinimum(step)

    def _start(self) -> Array:
        """Most of the way is found far more cheaply on a part of a large dataset."""
        zero = np.zeros((len(self.classes.names) - 1, len(self.whitening)))
        stride = len(self.rows) // _WARM_START_ROWS
        if stride < 4:
            return zero
        part = self.rows.where(np.arange(len(self.rows)) % stride == 0)
        try:
            return CrossEntropyProblem(
                part, self.classes, self.design, self.whitening, self.penalty / stride
            ).minimise()[0]
        except NoMinimum:
            return zero

    def _pieces(self) -> Iterator[tuple[Block, Array]]:
        for _, piece in self.rows.pieces(piece_rows(len(self.classes.names) + len(self.whitening))):
            yield piece, self.whitening.T @ self.design.matrix(piece)

    def _derivatives(self, point: Array) -> tuple[float, Array, Array]:
        others, p = point.shape
        loss, gradient, hessian = 0.0, np.zeros((others, p)), np.zeros((others, p, others, p))
        for piece, terms in self._pieces():
            targets = piece.weighted(self.classes.targets(piece).T).T
            logs = log_softmax(with_reference(point @ terms))
            shares, totals = np.exp(logs), targets.sum(axis=0)
            loss -= float(np.vdot(targets, logs))
            for k in range(1, others + 1):
                # 1 − share, as the sum of the others: it must not cancel where a class is certain.
                rest = shares[:k].sum(axis=0) + shares[k + 1 :].sum(axis=0)
                gradient[k - 1] += terms @ (shares[k] * (totals - targets[k]) - targets[k] * rest)
                for j in range(k, others + 1):
                    curvature = totals * shares[k] * (rest if j == k else -shares[j])
                    hessian[k - 1, :, j - 1] += (terms * curvature) @ terms.T
        square = np.triu(hessian.reshape(others * p, -1))
        pull = self.penalty @ point.ravel()
        return (
            loss + float(pull @ point.ravel()) / 2,
            gradient.ravel() + pull,
            square + np.triu(square, 1).T + self.penalty,
        )

    def _effect(self, step: Array) -> tuple[float, float]:
        """The most that `step` moves any logit, and the most that it sets back any row's class.

        A step that moves logits and sets no row back shows that the classes are separated.
        """
        largest = harm = 0.0
        for piece, terms in self._pieces():
            change = with_reference(step @ terms)
            largest = max(largest, float(np.abs(change).max()))
            harm = max(
                harm,
                float(((change.max(axis=0) - change) * (self.classes.targets(piece) > 0)).max()),
            )
        return largest, harm


def with_reference(logits: Array) -> Array:
    return np.concatenate([np.zeros((1, logits.shape[1])), logits])
