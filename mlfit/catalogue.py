"""Every kind of model, by name. Adding a model means one file and one line here."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import Any

from mlfit.core.models.estimator import Estimator

# Loaded when first used, so that a Gaussian fit does not wait for the others' imports.
FAMILIES = {
    "gaussian": "fast_paths.gaussian.Gaussian",
    "categorical": "categorical.Categorical",
    "multivariate": "multivariate.Multivariate",
    "markov": "markov.Markov",
    "lognormal": "fast_paths.lognormal.Lognormal",
    "exponential": "fast_paths.exponential.Exponential",
    "gamma": "fast_paths.gamma.Gamma",
    "weibull": "fast_paths.weibull.Weibull",
    "student-t": "fast_paths.student_t.StudentT",
    "beta": "fast_paths.beta.Beta",
    "poisson": "fast_paths.poisson.Poisson",
    "negative-binomial": "fast_paths.negative_binomial.NegativeBinomial",
    "mixture": "mixture.model.Mixture",
}
REGRESSIONS = {
    "linear": "regression.linear.Linear",
    "formula": "regression.nonlinear.Nonlinear",
}
CLASSIFIERS = {
    "qda": "classification.qda.Qda",
    "lda": "classification.lda.Lda",
    "naive": "classification.naive.Naive",
    "softmax": "classification.softmax.model.Softmax",
}
LOSSES = {
    "squared": "losses.Squared",
    "cross-entropy": "losses.CrossEntropy",
    "density": "losses.Entropic",
}
ESTIMATORS = FAMILIES | REGRESSIONS | CLASSIFIERS | LOSSES

FOR_NUMBERS, FOR_LABELS = "gaussian", "categorical"


def estimator_class(name: str) -> type[Any]:
    module, _, attribute = ESTIMATORS[name].rpartition(".")
    found: type[Any] = getattr(import_module(f"mlfit.core.models.{module}"), attribute)
    return found


def option_names(name: str) -> list[str]:
    """The options that a model takes."""
    return [
        each.name for each in fields(estimator_class(name)) if each.metadata.get("option", True)
    ]


def build(name: str, options: Mapping[str, Any]) -> Estimator[Any]:
    """The estimator called `name`, bound to those of `options` that it takes."""
    taken = {option: options[option] for option in option_names(name) if option in options}
    estimator: Estimator[Any] = estimator_class(name)(**taken)
    return estimator
