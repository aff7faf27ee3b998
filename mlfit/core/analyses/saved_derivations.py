"""Functions of a saved fit's parameters, by the delta method on its covariance."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.variables import Schema
from mlfit.core.inference.infer import infer
from mlfit.core.inference.laws import Asymptotic, Known
from mlfit.core.inference.methods.wald import Wald
from mlfit.core.inference.solution import Restricted, Solution
from mlfit.core.models.distribution import Distribution
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.one_column import OneColumn
from mlfit.core.results.result import Result, as_float, numbers
from mlfit.core.spec.spec import Spec
from mlfit.errors import FitError


class _Saved(Wald):
    """A saved fit has no law for a parameter's own interval, so every function gets Wald's."""

    takes_images = False


def with_derived(
    result: Result, estimator: Estimator, texts: Mapping[str, str], level: float
) -> Result:
    values: dict[str, Any] = {name: np.array([result.estimate(name)]) for name in result.parameters}
    size, covariance = len(values), estimator.covariance(result)
    if covariance is None or len(covariance) != size:
        covariance = np.full((size, size), np.nan)
    is_known = not np.isnan(covariance).all()
    errors, constants, distribution = (
        np.sqrt(np.diag(covariance)),
        {},
        estimator.saved_distribution(result),
    )
    if isinstance(estimator, OneColumn):
        with suppress(FitError):
            if (
                isinstance(model := estimator.model(result, Schema(())), Distribution)
                and estimator.distribution
            ):
                values |= estimator.values(values.__getitem__)
                constants = {name: each for name, each in model.at.items() if name[0] == " "}
                distribution = estimator.distribution._replace(family=model.family)
    restricted = None
    if estimator.spec.model.is_dependent:
        ml = Solution({name: Known(each) for name, each in values.items()}, np.ones(1), np.nan)
        restricted = Restricted(ml)
        values = {
            name: np.array([as_float(result.parameters[name]["unbiased"])]) for name in values
        }
    solution = Solution(
        {
            name: Asymptotic(
                value, error, bias=value - as_float(result.parameters[name]["unbiased"])
            )
            for (name, value), error in zip(values.items(), errors[:, None], strict=True)
        },
        np.array([float(result.n)]),
        np.nan,
        statistics=dict.fromkeys(result.statistics, np.nan),
        # A parameter with no error has no slope either, so its correlations do not matter.
        correlation=lambda _: np.nan_to_num(covariance / errors / errors[:, None]),
        constants=constants,
        distribution=distribution,
        restricted=restricted,
        shards=() if estimator.reads_rows else [[result.state]],
    )
    found = infer(solution, Spec.of({"derive": texts}), level, _Saved)
    derived = {
        name: {field: numbers(each)[0] for field, each in found.parameters[name].fields().items()}
        for name in texts
    }
    state = {**result.state, **found.state(0)} if is_known else result.state
    return replace(result, parameters={**result.parameters, **derived}, state=state)
