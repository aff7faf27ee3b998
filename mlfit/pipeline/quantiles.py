"""`--quantiles`: the data's, beside the fitted model's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.models.estimator import Estimator, require_option
from mlfit.core.models.univariate import Family
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.result import Result, numbers
from mlfit.pipeline.arguments import Numbers, comma_separated, finite


def parsed_shares(quantiles: Numbers) -> list[float]:
    shares = list(dict.fromkeys(finite(each, "--quantiles") for each in comma_separated(quantiles)))
    require_option(
        all(0 <= each <= 1 for each in shares),
        "--quantiles takes shares from 0 to 1, such as 0.5,0.95",
    )
    return shares


def with_quantiles(
    result: Result, estimator: Estimator[Any], shares: Sequence[float], observed: Array | None
) -> Result:
    """`observed` are the data's quantiles, or None where the rows are gone."""
    if not (shares and result.parameters and isinstance(estimator, Family)):
        return result
    modelled = numbers(estimator.quantile(np.array(shares, float), estimator.values(result)))
    statistics = dict(result.statistics)
    for place, share in enumerate(shares):
        statistics[indexed("quantile", f"{share:.15g}")] = (
            None if observed is None else float(observed[place])
        )
        statistics[indexed("fitted_quantile", f"{share:.15g}")] = modelled[place]
    return replace(result, statistics=statistics)
