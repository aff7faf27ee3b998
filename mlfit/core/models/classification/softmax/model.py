"""Softmax regression, which for two classes is logistic regression. Targets may be soft."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design, saved_cells
from mlfit.core.data.shards import AnyRows, at_hand, occurring
from mlfit.core.data.variables import Cells, Extra, Schema, label_order
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import wald_interval
from mlfit.core.likelihood.derived import Derivations
from mlfit.core.likelihood.uncertainty import Uncertainty
from mlfit.core.models.classification.classifier import Classes, Classifier, Posterior, piece_rows
from mlfit.core.models.classification.softmax.coordinates import Basis
from mlfit.core.models.classification.softmax.newton import (
    CrossEntropyProblem,
    NoMinimum,
    with_reference,
)
from mlfit.core.models.classification.softmax.surface import around_softmax
from mlfit.core.models.estimator import NO_VALUES, SAME_NAME, Rejection, fit_each
from mlfit.core.models.likelihood_options import LikelihoodOptions
from mlfit.core.models.probability_columns import improper
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, inverse
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import Names, coefficient_names
from mlfit.core.results.result import Fit
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import FitError, listed, quoted, require_option
from mlfit.records import dataclass


@dataclass(frozen=True)
class Softmax(Classifier[Held]):
    name = "softmax"
    inputs = "either"

    ridge: float = 0.0
    effects: Sequence[Sequence[int]] = ()
    derive: Mapping[str, str] = field(default_factory=dict)
    interval: str = "auto"
    run: str = ""
    trials: int = 2_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_option(self.ridge >= 0, "--ridge must be 0 or more")
        self._asked.require_meaning()
        require_option(
            not self.ridge or self._asked.method == "auto",
            "a fit under --ridge has no intervals, so it takes no --interval or --run",
        )

    @property
    def _asked(self) -> LikelihoodOptions:
        return LikelihoodOptions(interval=self.interval, run=self.run)

    @property
    def context(self) -> Sequence[Extra]:
        return [Extra(self.run, "run", "labels")] if self.run else []

    @property
    def takes_shards(self) -> bool:
        return super().takes_shards and not self._asked.needs_rows_together

    @property
    def penalty(self) -> str | None:
        return f"--ridge {self.ridge:g}" if self.ridge else None

    def target_cells(self, count: int) -> Cells:
        return "labels" if count == 1 else "numbers"

    def input_cells(self, fit: Fit, count: int) -> Sequence[Cells]:
        return saved_cells(fit.state["inputs"])

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if len(block.y) > 1:
            yield from improper(block.y, len(block.x))

    def summarise(self, block: Block, schema: Schema) -> Held:
        return Held.of(block)

    def fit(self, summary: Held, schema: Schema, level: float | None) -> Fits:
        rows = summary.in_place()
        return fit_each(
            summary.size, lambda index: self._fit_one(rows.dataset(index), schema, level)
        )

    def model(self, fit: Fit, schema: Schema) -> Logits:
        names = fit.state["classes"]
        classes = (
            _soft_classes(schema)
            if len(schema.y) > 1
            else Classes(names, schema.y[0].dictionary.codes(names))
        )
        design = Design.restore(fit.state["inputs"], schema, effects=self.effects)
        return Logits(classes, design, np.array(fit.state["coefficients"], float))

    def _fit_one(self, rows: AnyRows, schema: Schema, level: float | None) -> Fits:
        uncertainty, state = self.settled(rows, schema)
        return uncertainty.with_notes(level).fits(level, lambda index: state)

    def settled(self, rows: AnyRows, schema: Schema) -> tuple[Uncertainty, Mapping[str, object]]:
        """Of one dataset, with its saved state."""
        model, root = self._learn(rows, schema)
        classes, terms = model.classes.names, model.design.names(schema)
        values = (model.coefficients @ model.design.to_plain.T).reshape(1, -1)
        errors = column_norms(root)[None]
        estimate = Estimate(
            values, std_error=errors, interval=wald_interval(values, errors), tested_on=np.inf
        )
        names = [each for name in classes[1:] for each in coefficient_names(terms, name)]
        if len(set(names)) < len(names):
            raise FitError(SAME_NAME.code, SAME_NAME.message)
        free = np.nan if self.ridge else values.size
        state = {
            "classes": list(classes),
            "inputs": model.design.state(schema),
            "coefficients": (model.coefficients + 0.0).tolist(),
        }
        estimates = replace(
            self.assessment(model, rows, free, lambda block: self._learn(block, schema)[0]),
            parameters={Names.every("", names): estimate.penalised(bool(self.ridge))},
            correlation=lambda at: of_root(root),
        )
        fitted = around_softmax(
            estimates, model.classes, model.design, model.coefficients, rows, bool(self.run)
        )
        derived = Derivations(self.derive, names).quantities
        uncertainty = Uncertainty(
            fitted,
            self._asked.method,
            derived,
            {},
            bool(self.ridge),
            int(self.trials),
            int(self.seed),
        )
        return uncertainty, state

    def _learn(self, rows: AnyRows, schema: Schema) -> tuple[Logits, Array]:
        """The model, and a root of its coefficients' covariance."""
        classes = _classes(rows, schema)
        k = len(classes.names)
        basis = Basis.of(
            rows, Schema(schema.x[: len(schema.x) - len(self.context)]), k, self.ridge, self.effects
        )
        design, mixing = basis.design, basis.mixing
        # A penalty on every class's coefficients is one on the differences about their mean.
        penalised = np.sqrt(self.ridge) * mixing[1:]
        penalty = np.kron(np.eye(k - 1) - 1 / k, penalised.T @ penalised)
        try:
            point, hessian = CrossEntropyProblem(rows, classes, basis, penalty).minimise()
            root = np.linalg.cholesky(hessian).T
        except NoMinimum as failure:
            if self.ridge:
                raise _not_converged() from None
            runaway = Logits(classes, design, failure.direction @ mixing.T)
            raise _separated(runaway, at_hand(rows), schema) from None
        except np.linalg.LinAlgError:
            raise _not_converged() from None
        to_plain = np.kron(np.eye(k - 1), design.to_plain @ mixing)
        return Logits(classes, design, point @ mixing.T), (to_plain @ inverse(root)).T


