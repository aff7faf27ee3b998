"""The three values that define a fit. A model file records those of their options that are set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from mlfit import limits
from mlfit.catalogue import INTERVAL_METHODS, REGRESSIONS, UNIVARIATE
from mlfit.core.spec.option import (
    AMOUNT,
    FLAG,
    FORMULAS,
    NUMBERS,
    ONE,
    TEXT,
    Kind,
    Options,
    declared,
    fitting,
    one_of,
    parameter,
    seeing,
    uncertainty,
    whole,
)

_FAMILIES, _LIKELIHOODS = " ".join(UNIVARIATE), " ".join(UNIVARIATE + REGRESSIONS)
_FORMULAS = f"fit regress simulate: {_LIKELIHOODS}"
_ROWS, _FITS = f"fit compare regress score check: {_LIKELIHOODS}", "fit compare regress classify"
EVERY_COEFFICIENT = "*"  # what Jeffreys' prior is on
PREDICTED = "predicted"
_CONDITION = Kind("censoring", (), True)


class ModelSpec(Options):
    """What is fitted. With how the rows were seen, this alone chooses the solver."""

    density: str | None = fitting(
        TEXT,
        "FORMULA",
        f"fit: {_FAMILIES}",
        "A density of your own, in x and the --start names. It need not integrate to 1.",
    )
    counts: bool | None = fitting(
        Kind("switch"),
        "--counts/--no-counts",
        f"fit: {_FAMILIES}",
        "Sum a --density over whole numbers, or integrate it.",
    )
    smoothing: float = fitting(AMOUNT, "A", "fit: categorical", "Add A to each label's count.")
    components: int | None = fitting(
        whole(1, limits.COMPONENTS),
        "-k K",
        "fit compare simulate: mixture",
        "Gaussians in a mixture. [default: 2]",
    )
    degree: int = fitting(
        whole(1, limits.TERMS - 1, 1), "K", "regress", "Use each number's powers up to K."
    )
    no_intercept: bool = fitting(FLAG, "", "regress", "Fit no constant term.")
    shrinkage: float = fitting(
        AMOUNT._replace(limits=(1,)),
        "S",
        "classify: qda lda naive",
        "Shrink covariances toward their diagonal, from 0 to 1.",
    )
    baseline: Mapping[str, str] = fitting(
        Kind("cells", {}, True),
        "COL=LABEL",
        "regress classify: linear softmax",
        "The label that a column's others are measured against. [default: the first]",
    )
    ridge: float = fitting(
        AMOUNT, "L", "regress classify: linear softmax", "Penalise the coefficients' squares by L."
    )
    formula: str | None = fitting(
        TEXT, "TEXT", "regress", "Any function of columns and parameters, such as 'a*exp(-b*x)'."
    )
    offset: str | None = fitting(
        TEXT, "FORMULA", "regress", "Add this to the linear predictor, such as 'log(exposure)'."
    )
    random: Sequence[str] = fitting(
        Kind("random_terms", (), True),
        "TERM,...",
        "fit regress",
        "Rows with one label share an effect: A, A:B for each pair, or 'x|A' with a slope on x.",
    )
    serial: bool = fitting(
        FLAG, "", "fit regress", "Each row's noise is correlated with the last's."
    )
    fix: Mapping[str, float] = parameter(
        NUMBERS,
        "NAME=VALUE",
        _FORMULAS,
        "Hold a parameter at a known value.",
        compare="Hold a parameter, in the candidates that have it.",
    )
    bound: Mapping[str, Sequence[float | None]] = parameter(
        Kind("ranges", {}, True), "NAME=LOW..HIGH", _FORMULAS, "Keep a parameter within a range."
    )
    let: Mapping[str, str] = parameter(
        FORMULAS,
        "NAME=FORMULA",
        _FORMULAS,
        "Give a parameter by a formula of columns and --start names.",
    )
    start: Mapping[str, float] = parameter(
        NUMBERS, "NAME=VALUE,...", _FORMULAS, "A formula's parameters, with a first guess at each."
    )
    prior: Mapping[str, tuple[str, Mapping[str, float]]] = parameter(
        Kind("priors", {}, True),
        "NAME=FAMILY(...)",
        _FORMULAS,
        "Find the posterior mode, under 'mean=gaussian(mean=0,variance=1)', say, or jeffreys.",
    )
    # Where a text input is in a product: the inputs of each effect, by place. It follows from -x.
    effects: Sequence[Sequence[int]] = ()

    @property
    def is_dependent(self) -> bool:
        return bool(self.random or self.serial)

    @property
    def is_jeffreys(self) -> bool:
        return EVERY_COEFFICIENT in self.prior

    @property
    def voids_intervals(self) -> bool:
        return bool(self.penalty) and not self.is_jeffreys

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


class Seen(Options):
    """How the rows were seen. This holds for rows, so new ones may differ from a saved model's."""

    censored: Sequence[str] = seeing(
        _CONDITION,
        "COND",
        _ROWS,
        "Rows that meet this, such as status=0, are at least their value.",
    )
    left_censored: Sequence[str] = seeing(
        _CONDITION, "COND", _ROWS, "Rows that meet this are at most their value."
    )
    ranges: bool = seeing(FLAG, "", _ROWS, "Read cells like <0.5, >460 and 10..20 as ranges.")
    truncated: Sequence[float | str | None] = seeing(
        Kind("bounds", ()),
        "LOW..HIGH",
        _ROWS,
        "Only rows within these numbers or columns could be seen.",
        **dict.fromkeys(
            ("predict", "sample"), "Describe the rows within these numbers; .. is all."
        ),
    )
    sequence: str | None = fitting(
        ONE, "COL", "fit regress", "For --serial and markov: which series a row belongs to."
    )

    @property
    def window(self) -> tuple[float, float]:
        """The ends of truncation that are numbers, which hold for every row."""
        floor, ceiling = (
            float(end if isinstance(end, int | float) else f"{sign}inf")
            for sign, end in zip("-+", self.truncated or (None, None), strict=True)
        )
        return floor, ceiling

    @property
    def is_ranged(self) -> bool:
        return bool(self.ranges or self.censored or self.left_censored)

    @property
    def is_plain(self) -> bool:
        return not self.is_ranged and not self.truncated


