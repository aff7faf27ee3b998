"""Every family of one column of numbers, against scipy.stats."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import stats

import mlfit
from mlfit.catalogue import UNIVARIATE
from mlfit.core.distributions.registry import family_named
from mlfit.core.results.result import as_float
from mlfit.errors import FitError


def inflated(counts, zero):
    values = np.arange(500)
    return stats.rv_discrete(
        values=(values, (1 - zero) * counts.pmf(values) + zero * (values == 0))
    )


ORACLES = {
    "gaussian": lambda mean, variance: stats.norm(mean, variance**0.5),
    "lognormal": lambda mean, variance: stats.lognorm(variance**0.5, scale=np.exp(mean)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, scale: stats.gamma(shape, scale=scale),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "student-t": lambda location, scale, df: stats.t(df, location, scale),
    "beta": stats.beta,
    "poisson": stats.poisson,
    "negative-binomial": lambda mean, size: stats.nbinom(size, size / (size + mean)),
    "logistic": stats.logistic,
    "loglogistic": lambda shape, scale: stats.fisk(shape, 0, scale),
    "zi-poisson": lambda rate, zero: inflated(stats.poisson(rate), zero),
    "zi-negative-binomial": lambda mean, size, zero: inflated(
        stats.nbinom(size, size / (size + mean)), zero
    ),
    "gumbel": stats.gumbel_r,
    "gev": lambda location, scale, shape: stats.genextreme(-shape, location, scale),
}
# With an edge, a corner or a given parameter. test_engine_contract.py holds these to scipy.
IRREGULAR = ("binomial", "uniform", "pareto", "laplace", "gpd")
POINTS = {
    "gaussian": [(3, 4), (-1e6, 1e-3)],
    "lognormal": [(1, 0.25), (-20, 30)],
    "exponential": [(2.5,), (1e-9,)],
    "gamma": [(2.5, 3), (0.05, 1e5), (4e3, 1e-6)],
    "weibull": [(1.5, 4), (0.1, 1e-3), (300, 1e7)],
    "student-t": [(1, 2, 4), (0, 1e-4, 0.7), (5, 1, 900)],
    "beta": [(2, 5), (0.3, 0.8), (3e3, 40)],
    "poisson": [(4.5,), (0.01,), (1e4,)],
    "negative-binomial": [(6, 2), (300, 0.2), (2, 5e3)],
    "logistic": [(3, 2)],
    "loglogistic": [(3, 2)],
    "zi-poisson": [(4.5, 0.3)],
    "zi-negative-binomial": [(9, 3, 0.3)],
    "gumbel": [(-40, 0.5)],
    "gev": [(10, 2, 0.15)],
}
SCIPY_FITS = {
    "gamma": (stats.gamma, {"floc": 0}),
    "weibull": (stats.weibull_min, {"floc": 0}),
    "beta": (stats.beta, {"floc": 0, "fscale": 1}),
    "lognormal": (stats.lognorm, {"floc": 0}),
    "student-t": (stats.t, {}),
}
DENSITIES = [name for name in ORACLES if not family_named(name).support.discrete]
SEARCHED = ["gamma", "weibull", "beta", "student-t"]


def log_p(name, point, x):
    oracle = ORACLES[name](*point)
    return oracle.logpdf(x) if name in DENSITIES else oracle.logpmf(x)


def typical_sample(name, random, n=80):
    return ORACLES[name](*POINTS[name][0]).rvs(size=n, random_state=random).astype(float)


def test_every_family_has_an_oracle():
    assert set(UNIVARIATE) == {*ORACLES, *IRREGULAR, "mixture"}


@pytest.mark.parametrize("name", ORACLES)
def test_the_likelihood_is_flat_at_the_estimate_and_counts_every_parameter(core, random, name):
    x = typical_sample(name, random)
    fitted = core.fit(name, x)
    point, errors = fitted.each(), fitted.each(part="std_error")
    for move in np.diag(errors * 1e-4):
        rise = log_p(name, point + move, x).sum() - log_p(name, point - move, x).sum()
        assert abs(rise / 2e-4) < 1e-6  # per standard error
    likelihood = log_p(name, point, x).sum()
    assert fitted["log_likelihood"] == core.near(likelihood, 1e-12)
    assert fitted["aic"] == core.near(2 * len(point) - 2 * likelihood)
    assert fitted["bic"] == core.near(np.log(80) * len(point) - 2 * likelihood)


@pytest.mark.parametrize("name", SCIPY_FITS)
@settings(max_examples=25, phases=[Phase.generate])
@given(seed=st.integers(0, 2**32), n=st.sampled_from([2, 3, 5, 12, 60, 400]), ties=st.booleans())
def test_no_likelihood_is_lower_than_scipys(core, name, seed, n, ties):
    random, (oracle, fixed) = np.random.default_rng(seed), SCIPY_FITS[name]
    least = -0.3 if name == "student-t" else -1.3
    shapes = 10 ** random.uniform(least, 1 if name == "lognormal" else 3, oracle.numargs)
    scale = 1 if name == "beta" else 10 ** random.uniform(-6, 6)
    x = oracle.rvs(*shapes, scale=scale, size=n, random_state=random)
    x = np.array([float(f"{each:.1e}") for each in x]) if ties else x
    x = x[family_named(name).support.holds(x)]
    if len(set(x)) < 2:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            theirs = oracle.fit(x, **fixed)
        except RuntimeError:
            theirs = (*shapes, 0, scale)
    fitted = core.fit(name, x)
    # The t's likelihood is unbounded, with spikes on a value or two of a small sample.
    if name == "student-t" and theirs[0] * (len(x) - 1) < 2:
        return
    wanted = np.fmax(oracle.logpdf(x, *theirs).sum(), -np.inf)  # scipy may leave the range
    assert fitted["log_likelihood"] >= wanted - 1e-6 * (1 + abs(wanted))


@pytest.mark.parametrize("name", [*SEARCHED, "poisson"])
def test_standard_errors_come_from_the_fisher_information(core, random, name):
    fitted = core.fit(name, typical_sample(name, random))
    point, oracle = fitted.each(), ORACLES[name](*fitted.each())
    if name in DENSITIES:
        steps = np.linspace(-2.9, 2.9, 401)  # the tanh-sinh rule, over the quantiles
        shares = 1 / (1 + np.exp(-np.pi * np.sinh(steps)))
        x, mass = oracle.ppf(shares), shares * (1 - shares) * np.cosh(steps)
    else:
        x, mass = np.arange(100), oracle.pmf(np.arange(100))
    hessian = core.hessian(lambda at: mass @ log_p(name, at, x) / mass.sum(), point, point * 1e-2)
    errors = np.sqrt(np.diag(np.linalg.inv(-80 * hessian)))
    assert fitted.each(part="std_error") == core.near(errors, 1e-5)


@pytest.mark.parametrize("name", [*SEARCHED, "negative-binomial"])
def test_walds_intervals_of_positive_parameters_are_for_the_logarithm(core, random, name):
    fitted = core.fit(name, typical_sample(name, random), level=0.9, interval="wald")
    for parameter in fitted.fit.parameters:
        value, reach = fitted[parameter], stats.norm.ppf(0.95) * fitted[f"{parameter}.std_error"]
        ends = np.array([-reach, reach])
        wanted = value + ends if parameter == "location" else value * np.exp(ends / value)
        assert [fitted[f"{parameter}.lower"], fitted[f"{parameter}.upper"]] == core.near(wanted)


@pytest.mark.parametrize("power", [-300, -160, -7, 3, 160, 300])
@pytest.mark.parametrize(
    ("name", "dimensions"),
    [("gamma", [0, 1]), ("weibull", [0, 1]), ("student-t", [1, 1, 0]), ("exponential", [-1])],
)
def test_rescaling_changes_no_shape(core, random, name, dimensions, power):
    x = typical_sample(name, random)
    plain, scaled = core.fit(name, x), core.fit(name, x * 10.0**power)
    units = 10.0 ** (power * np.array(dimensions))
    for part in ("estimate", "unbiased", "std_error", "lower", "upper"):
        # A profile's ends are searched for, and a correction may come from differences.
        share = 1e-5 if part in ("lower", "upper") else 1e-11
        share = 1e-3 if (name, part) == ("student-t", "unbiased") else share
        assert scaled.each(part=part) == core.near(plain.each(part=part) * units, share)
    assert scaled["log_likelihood"] == core.near(plain["log_likelihood"] - 80 * power * np.log(10))


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("gamma", (0.02, 1)),
        ("gamma", (1e9, 1e-9)),
        ("weibull", (0.02, 1)),
        ("weibull", (1e9, 7)),
        ("beta", (0.02, 3)),
        ("beta", (1e9, 3e9)),
        ("beta", (1e9, 2)),
        ("beta", (2, 1e200)),
        ("student-t", (1e9, 1, 0.1)),
        ("negative-binomial", (1e3, 1e-2)),
        ("negative-binomial", (1e9, 1e9)),
        ("negative-binomial", (1e15, 3)),
    ],
    ids=str,
)
def test_extreme_shapes_are_recovered(core, random, name, point):
    family = family_named(name)
    x = family.draw(
        random, 2_000, dict(zip([each.name for each in family.parameters], point, strict=True))
    )
    fitted = core.fit(name, x)
    assert (np.abs(fitted.each() - point) < 4 * fitted.each(part="std_error")).all()
    assert fitted.model.log_density(x).sum() == core.near(fitted["log_likelihood"], 1e-7)


@pytest.mark.parametrize("name", [*SEARCHED, "mixture"])
@pytest.mark.parametrize("x", [[0.3], [0.3] * 7], ids=["one-value", "equal-values"])
def test_equal_values_have_no_maximum(core, name, x):
    assert core.fit(name, x).error == "no-spread"


@pytest.mark.parametrize("name", ["gaussian", "lognormal"])
def test_a_fit_with_no_variance_has_no_density(core, name):
    with pytest.raises(FitError, match="variance is 0"):
        _ = core.fit(name, [2.0, 2.0]).model


@pytest.mark.parametrize(
    ("name", "outside"),
    [
        ("lognormal", [0, -1]),
        ("exponential", [-1e-300]),
        ("gamma", [0]),
        ("weibull", [0]),
        ("beta", [0, 1, 1.5]),
        ("poisson", [-1, 0.5]),
        ("negative-binomial", [-1, 2.5]),
    ],
)
def test_values_outside_the_support_are_rejected_and_have_no_density(core, random, name, outside):
    x = typical_sample(name, random)
    fitted = core.fit(name, x)
    block = fitted.block([x[0], *outside])
    (rejection,) = fitted.estimator.rejections(block, fitted.schema)
    assert rejection.rows.tolist() == [False] + [True] * len(outside)
    assert (fitted.model.log_likelihood(block)[1:] == -np.inf).all()


def measured_distances(fitted, x):
    """As `compare` reports them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ranked = mlfit.compare(np.asarray(x, float), model=fitted.estimator.name)
    return tuple(as_float(ranked.get(name)) for name in ("ks", "anderson_darling"))


