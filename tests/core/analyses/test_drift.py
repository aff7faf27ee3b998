"""The drift tests against scipy.stats and statsmodels, and their false-alarm rates."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import polygamma
from statsmodels.stats.multitest import multipletests

from mlfit.core.analyses.check.fisher_exact import fisher_tails
from mlfit.core.analyses.check.p_values import Question, holm, wald_p_values
from mlfit.core.distributions.family import POSITIVE, REALS, Parameter
from mlfit.core.results.result import Result

SIDES = {"both": "two-sided", "up": "greater", "down": "less"}
DIRECTIONS = pytest.mark.parametrize("direction", SIDES)
# Each draws with the named parameter at `k` times its baseline.
DRAWS = {
    "gaussian": ("mean", lambda r, size, k: k * r.normal(10, 1, size)),
    "exponential": ("rate", lambda r, size, k: r.exponential(1 / k, size)),
    "poisson": ("rate", lambda r, size, k: r.poisson(3 * k, size)),
    "gamma": ("scale", lambda r, size, k: r.gamma(2, k, size)),
    "weibull": ("scale", lambda r, size, k: k * r.weibull(1.5, size)),
    "beta": ("alpha", lambda r, size, k: r.beta(2 * k, 5, size)),
    "negative-binomial": ("mean", lambda r, size, k: r.negative_binomial(2, 1 / (1 + 2 * k), size)),
    "categorical": ("p[a]", lambda r, size, k: np.where(r.random(size) < 0.3 * k, "a", "b")),
}


def p_values(core, name, baseline, new, *question, **options):
    (only,) = core.drift(name, [np.asarray(baseline)], [np.asarray(new)], *question, **options)
    return only


def sided(up, down, direction):
    return {"up": up, "down": down, "both": min(1, 2 * min(up, down))}[direction]


def tails(*tables):
    return fisher_tails(*np.array(tables, float).T)


@DIRECTIONS
@pytest.mark.parametrize(("sizes", "sd"), [((30, 8), 3), ((30, 8), 0.3), ((5, 5), 1)])
def test_the_mean_takes_the_larger_p_of_welch_and_the_pooled_t(core, random, direction, sizes, sd):
    a, b = random.normal(0, 1, sizes[0]), random.normal(1, sd, sizes[1])
    tests = [
        stats.ttest_ind(b, a, equal_var=e, alternative=SIDES[direction]) for e in (True, False)
    ]
    found = p_values(core, "gaussian", a, b, 0, direction)["mean"]
    assert found == core.near(max(each.pvalue for each in tests))


@pytest.mark.parametrize(("centre", "direction", "factor"), [(9, "up", 1.05), (-9, "up", 0.95)])
def test_a_tolerance_scales_the_baseline_of_either_sign(core, random, centre, direction, factor):
    a, b = random.normal(centre, 1, 30), random.normal(centre + 1, 1, 30)
    wanted = stats.ttest_ind(b, a * factor, equal_var=False, alternative="greater").pvalue
    assert p_values(core, "gaussian", a, b, 0.05, direction)["mean"] == core.near(wanted)
    assert p_values(core, "gaussian", -a, -b, 0.05, "down")["mean"] == core.near(wanted)


def test_a_tiny_sample_is_judged_by_cantellis_bound(core, random):
    a, b = random.exponential(size=50), [9.0, 8.0]
    t, k = stats.ttest_ind(b, a).statistic, max(3, stats.kurtosis(a, fisher=False))
    wanted = (k - 1) / (k - 1 + (t * t - 1) ** 2)
    assert p_values(core, "gaussian", a, b)["mean"] == core.near(wanted)


@DIRECTIONS
@pytest.mark.parametrize("tolerance", [0, 0.2])
def test_the_variance_is_an_f_test_cut_to_suit_the_kurtosis(core, random, direction, tolerance):
    a, b = random.standard_t(5, 60), 2 * random.standard_t(5, 25)
    m2, m4 = (sum(len(x) * stats.moment(x, power) for x in (a, b)) for power in (2, 4))
    k = max(3, *(stats.kurtosis(x, fisher=False) for x in (a, b)), 85 * m4 / m2**2) * (1 + 5 / 25)
    f = stats.f(*(2 * n / (k - (n - 3) / (n - 1)) for n in (25, 60)))
    ratio = b.var(ddof=1) / a.var(ddof=1)
    wanted = sided(f.sf(ratio / (1 + tolerance)), f.cdf(ratio / (1 - tolerance)), direction)
    assert p_values(core, "gaussian", a, b, tolerance, direction)["variance"] == core.near(wanted)


@pytest.mark.parametrize("name", ["gaussian", "lognormal", "exponential", "gamma", "weibull"])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_change_no_p_value(core, random, name, unit):
    a, b = random.gamma(5, 1, 40), random.gamma(5, 1.4, 30)
    wanted = p_values(core, name, a, b, 0.05)
    assert p_values(core, name, a * unit, b * unit, 0.05) == core.near(wanted, 1e-7)


def test_a_large_offset_costs_the_mean_no_digits(core, random):
    a, b = random.integers(9, size=(2, 200)) + np.array([[0], [1]])
    wanted = p_values(core, "gaussian", a, b)
    assert p_values(core, "gaussian", a + 1e15, b + 1e15) == core.near(wanted, 1e-6)


def test_a_known_mean_far_from_zero_costs_the_variance_no_digits(core, random):
    a, b = random.integers(9, size=(2, 200)) * np.array([[1], [2]])
    wanted = p_values(core, "gaussian", a, b, fix={"mean": 6})
    found = p_values(core, "gaussian", a + 1e15, b + 1e15, fix={"mean": 1e15 + 6})
    assert found == core.near(wanted, 1e-6)


def test_constant_samples_drift_only_if_they_differ(core):
    same, other = (p_values(core, "gaussian", [0.1] * 7, [each] * 9) for each in (0.1, 0.2))
    assert (same["mean"], other["mean"]) == (1, 0)
    assert np.isnan([same["variance"], *p_values(core, "gaussian", [1], [2]).values()]).all()


@DIRECTIONS
@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_rates_have_exact_tests(core, random, direction, tolerance):
    up, down = 1 + tolerance, 1 - tolerance
    a, b = random.exponential(2, 12), random.exponential(1, 7)
    f, ratio = stats.f(24, 14), a.mean() / b.mean()
    wanted = sided(f.sf(ratio / up), f.cdf(ratio / down), direction)
    assert p_values(core, "exponential", a, b, tolerance, direction)["rate"] == core.near(wanted)
    a, b = random.poisson(2, 12), random.poisson(4, 7)
    rise, fall = (
        stats.binomtest(b.sum(), a.sum() + b.sum(), 7 * k / (12 + 7 * k), side).pvalue
        for k, side in [(up, "greater"), (down, "less")]
    )
    found = p_values(core, "poisson", a, b, tolerance, direction)["rate"]
    assert found == core.near(sided(rise, fall, direction))


def wald(old, new, positive, *question, correction=None):
    """Each side is a value, its standard error and n. The field that must not be read is 99."""

    def result(value, error, n):
        estimate, unbiased = (99, value) if correction == "exact" else (value, 99)
        entry = {"estimate": estimate, "unbiased": unbiased, "std_error": error}
        return Result(model="any", n=n, parameters={"w": entry | {"correction": correction}})

    with np.errstate(all="ignore"):
        pairs = [(result(*old), result(*new))]
        return wald_p_values(
            pairs,
            lambda name: Parameter(name, POSITIVE if positive else REALS, 0.0),
            Question(*question),
        )[0]["w"]


def t_tail(old, new, side):
    """scipy's two-sample statistic, against t with the smaller n − 1.

    The pooled form gives each side the other's spread per row, and the more cautious form counts.
    """
    (a, error_a, n_a), (b, error_b, n_b) = old, new
    spreads = error_b * np.sqrt(n_b), error_a * np.sqrt(n_a)
    t = min(
        (
            stats.ttest_ind_from_stats(b, sd_b, n_b, a, sd_a, n_a, equal_var=False).statistic
            for sd_b, sd_a in (spreads, spreads[::-1])
        ),
        key=abs,
    )
    return getattr(stats.t(min(n_a, n_b) - 1), side)(t)


# Equal sizes; a small new sample that is noisy; and each side small but claiming to be precise.
WALD_SIDES = pytest.mark.parametrize(
    ("old", "new"),
    [
        ((4, 0.3, 30), (5, 0.4, 30)),
        ((4, 0.1, 200), (6, 0.9, 8)),
        ((4, 0.1, 200), (3, 0.05, 8)),
        ((4, 0.05, 6), (5, 0.1, 90)),
    ],
)


@DIRECTIONS
@WALD_SIDES
@pytest.mark.parametrize("tolerance", [0, 0.1])
@pytest.mark.parametrize("sign", [1, -1])
def test_wald_tests_a_free_parameter_as_it_is(core, direction, old, new, tolerance, sign):
    (a, error, n), new = old, (sign * new[0], *new[1:])
    low, high = sorted((sign * a * k, error * k, n) for k in (1 - tolerance, 1 + tolerance))
    wanted = sided(t_tail(high, new, "sf"), t_tail(low, new, "cdf"), direction)
    assert wald((sign * a, error, n), new, False, tolerance, direction) == core.near(wanted)


@DIRECTIONS
@WALD_SIDES
@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_wald_tests_a_positive_parameter_in_logs(core, direction, old, new, tolerance):
    def logged(value, error, n, k=1):
        return np.log(value * k), error / value, n

    up = t_tail(logged(*old, 1 + tolerance), logged(*new), "sf")
    down = t_tail(logged(*old, 1 - tolerance), logged(*new), "cdf")
    assert wald(old, new, True, tolerance, direction) == core.near(sided(up, down, direction))


@pytest.mark.parametrize("correction", ["exact", "first-order", None])
def test_wald_tests_the_value_that_the_error_belongs_to(core, correction):
    found = wald((1, 0.3, 10), (2, 0.4, 10), False, correction=correction)
    assert found == core.near(2 * stats.t.sf(1 / 0.5, 9))


def test_a_gammas_shape_drifts_by_walds_test_on_scipys_fits(core, random):
    def logged_shape(x):
        shape = stats.gamma.fit(x, floc=0)[0]
        variance = 1 / (len(x) * (polygamma(1, shape) - 1 / shape))
        return np.log(shape), np.sqrt(variance) / shape, len(x)

    a, b = random.gamma(2, 1, 80), random.gamma(4, 1, 30)
    wanted = t_tail(logged_shape(a), logged_shape(b), "sf")
    assert p_values(core, "gamma", a, b, 0, "up")["shape"] == core.near(wanted, 1e-6)


@DIRECTIONS
def test_each_label_has_fishers_test_though_one_side_lacks_it(core, direction):
    a, b = np.repeat(list("abc"), [30, 12, 3]), np.repeat(list("abd"), [9, 14, 4])
    found = p_values(core, "categorical", a, b, 0, direction)
    for label in "abcd":
        table = [[(x == label).sum(), (x != label).sum()] for x in (b, a)]
        up, down = (stats.fisher_exact(table, side).pvalue for side in ("greater", "less"))
        assert found[f"p[{label}]"] == core.near(sided(up, down, direction))


def test_a_transition_is_tested_among_those_from_its_state(core):
    found = p_values(core, "markov", list("aaab" * 10), list("ab" * 10 + "ca"), 0, "up")
    assert found["p[a,b]"] == core.near(stats.fisher_exact([[10, 0], [10, 20]], "greater").pvalue)
    assert np.isnan(found["p[c,a]"])


def test_fishers_tails_match_the_noncentral_hypergeometric(core, random):
    n_a, n_b = random.integers(1, 10 ** random.integers(1, 4, (2, 60)))
    a, b, odds = random.binomial(n_a, 0.3), random.binomial(n_b, 0.4), random.lognormal(size=60)
    found = fisher_tails(*np.array([a, n_a, b, n_b, odds], float))
    for at in range(60):
        x = np.arange(n_b[at] + 1)
        mass = stats.nchypergeom_fisher.pmf(x, n_a[at] + n_b[at], n_b[at], a[at] + b[at], odds[at])
        wanted = [mass[b[at] :].sum(), mass[: b[at] + 1].sum()]
        assert found[:, at] == core.near(wanted, 1e-6, 1e-10)


@pytest.mark.parametrize(
    "table",
    [(0, 5, 0, 9), (5, 5, 9, 9), (0, 400, 400, 400), (3, 10**9, 9, 10**8), (9, 10**6, 1, 1)],
)
def test_fishers_tails_hold_at_the_margins(core, table):
    a, n_a, b, n_b = table
    oracle = stats.hypergeom(n_a + n_b, n_b, a + b)
    assert tails((*table, 1))[:, 0] == core.near([oracle.sf(b - 1), oracle.cdf(b)], 1e-5)


@pytest.mark.parametrize("n", [1e8, 1e9, 1e15])
def test_fishers_tails_of_vast_counts_are_gaussian(core, n):
    hits = np.rint(0.3 * n + 3 * np.sqrt(2 * 0.21 * n))
    assert tails((0.3 * n, n, hits, n, 1))[:, 0] == core.near(stats.norm.sf([3, -3]), 2e-3)


def test_holm_matches_statsmodels_and_passes_over_missing_tests(random):
    for size in random.integers(1, 12, 5):
        p = (random.random(size) ** 4).round(3)
        found = holm(np.r_[np.nan, p, np.nan], 0.05)
        assert found.tolist() == [False, *multipletests(p, 0.05, "holm")[0], False]
    assert not holm(np.array([0.03, 0.04]), 0.05).any()
    assert holm(np.array([0.05, 0.025]), 0.05).all()
    assert not holm(np.array([np.nan]), 0.05).any()


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize(("k", "way", "other"), [(1.5, "up", "down"), (0.5, "down", "up")])
def test_a_change_counts_only_in_its_direction_and_beyond_the_tolerance(
    core, random, name, k, way, other
):
    parameter, draw = DRAWS[name]
    a, b = draw(random, 3000, 1), draw(random, 3000, k)

    def p(*question):
        return p_values(core, name, a, b, *question)[parameter]

    assert p(0, way) <= p(0.1, way) < 1e-4
    assert p(0.1, "both") == core.near(2 * p(0.1, way))
    assert min(p(0, other), p(0.8, way), p(1, "both"), p(3, "both")) > 0.9


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize(
    ("sizes", "k"), [((10, 10), 1), ((100, 4), 1), ((100, 100), 1.3), ((20, 100), 0.7)]
)
def test_false_alarms_stay_within_alpha_up_to_the_tolerance(core, random, name, sizes, k):
    parameter, draw = DRAWS[name]
    a, b = draw(random, (400, sizes[0]), 1), draw(random, (400, sizes[1]), k)
    found = core.drift(name, a, b, abs(k - 1), {1: "both", 1.3: "up", 0.7: "down"}[k])
    tested = [list(each.values()) if k == 1 else [each.get(parameter, 1)] for each in found]
    alarms = sum(holm(np.array(each), 0.05).any() for each in tested)
    assert len(found) > 350
    assert alarms <= stats.binom.ppf(0.999, len(found), 0.05)
