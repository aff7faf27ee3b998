"""Every family through the engine: against its fast path, scipy, and changes of unit."""

import warnings

import numpy as np
import pytest
from scipy import optimize, stats

from mlfit.catalogue import MODELS, UNIVARIATE
from mlfit.core.models.registry import build

ORACLES = {
    "gaussian": ((3, 4), lambda mean, variance: stats.norm(mean, variance**0.5)),
    "lognormal": ((1, 0.3), lambda mean, var: stats.lognorm(var**0.5, scale=np.exp(mean))),
    "exponential": ((0.4,), lambda rate: stats.expon(scale=1 / rate)),
    "gamma": ((2.5, 3), lambda shape, scale: stats.gamma(shape, scale=scale)),
    "weibull": ((1.5, 4), lambda shape, scale: stats.weibull_min(shape, scale=scale)),
    "student-t": ((1, 2, 2), lambda location, scale, df: stats.t(df, location, scale)),
    "beta": ((2, 5), stats.beta),
    "poisson": ((6.5,), stats.poisson),
    "negative-binomial": ((9, 2), lambda mean, size: stats.nbinom(size, size / (size + mean))),
    "binomial": ((0.3,), lambda p: stats.binom(20, p)),
    "uniform": ((2, 7), lambda low, high: stats.uniform(low, high - low)),
    "pareto": ((2, 3), lambda minimum, shape: stats.pareto(shape, scale=minimum)),
    "laplace": ((1, 2), stats.laplace),
    "logistic": ((1, 2), stats.logistic),
    "loglogistic": ((3, 2), lambda shape, scale: stats.fisk(shape, 0, scale)),
    "gumbel": ((1, 2), stats.gumbel_r),
    "gev": ((1, 2, 0.1), lambda location, scale, shape: stats.genextreme(-shape, location, scale)),
    "gpd": ((2, 0.2), lambda scale, shape: stats.genpareto(shape, scale=scale)),
}
INFLATED = ("zi-poisson", "zi-negative-binomial")  # which scipy lacks, and statsmodels checks
GIVEN = {"binomial": {"fix": {"trials": 20.0}}}
# How each estimate moves with the data: a location shifts, and the rest scale by these powers.
LOCATION = "location"
UNITS = {
    "gaussian": (LOCATION, 2),
    "exponential": (-1,),
    "gamma": (0, 1),
    "weibull": (0, 1),
    "student-t": (LOCATION, 1, 0),
    "uniform": (LOCATION, LOCATION),
    "pareto": (1, 0),
    "laplace": (LOCATION, 1),
    "logistic": (LOCATION, 1),
    "loglogistic": (0, 1),
    "gumbel": (LOCATION, 1),
    "gev": (LOCATION, 1, 0),
    "gpd": (1, 0),
}


def drawn(name, seed, n=121):
    point, oracle = ORACLES[name]
    return oracle(*point).rvs(n, random_state=np.random.default_rng(seed)).astype(float)


def free(fitted, part="estimate"):
    given = {"binomial": "trials", "gpd": "location"}.get(fitted.estimator.name)
    return fitted.each(part=part)[[name != given for name in fitted.fit.parameters]]


def censored(x, kind):
    """A third of the rows, as (low, high)."""
    low, high, (first, last) = x.copy(), x.copy(), np.quantile(x, [1 / 6, 5 / 6], method="lower")
    if kind == "right":
        limit = np.quantile(x, 2 / 3, method="lower")
        low[x >= limit], high[x >= limit] = limit, np.inf
    elif kind == "both":
        low[x <= first], high[x <= first] = -np.inf, first
        low[x >= last], high[x >= last] = last, np.inf
    else:
        edges = np.quantile(x, [0.3, 0.65], method="lower")
        inside = (x >= edges[0]) & (x <= edges[1])
        low[inside], high[inside] = edges
    return {"x": low, "high": high}


def scipy_likelihood(name, point, low, high, floor=None):
    law = ORACLES[name][1](*point)
    step, exact = hasattr(law, "logpmf"), low == high
    total = (law.logpmf if step else law.logpdf)(low[exact]).sum()
    total += np.log(law.sf(low[~exact] - step) - law.sf(high[~exact])).sum()
    total -= 0 if floor is None else len(low) * law.logsf(floor - step)
    return total if np.isfinite(total) else -np.inf


