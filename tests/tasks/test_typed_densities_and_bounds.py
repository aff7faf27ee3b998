"""Densities that are summed, have a threshold or a narrow peak; bounds; and extra zeros."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special, stats

import mlfit

pytestmark = pytest.mark.usefixtures("folder")

CUTOFF = stats.chi2.ppf(0.95, 1)


@pytest.fixture
def random():
    return np.random.default_rng(26)


def column(values):
    return "x\n" + "\n".join(map(repr, np.asarray(values).tolist()))


def estimates(ran):
    assert ran.status == 0, ran.err
    return [each["estimate"] for each in ran.result["parameters"].values()]


def highest(log_likelihood, start, **options):
    found = optimize.minimize(
        lambda at: -log_likelihood(*at), start, method="Nelder-Mead", tol=1e-11, **options
    )
    return found.x, -found.fun


@pytest.mark.parametrize("power", [1.15, 2, 4])
def test_a_power_law_is_summed_to_riemanns_zeta(cli, random, power):
    x = np.minimum(stats.zipf(power).rvs(200, random_state=random), 10**14)
    best, top = highest(lambda a: -a * np.log(x).sum() - 200 * np.log(special.zeta(a)), [power])
    line = "fit --density 'x^(-a)' --start a=2 --truncated 1.."
    ran = cli(f"{line} --counts --derive 'few=cdf(3)' -f json", column(x))
    assert estimates(ran) == approx([best[0], stats.zipf(best[0]).cdf(3)], rel=2e-5)
    assert ran.result["statistics"]["log_likelihood"] == approx(top, abs=1e-4)
    assert cli(f"{line} --no-counts --get a", column(x)).values == approx(
        [1 + 1 / np.log(x).mean()]
    )
    unsaid = cli(line, column(x))
    assert (unsaid.status, "--counts" in unsaid.err, "--no-counts" in unsaid.err) == (3, True, True)


@pytest.mark.parametrize("rate", [0.3, 40, 3e4])
def test_a_summed_poisson_is_the_family_in_every_use(cli, random, rate):
    rows = pd.DataFrame({"x": (x := random.poisson(rate, 60) + 1), "more": x > np.quantile(x, 0.9)})
    rows.to_csv("t.csv", index=False)
    line = "fit t.csv -c x --truncated 1.. --censored more=1 --quantiles 0.5 -f json --save"
    typed = cli(f"{line} a.json --density 'exp(x*log(l)-lgamma(x+1))' --start l={rate} --counts")
    family = cli(f"{line} b.json -m poisson")
    assert estimates(typed) == approx(estimates(family), rel=1e-6)
    for name in "log_likelihood", "fitted_quantile[0.5]":
        assert typed.result["statistics"][name] == approx(
            family.result["statistics"][name], abs=1e-4
        )
    assert cli("compare a.json b.json --get delta_aic").values == approx([0, 0], abs=1e-3)
    a, b = (cli(f"sample {each}.json -n 200 --seed 1").out.split()[1:] for each in "ab")
    assert a == b


def test_whole_values_of_a_wide_density_need_no_option(cli):
    line = "fit --density 'exp(-(x-m)^2/v/2)' --start m=3,v=3 -f json"
    assert estimates(cli(line, column(range(1, 11)))) == approx([5.5, 8.25])


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--density 'x^(-a)' --start a=2 --counts", 3, "--truncated"),
        ("--density 'x^(-a)' --start a=0.5 --fix b=1 --truncated 1.. --counts", 2, "--fix"),
        ("--density 'a/x' --start a=2 --truncated 1.. --counts", 3, "no finite"),
        ("--density 'x^(-a)' --start a=2 --truncated 1.. --counts -c x/2", 3, "whole numbers"),
        ("-m poisson --counts", 2, "--density"),
        ("--bound mean=3..1", 2, "lower bound"),
        ("--bound mean=1", 2, "LOW..HIGH"),
        ("--bound sd=1..", 2, "'sd'"),
        ("--bound variance=..-1", 2, "no value"),
        ("--bound mean=0..1 --fix mean=2", 2, "from 0 to 1"),
        ("--bound low=0.. -m uniform", 2, "not smooth"),
    ],
)
def test_what_has_no_meaning_is_an_error(cli, options, status, words):
    ran = cli(f"fit {options}", column([1, 1, 2, 3, 7]))
    assert (ran.status, ran.out, words in ran.err) == (status, "", True), ran.err


@pytest.mark.parametrize(
    ("density", "law"),
    [
        ("(x>g)*max(x-g,0)^(k-1)*exp(-(max(x-g,0)/s)^k)", stats.weibull_min),
        ("max(x-g,0)^(k-1)*exp(-max(x-g,0)/s)", stats.gamma),
    ],
)
def test_a_threshold_is_found_with_its_error(cli, random, density, law):
    x = law(2.6, 100, 5).rvs(80, random_state=random)
    best, top = highest(lambda *at: law.logpdf(x, *at).sum(), [2.6, 100, 5])
    ran = cli(f"fit --density '{density}' --start k=2,g=98,s=6 --interval wald -f json", column(x))
    assert estimates(ran) == approx(best, rel=1e-5)
    assert ran.result["statistics"]["log_likelihood"] == approx(top, abs=1e-5)
    assert 0 < ran.result["parameters"]["g"]["std_error"] < 1


def test_a_density_that_starts_at_its_threshold_has_the_least_value_for_it(cli, random):
    x = 7 + random.exponential(2, 30)
    ran = cli(
        "fit --density '(x>=g)*exp(-(x-g)/s)' --start g=5,s=1 --interval wald -f json", column(x)
    )
    assert estimates(ran) == approx([x.min(), x.mean() - x.min()], rel=1e-6)


@pytest.mark.parametrize(
    ("peak", "law"),
    [
        ("exp(-((x-m)/s)^2/2)/s/sqrt(2*pi)", lambda m, s: stats.norm(m, s)),
        ("exp(-((log(x)-log(m))/s)^2/2)/s/x/sqrt(2*pi)", lambda m, s: stats.lognorm(s, 0, m)),
    ],
)
def test_a_narrow_peak_far_from_the_middle_is_not_missed(cli, random, peak, law):
    x = np.r_[law(83, 2e-5).rvs(12, random_state=random), random.uniform(1, 101, 30)]
    best, _ = highest(
        lambda f, m, s: np.log(f * law(m, s).pdf(x) + (1 - f) / 100).sum(), [0.3, 83, 2e-5]
    )
    options = "--start f=0.3,m=83,s=2e-5 --truncated 1..101 --interval wald -f json"
    assert estimates(cli(f"fit --density 'f*{peak}+(1-f)/100' {options}", column(x))) == approx(
        best, 1e-4
    )


@pytest.mark.parametrize("bound", ["..-1", "1..", "-0.1..0.05", "-9..9"])
def test_a_bounded_mean_is_the_nearest_allowed_and_keeps_its_profile(cli, random, bound):
    x = stats.zscore(random.normal(size=20))
    low, high = (
        float(each or sign + "inf") for each, sign in zip(bound.split(".."), "-+", strict=True)
    )
    ran = cli(f"fit --bound mean={bound} --interval profile -f json", column(x))
    mean = np.clip(0, low, high)
    assert estimates(ran) == approx([mean, 1 + mean**2], abs=1e-7)
    reach = np.sqrt((1 + mean**2) * np.exp(CUTOFF / 20) - 1)
    own = ran.result["parameters"]["mean"]
    assert [own["lower"], own["upper"]] == approx(np.clip([-reach, reach], low, high), abs=1e-5)


@pytest.mark.parametrize("spread", [0.5, 0.96, 2])
def test_a_variance_between_studies_may_be_zero_by_ml_and_not_by_reml(cli, random, spread):
    y = spread * stats.zscore(random.normal(size=8))
    line = (
        "fit -c x --let variance=1+tau2 --start tau2=0 --bound tau2=0.. --interval profile -f json"
    )
    mean, tau2 = cli(line, column(y)).result["parameters"].values()
    assert tau2["estimate"] == approx(max(y.var() - 1, 0), abs=1e-7)
    assert tau2["unbiased"] == approx(max(y.var(ddof=1) - 1, 0), abs=1e-6)

    def height(centre, between=None):
        between = max(np.mean((y - centre) ** 2) - 1, 0) if between is None else between
        return stats.norm.logpdf(y, centre, np.sqrt(1 + between)).sum()

    assert 2 * (height(0) - height(0, tau2["upper"])) == approx(CUTOFF, abs=1e-3)
    assert 2 * (height(0) - height(mean["upper"])) == approx(CUTOFF, abs=1e-3)


def test_a_formulas_parameters_may_all_lie_on_their_bounds(cli, random):
    x = np.arange(1.0, 21)
    pd.DataFrame({"x": x, "y": 5 - x - x * x / 9 + random.normal(size=20)}).to_csv(
        "t.csv", index=False
    )
    line = (
        "regress t.csv -y y --formula a+b*x+c*x^2 --start a=1,b=1,c=1 --bound b=0.. --bound c=0..1"
    )
    assert estimates(cli(f"{line} -f json"))[:3] == approx([pd.read_csv("t.csv").y.mean(), 0, 0])
    assert "--formula" in cli("regress t.csv -y y --bound coef[x]=0..").err


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["poisson", "negative-binomial"])
def test_counts_with_extra_zeros_are_fitted_as_statsmodels_does(random, name):
    x = random.normal(size=400)
    means = np.exp(1.2 + 0.4 * x) * (1 if name == "poisson" else random.gamma(3, 1 / 3, 400))
    y = random.poisson(means) * (random.random(400) > 0.3)
    kind = sm.ZeroInflatedPoisson if name == "poisson" else sm.ZeroInflatedNegativeBinomialP
    peer = kind(y, sm.add_constant(x)).fit(method="bfgs", maxiter=999, gtol=1e-9, disp=0)
    found = mlfit.regress({"x": x, "y": y}, target="y", model=f"zi-{name}")
    wanted = [special.expit(peer.params[0]), *peer.params[1:3], peer.llf]
    assert [
        found.get(each) for each in ("zero", "intercept", "coef[x]", "log_likelihood")
    ] == approx(wanted, 1e-5)
    assert mlfit.predict(found, {"x": x}).predicted.to_numpy() == approx(peer.predict(), rel=1e-4)


def test_counts_with_no_extra_zeros_have_none_and_an_upper_end(cli):
    x = np.repeat([0, 1, 2, 3, 4], [2, 9, 12, 9, 3])
    own = cli("fit -m zi-negative-binomial --interval profile -f json", column(x)).result[
        "parameters"
    ]
    assert [each["estimate"] for each in own.values()] == [approx(x.mean()), None, 0]
    zero = own["zero"]["upper"]
    _, held = highest(
        lambda rate: np.log((x == 0) * zero + (1 - zero) * stats.poisson.pmf(x, rate)).sum(), [2]
    )
    assert own["zero"]["lower"] == 0
    assert 2 * (stats.poisson.logpmf(x, x.mean()).sum() - held) == approx(CUTOFF, abs=1e-3)


@pytest.mark.parametrize("name", ["zi-poisson", "zi-negative-binomial", "loglogistic"])
def test_the_new_families_intervals_hold_their_level(cli, name):
    found = cli(f"simulate -m {name} -n 100 --trials 1000 --seed 1 -f json").result["parameters"]
    assert all(0.93 <= each["coverage"] <= 0.97 for each in found.values())
