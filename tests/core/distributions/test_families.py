"""One contract for every family, against scipy.stats and against sums and integrals."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from mlfit.core.data.block import Block, Segments
from mlfit.core.distributions.beta import Beta
from mlfit.core.distributions.binomial import Binomial
from mlfit.core.distributions.exponential import Exponential
from mlfit.core.distributions.gamma import Gamma
from mlfit.core.distributions.gaussian import Gaussian
from mlfit.core.distributions.gev import Gev
from mlfit.core.distributions.gpd import Gpd
from mlfit.core.distributions.gumbel import Gumbel
from mlfit.core.distributions.laplace import Laplace
from mlfit.core.distributions.logistic import Logistic
from mlfit.core.distributions.loglogistic import Loglogistic
from mlfit.core.distributions.lognormal import Lognormal
from mlfit.core.distributions.mixture import Mixture
from mlfit.core.distributions.negative_binomial import NegativeBinomial
from mlfit.core.distributions.pareto import Pareto
from mlfit.core.distributions.poisson import Poisson
from mlfit.core.distributions.student_t import StudentT
from mlfit.core.distributions.uniform import Uniform
from mlfit.core.distributions.weibull import Weibull
from mlfit.core.distributions.zero_inflated import ZiNegativeBinomial, ZiPoisson

INF = np.inf
KINDS = Gaussian, Lognormal, Exponential, Gamma, Weibull, StudentT, Beta, Poisson, NegativeBinomial
OTHERS = Binomial, Uniform, Pareto, Laplace, Logistic, Gumbel, Gev, Gpd, Mixture
INFLATED = ZiPoisson, ZiNegativeBinomial
FAMILIES = {kind.name: kind() for kind in (*KINDS, *OTHERS, *INFLATED, Loglogistic)}


def inflated(counts, zero):
    return SimpleNamespace(
        logpmf=lambda x: np.log((1 - zero) * counts.pmf(x) + zero * (x == 0)),
        cdf=lambda x: (1 - zero) * counts.cdf(x) + zero,
        sf=lambda x: (1 - zero) * counts.sf(x),
        mean=lambda: (1 - zero) * counts.mean(),
        ppf=lambda share: np.where(share > zero, counts.ppf((share - zero) / (1 - zero)), 0),
    )


def two_gaussians(*point):
    weights, means, variances = np.reshape(point, (3, 2, 1))
    parts = stats.norm(means, variances**0.5)

    def summed(logs):
        return lambda x: special.logsumexp(logs(x), 0, weights)

    return SimpleNamespace(
        logpdf=summed(parts.logpdf),
        cdf=lambda x: np.exp(summed(parts.logcdf)(x)),
        sf=lambda x: np.exp(summed(parts.logsf)(x)),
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
    "negative-binomial": lambda mean, size: (
        stats.nbinom(size, size / (size + mean)) if size < INF else stats.poisson(mean)
    ),
    "mixture": two_gaussians,
    "binomial": lambda p, trials: stats.binom(int(trials), p),
    "uniform": lambda low, high: stats.uniform(low, high - low),
    # The lower tail of stats.pareto cancels.
    "pareto": lambda minimum, shape: stats.genpareto(1 / shape, minimum, minimum / shape),
    "laplace": stats.laplace,
    "logistic": stats.logistic,
    "loglogistic": lambda shape, scale: stats.fisk(shape, 0, scale),
    "zi-poisson": lambda rate, zero: inflated(stats.poisson(rate), zero),
    "zi-negative-binomial": lambda mean, size, zero: inflated(
        stats.nbinom(size, size / (size + mean)), zero
    ),
    "gumbel": stats.gumbel_r,
    "gev": lambda location, scale, shape: stats.genextreme(-shape, location, scale),
    "gpd": lambda location, scale, shape: stats.genpareto(shape, location, scale),
}
POINTS = {
    "gaussian": [(3, 4), (-1e6, 1e-3)],
    "lognormal": [(1, 0.25), (-20, 30)],
    "exponential": [(2.5,), (1e-9,)],
    "gamma": [(2.5, 3), (0.05, 1e5), (4e3, 1e-6)],
    "weibull": [(1.5, 4), (0.1, 1e-3), (300, 1e7)],
    "student-t": [(1, 2, 4), (0, 1e-4, 0.7), (5, 1, 900), (1, 2, INF)],
    "beta": [(2, 5), (0.3, 0.8), (3e3, 40)],
    "poisson": [(4.5,), (0.01,), (1e4,), (0,)],
    "negative-binomial": [(6, 2), (300, 0.2), (2, 5e3), (3, INF), (0, 2), (0, INF)],
    "mixture": [(0.3, 0.7, 0, 4, 1, 2), (0.99, 0.01, -5, 1e3, 1e-2, 9)],
    "binomial": [(0.45, 1), (0.3, 20), (1e-3, 5e3), (0.9, 1e4), (0, 5), (1, 5), (0.5, 0)],
    "uniform": [(-1, 3), (0, 1e-6)],
    "pareto": [(2, 3), (0.25, 0.4)],
    "laplace": [(1, 2), (-1e3, 1e-2)],
    "logistic": [(1, 2), (-1e3, 1e-2)],
    "loglogistic": [(3, 2), (0.4, 1e5)],
    "zi-poisson": [(4.5, 0.3), (0.01, 0.9), (1e4, 0.2), (3, 0)],
    "zi-negative-binomial": [(6, 2, 0.3), (300, 0.2, 0.01)],
    "gumbel": [(1, 2), (-1e3, 1e-2)],
    "gev": [(1, 2, 0.1), (1, 2, 0), (0, 1, -0.4), (5, 1e3, 1.5), (0, 1, 1e-12), (0, 1, -1e-200)],
    "gpd": [(0, 2, 0.2), (0, 2, 0), (0, 1, -0.4), (-30, 1e3, 1.5), (0, 1, -1e-12)],
}
SHARES = np.array([1e-9, 1e-3, 0.1, 0.5, 0.77, 0.999, 1 - 1e-7])
every_family = pytest.mark.parametrize("name", FAMILIES)
every_point = pytest.mark.parametrize(
    ("name", "point"), [(n, p) for n in POINTS for p in POINTS[n]], ids=str
)


def named(name, point):
    values = (each if np.ndim(each) else float(each) for each in point)
    return dict(zip((each.name for each in FAMILIES[name].parameters), values, strict=True))


def log_p(name, point, x):
    oracle = ORACLES[name](*point)
    return oracle.logpmf(x) if FAMILIES[name].support.discrete else oracle.logpdf(x)


@every_point
def test_densities_tails_quantiles_and_draws_match_scipy(random, name, point):
    family, oracle, at = FAMILIES[name], ORACLES[name](*point), named(name, point)
    if name == "mixture":
        x = family.quantile(SHARES, at)
        assert_allclose([oracle.cdf(x), oracle.sf(x)], [SHARES, 1 - SHARES], 1e-9)
    else:
        x = oracle.ppf(SHARES)
        assert_allclose(family.quantile(SHARES, at), x, 1e-7, 1e-15)
    assert_allclose(family.log_density(x, at), log_p(name, point, x), 1e-9, 1e-9)
    assert_allclose(np.exp(family.log_tails(x, at)), [oracle.cdf(x), oracle.sf(x)], 1e-8)
    drawn = family.draw(random, 20_000, at)
    assert (drawn[:, None] <= x).mean(axis=0) == pytest.approx(oracle.cdf(x), abs=0.015)


@every_point
def test_tails_are_nothing_and_everything_at_the_ends(name, point):
    family = FAMILIES[name]
    low, high = family.support.low - family.support.discrete, family.support.high
    x = np.array([-INF, low - 1, low, high, high + 1, INF])
    lower, upper = family.log_tails(x, named(name, point))
    assert lower.tolist() == upper.tolist()[::-1] == [-INF] * 3 + [0] * 3


@every_family
@pytest.mark.parametrize("function", ["log_density", "log_tails", "quantile"])
def test_broadcasting_equals_a_call_for_each_point(name, function):
    family, points = FAMILIES[name], np.array(POINTS[name], float)
    call, x = getattr(family, function), SHARES
    if function != "quantile":
        x = np.concatenate([family.quantile(SHARES, named(name, each)) for each in points])
    apart = np.stack([call(x, named(name, each)) for each in points], axis=-2)
    assert_allclose(call(x, named(name, points.T[:, :, None])), apart, 1e-13)
    by_row = call(np.tile(x, len(points)), named(name, np.repeat(points.T, len(x), axis=1)))
    assert_allclose(np.reshape(by_row, apart.shape), apart, 1e-13)
    assert_allclose(call(np.array(x[0]), named(name, points.T)), apart[..., 0], 1e-13)
    assert_allclose(call(np.array(x[0]), named(name, points[0])), apart[..., 0, 0], 1e-13)


@every_family
def test_each_draw_follows_its_own_parameters(random, name):
    family, points = FAMILIES[name], np.array(POINTS[name], float)
    drawn = family.draw(random, 5_000 * len(points), named(name, np.tile(points.T, 5_000)))
    for values, point in zip(drawn.reshape(5_000, -1).T, points, strict=True):
        x = family.quantile(SHARES, named(name, point))
        wanted = ORACLES[name](*point).cdf(x)
        assert (values[:, None] <= x).mean(axis=0) == pytest.approx(wanted, abs=0.03)


def outward(name, point, x, step):
    """The log of the tail from `x` on, in the direction of `step`, which is about its width."""
    if FAMILIES[name].support.discrete:
        counts = np.arange(x + 1, x + step) if step > 0 else np.arange(max(x + step, 0), x + 1)
        return special.logsumexp(log_p(name, point, counts))

    def log_density(t):
        return log_p(name, point, np.array([x + step * t]))[0]

    peak = log_density(0)
    area = integrate.quad(lambda t: np.exp(log_density(t) - peak), 0, 60, epsrel=1e-10)[0]
    return peak + np.log(area * abs(step))


@pytest.mark.parametrize(
    ("name", "point", "x", "step"),
    [
        ("gaussian", (1, 4), 21, 0.2),
        ("gaussian", (1, 4), -200, -0.02),
        ("lognormal", (0, 1), 1e22, 1e21),
        ("exponential", (2,), 20, 1),
        ("weibull", (2, 1), 6, 0.1),
        ("gamma", (2.5, 2), 3e3, 2),
        ("gamma", (101, 1), 60, -0.9),
        ("gamma", (101, 1), 152, 3),
        ("gamma", (4e3, 1), 1e3, -0.3),
        ("student-t", (0, 1, 900), 100, 0.1),
        ("student-t", (0, 1, 1e9), -40, -0.03),
        ("student-t", (0, 1, INF), 50, 0.02),
        ("beta", (3e3, 40), 0.5, -2e-4),
        ("beta", (2.5, 4e3), 0.3, 2e-4),
        ("beta", (2.5, 1e12), 1e-9, 1e-12),
        ("beta", (1e5, 2e5), 0.36, 1e-5),
        ("poisson", (4.5,), 400, 100),
        ("poisson", (1e4,), 0, -1),
        ("poisson", (1e4,), 5e3, -200),
        ("negative-binomial", (6, 2), 5e3, 300),
        ("negative-binomial", (300, 0.2), 2e6, 60_000),
        ("negative-binomial", (1e4, 5e3), 2e3, -200),
        ("negative-binomial", (3, INF), 400, 100),
        ("binomial", (0.3, 5e3), 4e3, 200),
        ("binomial", (0.3, 5e3), 100, -100),
        ("logistic", (1, 2), 3e3, 2),
        ("logistic", (1, 2), -3e3, -2),
        ("gumbel", (1, 2), 3e3, 2),
        ("gumbel", (0, 1), -7, -1e-3),
        ("gev", (0, 1, 1e-4), 2e3, 1.2),
        ("gpd", (0, 1, -1e-4), 2e3, 0.8),
        ("mixture", (0.3, 0.7, 0, 4, 1, 2), 100, 0.02),
        ("mixture", (0.3, 0.7, 0, 4, 1, 2), -12, -0.1),
    ],
    ids=str,
)
def test_far_tails_match_sums_and_integrals_of_scipys_density(name, point, x, step):
    far = outward(name, point, x, step)
    found = FAMILIES[name].log_tails(np.array([float(x)]), named(name, point))
    assert_allclose(
        np.ravel(found)[:: -np.sign(step).astype(int)], [far, np.log1p(-np.exp(far))], 1e-9
    )


@pytest.mark.parametrize(
    ("name", "point", "x", "wanted"),
    [
        ("exponential", (1e-200,), 1e-200, (-400 * np.log(10), 0)),
        ("weibull", (200, 1), 1e-3, (200 * np.log(1e-3), 0)),
        ("gamma", (3, 2), 2e3, (0, np.log(1 + 1e3 + 1e6 / 2) - 1e3)),
        ("gamma", (3, 1e200), 1e-200, (-1200 * np.log(10) - np.log(6), 0)),
        (
            "gamma",
            (1e-14, 1),
            1e-15,
            (-1e-14 * special.exp1(1e-15), np.log(1e-14 * special.exp1(1e-15))),
        ),
        ("student-t", (0, 1, 1), 1e200, (-1e-200 / np.pi, -np.log(1e200 * np.pi))),
        ("student-t", (0, 1, 2), -1e200, (-400 * np.log(10) - np.log(2), 0)),
        ("student-t", (0, 1, 1e200), 50, (0, stats.norm.logsf(50))),
        ("laplace", (0, 1), -1e4, (-1e4 - np.log(2), 0)),
        ("uniform", (0, 1e200), 1e-200, (-400 * np.log(10), 0)),
        ("uniform", (-1, 0), -1e-30, (-1e-30, np.log(1e-30))),
        ("pareto", (1e-200, 2), 1e200, (0, -800 * np.log(10))),
        ("gpd", (0, 1, 10), 1e308, (-(10**-30.9), -30.9 * np.log(10))),
        ("beta", (3, 1), 1e-200, (-600 * np.log(10), 0)),
        ("beta", (1, 1e200), 3e-200, (np.log1p(-np.exp(-3)), -3)),
        ("beta", (1, 1e200), 3e-197, (0, -3e3)),
        ("negative-binomial", (1, 1), 1e15, (0, -(1e15 + 1) * np.log(2))),
        ("negative-binomial", (2, 1e20), 0, (-2, np.log1p(-np.exp(-2)))),
    ],
    ids=str,
)
def test_far_tails_match_closed_forms(name, point, x, wanted):
    found = FAMILIES[name].log_tails(np.array([float(x)]), named(name, point))
    assert_allclose(np.ravel(found), wanted, 1e-9)


@pytest.mark.parametrize("deviations", [-30, -5, -4.3, -4, 4, 4.3, 5, 30])
def test_tails_of_a_vast_rate_are_the_sums_of_its_terms(deviations):
    """scipy's own incomplete gamma function is wrong here."""
    x, at, outwards = 1e8 + round(1e4 * deviations), {"rate": 1e8}, np.arange(1e5)
    counts = x + 1 + outwards if deviations > 0 else x - outwards
    wanted = special.logsumexp(Poisson().log_density(counts, at))
    assert_allclose(min(Poisson().log_tails(np.array(x), at)), wanted, 1e-11)


