"""Softmax regression, which for two classes is logistic regression. Targets may be soft."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mlfit.core.arrays import Array
from mlfit.core.block import Block
from mlfit.core.classification.classifier import Classes, Classifier, Posterior, piece_rows
from mlfit.core.classification.newton import CrossEntropyProblem, NoMinimum, with_reference
from mlfit.core.design import Design, saved_cells
from mlfit.core.estimates import Estimate
from mlfit.core.estimator import Cells, Rejection, fit_each, require_option
from mlfit.core.intervals import wald_interval
from mlfit.core.linear_algebra import column_norms, dependence, first_dependent, inverse, triangular
from mlfit.core.names import indexed, label_order
from mlfit.core.probabilities import improper
from mlfit.core.result import Fit
from mlfit.core.schema import Labels, Schema
from mlfit.core.summaries.factor import require_few_terms
from mlfit.core.summaries.held import Held
from mlfit.errors import FitError, listed, quoted


@dataclass(frozen=True)
class Softmax(Classifier[Held]):
    name = "softmax"
    inputs = "either"

    ridge: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_option(self.ridge >= 0, "--ridge must be 0 or more")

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

    def fit(self, summary: Held, schema: Schema, level: float | None) -> list[Fit]:
        rows = summary.gather()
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
        design = Design.restore(fit.state["inputs"], schema)
        return Logits(classes, design, np.array(fit.state["coefficients"], float))

    def _fit_one(self, rows: Block, schema: Schema, level: float | None) -> Fit:
        model, errors = self._learn(rows, schema)
        classes, terms = model.classes.names, model.design.names(schema)
        values = model.coefficients @ _uncentring(model.design, schema).T
        estimate = Estimate(values, std_error=errors, interval=wald_interval(values, errors))
        names = [
            indexed("coef", name, term) if term else indexed("intercept", name)
            for name in classes[1:]
            for term in terms
        ]
        if len(set(names)) < len(names):
            raise FitError("same-name", "two terms have one name; rename a column")
        free = np.nan if self.ridge else values.size
        statistics, warnings = self.assessment(
            model, rows, free, lambda block: self._learn(block, schema)[0]
        )
        return Fit(
            parameters=estimate.penalised(bool(self.ridge)).named(names, level),
            statistics=statistics,
            state={
                "classes": list(classes),
                "inputs": model.design.state(schema),
                "coefficients": (model.coefficients + 0.0).tolist(),
            },
            warnings=warnings,
        )

    def _learn(self, rows: Block, schema: Schema) -> tuple[Logits, Array]:
        """The model, and the standard errors of its coefficients."""
        classes, design = _classes(rows, schema), _design(rows, schema)
        terms, k = design.names(schema), len(classes.names)
        require_few_terms(len(terms) * (k - 1))
        whitening = self._whitening(rows, design, terms)
        # A penalty on every class's coefficients is one on the differences about their mean.
        penalty = self.ridge * np.kron(np.eye(k - 1) - 1 / k, whitening[1:].T @ whitening[1:])
        try:
            point, hessian = CrossEntropyProblem(
                rows, classes, design, whitening, penalty
            ).minimise()
            root = np.linalg.cholesky(hessian).T
        except NoMinimum as failure:
            raise self._separated(
                failure.direction @ whitening.T, rows, design, classes, terms
            ) from None
        except np.linalg.LinAlgError:
            raise FitError(
                "not-converged", "the search did not converge; add or raise --ridge"
            ) from None
        to_plain = np.kron(np.eye(k - 1), _uncentring(design, schema) @ whitening)
        errors = column_norms((to_plain @ inverse(root)).T).reshape(point.shape)
        return Logits(classes, design, point @ whitening.T), errors

    def _whitening(self, rows: Block, design: Design, terms: list[str]) -> Array:
        r = np.sqrt(self.ridge) * np.eye(len(terms))[1:]
        for _, piece in rows.pieces(max(piece_rows(len(terms)), 4 * len(terms))):
            rooted = design.matrix(piece) * np.sqrt(piece.weighted(np.ones(len(piece))))
            r = triangular(np.concatenate([r, rooted.T]))
        if not np.isfinite(r).all():
            raise FitError("out-of-range", "the values are too large to add up; rescale the data")
        if (column := int(first_dependent(r))) >= 0:
            cause = dependence(r, column, terms)
            raise FitError(
                "collinear", f"{cause}, so no one fit is best. Leave it out with -x, or add --ridge"
            )
        return inverse(r) * float(np.sqrt(rows.n[0]))

    def _separated(
        self, direction: Array, rows: Block, design: Design, classes: Classes, terms: list[str]
    ) -> FitError:
        if self.ridge:
            return FitError(
                "not-converged",
                "the search did not converge; raise --ridge, or drop an empty class",
            )
        sample = next(rows.pieces(piece_rows(len(terms))))[1]
        pulls = with_reference(direction) * column_norms(design.matrix(sample).T)
        pulls = np.abs(pulls - np.median(pulls, axis=0))
        odd_one, strength = pulls.sum(axis=1).argmax(), pulls.max(axis=0)[1:]
        culprits = [
            terms[1 + at] for at in np.argsort(-strength) if strength[at] > 0.05 * strength.max()
        ]
        by = f" by {listed(culprits, 4)}" if culprits else ""
        return FitError(
            "separated",
            f"class {quoted(classes.names[odd_one])} is separated from another{by}, so the"
            " likelihood has no maximum. Add --ridge, such as --ridge 1",
        )


@dataclass(frozen=True)
class Logits(Posterior):
    design: Design
    coefficients: Array  # (classes − 1, terms), about the design's centres

    def covers(self, block: Block) -> Array:
        return self.design.covers(block)

    def scores_of(self, block: Block) -> Array:
        return with_reference(self.coefficients @ self.design.matrix(block))


def _sorted_codes(column: Array, labels: Labels) -> Array:
    codes = np.flatnonzero(np.bincount(column))
    return codes[labels.order(codes)]


def _soft_classes(schema: Schema) -> Classes:
    order = label_order(schema.targets)
    return Classes([schema.targets[at] for at in order], np.array(order), soft=True)


def _classes(rows: Block, schema: Schema) -> Classes:
    if len(schema.y) > 1 and len(rows):
        return _soft_classes(schema)
    labels = schema.y[0].labels or Labels()
    codes = _sorted_codes(rows.y[0].astype(np.intp), labels)
    return Classes(labels.named(codes), codes)


def _design(rows: Block, schema: Schema) -> Design:
    centres, levels = {}, {}
    for place, (variable, column) in enumerate(zip(schema.x, rows.x, strict=True)):
        if variable.labels is None:
            centres[place] = float(column[0] + rows.total(column - column[0])[0] / rows.n[0])
        else:
            levels[place] = _sorted_codes(column, variable.labels)
    return Design(centres, levels)


def _uncentring(design: Design, schema: Schema) -> Array:
    """The matrix from coefficients of the centred terms to those of the plain ones."""
    centres = [
        each
        for at in range(len(schema.x))
        for each in (
            [0.0] * (len(design.levels[at]) - 1) if at in design.levels else [design.centres[at]]
        )
    ]
    matrix = np.eye(1 + len(centres))
    matrix[0, 1:] = np.negative(centres)
    return matrix
