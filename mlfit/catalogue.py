"""Every kind of model, by name. It imports no numpy, so that `--help` can read it too."""

import os
from importlib import import_module
from typing import Any, Literal, NamedTuple


class Listing(NamedTuple):
    command: Literal["fit", "regress", "classify", "loss"]
    estimator: str  # its class under core
    family: str = ""  # for one column of numbers, the class under core/distributions
    solver: str = ""  # the `Solver` of this module in core/solvers; with none, the engine fits it
    is_ranked: bool = False  # whether `compare` tries it unasked


def _family(family: str, solver: str = "", is_ranked: bool = False) -> Listing:
    return Listing("fit", "models.one_column.OneColumn", family, solver, is_ranked)


MODELS = {
    "gaussian": _family("gaussian.Gaussian", "families.gaussian", True),
    "lognormal": _family("lognormal.Lognormal", "families.lognormal", True),
    "exponential": _family("exponential.Exponential", "families.exponential", True),
    "gamma": _family("gamma.Gamma", "families.gamma", True),
    "weibull": _family("weibull.Weibull", "families.weibull", True),
    "student-t": _family("student_t.StudentT", "families.student_t", True),
    "beta": _family("beta.Beta", "families.beta", True),
    "poisson": _family("poisson.Poisson", "families.poisson", True),
    "negative-binomial": _family(
        "negative_binomial.NegativeBinomial", "families.negative_binomial", True
    ),
    "zi-poisson": _family("zero_inflated.ZiPoisson"),
    "zi-negative-binomial": _family("zero_inflated.ZiNegativeBinomial"),
    "binomial": _family("binomial.Binomial", "families.binomial"),
    "uniform": _family("uniform.Uniform", "families.uniform"),
    "pareto": _family("pareto.Pareto", "families.pareto"),
    "laplace": _family("laplace.Laplace", "families.laplace"),
    "logistic": _family("logistic.Logistic"),
    "loglogistic": _family("loglogistic.Loglogistic"),
    "gumbel": _family("gumbel.Gumbel"),
    "gev": _family("gev.Gev"),
    "gpd": _family("gpd.Gpd"),
    "mixture": _family("mixture.Mixture", "mixture.solver"),
    "categorical": Listing("fit", "models.categorical.Categorical"),
    "multivariate": Listing("fit", "models.multivariate.Multivariate"),
    "markov": Listing("fit", "models.markov.Markov"),
    "linear": Listing("regress", "models.regression.Regression"),
    "formula": Listing("regress", "models.regression.Regression"),
    "qda": Listing("classify", "models.discriminant.Discriminant"),
    "lda": Listing("classify", "models.discriminant.Lda"),
    "naive": Listing("classify", "models.discriminant.Naive"),
    "softmax": Listing("classify", "models.softmax.Softmax"),
    "squared": Listing("loss", "analyses.losses.Squared"),
    "cross-entropy": Listing("loss", "analyses.losses.CrossEntropy"),
    "density": Listing("loss", "analyses.losses.Entropic"),
}
FAMILIES, REGRESSIONS, CLASSIFIERS, LOSSES = (
    tuple(name for name, each in MODELS.items() if each.command == command)
    for command in ("fit", "regress", "classify", "loss")
)
UNIVARIATE = tuple(name for name, each in MODELS.items() if each.family)
REGRESSED = tuple(
    name for name in UNIVARIATE if name not in ("beta", "uniform", "pareto", "mixture")
)
FOR_NUMBERS, FOR_LABELS = "gaussian", "categorical"


_METHODS = os.listdir(os.path.join(os.path.dirname(__file__), "core", "inference", "methods"))
INTERVAL_METHODS = sorted(each[:-3] for each in _METHODS if each.endswith(".py") and each[0] != "_")
VIEWS = ("fit", "qq", "likelihood")


def loaded(path: str) -> Any:
    """Something under core, on first use, so that one model does not wait for others' imports."""
    module, _, attribute = path.rpartition(".")
    return getattr(import_module(f"mlfit.core.{module}"), attribute)
