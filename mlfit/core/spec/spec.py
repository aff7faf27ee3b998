"""The three values that define a fit. A model file records those of their options that are set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mlfit import limits
from mlfit.catalogue import CLASSIFIERS, INTERVAL_METHODS, REGRESSIONS, UNIVARIATE
from mlfit.core.spec.option import (
    AMOUNT,
    FLAG,
    FORMULAS,
    INTERVALS,
    NUMBERS,
    ONE,
    PARAMETERS,
    SEEN,
    TEXT,
    Kind,
    declared,
    one_of,
    option,
    whole,
)
from mlfit.records import dataclass

_LIKELIHOODS = (*UNIVARIATE, *REGRESSIONS)
_OF_PARAMETERS, _OF_ROWS = "fit regress simulate", "fit compare regress score check"


@dataclass(frozen=True)
class ModelSpec:
    """What is fitted. With how the rows were seen, this alone chooses the solver."""

    density: str = option(
        "",
        TEXT,
        "--density FORMULA",
        {"fit": "A density of your own, in x and the --start names. It need not integrate to 1."},
        models=UNIVARIATE,
    )
    smoothing: float = option(
        0.0,
        AMOUNT,
        "--smoothing A",
        {"fit": "Add A to each label's count."},
        models=["categorical"],
    )
    components: int | None = option(
        None,
        whole(1, limits.COMPONENTS),
        "-k --components K",
        {"fit compare simulate": "Gaussians in a mixture. [default: 2]"},
        models=["mixture"],
    )
    degree: int = option(
        1,
        whole(1, limits.TERMS - 1),
        "--degree K",
        {"regress": "Use each number's powers up to K."},
    )
    no_intercept: bool = option(False, FLAG, "--no-intercept", {"regress": "Fit no constant term."})
    shrinkage: float = option(
        0.0,
        Kind("amount", (1,)),
        "--shrinkage S",
        {"classify": "Shrink covariances toward their diagonal, from 0 to 1."},
        models=["qda", "lda", "naive"],
    )
    ridge: float = option(
        0.0,
        AMOUNT,
        "--ridge L",
        {"regress classify": "Penalise the coefficients' squares by L."},
        models=["linear", "softmax"],
    )
    formula: str | None = option(
        None,
        TEXT,
        "--formula TEXT",
        {"regress": "Any function of columns and parameters, such as 'a*exp(-b*x)'."},
    )
    offset: str = option(
        "",
        TEXT,
        "--offset FORMULA",
        {"regress": "Add this to the linear predictor, such as 'log(exposure)'."},
    )
    fix: Mapping[str, float] = option(
        {},
        NUMBERS,
        "--fix NAME=VALUE",
        {_OF_PARAMETERS: "Hold a parameter at a known value."},
        PARAMETERS,
        _LIKELIHOODS,
    )
    let: Mapping[str, str] = option(
        {},
        FORMULAS,
        "--let NAME=FORMULA",
        {_OF_PARAMETERS: "Give a parameter by a formula of columns and --start names."},
        PARAMETERS,
        _LIKELIHOODS,
    )
    start: Mapping[str, float] = option(
        {},
        NUMBERS,
        "--start NAME=VALUE,...",
        {_OF_PARAMETERS: "A formula's parameters, with a first guess at each."},
        PARAMETERS,
        _LIKELIHOODS,
    )
    prior: Mapping[str, tuple[str, Mapping[str, float]]] = option(
        {},
        Kind("priors", repeats=True),
        "--prior NAME=FAMILY(...)",
        {_OF_PARAMETERS: "Find the posterior mode, as under 'mean=gaussian(mean=0,variance=1)'."},
        PARAMETERS,
        _LIKELIHOODS,
    )
    # Where a text input is in a product: the inputs of each effect, by place. It follows from -x.
    effects: Sequence[Sequence[int]] = ()

    @property
    def penalty(self) -> str | None:
        """The option, if any, that pulls the estimates away from the maximum."""
        sizes = {
            "--ridge": self.ridge,
            "--shrinkage": self.shrinkage,
            "--smoothing": self.smoothing,
        }
        own = (f"{flag} {size:g}" for flag, size in sizes.items() if size)
        return next(own, "--prior" if self.prior else None)


@dataclass(frozen=True)
class Seen:
    """How the rows were seen. This holds for rows, so new ones may differ from a saved model's."""

    censored: Sequence[str] = option(
        (),
        Kind("censoring", repeats=True),
        "--censored COND",
        {_OF_ROWS: "Rows that meet this, such as status=0, are at least their value."},
        SEEN,
        _LIKELIHOODS,
    )
    left_censored: Sequence[str] = option(
        (),
        Kind("censoring", repeats=True),
        "--left-censored COND",
        {_OF_ROWS: "Rows that meet this are at most their value."},
        SEEN,
        _LIKELIHOODS,
    )
    ranges: bool = option(
        False,
        FLAG,
        "--ranges",
        {_OF_ROWS: "Read cells like <0.5, >460 and 10..20 as ranges."},
        SEEN,
        _LIKELIHOODS,
    )
    truncated: Sequence[float | str | None] = option(
        (),
        Kind("bounds"),
        "--truncated LOW..HIGH",
        {_OF_ROWS: "Only rows within these numbers or columns could be seen."},
        SEEN,
        _LIKELIHOODS,
    )
    sequence: str = option(
        "",
        ONE,
        "--sequence COL",
        {"fit": "For markov: a column that says which chain a row is in."},
        models=["markov"],
    )

    @property
    def is_ranged(self) -> bool:
        return bool(self.ranges or self.censored or self.left_censored)

    @property
    def is_plain(self) -> bool:
        return not self.is_ranged and not self.truncated


