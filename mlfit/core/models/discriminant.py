"""Bayes' rule over a Gaussian density for each class. Each covariance is unbiased over its df."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Cells, Schema
from mlfit.core.inference.correlations import OfShares, apart, of_covariances, of_root
from mlfit.core.inference.laws import Law, Mean, Share, Variance
from mlfit.core.inference.methods.wald import Need
from mlfit.core.inference.solution import Solution
from mlfit.core.models.estimator import Batch, Estimator, one_by_one
from mlfit.core.models.posterior import Posterior, assessed
from mlfit.core.numerics.arrays import Array, log_softmax, representable
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    dependence,
    first_dependent,
    inverse,
    triangular,
)
from mlfit.core.results.notices import OUT_OF_RANGE, TOO_LARGE
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.result import Fit, Notice
from mlfit.core.solvers.joint_gaussian import JointGaussian, covariances, means_and_roots, products
from mlfit.core.summaries.classes import Classes
from mlfit.core.summaries.label_counts import pack
from mlfit.core.summaries.qr_by_class import ByClass
from mlfit.core.summaries.qr_factor import Factor
from mlfit.errors import FitError, quoted, require_option
from mlfit.records import dataclass

_EPSILON = float(np.finfo(float).eps)
_FAR = -1e5  # a log density below which rounding shows in the posteriors


@dataclass(frozen=True)
class Spread:
    """Triangular roots of sums of products: one for each class, or one for them all."""

    roots: Array
    n: Array
    df: Array


class Discriminant(Estimator):
    """Quadratic: each class has a covariance of its own."""

    is_shared: ClassVar[bool] = False
    is_diagonal: ClassVar[bool] = False

    @property
    def needs_rows(self) -> bool:
        """For its accuracy."""
        return True

    def lacks(self) -> Mapping[Need, str]:
        return {
            "objective": f"-m {self.name}, which does not maximise the likelihood of the classes"
        }

    def target_cells(self, count: int) -> Cells:
        require_option(count == 1, f"{self.name} takes one -y column; soft targets need -m softmax")
        return "labels"

    def condensed(self, block: Block, schema: Schema) -> ByClass:
        return ByClass.of(block)

    def batches(self, summary: ByClass, rows: Any, schema: Schema) -> Iterator[Batch]:
        def train(block: Block) -> Posterior:
            return self._learn(*_sorted(*ByClass.of(block).classes_of(0), schema), schema)[0]

        def state(index: int, _: int) -> dict[str, Any]:
            (codes, factor), labels = summary.classes_of(index), schema.y[0].dictionary
            order = labels.order(codes).tolist()
            return {"classes": [[labels.names[codes[at]], factor.state(at)] for at in order]}

        def solve(index: int) -> Solution:
            try:
                classes, factor = _sorted(*summary.classes_of(index), schema)
                model, spread = self._learn(classes, factor, schema)
            except FitError as error:
                return Solution.failure(Notice(error.code, str(error)), state=partial(state, index))
            found = assessed(
                model, None if self.brief else rows and rows.dataset(index), self.spec.asked, train
            )
            laws = self._laws(model, spread, factor.n, schema)
            lost = not all(np.isfinite(each.value).all() for each in laws.values())
            return replace(
                found,
                parameters=laws,
                warnings=[*found.warnings, (lost, OUT_OF_RANGE)],
                correlation=lambda _: self._correlation(model, spread),
                free=np.nan,
                state=partial(state, index),
                influences=lambda _, own: self._influences(model, factor.n, own),
            )

        return one_by_one(summary.size, solve)

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> ByClass:
        code = schema.y[0].dictionary.code
        cells = {
            (index, code(name)): state
            for index, fit in enumerate(fits)
            if fit
            for name, state in fit.state["classes"]
        }
        keys = sorted(cells)
        factor = Factor.restore([cells[key] for key in keys], [1] * len(schema.x))
        return ByClass(len(fits), pack(list(np.array(keys, int).reshape(-1, 2).T)), factor)

    def model(self, fit: Fit, schema: Schema) -> BayesRule:
        return self._learn(*_sorted(*self.restore([fit], schema).classes_of(0), schema), schema)[0]

    def _learn(self, classes: Classes, factor: Factor, schema: Schema) -> tuple[BayesRule, Spread]:
        means, roots = means_and_roots(factor)
        if not np.isfinite(factor.r).all():
            raise FitError(TOO_LARGE.code, TOO_LARGE.message)
        # What is left of a constant column is rounding alone.
        magnitudes = np.abs(means) * np.sqrt(factor.n)[:, None]
        roots = roots * (column_norms(roots) > _EPSILON * magnitudes)[:, None, :]
        spread = self._spread(roots, factor.n)
        if shrinkage := self.spec.model.shrinkage:
            parts = [
                np.sqrt(1 - shrinkage) * spread.roots,
                np.sqrt(shrinkage) * _diagonals(spread.roots),
            ]
            spread = replace(spread, roots=triangular(np.concatenate(parts, axis=1)))
        shared = self.is_shared
        dependent = first_dependent(spread.roots, magnitudes.max(axis=0) if shared else magnitudes)
        if (dependent >= 0).any():
            at = int(np.argmax(dependent >= 0))
            where = "within the classes" if shared else f"in class {quoted(classes.names[at])}"
            raise self._singular(where, spread.roots[at], spread.df[at], dependent[at], schema)
        scaled = np.broadcast_to(spread.roots / np.sqrt(spread.n)[:, None, None], roots.shape)
        densities = list(map(JointGaussian, means, scaled))
        return BayesRule(classes, factor.n / factor.n.sum(), densities, shared), spread

    def _singular(
        self, where: str, root: Array, df: float, column: int, schema: Schema
    ) -> FitError:
        cause, remedy = dependence(root, column, schema.inputs), "Add --shrinkage 0.1"
        if not root[:, column].any():
            pooled = ", or share the covariance with -m lda" * (not self.is_shared)
            remedy = f"Leave it out with -x{pooled}; --shrinkage cannot mend a variance of 0"
        elif df < len(schema.x):
            cause = f"there are too few rows for {len(schema.x)} inputs"
        else:
            remedy += ", or leave it out with -x"
        return FitError(
            "singular-class", f"{where}, {cause}, so the covariance is singular. {remedy}"
        )

    def _spread(self, roots: Array, n: Array) -> Spread:
        """From each class's own root and size."""
        if self.is_shared:
            total = n.sum(keepdims=True)
            return Spread(triangular(np.concatenate(roots))[None], total, total - len(n))
        return Spread(_diagonals(roots) if self.is_diagonal else roots, n, n - 1)

    def _laws(self, model: BayesRule, spread: Spread, n: Array, schema: Schema) -> dict[Names, Law]:
        classes, inputs = model.classes.names, schema.inputs
        # Fractional weights may leave a proper covariance with no degrees of freedom.
        df, norms = np.where(spread.df > 0, spread.df, np.nan), column_norms(spread.roots)
        means, sizes = np.array([each.mean for each in model.densities]), spread.n[:, None]
        laws: dict[Names, Law] = {
            Names.every("prior", classes): Share(n[None], n.sum()),
            Names.every("mean", classes, inputs): Mean(
                means, sizes, norms / np.sqrt(df * n)[:, None], df[:, None]
            ),
        }
        if self.is_diagonal:
            squares = representable(norms * norms, norms)
            laws[Names.every("variance", classes, inputs)] = Variance(
                squares / sizes, sizes, squares / df[:, None], df[:, None]
            )
        else:
            owners = [] if self.is_shared else [classes]
            laws[Names.pairs("covariance", *owners, inputs)] = covariances(
                spread.roots, spread.n, df
            )
        return {names: law.mapped(lambda each: each.reshape(1, -1)) for names, law in laws.items()}

    def _correlation(self, model: BayesRule, spread: Spread) -> Array:
        means = (of_root(each.root) for each in model.densities)
        spreads = (
            of_root(root) if self.is_diagonal else of_covariances(of_root(root))
            for root in spread.roots
        )
        return apart(OfShares(model.priors, len(model.priors)).whole(), *means, *spreads)

    def _influences(self, model: BayesRule, n: Array, rows: Block) -> Array:
        members, x = model.classes.targets(rows), np.array(rows.x)
        means, spreads, pairs = [], [], np.triu_indices(len(x))
        for own, size, density in zip(members, n, model.densities, strict=True):
            deviations = x - density.mean[:, None]
            excess = products(deviations) - (density.root.T @ density.root)[pairs][:, None]
            means.append(own * deviations / size)
            spreads.append(
                own
                * excess[(pairs[0] == pairs[1]) | (not self.is_diagonal)]
                / (n.sum() if self.is_shared else size)
            )
        priors = (members - model.priors[:, None]) / n.sum()
        return np.vstack([priors, *means, *([sum(spreads)] if self.is_shared else spreads)])