@dataclass(frozen=True)
class Logits(Posterior):
    design: Design
    coefficients: Array  # (classes − 1, terms), about the design's centres

    def covers(self, block: Block) -> Array:
        return self.design.covers(block)

    def scores_of(self, block: Block) -> Array:
        return with_reference(self.coefficients @ self.design.matrix(block))


def _not_converged() -> FitError:
    return FitError("not-converged", "the search did not converge; add or raise --ridge")


def _separated(runaway: Logits, rows: Block, schema: Schema) -> FitError:
    """Blames the class and the terms that move most in the direction that the search ran off."""
    terms = runaway.design.names(schema)
    norms = [
        column_norms(runaway.design.matrix(piece).T)
        for _, piece in rows.pieces(piece_rows(len(terms)))
    ]
    pulls = with_reference(runaway.coefficients) * column_norms(np.array(norms))
    pulls = np.abs(pulls - np.median(pulls, axis=0))
    odd_one, strength = pulls.sum(axis=1).argmax(), pulls.max(axis=0)[1:]
    culprits = [
        terms[1 + at] for at in np.argsort(-strength) if strength[at] > 0.05 * strength.max()
    ]
    by = f" by {listed(culprits, 4)}" if culprits else ""
    return FitError(
        "separated",
        f"class {quoted(runaway.classes.names[odd_one])} is separated from another{by}, so the"
        " likelihood has no maximum. Add --ridge, such as --ridge 1",
    )


def _soft_classes(schema: Schema) -> Classes:
    order = label_order(schema.targets)
    return Classes([schema.targets[at] for at in order], np.array(order), soft=True)


def _classes(rows: AnyRows, schema: Schema) -> Classes:
    if not len(rows):
        raise FitError(NO_VALUES.code, NO_VALUES.message)
    if len(schema.y) == 1:
        labels = schema.y[0].dictionary
        codes = labels.present(occurring(rows, -1))
        return Classes(labels.named(codes), codes)
    used = rows.reduced(lambda own: np.array([each.any() for each in own.y]), np.logical_or)
    for name, is_used in zip(schema.targets, used, strict=True):
        if not is_used:
            raise FitError(
                "empty-class",
                f"class {quoted(name)} has probability 0 in every row, so the likelihood has no"
                " maximum. Leave it out of -y",
            )
    return _soft_classes(schema)