def assert_no_higher_likelihood(core, name, fitted, rows, floor=None):
    def likelihood(point):
        return scipy_likelihood(name, point, rows["x"], rows["high"], floor)

    found = np.nan_to_num(free(fitted), nan=1e9)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert fitted["log_likelihood"] == core.near(likelihood(found), 1e-7)
        best = optimize.minimize(
            lambda point: -likelihood(point),
            ORACLES[name][0],
            method="Nelder-Mead",
            options={"maxfev": 90},
        )
        nearby = [
            likelihood(found * (1 + sign * 1e-4 * axis))
            for axis in np.eye(len(found))
            for sign in (1, -1)
        ]
    assert fitted["log_likelihood"] >= max(-best.fun, *nearby) - 1e-6


def test_every_family_is_here():
    assert {*ORACLES, "mixture", *INFLATED} == set(UNIVARIATE)


@pytest.mark.parametrize("name", [each for each in UNIVARIATE if each not in INFLATED])
def test_the_engine_equals_the_fast_path(core, random, name):
    two_humps = random.normal(size=200) + 5 * (random.random(200) < 0.4)
    x, options = two_humps if name == "mixture" else drawn(name, 1), GIVEN.get(name, {})
    weights = random.integers(1, 4, len(x))
    weights[0] += 1 - weights.sum() % 2  # an even total would leave a Laplace no one median
    fast = core.fit(name, x, weights=weights, interval="profile", **options)
    engine = core.fit(
        name, {"x": x, "high": x}, weights=weights, ranges=True, interval="profile", **options
    )
    assert (type(fast.estimator.solver) is not type(engine.estimator.solver)) == bool(
        MODELS[name].solver
    )
    assert engine["log_likelihood"] == core.near(fast["log_likelihood"], 1e-12)
    assert engine["aic"] == core.near(fast["aic"], 1e-12)
    assert engine.each() == core.near(fast.each(), 1e-8)
    for end in ("lower", "upper"):
        assert engine.each(part=end) == core.near(fast.each(part=end), 1e-6)
    gaps = np.abs(engine.each(part="unbiased") - fast.each(part="unbiased"))
    assert not (gaps > 0.1 * fast.each(part="std_error")).any()


@pytest.mark.parametrize(
    ("name", "shift", "scale"),
    [(name, 0, scale) for name in UNITS for scale in (1e9, 1e-9)]
    + [(name, 1e9, 1) for name in UNITS if LOCATION in UNITS[name]],
)
def test_a_shift_or_scale_of_a_billion_changes_nothing_else(core, name, shift, scale):
    rows = censored(np.round(drawn(name, 2) * 2**20) / 2**20, "right")  # so that a shift is exact
    plain = core.fit(name, rows, ranges=True)
    moved = core.fit(name, {k: v * scale + shift for k, v in rows.items()}, ranges=True)
    shifts = np.array([shift * (each == LOCATION) for each in UNITS[name]])
    factors = float(scale) ** np.array([1 if each == LOCATION else each for each in UNITS[name]])
    for part in ("estimate", "std_error", "lower", "upper"):
        back = (free(moved, part) - shifts * (part != "std_error")) / factors
        assert back == core.near(free(plain, part), 2e-6, 1e-5 * bool(shift)), part


@pytest.mark.parametrize("kind", ["right", "both", "between"])
@pytest.mark.parametrize("name", ORACLES)
def test_a_censored_fit_is_never_below_scipy(core, name, kind):
    rows = censored(drawn(name, 3), kind)
    fitted = core.fit(name, rows, ranges=True, level=None, **GIVEN.get(name, {}))
    assert fitted["censored"] == (rows["x"] != rows["high"]).sum()
    assert_no_higher_likelihood(core, name, fitted, rows)


@pytest.mark.parametrize("name", sorted(ORACLES.keys() - {"uniform", "pareto"}))
def test_a_truncated_and_censored_fit_is_never_below_scipy(core, name):
    x = drawn(name, 4, 300)
    floor = float(np.quantile(x, 0.15, method="lower"))
    rows = censored(x[x >= floor], "between")
    options = {"ranges": True, "truncated": [floor, None], **GIVEN.get(name, {})}
    assert_no_higher_likelihood(
        core, name, core.fit(name, rows, level=None, **options), rows, floor
    )


