"""The one place that gives a fit its standard errors, corrections, intervals and p-values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit import limits
from mlfit.catalogue import loaded
from mlfit.core.inference.allowances import Allowance, Cause
from mlfit.core.inference.assumptions import allowances
from mlfit.core.inference.estimates import Estimate, Estimates
from mlfit.core.inference.laws import Asymptotic, Known, Law
from mlfit.core.inference.methods.wald import Wald
from mlfit.core.inference.solution import Solution, State
from mlfit.core.inference.widening import Widening
from mlfit.core.numerics.arrays import Array, representable
from mlfit.core.results.result import Notice, counts, numbers
from mlfit.core.spec.spec import Asked, Spec
from mlfit.errors import FitError, UsageError, quoted

if TYPE_CHECKING:
    from mlfit.core.likelihood.quantity import Quantity

_ONE_RUN = Notice("one-run", "--run needs two runs or more, to see the noise between them")


def method_of(asked: Asked) -> type[Wald]:
    kind: type[Wald] = loaded(f"inference.methods.{asked.method}.METHOD")
    return kind


def quantities_of(solution: Solution, asked: Asked) -> dict[Any, Quantity]:
    """Those of --derive by name, and then the fitted quantiles by their `Names`."""
    if not (asked.derived or asked.quantiles):
        return {}
    from mlfit.core.inference.derivations import Derivations

    names = {**solution.places, **{name: 0 for name in solution.constants if name[0] != " "}}
    return Derivations(asked, names, solution.distribution).quantities


def infer(
    solution: Solution,
    spec: Spec,
    level: float | None,
    kind: type[Wald] | None = None,
    corrects: bool = True,
    stems: Collection[str] | None = None,
) -> Estimates:
    """With no `level`, intervals and p-values are left null, and cost nothing.

    Nor, unless it `corrects`, does a bias that has no closed form; nor a costly statistic, if the
    `stems` of those that will be looked at leave it out.
    """
    if not solution.parameters:
        return Estimates(solution.size, {}, {}, solution.errors, (), solution.state)
    asked, is_penalised = spec.asked, spec.model.voids_intervals
    if (
        corrects
        and not spec.model.penalty
        and any(
            isinstance(each, Asymptotic) and each.bias is None
            for each in solution.parameters.values()
        )
    ):
        from mlfit.core.inference.bias import corrected

        solution = corrected(solution, spec.seen)
    quantities = quantities_of(solution, asked)
    kind = kind or method_of(asked)
    if solution.restricted and issubclass(kind, loaded("inference.methods.profile.METHOD")):
        kind = loaded("inference.restricted.ByReml")
    method = kind(solution, asked, level or 0.0, quantities)
    if method.needs == "objective" and not solution.objective:
        raise FitError(
            "too-many-parameters",
            f"--interval {asked.method} takes at most {limits.SEARCHED_PARAMETERS} parameters of "
            "this kind; --interval wald or bootstrap takes more",
        )
    allowed = cache(partial(_allowances, method))
    widening = Widening(method, allowed() if level and not method.reads_rows else None)
    parameters = {
        key: _penalised(solution, key) if is_penalised else _estimate(widening, key, law)
        for key, law in solution.parameters.items()
    }
    corrects &= not solution.restricted
    found = dict.fromkeys(quantities, Estimate(np.full(solution.size, np.nan)))
    found |= {
        name: Estimate(method.value(name)) if is_penalised else _derived(widening, name, corrects)
        for name in (quantities if stems is None or "fitted_quantile" in stems else asked.derived)
    }
    parameters |= {name: found.pop(name) for name in asked.derived}
    if solution.restricted:
        own = solution.restricted.maximum
        values = {key: law.value for key, law in own.parameters.items()}
        values |= {name: Wald(own, asked, 0.0, quantities).value(name) for name in asked.derived}
        parameters = {
            key: replace(each, value=values[key], unbiased=each.value, correction="reml")
            for key, each in parameters.items()
        }
    statistics, errors = _statistics(solution, bool(spec.model.penalty)), list(solution.errors)
    if stems is None or not {"deviance", "dispersion"}.isdisjoint(stems):
        statistics |= solution.misfits()
    if solution.terms and not is_penalised:
        from mlfit.core.inference.term_tests import term_tests

        is_wanted = bool(level) and (stems is None or "term_p_value" in stems)
        statistics |= term_tests(widening, parameters, is_wanted)
    if solution.has_ratios:
        parameters |= {
            key: _with_ratios(key, parameters[key]) for key in solution.tested if key != "intercept"
        }
    if method.runs is not None:
        statistics["runs"] = counts(method.runs)
        errors.append((method.runs < 2, _ONE_RUN))
    for name in parameters.keys() & statistics.keys():
        option = "--derive" if name in asked.derived else "--start"
        raise UsageError(f"{option} needs a new name, and {quoted(name)} is a statistic's")
    warnings = [*_doubts(solution, asked, parameters), *method.doubts({**parameters, **found})]
    warnings += [*widening.notes(), *solution.unbounded] if level else []
    if asked.quantiles:
        from mlfit.core.inference.data_quantiles import beside_data_quantiles

        sketch = None if spec.seen.is_ranged else solution.sketch
        found, notes = beside_data_quantiles(found, asked, sketch, level)
        warnings += notes
    state = solution.state
    if solution.saves_covariance and any(
        each.std_error is not None for each in parameters.values()
    ):
        state = partial(_with_covariance, method, list(parameters.values()))
    if not is_penalised:
        state = partial(_with_allowances, state, solution, allowed)
    return Estimates(
        solution.size, parameters, statistics | found, errors, warnings, state, solution.owners
    )


def _allowances(method: Wald) -> Allowance | None:
    """Errors that come from the rows need none, but a saved fit keeps how they differ."""
    solution = method.solution
    if not method.reads_rows:
        return allowances(solution)
    found = Allowance.none((solution.size, len(solution.places)))
    for key in solution.tested:
        scale = (method.spread(key) / solution.parameters[key].error) ** 2
        own = Allowance.of(Cause.RESAMPLED, np.isfinite(scale) & (scale > 0), scale, method.df(key))
        found.put((slice(None), solution.columns[key]), own)
    return found


def _estimate(widening: Widening, key: Any, law: Law) -> Estimate:
    method, solution = widening.method, widening.method.solution
    if isinstance(law, Known):
        return Estimate(law.value, law.unbiased, law.correction)
    if key in method.unseen_spreads:
        return Estimate(law.value, std_error=method.spread(key))
    error, more = method.error(key), _more(solution, key)
    if not method.level:
        return Estimate(law.value, law.unbiased, law.correction, error, None, more)
    interval, growth, _ = widening.of(key)
    if "p_value" in more and not solution.is_searched:
        more["p_value"] = widening.p_value(key)
    for void, _ in solution.unbounded if "p_value" in more else ():
        interval = interval._replace(
            lower=np.where(void, np.nan, interval.lower),
            upper=np.where(void, np.nan, interval.upper),
            method=np.where(void, np.array(None), interval.method),
        )
    return Estimate(law.value, law.unbiased, law.correction, error, interval, more, growth)


def _with_ratios(key: Any, found: Estimate) -> Estimate:
    is_ratio = isinstance(key, str) or np.array([name.startswith("coef") for name in key])
    own = zip(
        ("ratio", "ratio_lower", "ratio_upper"),
        (found.value, *list(found.ends().values())[:2]),
        strict=True,
    )
    ratios = {name: np.where(is_ratio, np.exp(each), np.nan) for name, each in own}
    return replace(found, more={**found.more, **ratios})


def _penalised(solution: Solution, key: Any) -> Estimate:
    """A penalty voids the corrections and the intervals."""
    return Estimate(solution.parameters[key].value, more=_more(solution, key))


def _more(solution: Solution, key: Any) -> dict[str, Array]:
    law = solution.parameters[key]
    more = {} if law.counts is None else {"count": counts(law.counts)}
    if key in solution.tested:
        more["p_value"] = np.broadcast_to(np.nan, law.value.shape)
    return more


def _derived(widening: Widening, name: Any, corrects: bool) -> Estimate:
    method = widening.method
    own = Estimate(method.value(name))
    if isinstance(name, str):
        unbiased = method.derived_unbiased(name) if corrects else None
        own = Estimate(own.value, unbiased, "first-order", method.derived_error(name))
    if not (found := method.level and widening.of_derived(name)):
        return own
    return replace(own, interval=found.interval, widening=found.growth)


def _statistics(solution: Solution, is_penalised: bool) -> dict[Any, Any]:
    free, height = np.nan if is_penalised else solution.degrees_of_freedom, solution.log_likelihood
    criteria = {"aic": 2 * free - 2 * height, "bic": free * np.log(solution.n) - 2 * height}
    return {"log_likelihood": height, **criteria, **solution.statistics}


def _doubts(
    solution: Solution, asked: Asked, parameters: Mapping[Any, Estimate]
) -> Iterator[tuple[Any, Notice]]:
    for name, law in solution.parameters.items():
        if isinstance(law, Asymptotic) and np.any(law.is_overcorrected):
            message = f"there are too few values to correct {name}: it would fall below 0"
            yield law.is_overcorrected, Notice("correction-too-large", message, is_note=True)
    yield from solution.warnings
    for name in asked.derived:
        message = f"{quoted(name)} is undefined or infinite at the estimates"
        yield ~np.isfinite(parameters[name].value), Notice("undefined", message)
        if (unbiased := parameters[name].unbiased) is not None:
            message = f"{quoted(name)} has no unbiased form: it bends too much, or a part has none"
            yield (
                np.isnan(unbiased) & np.isfinite(parameters[name].value),
                Notice("no-correction", message, is_note=True),
            )


def _with_allowances(
    state: State, solution: Solution, allowed: Callable[[], Allowance | None], index: int
) -> Mapping[str, Any]:
    found = None if solution.failed[index] else allowed()
    if not (found and found.causes[index].any()):
        return state(index)
    return {**state(index), **found.at(index).state(solution.places)}


def _with_covariance(method: Wald, estimates: list[Estimate], index: int) -> Mapping[str, Any]:
    """The squared standard errors are on its diagonal. A parameter with none does not vary."""
    solution = method.solution
    if (
        solution.failed[index]
        or sum(each.value[:1].size for each in estimates) > limits.SAVED_COVARIANCE
    ):
        return solution.state(index)
    own = (
        0 * np.isnan(each.value[index]) if each.std_error is None else each.std_error[index]
        for each in estimates
    )
    errors = np.hstack(list(own))
    scaled = method.joint_correlation(index) * errors
    rows = numbers(representable(errors[:, None] * scaled, scaled))
    return {**solution.state(index), "covariance": [row[at:] for at, row in enumerate(rows)]}
