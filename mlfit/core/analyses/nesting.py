"""When one fitted model is a special case of another, and the likelihood-ratio test then."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlfit.catalogue import FOR_NUMBERS, MODELS
from mlfit.core.distributions.registry import family_named
from mlfit.core.inference.allowances import Allowance
from mlfit.core.inference.term_tests import joint_p_value, ratio_p_value
from mlfit.core.numerics.critical_values import t_of
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.linear_algebra import from_upper_rows
from mlfit.core.results.parameter_names import split_name
from mlfit.core.results.result import Result, as_float, number, rows_behind
from mlfit.core.spec.spec import Spec
from mlfit.records import dataclass

_FORM = ("formula", "offset", "density")  # what no dropped term or fixed value changes
_TERMS = ("intercept", "coef")
# A family, and the one that it becomes when its shape is held at a value.
_SPECIAL_CASES = {
    ("gamma", "exponential"): 1.0,
    ("weibull", "exponential"): 1.0,
    ("gev", "gumbel"): 0.0,
}


@dataclass(frozen=True)
class Candidate:
    fit: Result
    options: Mapping[str, Any]

    @property
    def kind(self) -> str:
        """Its family, where it has one."""
        is_regression = MODELS[self.fit.model].command == "regress"
        return FOR_NUMBERS if is_regression else self.fit.model

    @property
    def measure(self) -> str:
        """Likelihoods can be compared only where this is the same."""
        if MODELS[self.kind].family:
            return "counts" if family_named(self.kind).support.discrete else "densities"
        if self.options.get("counts"):
            return "counts"
        return {"softmax": "labels", "categorical": "labels", "markov": "transitions"}.get(
            self.kind, "densities"
        )

    @property
    def log_likelihood(self) -> float:
        return as_float(self.fit.statistics.get("log_likelihood"))

    @property
    def aic(self) -> float:
        return as_float(self.fit.statistics.get("aic"))

    @property
    def free(self) -> int:
        return round(self.aic / 2 + self.log_likelihood)

    def contains(self, other: Candidate) -> bool:
        """Whether `other` is this model with terms dropped or parameters fixed."""
        kinds = {self.kind, other.kind}
        shape = _SPECIAL_CASES.get(pair := (self.kind, other.kind))
        is_alike = len(kinds) == 1 or shape is not None or pair == ("softmax", "categorical")
        if not is_alike or "mixture" in kinds or other.free >= self.free:
            return False
        sequences = {each.options.get("sequence") for each in (self, other)}
        ranges = [
            [each.options.get(name) for name in ("truncated", "bound")] for each in (self, other)
        ]
        is_kept = ranges[0][0] == ranges[1][0] and ranges[0][1] in (None, ranges[1][1])
        if (
            self._form != other._form
            or not is_kept
            or (other.options.get("serial") and len(sequences) > 1)
        ):
            return False
        own, others = self._values(), other._values()
        if shape is not None:  # a rate is one over a scale
            rate = others.pop("rate", 0.0)
            others |= {"shape": shape} | ({} if rate == 0 else {"scale": rate and 1 / rate})
        if self._has_terms and not other._has_terms:  # a plain fit is an intercept alone
            intercepts = [value for name, value in own.items() if name.startswith("intercept")]
            if not intercepts or any(value is not None for value in intercepts):
                return False
            own = {name: value for name, value in own.items() if not name.startswith("intercept")}
            others = {
                name: each for name, each in others.items() if name in own or _is_shared(name)
            }
        return all(
            (held := own.get(name, 0.0)) is None or held == others.get(name, 0.0)
            for name in own.keys() | others.keys()
        )

    def test_against(self, smaller: Candidate) -> dict[str, Any]:
        """The F test where a spread is fitted, widened as the parameters that it drops are."""
        statistic = max(2 * (self.log_likelihood - smaller.log_likelihood), 0.0)
        count, rows, targets = (
            self.free - smaller.free,
            rows_behind(self.fit),
            max(len(self.fit.targets), 1),
        )
        saved, kept = Allowance.saved(self.fit.state), smaller._values()
        dropped = [
            name
            for name, value in self._values().items()
            if value is None and kept.get(name, 0) is not None and self._is_new(name, smaller)
        ]
        found = {"lr_statistic": statistic, "lr_df": count}
        if Spec.of(self.options).model.is_dependent:
            return found | {
                "lr_p_value": number(self._dependent_p_value(statistic, count, dropped))
            }
        df = rows * targets - self.free + 1 if self._has_spread else np.inf
        squares = float(t_of(statistic * rows / self.fit.n, rows * targets, df)) ** 2
        own = Allowance(
            *np.transpose([saved.get(name, Allowance()) for name in dropped] or [Allowance()])
        )
        return found | {"lr_p_value": number(joint_p_value(squares, df, count, own))}

    def _dependent_p_value(self, statistic: float, count: int, dropped: Sequence[str]) -> float:
        """Coefficients alone get the test behind their intervals, which allows for few labels."""
        if any(map(_is_shared, dropped)) or not dropped:
            is_on_edge = any(name.startswith("variance[") for name in dropped)
            return ratio_p_value(statistic, count, is_on_edge)
        places, state = [list(self.fit.parameters).index(name) for name in dropped], self.fit.state
        squares, df = statistic, min(as_float(state["df"][at]) for at in places)
        if "covariance" in state:
            covariance = from_upper_rows(state["covariance"], True)[np.ix_(places, places)]
            values = np.array([self.fit.parameters[name]["unbiased"] for name in dropped], float)
            squares = values @ np.linalg.solve(covariance, values)
        return float(joint_p_value(squares, df, count, Allowance.none((1,))))

    def _is_new(self, name: str, smaller: Candidate) -> bool:
        """A plain fit has an intercept, under another name."""
        return smaller._has_terms or not name.startswith("intercept")

    @property
    def _has_spread(self) -> bool:
        declared = family_named(self.kind).parameters if MODELS[self.kind].family else ()
        return any(
            each.is_spread and each.name not in self.options.get("fix", {}) for each in declared
        )

    @property
    def _form(self) -> list[Any]:
        """Its formulas, however they were spaced."""
        texts = {name: self.options.get(name) for name in _FORM} | {
            f"let {name}": text for name, text in self.options.get("let", {}).items()
        }
        return sorted((name, Formula.parse(text).tree) for name, text in texts.items() if text)

    @property
    def _has_terms(self) -> bool:
        return "formula" not in self.options and any(
            split_name(name)[0] in _TERMS for name in self.fit.parameters
        )

    def _values(self) -> dict[str, float | None]:
        """What each parameter is held at, or None where it is free."""
        fixed, derived = self.options.get("fix", {}), Spec.of(self.options).asked.derived
        declared = family_named(self.kind).parameters if MODELS[self.kind].family else ()
        fixed = {each.name: each.default for each in declared if each.kind == "given"} | fixed
        return {name: fixed.get(name) for name in self.fit.parameters if name not in derived}


def _is_shared(name: str) -> bool:
    """Whether a parameter is of what rows have in common: their effects, or their past."""
    return name == "rho" or name.startswith(("variance[", "covariance["))