class Lda(Discriminant):
    """Linear: the classes share one covariance."""

    is_shared = True


class Naive(Discriminant):
    """Within a class, the inputs are independent."""

    is_diagonal = True


def _diagonals(roots: Array) -> Array:
    return np.asarray(column_norms(roots)[:, None, :] * np.eye(roots.shape[-1]))


@dataclass(frozen=True)
class BayesRule(Posterior):
    priors: Array
    densities: Sequence[JointGaussian]
    is_shared: bool

    def scores_of(self, block: Block) -> Array:
        x = np.array(block.x)
        return np.add(
            [each.log_density(x) for each in self.densities], np.log(self.priors)[:, None]
        )

    def log_posteriors(self, block: Block) -> Array:
        """With one covariance the squares cancel. Far from every class, they must do so exactly."""
        scores = self.scores_of(block)
        if self.is_shared and len(far := np.flatnonzero(scores.max(axis=0) < _FAR)):
            means = np.array([each.mean for each in self.densities])
            whitening = inverse(self.densities[0].root)
            x, nearest = np.array(block.x).T[far], scores[:, far].argmax(axis=0)
            for k in np.unique(nearest):
                own = nearest == k
                gaps, white = ((each - means[k]) @ whitening for each in (means, x[own]))
                constants = np.log(self.priors) - 0.5 * (gaps**2).sum(axis=1)
                scores[:, far[own]] = gaps @ white.T + constants[:, None]
        return log_softmax(scores)


def _sorted(codes: Array, factor: Factor, schema: Schema) -> tuple[Classes, Factor]:
    labels = schema.y[0].dictionary
    order = labels.order(codes)
    return Classes(labels.named(codes[order]), codes[order]), factor.only(order)