@pytest.mark.parametrize("name", ["gaussian", "weibull", "gamma", "negative-binomial", "gev"])
def test_standard_errors_come_from_the_observed_information(core, name):
    rows = censored(drawn(name, 5), "both")
    fitted = core.fit(name, rows, ranges=True, level=None)
    errors = fitted.each(part="std_error")
    hessian = core.hessian(
        lambda at: scipy_likelihood(name, at, rows["x"], rows["high"]), fitted.each(), errors / 50
    )
    assert fitted.estimator.covariance(fitted.fit) == core.near(np.linalg.inv(-hessian), 1e-5, 1e-9)


@pytest.mark.parametrize("method", ["profile", "adjusted"])
@pytest.mark.parametrize("name", ["weibull", "gamma", "logistic", "laplace"])
def test_an_interval_ends_where_a_refit_falls_by_the_cutoff(core, name, method):
    rows, n = censored(drawn(name, 6, 21), "right"), 21
    fitted = core.fit(name, rows, ranges=True, interval=method, level=0.9)
    cutoff = {
        "profile": stats.chi2.ppf(0.9, 1),
        "adjusted": n * np.log1p(stats.t.ppf(0.95, n - 1) ** 2 / (n - 1)),
    }[method]
    for place, (parameter, entry) in enumerate(fitted.fit.parameters.items()):
        assert entry["interval"] == method
        for end in (entry["lower"], entry["upper"]):
            other = fitted.each()[1 - place]

            def fall(value, end=end, place=place):
                point = (end, value) if place == 0 else (value, end)
                return fitted["log_likelihood"] - scipy_likelihood(name, point, *rows.values())

            span = (other - 3, other + 3) if name[0] == "l" and place else (other / 6, other * 6)
            least = optimize.minimize_scalar(fall, bounds=span, options={"xatol": 1e-9})
            assert 2 * least.fun == core.near(cutoff, 1e-5), parameter


@pytest.mark.parametrize("name", ORACLES)
def test_groups_and_weights_equal_separate_fits_of_repeated_rows(core, random, name):
    rows, options = censored(drawn(name, 7, 240), "right"), {"ranges": True, **GIVEN.get(name, {})}
    groups, weights = random.choice([0, 2], 240), random.integers(1, 4, 240)
    batch = core.fit_groups(name, rows, groups=groups, weights=weights, **options)
    assert batch[1].error == "no-values"
    for group in (0, 2):
        places = random.permutation(
            np.repeat(np.flatnonzero(groups == group), weights[groups == group])
        )
        alone = core.fit(name, {k: v[places] for k, v in rows.items()}, **options)
        assert batch[group]["log_likelihood"] == core.near(alone["log_likelihood"])
        assert batch[group].each(part="upper") == core.near(alone.each(part="upper"), 1e-5)


@pytest.mark.parametrize("name", ORACLES)
def test_any_parameter_can_be_fixed(core, name):
    x, (truth, _) = drawn(name, 8), ORACLES[name]
    names = [each.name for each in build(name, {}).family.parameters if each.kind != "given"]
    for place, parameter in enumerate(names):
        fix = {**GIVEN.get(name, {}).get("fix", {}), parameter: float(truth[place])}
        fitted = core.fit(name, x, fix=fix)
        assert fitted[parameter] == truth[place]
        assert np.isnan([fitted[f"{parameter}.std_error"], fitted[f"{parameter}.lower"]]).all()
        assert fitted["aic"] == core.near(2 * (len(names) - 1) - 2 * fitted["log_likelihood"])
        point = free(fitted)
        assert fitted["log_likelihood"] == core.near(scipy_likelihood(name, point, x, x))
        for axis in np.delete(np.eye(len(names)), place, 0):
            nearby = (point * (1 + sign * 1e-5 * axis) for sign in (1, -1))
            assert all(scipy_likelihood(name, at, x, x) < fitted["log_likelihood"] for at in nearby)


def test_a_large_sample_is_started_on_some_rows_and_finished_on_all(core):
    x = drawn("exponential", 9, 90_000)
    rows = censored(x, "right")
    fitted, events = core.fit("exponential", rows, ranges=True), (rows["x"] == rows["high"]).sum()
    assert fitted["rate"] == core.near(events / rows["x"].sum(), 1e-11)
    assert fitted["rate.std_error"] == core.near(fitted["rate"] / events**0.5, 1e-7)
    assert fitted.fit.parameters["rate"]["interval"] == "wald"