class Asked(Options):
    """What is wanted of a fit. None of it chooses the solver."""

    quantiles: Sequence[float] = fitting(
        Kind("shares", (), True),
        "P,...",
        f"fit compare merge: {_FAMILIES}",
        "Add these quantiles, of the data and of the model.",
        diff="Compare these quantiles too.",
    )
    folds: int | None = fitting(
        whole(2), "K", "classify", "Also cross-validate, on K stratified folds."
    )
    derive: Mapping[str, str] = parameter(
        FORMULAS,
        "NAME=FORMULA",
        "fit regress classify simulate show merge",
        "Add a function of the parameters, such as 'sd=sqrt(variance)'.",
    )
    at: Mapping[str, str] = parameter(
        Kind("cells", {}, True),
        "COL=VALUE",
        "regress",
        "Add `predicted`, the mean at these inputs, where --derive takes quantile() and cdf().",
    )
    interval: str = uncertainty(
        one_of(*INTERVAL_METHODS, default="auto"),
        "METHOD",
        f"{_FITS} simulate",
        f"{', '.join(INTERVAL_METHODS)}. [default: auto]",
    )
    run: str | None = uncertainty(
        ONE,
        "COL",
        _FITS,
        "Rows with the same label here share their noise.",
        diff="Rows with one label are one run. [default: each file is one]",
    )
    trials: int | None = uncertainty(
        whole(20, limits.TRIALS),
        "N",
        "fit regress classify",
        "Resamples of a bootstrap. [default: 2000]",
    )
    seed: int = fitting(
        whole(0, default=0),
        "N",
        _FITS,
        "Seed of resampling, and of a mixture's starts. [default: 0]",
    )

    # What --at comes to: a number or a label for each input, and for what else formulas read.
    point: Mapping[str, float | str] = MappingProxyType({})

    @property
    def derived(self) -> list[str]:
        """The names of the parameters that it adds."""
        return [PREDICTED] * bool(self.at) + list(self.derive)

    @property
    def method(self) -> str:
        return "robust" if self.run and self.interval == "auto" else self.interval

    @property
    def is_plain(self) -> bool:
        """Whether it wants only each parameter with its default interval."""
        return self.method in ("auto", "model") and not self.derived


SPEC_PARTS = ModelSpec, Seen, Asked
# What `score` and `check` may be told again of new rows.
SEEN_OPTIONS = tuple(name for name, each in declared(Seen).items() if "score" in each.helps)


class Spec(NamedTuple):
    model: ModelSpec
    seen: Seen
    asked: Asked

    @property
    def chosen(self) -> list[str]:
        """The names of the options that say what is fitted."""
        own = ((type(part), *each) for part in self[:2] for each in vars(part).items())
        return [name for kind, name, value in own if value and value != getattr(kind, name)]

    def has_only(self, *names: str) -> bool:
        """Whether no other option says what is fitted, so that a new one is not overlooked."""
        return set(self.chosen) <= {*names, "components"}

    @staticmethod
    def of(options: Mapping[str, Any]) -> Spec:
        """From options as a model file records them."""

        def part(holder: Any) -> Any:
            return holder(**{k: options[k] for k in options.keys() & vars(holder).keys()})

        return Spec(*map(part, SPEC_PARTS))
