"""What classifiers share: posteriors in logs, and their accuracy on rows seen and held out."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, added
from mlfit.core.data.variables import Cells, Coded, places
from mlfit.core.inference.estimates import Estimates, likelihood_statistics
from mlfit.core.models.estimator import Estimator, Model, S
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.results.parameter_names import Names, indexed
from mlfit.core.results.result import Notice, counts
from mlfit.core.summaries.qr_factor import require_few_terms
from mlfit.errors import FitError, quoted, require_option
from mlfit.records import dataclass

_CELLS_IN_PIECE = 1 << 17


@dataclass(frozen=True)
class Classes:
    """In sorted order. `codes` are their labels' or, for soft targets, their columns' places."""

    names: Sequence[str]
    codes: Array
    soft: bool = False

    def __post_init__(self) -> None:
        require_few_terms(len(self.names), "classes")
        if len(self.names) < 2:
            found = (
                f"every row is of class {quoted(self.names[0])}"
                if self.names
                else "there are no rows"
            )
            raise FitError("one-class", f"{found}, and a classifier needs two classes or more")

    def truth(self, block: Block) -> Array:
        """Each row's class, the likeliest for soft targets; -1 for one that the model never saw."""
        return self.targets(block).argmax(axis=0) if self.soft else places(self.codes, block.y[0])

    def targets(self, block: Block) -> Array:
        """(classes, rows)"""
        if self.soft:
            return np.array([block.y[place] for place in self.codes])
        return np.equal(block.y[0], self.codes[:, None]).astype(float)

    def shares(self, block: Block) -> Array:
        """The part of each row that counts for each class. Rounded targets still make one row."""
        targets = self.targets(block)
        return np.asarray(targets / targets.sum(axis=0))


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


@dataclass(frozen=True)
class Classifier(Estimator[S]):
    holds_rows = True

    folds: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        require_option(self.folds != 1, "--folds takes 2 or more")

    @property
    def takes_shards(self) -> bool:
        return not self.folds

    def target_cells(self, count: int) -> Cells:
        require_option(count == 1, f"{self.name} takes one -y column; soft targets need -m softmax")
        return "labels"

    def assessment(
        self,
        model: Posterior,
        rows: AnyRows | None,
        free: float,
        train: Callable[[Block], Posterior],
    ) -> Estimates:
        """The statistics that need the rows again. Without `rows`, they are null."""
        names = model.classes.names
        loss, confusion = (
            rows.reduced(model.assess, added)
            if rows
            else (np.nan, np.full((len(names),) * 2, np.nan))
        )
        n = rows.n[0] if rows and model.classes.soft else confusion.sum()
        statistics = likelihood_statistics(-loss, free, n)
        statistics |= {"accuracy": np.trace(confusion) / n, "cross_entropy": loss / n}
        warnings = []
        if self.folds:
            assert rows is None or isinstance(rows, Block)
            held_out = np.full(2, np.nan)
            try:
                held_out = (
                    self._cross_validated(model.classes, rows, train) / n if rows else held_out
                )
            except FitError as error:
                warnings.append((True, Notice("folds-failed", f"--folds gives no result: {error}")))
            statistics |= {"cv_accuracy": held_out[0], "cv_cross_entropy": held_out[1]}
        cells = {Names.every("confusion", names, names): counts(confusion)}
        return Estimates({}, {**statistics, **cells}, warnings=warnings)

    def _cross_validated(
        self, classes: Classes, rows: Block, train: Callable[[Block], Posterior]
    ) -> Array:
        """Rows are shuffled, lined up by class and dealt round. A weight is that many rows."""
        folds, weights, truth = int(self.folds), rows.row_weights, classes.truth(rows)
        if folds > weights.sum():
            raise FitError("too-few-rows", "there are more folds than rows")
        sizes = np.bincount(truth, weights)
        if not classes.soft and sizes.min() < 1 + 1e-6:
            lone = quoted(classes.names[int(sizes.argmin())])
            raise FitError(
                "too-few-rows", f"class {lone} has a single row, so one fold cannot learn it"
            )
        order = np.random.default_rng(int(self.seed)).permutation(len(rows))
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


def piece_rows(width: int) -> int:
    return max(_CELLS_IN_PIECE // width, 256)
