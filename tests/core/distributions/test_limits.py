"""Tails at points where they are known in closed form."""

import numpy as np
import pytest
from scipy import stats

from mlfit.core.models.registry import family_named


@pytest.mark.parametrize(
    ("name", "point", "x", "wanted"),
    [
        ("exponential", (2,), 1e4, (0, -2e4)),
        ("lognormal", (0, 1), np.exp(50), (0, stats.norm.logsf(50))),
        ("weibull", (2, 1), 100, (0, -1e4)),
        ("weibull", (200, 1), 1e-3, (200 * np.log(1e-3), 0)),
        ("gamma", (3, 2), 2e3, (0, np.log(1 + 1e3 + 1e6 / 2) - 1e3)),
        ("gamma", (3, 1), 1e-200, (3 * np.log(1e-200) - np.log(6), 0)),
    ],
)
def test_log_tails_reach_past_underflow(core, name, point, x, wanted):
    family = family_named(name)
    found = family.log_tails(
        np.array([float(x)]),
        dict(zip([each.name for each in family.parameters], point, strict=True)),
    )
    assert np.ravel(found) == core.near(np.array(wanted))


@pytest.mark.parametrize("beta", [1e8, 1e12, 1e20])
def test_a_beta_of_tiny_values_has_the_tails_of_a_gamma(core, beta):
    z = np.array([0.1, 2.5, 9])
    lower, upper = np.exp(family_named("beta").log_tails(z / beta, {"alpha": 2.0, "beta": beta}))
    assert lower == core.near(stats.gamma.cdf(z, 2), 1e-6)
    assert upper == core.near(stats.gamma.sf(z, 2), 1e-6)