def test_a_count_whose_tail_is_exactly_the_share_is_the_quantile():
    found = NegativeBinomial().quantile(1 - 0.5 ** np.arange(1, 20), {"mean": 1.0, "size": 1.0})
    assert found.tolist() == list(range(19))


@every_family
def test_a_start_is_inside_the_domain_at_any_scale(name):
    family = FAMILIES[name]
    samples = [np.array([1.0, 1, 1, 1, 1, 2]) * 10.0**power for power in (-320, -300, -9, 0, 300)]
    samples += [[0, 1], [0, 1e308], [-1.7e308, 1.7e308], [1e-300, 1e300], [1e-300, 1 - 1e-16]]
    samples += [[each, np.nextafter(each, INF)] for each in (0.5, 1e300)]
    kept = [np.array(x, float) for x in samples if family.support.holds(np.array(x)).all()]
    start = family.start(Block(Segments(np.array([len(x) for x in kept])), (np.concatenate(kept),)))
    for each in family.parameters:
        assert each.domain.holds(start[each.name]).tolist() == [True] * len(kept)


@every_family
def test_a_start_is_near_the_truth_and_counts_weights_as_repeats(random, name):
    family, at = FAMILIES[name], named(name, POINTS[name][0])
    x, repeats = family.draw(random, 500, at), random.integers(1, 4, 500)
    start = family.start(Block.single((x,), weights=repeats.astype(float)))
    repeated = family.start(Block.single((np.repeat(x, repeats),)))
    assert_allclose(list(start.values()), list(repeated.values()), 1e-9)
    assert (family.log_density(x, at) - family.log_density(x, start)).mean() < 0.3


