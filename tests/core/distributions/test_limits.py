"""Tails at points where they are known in closed form."""

import numpy as np
import pytest
from scipy import stats

from mlfit.core.distributions.registry import family_named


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


def test_vast_counts_have_the_density_and_tails_of_a_gamma(core):
    family, at, x = (
        family_named("negative-binomial"),
        {"mean": 1e15, "size": 3.0},
        np.array([1e14, 4e15]),
    )
    gamma = stats.gamma(3, scale=1e15 / 3)
    assert family.log_density(x, at) == core.near(gamma.logpdf(x), 1e-12)
    assert np.exp(family.log_tails(x, at)) == core.near(np.array([gamma.cdf(x), gamma.sf(x)]))


def test_a_vast_size_has_the_density_and_tails_of_a_poisson(core):
    family, at, x = family_named("negative-binomial"), {"mean": 3.0, "size": 1e14}, np.arange(12.0)
    assert family.log_density(x, at) == core.near(stats.poisson.logpmf(x, 3), 1e-11)
    assert np.exp(family.log_tails(x, at)[0]) == core.near(stats.poisson.cdf(x, 3))
