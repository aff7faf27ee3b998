"""Softmax regression, which for two classes is logistic regression. Targets may be soft."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.shards import AnyRows, at_hand, occurring
from mlfit.core.data.variables import Cells, Rejection, Schema, label_order
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.models.estimator import Batch, Estimator, one_by_one
from mlfit.core.models.posterior import Posterior, assessed
from mlfit.core.models.probability_columns import improper
from mlfit.core.models.questions import with_terms
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, inverse
from mlfit.core.results.notices import NO_VALUES, SAME_NAME
from mlfit.core.results.parameter_names import Names, coefficient_names
from mlfit.core.results.result import Fit
from mlfit.core.solvers.softmax.coordinates import Basis
from mlfit.core.solvers.softmax.newton import CrossEntropyProblem, NoMinimum, with_reference
from mlfit.core.solvers.softmax.surface import with_surface
from mlfit.core.summaries.classes import Classes, piece_rows
from mlfit.errors import FitError, listed, quoted
from mlfit.records import dataclass


class Softmax(Estimator):
    needs_excerpt = True

    @property
    def needs_rows(self) -> bool:
        return True

    @property
    def inputs(self) -> Cells:
        return "either"

    def target_cells(self, count: int) -> Cells:
        return "labels" if count == 1 else "numbers"

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if len(block.y) > 1:
            yield from improper(block.y, len(block.x))

    def batches(self, summary: None, rows: AnyRows, schema: Schema) -> Iterator[Batch]:
        return one_by_one(len(rows.segments), lambda at: self.solve(None, rows.dataset(at), schema))

    def model(self, fit: Fit, schema: Schema) -> Logits:
        names = fit.state["classes"]
        classes = (
            _soft_classes(schema)
            if len(schema.y) > 1
            else Classes(names, schema.y[0].dictionary.codes(names))
        )
        design = Design.restore(fit.state["inputs"], schema, effects=self.spec.model.effects)
        return Logits(classes, design, np.array(fit.state["coefficients"], float))

    def solve(self, summary: None, rows: AnyRows, schema: Schema) -> Solution:
        """Of one dataset."""
        schema = schema.with_baselines(self.spec.model.baseline)
        model, root = self._learn(rows, schema)
        classes, terms = model.classes.names, model.design.names(schema)
        values = (model.coefficients @ model.design.to_plain.T).reshape(1, -1)
        names = [each for name in classes[1:] for each in coefficient_names(terms, name)]
        if len(set(names)) < len(names):
            raise FitError(SAME_NAME.code, SAME_NAME.message)
        laws = {Names.every("", names): Asymptotic(values, column_norms(root)[None])}
        state = {
            "classes": list(classes),
            "inputs": model.design.state(schema),
            "coefficients": (model.coefficients + 0.0).tolist(),
        }
        found = replace(
            assessed(model, rows, self.spec.asked, lambda block: self._learn(block, schema)[0]),
            parameters=laws,
            correlation=lambda at: of_root(root),
            tested=laws.keys(),
            state=lambda at: state,
            has_ratios=True,
        )
        found = with_terms(found, model.design, schema, [[each] for each in classes[1:]])
        return with_surface(found, model.classes, model.design, model.coefficients, rows)

    def _learn(self, rows: AnyRows, schema: Schema) -> tuple[Logits, Array]:
        """The model, and a root of its coefficients' covariance."""
        classes = _classes(rows, schema)
        k, ridge = len(classes.names), self.spec.model.ridge
        basis = Basis.of(rows, schema, k, ridge, self.spec.model.effects)
        design, mixing = basis.design, basis.mixing
        # A penalty on every class's coefficients is one on the differences about their mean.
        penalised = np.sqrt(ridge) * mixing[1:]
        penalty = np.kron(np.eye(k - 1) - 1 / k, penalised.T @ penalised)
        try:
            point, hessian = CrossEntropyProblem(rows, classes, basis, penalty).minimise()
            root = np.linalg.cholesky(hessian).T
        except NoMinimum as failure:
            if ridge:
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
        target = schema.y[0]
        codes = target.present(occurring(rows, len(schema.x)))
        if target.baseline is not None:
            target.place_of(target.baseline, codes, "--baseline")
        return Classes(target.dictionary.named(codes), codes)
    used = rows.reduced(lambda own: np.array([each.any() for each in own.y]), np.logical_or)
    for name, is_used in zip(schema.targets, used, strict=True):
        if not is_used:
            raise FitError(
                "empty-class",
                f"class {quoted(name)} has probability 0 in every row, so the likelihood has no"
                " maximum. Leave it out of -y",
            )
    return _soft_classes(schema)
