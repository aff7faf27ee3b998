"""Bayes' rule over a Gaussian density for each class. Subclasses say how the covariances relate."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import Shards
from mlfit.core.data.variables import Schema
from mlfit.core.inference.correlations import apart, of_covariances, of_root, of_shares
from mlfit.core.inference.estimates import (
    OUT_OF_RANGE,
    TOO_LARGE,
    Estimate,
    mean_estimate,
    proportion_estimate,
)
from mlfit.core.models.classification.classifier import Classes, Classifier, Posterior
from mlfit.core.models.estimator import fit_each
from mlfit.core.models.joint_gaussian import JointGaussian, means_and_roots
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    dependence,
    first_dependent,
    inverse,
    triangular,
)
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.result import Fit
from mlfit.core.summaries.all_rows import HeldElsewhere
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


@dataclass(frozen=True)
class GaussianClasses(Classifier[ByClass]):
    constant_remedy: ClassVar[str] = "Leave it out with -x, or share the covariance with -m lda"

    shrinkage: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_option(0 <= self.shrinkage <= 1, "--shrinkage must be from 0 to 1")

    @property
    def penalty(self) -> str | None:
        return f"--shrinkage {self.shrinkage:g}" if self.shrinkage else None

    @abstractmethod
    def spread(self, roots: Array, n: Array) -> Spread:
        """From each class's own root and size."""

    @abstractmethod
    def spread_estimate(
        self, spread: Spread, classes: Sequence[str], inputs: Sequence[str]
    ) -> tuple[Names, Estimate]:
        """The names and the (roots, parameters) estimate of the covariances."""

    def spread_correlation(self, inputs: Array) -> Array:
        """Of one root's parameters, from the correlations of the inputs."""
        return of_covariances(inputs)

    def summarise(self, block: Block, schema: Schema) -> ByClass:
        return ByClass.of(block)

    def fit_shards(self, rows: Shards, schema: Schema, level: float | None) -> Fits:
        summary = rows.reduced(lambda shard: replace(ByClass.of(shard), rows=None), ByClass.merge)
        return self.fit(replace(summary, rows=HeldElsewhere.at(rows)), schema, level)

    def fit(self, summary: ByClass, schema: Schema, level: float | None) -> Fits:
        rows = summary.rows.in_place() if summary.rows else None

        def train(block: Block) -> Posterior:
            return self._learn(*_sorted(*ByClass.of(block).classes_of(0), schema), schema)[0]

        def state(index: int) -> dict[str, Any]:
            (codes, factor), labels = summary.classes_of(index), schema.y[0].dictionary
            order = labels.order(codes).tolist()
            return {"classes": [[labels.names[codes[at]], factor.state(at)] for at in order]}

        def fit_one(index: int) -> Fits:
            classes, factor = _sorted(*summary.classes_of(index), schema)
            model, spread = self._learn(classes, factor, schema)
            own_rows = None if rows is None else rows.dataset(index)
            assessed = self.assessment(model, own_rows, np.nan, train)
            parameters = self._parameters(model, spread, factor.n, schema)
            lost = not all(np.isfinite(each.value).all() for each in parameters.values())
            return replace(
                assessed,
                parameters=parameters,
                warnings=[*assessed.warnings, (lost, OUT_OF_RANGE)],
                correlation=lambda at: self._correlation(model, spread),
            ).fits(level, lambda _: state(index))

        return fit_each(summary.size, fit_one, state)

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
        return ByClass(len(fits), pack(list(np.array(keys, int).reshape(-1, 2).T)), factor, None)

    def model(self, fit: Fit, schema: Schema) -> BayesRule:
        return self._learn(*_sorted(*self.restore([fit], schema).classes_of(0), schema), schema)[0]

    def _learn(self, classes: Classes, factor: Factor, schema: Schema) -> tuple[BayesRule, Spread]:
        means, roots = means_and_roots(factor)
        if not np.isfinite(factor.r).all():
            raise FitError(TOO_LARGE.code, TOO_LARGE.message)
        # What is left of a constant column is rounding alone.
        magnitudes = np.abs(means) * np.sqrt(factor.n)[:, None]
        roots = roots * (column_norms(roots) > _EPSILON * magnitudes)[:, None, :]
        spread = self.spread(roots, factor.n)
        if self.shrinkage:
            scales = column_norms(spread.roots)[:, None, :] * np.eye(len(schema.x))
            parts = [np.sqrt(1 - self.shrinkage) * spread.roots, np.sqrt(self.shrinkage) * scales]
            spread = replace(spread, roots=triangular(np.concatenate(parts, axis=1)))
        shared = len(spread.roots) < len(means)
        dependent = first_dependent(spread.roots, magnitudes.max(axis=0) if shared else magnitudes)
        if (dependent >= 0).any():
            at = int(np.argmax(dependent >= 0))
            where = "within the classes" if shared else f"in class {quoted(classes.names[at])}"
            raise self._singular(where, spread.roots[at], spread.df[at], dependent[at], schema)
        scaled = np.broadcast_to(spread.roots / np.sqrt(spread.n)[:, None, None], roots.shape)
        densities = list(map(JointGaussian, means, scaled))
        rule = LinearRule if shared else BayesRule
        return rule(classes, factor.n / factor.n.sum(), densities), spread

    def _singular(
        self, where: str, root: Array, df: float, column: int, schema: Schema
    ) -> FitError:
        cause, remedy = dependence(root, column, schema.inputs), "Add --shrinkage 0.1"
        if not root[:, column].any():
            remedy = f"{self.constant_remedy}; --shrinkage cannot mend a variance of 0"
        elif df < len(schema.x):
            cause = f"there are too few rows for {len(schema.x)} inputs"
        else:
            remedy += ", or leave it out with -x"
        return FitError(
            "singular-class", f"{where}, {cause}, so the covariance is singular. {remedy}"
        )

    def _parameters(
        self, model: BayesRule, spread: Spread, n: Array, schema: Schema
    ) -> dict[Names, Estimate]:
        classes, inputs = model.classes.names, schema.inputs
        # Fractional weights may leave a proper covariance with no degrees of freedom.
        spread = replace(spread, df=np.where(spread.df > 0, spread.df, np.nan))
        df = np.broadcast_to(spread.df, n.shape)[:, None]
        errors = column_norms(spread.roots) / np.sqrt(df * n[:, None])
        means = np.array([each.mean for each in model.densities])
        priors = replace(proportion_estimate(n, np.full(len(n), n.sum())), counts=None)
        names, covariance = self.spread_estimate(spread, classes, inputs)
        named = {
            Names.every("prior", classes): priors,
            Names.every("mean", classes, inputs): mean_estimate(means, errors, df),
            names: covariance,
        }
        return {key: each.penalised(bool(self.shrinkage)).as_one() for key, each in named.items()}

    def _correlation(self, model: BayesRule, spread: Spread) -> Array:
        means = (of_root(each.root) for each in model.densities)
        spreads = (self.spread_correlation(of_root(root)) for root in spread.roots)
        return apart(of_shares(model.priors), *means, *spreads)


@dataclass(frozen=True)
class BayesRule(Posterior):
    priors: Array
    densities: Sequence[JointGaussian]

    def scores_of(self, block: Block) -> Array:
        x = np.array(block.x)
        return np.add(
            [each.log_density(x) for each in self.densities], np.log(self.priors)[:, None]
        )


class LinearRule(BayesRule):
    """With one covariance the squares cancel. Far from every class, they must do so exactly."""

    def log_posteriors(self, block: Block) -> Array:
        scores = self.scores_of(block)
        far = np.flatnonzero(scores.max(axis=0) < _FAR)
        if len(far):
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
