"""`fit` with the options of any likelihood, against SciPy's distributions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

import mlfit

# Each family in SciPy's terms, from the parameters in their order here, and some true ones.
FAMILIES = {
    "gaussian": (lambda m, v: stats.norm(m, v**0.5), [5, 4]),
    "exponential": (lambda r: stats.expon(0, 1 / r), [0.3]),
    "poisson": (stats.poisson, [6]),
    "lognormal": (lambda m, v: stats.lognorm(v**0.5, 0, np.exp(m)), [1, 0.4]),
    "gamma": (lambda a, s: stats.gamma(a, 0, s), [3, 2]),
    "weibull": (lambda a, s: stats.weibull_min(a, 0, s), [1.7, 5]),
    "beta": (stats.beta, [2, 3]),
    "student-t --fix df=3": (lambda m, s, df: stats.t(df, m, s), [3, 2, 3]),
    "negative-binomial": (lambda m, s: stats.nbinom(s, s / (s + m)), [8, 2]),
    "binomial --fix trials=20": (lambda p, n: stats.binom(n, p), [0.4, 20]),
    "pareto --fix minimum=2": (lambda m, a: stats.pareto(a, 0, m), [2, 2.5]),
    "laplace": (stats.laplace, [3, 2]),
    "logistic": (stats.logistic, [3, 2]),
    "loglogistic": (lambda a, s: stats.fisk(a, 0, s), [3, 2]),
    "gumbel": (stats.gumbel_r, [3, 2]),
    "gev": (lambda m, s, c: stats.genextreme(-c, m, s), [3, 2, 0.15]),
    "gpd": (lambda m, s, c: stats.genpareto(c, m, s), [0, 2, 0.2]),
}
HOURS = "hours\n3\n5\n7\n18\n43\n85\n91\n98\n100\n130\n230\n487\n"


def ends(entry):
    return entry["lower"], entry["upper"]


@pytest.mark.parametrize("family", FAMILIES)
def test_weighted_ranges_of_a_truncated_sample(cli, fitted, write, random, family):
    of, true = FAMILIES[family]
    model, step = of(*true), hasattr(of(*true), "pmf")
    floor, a, b, c = model.ppf([0.03, 0.4, 0.6, 0.85])
    x = model.rvs(150, random_state=random)
    x, w = x[x >= floor], random.integers(1, 4, (x >= floor).sum())
    binned = (x >= a) & (x <= b) & (np.arange(len(x)) % 2 == 0)
    low, high = np.where(binned, a, np.minimum(x, c)), np.where(binned, b, x)
    high = np.where(x >= c, np.inf, high)
    write(low=low, high=np.where(x >= c, np.nan, high), w=w)

    def log_likelihood(at):
        own = of(*at)
        exact = (own.pmf if step else own.pdf)(low)
        chances = np.where(low == high, exact, own.sf(low - step) - own.sf(high))
        return w @ np.log(chances / own.sf(floor - step))

    options = f"-c low..high -w w --truncated {floor}.. -m {family} --interval wald"
    result = fitted(f"fit t.csv {options} --save m.json")
    entries = result["parameters"].values()
    at = np.array([each["estimate"] for each in entries])
    top = log_likelihood(at)
    assert result["statistics"]["log_likelihood"] == approx(top, rel=1e-10)
    assert result["statistics"]["censored"] == w[low != high].sum()
    for move in np.diag([1e-3 * (each["std_error"] or 0) for each in entries]):
        assert max(log_likelihood(at + move), log_likelihood(at - move)) <= top + 1e-10
    assert cli("score m.json t.csv --get loss").values == approx([-top])
    assert cli("check m.json t.csv").status == cli("sample m.json -n 2").status == 0


@pytest.mark.parametrize("method", ["profile", "adjusted"])
def test_the_profile_of_a_derived_quantile(fitted, write, random, method):
    x = stats.weibull_min(1.7, 0, 5).rvs(25, random_state=random)
    write(x=np.minimum(x, 6))
    options = f"-m weibull --censored 'x>=6' --derive 'q=quantile(0.1)' --interval {method}"
    result = fitted(f"fit t.csv {options}")

    def loss(shape, q):
        scale = q / (-np.log(0.9)) ** (1 / shape)
        exact = stats.weibull_min.logpdf(x[x < 6], shape, 0, scale).sum()
        return (x >= 6).sum() * (6 / scale) ** shape - exact

    cutoff = {
        "profile": stats.chi2.ppf(0.95, 1),
        "adjusted": 25 * np.log1p(stats.t.ppf(0.975, 24) ** 2 / 24),
    }
    for end in ends(result["parameters"]["q"]):
        least = optimize.minimize_scalar(loss, bounds=(0.2, 9), args=(end,)).fun
        fall = 2 * (result["statistics"]["log_likelihood"] + least)
        assert fall == approx(cutoff[method], rel=1e-4)


@pytest.mark.parametrize("options", ["--interval robust", "--run run", "--censored 'x>9'"])
def test_weights_are_repeats(fitted, write, random, options):
    x, w, run = random.gamma(3, 2, 30), random.integers(0, 4, 30), np.arange(30) % 5
    write(x=x, w=w, run=run)
    weighted = fitted(f"fit t.csv -c x -m gamma -w w {options}")["parameters"]
    write(x=x.repeat(w), run=run.repeat(w))
    for name, entry in fitted(f"fit t.csv -c x -m gamma {options}")["parameters"].items():
        for field in ("estimate", "std_error", "lower"):
            assert (entry[field] or 0) == approx(weighted[name][field] or 0, rel=1e-4)


def test_a_limit_on_the_only_column_is_about_that_column(cli):
    line = "-m exponential --censored 'hours>200' --get rate"
    assert cli(f"fit {line}", HOURS).values == cli(f"compare {line}", HOURS).values
    assert cli(f"fit {line}", HOURS).values == approx([10 / 1297])


def test_a_density_chooses_the_column_that_it_names(cli):
    line = "fit --density 'exp(-b/s)' --truncated 0.. --start s=1 --get s"
    assert cli(line, "a,b\n1,2\n1,7\n").values == approx([4.5])


def test_a_density_needs_a_parameter(cli):
    ran = cli("fit --density 'exp(-x)' --truncated 0..", HOURS)
    assert ran.status == 2 and "--start" in ran.err


def test_a_squared_parameter_keeps_the_sign_of_its_start(cli):
    line = "fit --density '1/(1+((x-m)/s)^2)' --start m=0,s=1 --get m --get s"
    wanted = stats.cauchy.fit(np.array(HOURS.split()[1:], float))
    assert cli(line, HOURS).values == approx(wanted, rel=1e-4)


def test_functions_of_one_parameter_that_turn_or_leap(fitted):
    formulas = ["near=abs(mean-100)", "leap=1/(mean-100)", "peak=leap^2"]
    own = fitted("fit" + "".join(f" --derive '{each}'" for each in formulas), HOURS)["parameters"]
    reach = own["mean"]["upper"] - 100
    assert ends(own["near"]) == approx((0, reach), abs=1e-6)
    assert ends(own["leap"]) == (None, None)
    assert ends(own["peak"]) == (approx(reach**-2), None)


def test_an_undefined_function_warns(cli):
    ran = cli("fit --derive 'a=log(-mean)' --get a", HOURS)
    assert ran.values == [None] and "'a' is undefined" in ran.err


def test_the_interval_of_a_quantile_of_counts_covers(cli):
    line = "simulate -m negative-binomial -p mean=3 -p size=2 -n 100 --trials 200 --seed 1"
    ran = cli(f"{line} --interval wald --derive 'q=quantile(0.9)' --get q.true --get q.coverage")
    assert ran.values[0] == stats.nbinom.ppf(0.9, 2, 0.4) and ran.values[1] > 0.92


def test_a_simulation_does_not_look_for_bias_in_what_is_fixed(cli):
    page = cli("simulate -m binomial --fix trials=10 -n 10 --trials 50 --seed 1").out
    assert "trials · fixed" in page and "ML trials" not in page


def test_conditions_in_python():
    frame = pd.DataFrame({"t": [1.0, 2, 5], "failed": [True, True, False]})
    options = {"columns": "t", "model": "exponential"}
    assert mlfit.fit(frame, censored={"failed": False}, **options).get("rate") == approx(0.25)
    with pytest.raises(mlfit.MlfitError, match="in a column"):
        mlfit.fit(frame, censored=~frame.failed, **options)


def test_several_codes_of_one_column_mean_censored(cli):
    line = "fit -c t -m exponential --censored why=lost --censored why=alive --get rate"
    assert cli(line, "t,why\n1,died\n2,lost\n3,alive\n4,died\n").values == approx([0.2])


def test_the_profile_of_a_quantile_beside_an_edge(fitted):
    result = fitted("fit -m pareto --derive 'q=quantile(0.9)' --interval profile", HOURS)
    x, minimums = np.array(HOURS.split()[1:], float), np.linspace(1, 3, 201)[:, None]
    for end in ends(result["parameters"]["q"]):
        heights = stats.pareto.logpdf(x, np.log(10) / np.log(end / minimums), 0, minimums)
        fall = result["statistics"]["log_likelihood"] - heights.sum(axis=1).max()
        assert 2 * fall == approx(stats.chi2.ppf(0.95, 1), rel=1e-3)


def test_quantiles_beside_an_edge_are_covered(cli):
    line = "simulate -m pareto -n 30 --trials 200 --seed 1 --derive 'a=quantile(0.01)'"
    ran = cli(f"{line} --derive 'b=quantile(0.9)' --get a.coverage --get b.coverage")
    assert min(ran.values) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        "--density exp(-x^n) --start n=1 --truncated 0..",
        "--density exp(-x*aic) --start aic=1 --truncated 0..",
        "--derive runs=2*mean --run C",
        "--let mean=censored*E --start censored=1 --censored NOx>3",
    ],
)
def test_no_parameter_hides_behind_a_statistic(cli, root, options):
    ran = cli(["fit", root / "samples/ethanol.csv", "-c", "NOx", *options.split()])
    assert (ran.status, "statistic" in ran.err) == (2, True)
