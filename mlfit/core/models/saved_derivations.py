"""Functions of a saved fit's parameters, by the delta method on its covariance."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.variables import Schema
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import wald_interval
from mlfit.core.likelihood.derived import Derivations, delta_error, extended, sensitivities
from mlfit.core.models.distribution import Distribution
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.univariate import Univariate
from mlfit.core.results.result import Result, numbers
from mlfit.errors import FitError, UsageError, quoted


def with_derived(
    result: Result, estimator: Estimator[Any], texts: Mapping[str, str], level: float
) -> Result:
    values: dict[str, Any] = {name: np.array([result.estimate(name)]) for name in result.parameters}
    derivations = Derivations(texts, list(values))
    if isinstance(estimator, Univariate):
        with suppress(FitError):
            if isinstance(model := estimator.model(result, Schema(())), Distribution):
                values = {**model.at, **values, **estimator.values(values.__getitem__)}
                derivations = replace(
                    estimator.derivations,
                    texts=texts,
                    parameters=derivations.parameters,
                    family=model.family,
                )
    for name in texts.keys() & result.statistics.keys():
        raise UsageError(f"--derive needs a new name, and {quoted(name)} is a statistic's")
    size, covariance = len(result.parameters), estimator.covariance(result)
    if covariance is None or len(covariance) != size:
        covariance = np.full((size, size), np.nan)
    errors = np.sqrt(np.diag(covariance))
    # A parameter with no error has no slope either, so its correlations do not matter.
    correlation = np.nan_to_num(covariance / errors / errors[:, None])
    by_name = dict(zip(result.parameters, errors[:, None], strict=True))
    parameters, every = dict(result.parameters), []
    for name, quantity in derivations.quantities.items():
        every.append(sensitivities(quantity, values, by_name))
        value, error = (
            np.broadcast_to(quantity.function(values), 1),
            delta_error(every[-1], correlation[None]),
        )
        fields = Estimate(value, std_error=error, interval=wald_interval(value, error)).fields(
            level
        )
        parameters[name] = {field: numbers(each)[0] for field, each in fields.items()}
        errors = np.append(errors, error)
    state = dict(result.state)
    if "covariance" in state:
        rows = numbers(errors[:, None] * extended(correlation, np.vstack(every)) * errors)
        state["covariance"] = [row[at:] for at, row in enumerate(rows)]
    return replace(result, parameters=parameters, state=state)