def anderson_darling(log_lower, log_upper):
    n = len(log_lower)
    return -n - np.mean((2 * np.arange(1, n + 1) - 1) * (log_lower + log_upper[::-1]))


@pytest.mark.parametrize("name", DENSITIES)
def test_ks_and_anderson_darling_match_scipy_with_ties(core, random, name):
    x = np.sort(np.repeat(typical_sample(name, random), random.integers(1, 4, 80)))
    fitted = core.fit(name, x)
    oracle = ORACLES[name](*fitted.each())
    wanted = (
        stats.kstest(x, oracle.cdf).statistic,
        anderson_darling(oracle.logcdf(x), oracle.logsf(x)),
    )
    assert measured_distances(fitted, x) == core.near(wanted)


@pytest.mark.parametrize("name", ["poisson", "negative-binomial"])
def test_ks_of_counts_is_the_largest_gap_at_any_whole_number(core, random, name):
    x = 2 * typical_sample(name, random)
    fitted, grid = core.fit(name, x), np.arange(200)
    gaps = (x[:, None] <= grid).mean(axis=0) - ORACLES[name](*fitted.each()).cdf(grid)
    assert measured_distances(fitted, x) == core.near((np.abs(gaps).max(), np.nan))


def test_anderson_darling_survives_an_outlier_whose_tail_underflows(core, random):
    x = np.sort(np.r_[random.normal(size=3_000), 500])
    fitted = core.fit("gaussian", x)
    oracle = ORACLES["gaussian"](*fitted.each())
    assert oracle.sf(500) == 0
    wanted = anderson_darling(oracle.logcdf(x), oracle.logsf(x))
    assert measured_distances(fitted, x)[1] == core.near(wanted)


@pytest.mark.parametrize("name", DENSITIES)
def test_each_group_has_its_own_distances(core, random, name):
    samples = [typical_sample(name, random, n) for n in (30, 80)]
    table = pd.DataFrame({"x": np.concatenate(samples), "g": ["a"] * 30 + ["b"] * 80})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ranked = mlfit.compare(table, group_by="g", model=name)
    alone = [measured_distances(core.fit(name, x), x) for x in samples]
    assert np.transpose([ranked.get("ks"), ranked.get("anderson_darling")]) == core.near(
        np.array(alone), 1e-7
    )


def test_a_variance_out_of_range_gives_no_distances_rather_than_wrong_ones(core, random):
    x = random.normal(size=30) * 1e160
    assert np.isnan(measured_distances(core.fit("gaussian", x), x)).all()