@dataclass(frozen=True)
class Asked:
    """What is wanted of a fit. None of it changes how the fit is solved."""

    quantiles: Sequence[float] = option(
        (),
        Kind("shares", repeats=True),
        "--quantiles P,...",
        {
            "fit compare": "Add these quantiles, of the data and of the model.",
            "diff": "Compare these quantiles too.",
        },
        models=UNIVARIATE,
    )
    folds: int | None = option(
        None,
        whole(2),
        "--folds K",
        {"classify": "Also cross-validate, on K stratified folds."},
        models=CLASSIFIERS,
    )
    derive: Mapping[str, str] = option(
        {},
        FORMULAS,
        "--derive NAME=FORMULA",
        {
            f"{_OF_PARAMETERS} classify show": (
                "Add a function of the parameters, such as 'sd=sqrt(variance)'."
            )
        },
        PARAMETERS,
    )
    interval: str = option(
        "auto",
        one_of(*INTERVAL_METHODS),
        "--interval METHOD",
        {f"{_OF_PARAMETERS} compare classify": f"{', '.join(INTERVAL_METHODS)}. [default: auto]"},
        INTERVALS,
    )
    run: str = option(
        "",
        ONE,
        "--run COL",
        {
            "fit compare regress classify": "Rows with the same label here share their noise.",
            "diff": "Rows with one label are one run. [default: each file is one]",
        },
        INTERVALS,
    )
    trials: int | None = option(
        None,
        whole(20, limits.TRIALS),
        "--trials N",
        {"fit regress classify": "Resamples of a bootstrap. [default: 2000]"},
        INTERVALS,
    )
    seed: int = option(
        0,
        whole(0),
        "--seed N",
        {
            "fit compare": "Seed of a mixture's starts, and of resampling. [default: 0]",
            "regress": "Seed of the bootstrap. [default: 0]",
            "classify": "Seed of the folds and the bootstrap. [default: 0]",
        },
    )

    @property
    def method(self) -> str:
        return "robust" if self.run and self.interval == "auto" else self.interval

    @property
    def is_plain(self) -> bool:
        """Whether it wants only each parameter with its default interval."""
        return self.method == "auto" and not self.derive


SPEC_PARTS = ModelSpec, Seen, Asked
# What `score` and `check` may be told again of new rows.
SEEN_OPTIONS = tuple(name for name, each in declared(Seen).items() if each.help("score"))


@dataclass(frozen=True)
class Spec:
    model: ModelSpec
    seen: Seen
    asked: Asked

    @staticmethod
    def of(options: Mapping[str, Any]) -> Spec:
        """From options as a model file records them."""

        def part(holder: Any) -> Any:
            return holder(**{k: options[k] for k in holder.__dataclass_fields__ if k in options})

        return Spec(*map(part, SPEC_PARTS))
