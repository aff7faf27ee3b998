"""What classifiers share: posteriors in logs, and their accuracy on rows seen and held out."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, added
from mlfit.core.data.variables import Coded
from mlfit.core.inference.solution import Solution
from mlfit.core.models.model import Model
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.results.parameter_names import Names, indexed
from mlfit.core.results.result import Notice, counts
from mlfit.core.spec.spec import Asked
from mlfit.core.summaries.classes import Classes, piece_rows
from mlfit.errors import FitError, quoted
from mlfit.records import dataclass


@dataclass(frozen=True)
class Posterior(Model):
    classes: Classes

    @abstractmethod
    def scores_of(self, block: Block) -> Array:
        """(classes, rows): log posteriors, but for a constant in each row."""

    def log_posteriors(self, block: Block) -> Array:
        return log_softmax(self.scores_of(block))

    def log_likelihood(self, block: Block) -> Array:
        return -self.losses(block)[0]

    def losses(self, block: Block) -> Sequence[Array]:
        logs, truth = self.log_posteriors(block), self.classes.truth(block)
        best = logs.argmax(axis=0)
        hits = (
            self.classes.shares(block)[best, np.arange(len(block))]
            if self.classes.soft
            else 1.0 * (best == truth)
        )
        return [self.cross_entropies(logs, block, truth), hits]

    def cross_entropies(self, logs: Array, block: Block, truth: Array) -> Array:
        if self.classes.soft:
            targets = self.classes.targets(block)
            return np.asarray(np.negative(np.where(targets > 0, targets * logs, 0.0).sum(axis=0)))
        return np.where(truth < 0, np.inf, -logs[truth, np.arange(len(block))])

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        return super().scores(totals, n) | {
            "accuracy": totals[1] / n,
            "cross_entropy": totals[0] / n,
        }

    def predict(self, block: Block, level: float) -> Mapping[str, Array | Coded]:
        logs, names = self.log_posteriors(block), self.classes.names
        best = np.where(np.isnan(logs).any(axis=0), -1, logs.argmax(axis=0))
        shares = {indexed("p", name): np.exp(each) for name, each in zip(names, logs, strict=True)}
        return {"predicted": Coded(best, names), **shares}

    def assess(self, block: Block) -> tuple[float, Array]:
        """The summed cross-entropy, and the (true, predicted) counts."""
        k = len(self.classes.names)
        loss, confusion = 0.0, np.zeros(k * k)
        for _, piece in block.pieces(piece_rows(k + len(block.x))):
            logs, truth = self.log_posteriors(piece), self.classes.truth(piece)
            loss += float(piece.weighted(self.cross_entropies(logs, piece, truth)).sum())
            best, weights = logs.argmax(axis=0), piece.weights
            if self.classes.soft:
                truth = np.arange(k)[:, None]
                weights = (self.classes.shares(piece) * piece.row_weights).ravel()
            confusion += np.bincount((truth * k + best).ravel(), weights, k * k)
        return loss, confusion.reshape(k, k)


def assessed(
    model: Posterior, rows: AnyRows | None, asked: Asked, train: Callable[[Block], Posterior]
) -> Solution:
    """With no parameters yet: what needs the rows again. Without `rows`, that is null."""
    names = model.classes.names
    loss, confusion = (
        rows.reduced(model.assess, added) if rows else (np.nan, np.full((len(names),) * 2, np.nan))
    )
    n = rows.n[0] if rows and model.classes.soft else confusion.sum()
    statistics: dict[Any, Any] = {"accuracy": np.trace(confusion) / n, "cross_entropy": loss / n}
    held_out, warnings = np.full(2, np.nan), []
    try:
        if asked.folds and isinstance(rows, Block):
            held_out = (
                _cross_validated(int(asked.folds), int(asked.seed), model.classes, rows, train) / n
            )
    except FitError as error:
        warnings.append((True, Notice("folds-failed", f"--folds gives no result: {error}")))
    if asked.folds:
        statistics |= {"cv_accuracy": held_out[0], "cv_cross_entropy": held_out[1]}
    statistics[Names.every("confusion", names, names)] = counts(confusion)
    return Solution({}, np.array([n]), -loss, (), warnings, statistics)


def _cross_validated(
    folds: int, seed: int, classes: Classes, rows: Block, train: Callable[[Block], Posterior]
) -> Array:
    """Rows are shuffled, lined up by class and dealt round. A weight is that many rows."""
    weights, truth = rows.row_weights, classes.truth(rows)
    if folds > weights.sum():
        raise FitError("too-few-rows", "there are more folds than rows")
    sizes = np.bincount(truth, weights)
    if not classes.soft and sizes.min() < 1 + 1e-6:
        lone = quoted(classes.names[int(sizes.argmin())])
        raise FitError(
            "too-few-rows", f"class {lone} has a single row, so one fold cannot learn it"
        )
    order = np.random.default_rng(seed).permutation(len(rows))
    order = order[np.argsort(truth[order], kind="stable")]
    ends = np.empty(len(rows))
    ends[order] = np.cumsum(weights[order])

    def dealt(position: Array, fold: int) -> Array:
        return np.asarray(np.add(position // folds, np.clip(position % folds - fold, 0, 1)))

    totals = np.zeros(2)
    for fold in range(folds):
        held = np.clip(dealt(ends, fold) - dealt(ends - weights, fold), 0, weights)
        training, testing = (
            replace(rows, weights=each).where(each > 1e-9 * weights)
            for each in (weights - held, held)
        )
        try:
            model = train(training)
        except FitError as error:
            raise FitError(error.code, f"with one fold held out, {error}") from None
        loss, confusion = model.assess(testing)
        totals += np.trace(confusion), loss
    return totals