@every_family
def test_a_start_gives_every_value_a_likelihood(name):
    family = FAMILIES[name]
    bulk = np.linspace(1, 2, 5).round()
    for far in (-1e9, 1e9, 0):
        x = np.append(bulk, far) if name != "beta" else np.append(bulk / 3, 1e-9)
        x = x[family.support.holds(x)]
        weights = np.append(np.full(len(x) - 1, 1e6), 1)
        given = {"binomial": {"trials": 1e9}, "gpd": {"location": -1e9}}.get(name, {})
        start = {**family.start(Block.single((x,), weights=weights)), **given}
        assert np.isfinite(family.log_density(x, start)).all()


@every_point
def test_a_response_has_scipys_mean_and_sets_its_parameter(name, point):
    family, at = FAMILIES[name], named(name, point)
    response = pickle.loads(pickle.dumps(family.response))
    assert (response is None) == (name in ("beta", "uniform", "pareto", "mixture"))
    if response is not None:
        is_nearly_gumbel = name == "gev" and abs(at["shape"]) < 1e-9  # where scipy's cancels
        wanted = (stats.gumbel_r(*point[:2]) if is_nearly_gumbel else ORACLES[name](*point)).mean()
        assert_allclose(family.mean(at), wanted if np.isfinite(wanted) else np.nan, 1e-10)
        if response.setting:
            assert_allclose(response.setting(wanted, at), at[response.parameter])


