"""`--quantiles`: the data's, beside the fitted model's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import quantiles_of
from mlfit.core.models.estimator import Estimator, require_option
from mlfit.core.models.univariate import Univariate
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import Names
from mlfit.pipeline.arguments import Numbers, comma_separated, finite


def parsed_shares(quantiles: Numbers) -> list[float]:
    shares = list(dict.fromkeys(finite(each, "--quantiles") for each in comma_separated(quantiles)))
    require_option(
        all(0 <= each <= 1 for each in shares),
        "--quantiles takes shares from 0 to 1, such as 0.5,0.95",
    )
    return shares


def with_quantiles(
    fits: Fits, estimator: Estimator[Any], shares: Sequence[float], rows: Block | None
) -> Fits:
    """`rows` are from `distinct`, or None where they are gone."""
    if not (shares and isinstance(estimator, Univariate)):
        return fits
    observed = quantiles_of(rows, shares) if rows else np.full((len(fits), len(shares)), np.nan)
    modelled = estimator.family.quantile(np.array(shares)[:, None], estimator.values(fits.numbers))
    statistics = {}
    for share, own, of_model in zip(shares, observed.T, modelled, strict=True):
        statistics[Names.every("quantile", [f"{share:.15g}"])] = own
        statistics[Names.every("fitted_quantile", [f"{share:.15g}"])] = of_model
    return fits.with_statistics(statistics, fits.fitted)
