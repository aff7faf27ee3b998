"""Every kind of model, by name. It imports no numpy, so that `--help` can read it too."""

from typing import Literal, NamedTuple


class Listing(NamedTuple):
    command: Literal["fit", "regress", "classify", "loss"]
    estimator: str  # its class under core/models; a family with none is fitted by the engine
    family: str = ""  # for one column of numbers, the class under core/distributions


MODELS = {
    "gaussian": Listing("fit", "fast_paths.gaussian.GaussianFit", "gaussian.Gaussian"),
    "lognormal": Listing("fit", "fast_paths.lognormal.LognormalFit", "lognormal.Lognormal"),
    "exponential": Listing(
        "fit", "fast_paths.exponential.ExponentialFit", "exponential.Exponential"
    ),
    "gamma": Listing("fit", "fast_paths.gamma.GammaFit", "gamma.Gamma"),
    "weibull": Listing("fit", "fast_paths.weibull.WeibullFit", "weibull.Weibull"),
    "student-t": Listing("fit", "fast_paths.student_t.StudentTFit", "student_t.StudentT"),
    "beta": Listing("fit", "fast_paths.beta.BetaFit", "beta.Beta"),
    "poisson": Listing("fit", "fast_paths.poisson.PoissonFit", "poisson.Poisson"),
    "negative-binomial": Listing(
        "fit",
        "fast_paths.negative_binomial.NegativeBinomialFit",
        "negative_binomial.NegativeBinomial",
    ),
    "binomial": Listing("fit", "fast_paths.binomial.BinomialFit", "binomial.Binomial"),
    "uniform": Listing("fit", "fast_paths.uniform.UniformFit", "uniform.Uniform"),
    "pareto": Listing("fit", "fast_paths.pareto.ParetoFit", "pareto.Pareto"),
    "laplace": Listing("fit", "fast_paths.laplace.LaplaceFit", "laplace.Laplace"),
    "logistic": Listing("fit", "", "logistic.Logistic"),
    "gumbel": Listing("fit", "", "gumbel.Gumbel"),
    "gev": Listing("fit", "", "gev.Gev"),
    "gpd": Listing("fit", "", "gpd.Gpd"),
    "mixture": Listing("fit", "mixture.model.MixtureFit", "mixture.Mixture"),
    "categorical": Listing("fit", "categorical.Categorical"),
    "multivariate": Listing("fit", "multivariate.Multivariate"),
    "markov": Listing("fit", "markov.Markov"),
    "linear": Listing("regress", "regression.linear.Linear"),
    "formula": Listing("regress", "regression.any_family.FamilyRegression"),
    "qda": Listing("classify", "classification.qda.Qda"),
    "lda": Listing("classify", "classification.lda.Lda"),
    "naive": Listing("classify", "classification.naive.Naive"),
    "softmax": Listing("classify", "classification.softmax.model.Softmax"),
    "squared": Listing("loss", "losses.Squared"),
    "cross-entropy": Listing("loss", "losses.CrossEntropy"),
    "density": Listing("loss", "losses.Entropic"),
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


INTERVAL_METHODS = ("auto", "profile", "adjusted", "wald", "robust", "bootstrap")
VIEWS = ("fit", "qq", "likelihood")