@pytest.mark.parametrize("name", ["binomial", "uniform", "pareto", "gev", "gpd"])
def test_nothing_occurs_beyond_the_ends_that_parameters_set(name):
    family = FAMILIES[name]
    assert family.ends({}) == (family.support.low, family.support.high)
    by_row = np.broadcast_arrays(*family.ends(named(name, np.array(POINTS[name], float).T)))
    for point, *row in zip(POINTS[name], *by_row, strict=True):
        at = named(name, point)
        low, high = family.ends(at)
        assert_allclose([row, [low, high]], [ORACLES[name](*point).support()] * 2)
        x = np.array([low - 1 - abs(low), high + 1 + abs(high)])
        assert (family.log_density(x[family.support.holds(x)], at) == -INF).all()
        assert np.array(family.log_tails(x, at)).tolist() == [[-INF, 0], [0, -INF]]


@pytest.mark.parametrize(
    ("name", "point", "x"),
    [
        ("uniform", (1, 3), [1, 3]),
        ("pareto", (2, 3), [2]),
        ("gpd", (30, 2, -0.2), [30]),
        ("binomial", (0.2, 7), [0, 7]),
    ],
    ids=str,
)
def test_closed_ends_can_occur(name, point, x):
    found = FAMILIES[name].log_density(np.array(x, float), named(name, point))
    assert_allclose(found, log_p(name, point, x))


