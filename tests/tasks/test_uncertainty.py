"""Intervals, p-values and predictions under a true model, beside exact answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, stats

import mlfit
from mlfit.core.numerics.critical_values import t_critical

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def random():
    return np.random.default_rng(24)


def write(**columns):
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    return "t.csv"


def got(cli, line, name, *fields):
    return cli(
        line + "".join(f" --get '{name}.{each}'" for each in fields or ("lower", "upper"))
    ).values


@pytest.mark.parametrize("method", ["auto", "profile", "adjusted", "wald", "robust", "bootstrap"])
@pytest.mark.parametrize("family", ["gaussian", "poisson", "weibull"])
def test_an_interval_ends_at_0_at_the_level_of_its_p_value(cli, random, family, method):
    x = random.normal(1, 1, 25)
    y = random.poisson(np.exp(0.2 + 0.3 * x)) + (family != "poisson") * random.uniform(size=25)
    line = f"regress {write(x=x, y=y)} -y y -m {family} --interval {method}"
    for name in ("intercept", "coef[x]"):
        p_value, error = got(cli, line, name, "p_value", "std_error")
        ends = got(cli, f"{line} --level {1 - p_value}", name)
        is_past_all = method == "bootstrap" and p_value < 0.002
        assert is_past_all or min(map(abs, ends)) < error * (0.2 if method == "bootstrap" else 1e-3)


@pytest.mark.parametrize("terms", [2, 24])
def test_a_lognormal_regression_is_least_squares_on_logarithms(cli, random, terms):
    x, y = random.normal(size=(45, terms)), random.lognormal(size=45)
    write(**{f"x{at}": each for at, each in enumerate(x.T)}, y=y)
    oracle = sm.OLS(np.log(y), sm.add_constant(x)).fit()
    line = "regress t.csv -y y -m lognormal --interval model --save m.json"
    found = got(cli, line, "coef[x0]", "lower", "upper", "p_value")
    assert found == approx([*oracle.conf_int()[1], oracle.pvalues[1]], rel=1e-4)
    assert got(cli, line, "log_variance") == approx(
        oracle.ssr / stats.chi2.isf([0.025, 0.975], oracle.df_resid), rel=1e-4
    )
    rows = pd.DataFrame(cli("predict m.json t.csv").rows)[["lower", "upper"]].astype(float)
    assert np.log(rows.to_numpy()) == approx(oracle.get_prediction().conf_int(obs=True), abs=1e-5)


@pytest.mark.parametrize(("rows", "labels", "share"), [(50_000, 1, 3e-4), (3_000, 40, 0.3)])
def test_a_large_fit_is_profiled(cli, random, rows, labels, share):
    x, label = random.normal(size=rows), random.integers(labels, size=rows)
    y = random.poisson(share * np.exp(0.1 * x))
    inputs = "x" + ",label(g)" * (labels > 1)
    result = cli(
        f"regress {write(x=x, g=label, y=y)} -y y -x '{inputs}' -m poisson --interval model -f json"
    ).result
    terms = np.column_stack([np.ones(rows), x, label[:, None] == np.arange(1, labels)])
    top = sm.GLM(y, terms, sm.families.Poisson()).fit().llf
    for at, entry in list(enumerate(result["parameters"].values()))[:3]:
        for end, fall in (
            ("lower", 3.8415),
            ("upper", 3.8415),
            ("", stats.chi2.isf(entry["p_value"], 1)),
        ):
            held = sm.GLM(
                y, np.delete(terms, at, 1), sm.families.Poisson(), entry.get(end, 0) * terms[:, at]
            )
            assert np.isinf(fall) or 2 * (top - held.fit().llf) == approx(fall, rel=1e-3)


def test_wald_s_stands_in_only_where_the_profile_is_quadratic(random):
    x = random.normal(size=60_000)
    rows = pd.DataFrame({"x": x, "y": random.poisson(np.exp(1 + 0.01 * x))})
    quick, whole = (
        mlfit.regress(rows, target="y", model="poisson", interval=each)
        for each in ("model", "profile")
    )
    assert (quick.get("coef[x].interval"), whole.get("coef[x].interval")) == ("wald", "profile")
    assert quick.get("coef[x].lower") == approx(
        whole.get("coef[x].lower"), abs=0.01 * quick.get("coef[x].std_error")
    )


@pytest.mark.parametrize("family", ["weibull", "laplace", "student-t"])
def test_many_values_have_the_profile_of_them_all(random, family):
    rows = pd.DataFrame({"x": random.lognormal(0, 0.5, 45_000), "none": 0})
    quick = mlfit.fit(rows, columns="x", model=family, interval="adjusted")
    whole = mlfit.fit(rows, columns="x", model=family, interval="adjusted", censored="none>1")
    assert quick.get("scale.lower") == approx(
        whole.get("scale.lower"), abs=0.01 * whole.get("scale.std_error")
    )


def test_what_one_run_determines_has_no_interval(cli):
    ran = cli("regress samples/morley.csv -y Speed -x 'label(Expt),Run' --run Expt -f json")
    entries = ran.result["parameters"]
    assert [entries["coef[label(Expt)=2]"][each] for each in ("lower", "p_value")] == [None, None]
    assert entries["coef[Run]"]["lower"] < entries["coef[Run]"]["upper"]
    assert "one run alone" in ran.err


@pytest.mark.parametrize("family", ["gaussian", "gamma", "multivariate"])
def test_precisions_count_only_against_each_other(cli, random, family):
    write(
        x=random.gamma(3, 1, 12),
        y=random.normal(size=12),
        w=(w := random.uniform(1, 5, 12)),
        v=w / 1e3,
    )
    line = f"fit t.csv -c x{',y' * (family == 'multivariate')} -m {family}"
    first, second = (cli(f"{line} -w {each} -f json").result["parameters"] for each in "wv")
    assert [each["upper"] for each in first.values()] == approx(
        [each["upper"] for each in second.values()], rel=1e-6
    )


def test_shards_with_precisions_merge(cli, random):
    write(
        x=random.normal(size=40),
        y=random.normal(size=40),
        w=np.r_[np.full(20, 3), random.uniform(0, 9, 20)],
        s=np.arange(40) // 20,
    )
    line = "regress t.csv -y y -x x -w w --interval model"
    for shard in (0, 1):
        cli(
            f"{line.replace('t.csv', '-')} --save {shard}.json",
            pd.read_csv("t.csv").query(f"s=={shard}").to_csv(index=False),
        )
    assert got(cli, "merge 0.json 1.json", "coef[x]") == approx(got(cli, line, "coef[x]"))


def test_a_difference_of_means_has_the_paired_t_interval(cli, random):
    a, b = random.normal(size=(2, 9))
    found = got(cli, f"fit {write(a=a, b=b)} -m multivariate --derive d=mean[a]-mean[b]", "d")
    assert found == approx(stats.ttest_rel(a, b).confidence_interval(), rel=1e-4)


def test_a_covariance_s_interval_covers_on_ten_rows(cli):
    line = "simulate -m multivariate -p 'covariance[a,b]={}' -n 10 --trials 4000 --seed 1"
    for true in (0, 0.4, 0.9):
        assert 0.92 < got(cli, line.format(true), "covariance[a,b]", "coverage")[0] < 0.98


@pytest.mark.parametrize(("family", "back"), [("gaussian", np.asarray), ("lognormal", np.exp)])
def test_a_gaussian_s_quantile_has_tolerance_limits(cli, random, family, back):
    x = random.normal(size=15)
    line = f"fit {write(x=back(x))} -m {family} --quantiles 0.9 --interval model"
    reach = stats.nct.ppf([0.025, 0.975], 14, stats.norm.ppf(0.9) * 15**0.5) * stats.sem(x)
    assert got(cli, line, "fitted_quantile[0.9]") == approx(back(x.mean() + reach))


def test_truncation_stays_with_the_model(cli, random):
    x = random.normal(size=3000)
    line = f"fit {write(x=x[x > 0.5])} --truncated 0.5.. --quantiles 0.3 --derive 'q=quantile(0.3)'"
    mean, variance, seen, whole = cli(
        f"{line} --save m.json --get mean --get variance --get fitted_quantile[0.3] --get q"
    ).values
    oracle = stats.truncnorm((0.5 - mean) / variance**0.5, np.inf, mean, variance**0.5)
    assert [seen, whole] == approx([oracle.ppf(0.3), stats.norm.ppf(0.3, mean, variance**0.5)])
    drawn = mlfit.sample("m.json", 2000, seed=1).x
    assert stats.kstest(drawn, oracle.cdf).pvalue > 0.01
    assert mlfit.sample("m.json", 2000, seed=1, truncated="..").x.min() < 0
    far = mlfit.sample("m.json", 2000, seed=1, truncated="40..").x
    assert (
        stats.kstest(
            far, stats.truncnorm((40 - mean) / variance**0.5, np.inf, mean, variance**0.5).cdf
        ).pvalue
        > 0.01
    )
    assert float(cli("predict m.json", "x\n2\n").rows[0]["log_density"]) == approx(oracle.logpdf(2))


def test_a_truncated_regression_predicts_rows_that_could_be_seen(cli, random):
    x, y = random.normal(size=500), random.poisson(1.2, 500)
    line = f"regress {write(x=x[y > 0], y=y[y > 0])} -y y -m poisson --truncated 1.. --save m.json"
    rate = np.exp(cli(f"{line} --get intercept").values[0])
    (seen,), (whole,) = (
        cli(f"predict m.json {each}", "x\n0\n").rows for each in ("", "--truncated ..")
    )
    assert [float(seen["predicted"]), float(whole["predicted"])] == approx(
        [rate / -np.expm1(-rate), rate]
    )
    assert (seen["lower"], whole["lower"]) == ("1", "0")


def test_rounding_alone_is_no_misfit(cli, random):
    def p_value(values):
        return cli(f"compare {write(x=np.round(values))} -m gaussian --get fit_p_value").values[0]

    assert np.median([p_value(random.normal(50, 2, 500)) for _ in range(5)]) > 0.15
    assert p_value(random.gamma(3, 2, 500)) < 0.02


@pytest.mark.parametrize(("n", "start"), [(80, 3), (80, 500), (6_000, 100)])
def test_a_step_is_sought_over_its_whole_range(cli, random, n, start):
    at = np.arange(n)
    y = random.standard_t(3, n) + 2.0 * (at > 0.7 * n)
    line = (
        f"regress {write(i=at, y=y)} -y y --formula 'a+b*(i>k)' --start a=0,b=0.1,k={start} -f json"
    )
    entries = cli(line).result["parameters"]
    left = np.cumsum(y - y.mean())[:-1]
    best = np.argmax(left**2 / (at[1:] * (n - at[1:])))
    assert (
        entries["k"]["lower"]
        <= best
        <= entries["k"]["estimate"]
        < best + 1
        <= entries["k"]["upper"]
    )
    assert entries["b"]["p_value"] is None
    assert entries["b"]["lower"] > 0


def test_a_step_in_mere_noise_has_no_interval(cli, random):
    write(i=range(80), y=random.normal(size=80))
    line = "regress t.csv -y y --formula 'a+b*(i>k)' --start a=0,b=1,k=9"
    assert got(cli, line, "b", "lower", "upper", "p_value") == [None] * 3


def test_a_mixture_s_weight_is_covered(cli):
    line = "simulate -m mixture -p 'mean[2]=2.5' -n 60 --trials 50 --seed 1"
    assert got(cli, line, "weight[1]", "coverage")[0] >= 0.88


def test_the_scale_s_profile_frees_an_infinite_df(cli, random):
    x = random.uniform(size=12) + 0.2 * random.normal(size=12)
    ran = cli(f"fit {write(x=x)} -m student-t --interval profile -f json").result
    assert ran["parameters"]["df"]["estimate"] is None
    scale = ran["parameters"]["scale"]["lower"]
    best = optimize.minimize(
        lambda at: -stats.t.logpdf(x, np.exp(at[1]), at[0], scale).sum(), [x.mean(), 1.0]
    )
    assert 2 * (ran["statistics"]["log_likelihood"] + best.fun) == approx(3.8415, rel=1e-3)


@pytest.mark.parametrize("origin", [1e5, 1e7, -1e9])
def test_the_origin_does_not_move_a_gev(cli, origin):
    line = "fit samples/portpirie.csv -m gev --get shape --get shape.lower -c SeaLevel"
    assert cli(f"{line}+{origin}").values == approx(cli(line).values, rel=1e-4)


@pytest.mark.parametrize("hits", [3, 999, 1_000, 20_000])
def test_a_billion_trials_have_exact_ends(cli, hits):
    lower, upper = got(cli, f"fit {write(k=[hits])} -m binomial --fix trials=1e9", "p")
    assert [stats.binom.sf(hits - 1, 10**9, lower), stats.binom.cdf(hits, 10**9, upper)] == approx(
        [0.025] * 2, rel=1e-5
    )


@pytest.mark.parametrize("method", ["auto", "wald"])
def test_a_derived_share_stays_between_0_and_1(cli, method):
    line = f"fit samples/fans.csv -c hours -m weibull --censored status=0 --interval {method}"
    line += " --derive 'f=cdf(80000)' --derive 's=1-cdf(80000)'"
    lower, upper = got(cli, line, "f")
    assert 0 < lower < upper <= 1
    assert got(cli, line, "s") == approx([1 - upper, 1 - lower], abs=1e-5)


@pytest.mark.parametrize("far", [2e3, 2e6, 2e9])
def test_one_far_row_is_no_separation(cli, far):
    x, y = np.array([2, 3, 4, 5, 6, 7, 9.0]), np.array([1, 1, 0, 1, 1, 0, 0])
    line = f"regress {write(x=[*x, far], y=[*y, 0])} -y y -m binomial --get intercept --get coef[x]"
    assert cli(line).values == approx(sm.Logit(y, sm.add_constant(x)).fit(disp=False).params)


def test_a_logistic_distribution_is_refused_for_ones_and_zeros(cli):
    ran = cli("regress -y y -m logistic", "x,y\n1,0\n2,1\n3,0\n4,1\n")
    assert (ran.status, "-m binomial" in ran.err) == (3, True)


@pytest.mark.parametrize("level", [0.5, 0.95, 1 - 1e-9])
def test_t_is_the_same_on_both_sides_of_its_series(level):
    df = np.array([3, 1e6 - 1, 1e6, 1e9, np.inf])
    assert t_critical(df, level) == pytest.approx(stats.t.isf((1 - level) / 2, df), rel=1e-13)