def test_a_uniform_without_width_is_undefined():
    x, at = np.array([0.0, 1, 2]), {"low": 1.0, "high": np.array([[1.0], [0.5]])}
    assert np.isnan([Uniform().log_density(x, at), *Uniform().log_tails(x, at)]).all()


@pytest.mark.parametrize("name", ["gev", "gpd"])
def test_the_slope_in_the_shape_is_smooth_through_zero(name):
    z, steps = np.array([0.3, 1.0, 4.0]), 10.0 ** -np.arange(5.0, 10)[:, None]
    up, down = (FAMILIES[name].log_density(z, named(name, (0, 1, h))) for h in (steps, -steps))
    slope = z * z / 2 * (1 - np.exp(-z) * (name == "gev")) - z
    assert (np.abs(up - down - 2 * steps * slope) < 1e-14 + 200 * steps**3).all()


def test_vast_counts_keep_their_digits():
    """Neighbouring probabilities have a simple ratio."""
    x = 1e14 + np.array([[-3e7], [2e7]]) + np.arange(2)
    above = x[:, 1:]
    assert_allclose(np.diff(Poisson().log_density(x, {"rate": 1e14})), np.log(1e14 / above), 1e-7)
    found = np.diff(Binomial().log_density(x, {"p": 0.5, "trials": 2e14}))
    assert_allclose(found, np.log((2e14 - above + 1) / above), 1e-7)


def test_a_mixtures_components_are_ordered_by_mean():
    rising, falling = (0.3, 0.7, 0, 4, 5, 2), (0.7, 0.3, 4, 0, 2, 5)
    assert Mixture().canonical(named("mixture", falling)) == named("mixture", rising)
    both = Mixture().canonical(named("mixture", np.transpose([rising, falling])))
    assert_allclose(list(both.values()), np.transpose([rising, rising]))
