"""What is asked of a fit works for every model, and never changes how it is solved."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from sklearn.linear_model import Ridge

import mlfit
from mlfit.catalogue import INTERVAL_METHODS

pytestmark = pytest.mark.usefixtures("folder")

SPEED, IRIS = "samples/morley.csv -c Speed", "samples/iris.csv"
MODELS = {
    "gaussian": f"fit {SPEED}",
    "gamma": f"fit {SPEED} -m gamma",
    "gumbel": f"fit {SPEED} -m gumbel",
    "censored": "fit samples/fans.csv -c hours -m weibull --censored status=0",
    "categorical": f"fit {IRIS} -c Species",
    "multivariate": f"fit {IRIS} -c 1,2 -m multivariate",
    "linear": f"regress {IRIS} -y 1 -x 2,Species",
    "targets": f"regress {IRIS} -y 1,2 -x 3",
    "formula": "regress samples/faithful.csv -y waiting --formula a*eruptions^b --start a=30,b=1",
    "poisson": "regress samples/doctors.csv -y deaths -x age -m poisson --offset log(years)",
    "lda": f"classify {IRIS} -y Species -x 1 -m lda",
    "softmax": f"classify {IRIS} -y Species -x 1 -m softmax",
}


def ends(found, name):
    return [found.get(f"{name}.{end}") for end in ("lower", "upper")]


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(1)
    x, run = random.normal(size=(2, 120)), np.arange(120) // 6
    shared = random.normal(size=20)[run]
    return pd.DataFrame(
        {
            "x": x[0],
            "t": x[1],
            "run": run,
            "a": 1 + 2 * x[0] + x[1] + random.normal(size=120),
            "b": shared - x[0] + random.normal(size=120),
            "label": np.where(shared + random.normal(size=120) > 0.5, "yes", "no"),
        }
    )


@pytest.mark.parametrize("method", INTERVAL_METHODS)
@pytest.mark.parametrize("model", MODELS)
def test_every_model_gets_every_method_around_the_same_estimates(cli, model, method):
    trials = " --trials 60" * (method == "bootstrap")
    ran = cli(f"{MODELS[model]} --interval {method}{trials} -f json")
    if model == "lda" and method in ("profile", "adjusted"):
        assert ran.status == 2
        assert f"--interval {method} cannot go with -m lda" in ran.err
        return
    plain = cli(f"{MODELS[model]} -f json").result["parameters"]
    for name, each in ran.result["parameters"].items():
        assert each["estimate"] == plain[name]["estimate"]
        assert each["lower"] < each["estimate"] < each["upper"]


@pytest.mark.parametrize(
    ("call", "names"),
    [
        ("fit -m markov --interval bootstrap", ["--interval bootstrap", "-m markov"]),
        ("fit -m uniform --run r", ["--run", "uniform"]),
        ("fit --interval wald --run r", ["--interval wald", "--run"]),
        ("regress -y y --ridge 1 --interval wald", ["--ridge", "--interval"]),
        ("regress -y y --ridge 1 -m poisson", ["--ridge", "-m"]),
    ],
)
def test_options_that_cannot_go_together_are_refused_before_any_row_is_read(cli, call, names):
    ran = cli(call, b"\x1f\x8b is no archive")
    assert ran.status == 2
    assert all(name in ran.err for name in names)


def test_a_function_of_shares_has_the_binomial_s_profile(rows):
    found = mlfit.fit(rows, columns="label", derive="odds=p[yes]/p[no]")
    hits, n = (rows.label == "yes").sum(), len(rows)

    def fall(p):
        top = stats.binom.logpmf(hits, n, hits / n)
        return 2 * (top - stats.binom.logpmf(hits, n, p)) - stats.chi2.ppf(0.95, 1)

    shares = np.array([optimize.brentq(fall, hits / n, end) for end in (0.01, 0.99)])
    assert found.get("odds") == pytest.approx(hits / (n - hits))
    assert ends(found, "odds") == pytest.approx(shares / (1 - shares), rel=1e-4)


def test_a_difference_of_two_columns_means_is_the_paired_t(rows):
    found = mlfit.fit(rows, columns="a,b", model="multivariate", derive="gap=mean[a]-mean[b]")
    paired = stats.ttest_rel(rows.a, rows.b).confidence_interval()
    assert found.get("gap.std_error") == pytest.approx(stats.sem(rows.a - rows.b))
    assert ends(found, "gap") == pytest.approx(list(paired), abs=0.01)


def test_a_function_of_penalised_coefficients_has_a_value_and_no_interval(rows):
    found = mlfit.regress(rows, target="a", inputs="x", ridge=30, derive="at=intercept+2*coef[x]")
    expected = Ridge(30).fit(rows[["x"]].to_numpy(), rows.a).predict([[2]])
    assert found.get("at") == pytest.approx(expected[0])
    assert ends(found, "at") == [None, None]


def test_a_function_of_two_targets_coefficients(rows):
    found = mlfit.regress(rows, target="a,b", inputs="x", derive="gap=coef[a,x]-coef[b,x]")
    terms = np.kron([[1, 0], [1, 1]], sm.add_constant(rows.x))
    stacked = sm.OLS(np.r_[rows.b, rows.a], terms).fit()
    assert found.get("gap") == pytest.approx(stacked.params[3])
    assert ends(found, "gap") == pytest.approx(stacked.conf_int()[3], rel=1e-5)


def test_shards_with_an_offset_merge_and_take_a_new_function(rows):
    parts = (
        mlfit.regress(each, target="a", inputs="x", offset="t") for each in (rows[:50], rows[50:])
    )
    found = mlfit.merge(*parts, derive="at=intercept+2*coef[x]")
    whole = sm.OLS(rows.a - rows.t, sm.add_constant(rows.x)).fit()
    assert ends(found, "coef[x]") == pytest.approx(whole.conf_int().loc["x"].tolist())
    assert ends(found, "at") == pytest.approx(whole.t_test([1, 2]).conf_int()[0], rel=1e-5)


@pytest.mark.parametrize(
    ("asked", "name", "values"),
    [
        ({"columns": "label"}, "p[yes]", lambda rows: 1.0 * (rows.label == "yes")),
        ({"columns": "a,b", "model": "multivariate"}, "mean[b]", lambda rows: rows.b),
    ],
)
def test_runs_of_one_size_give_the_error_of_their_means(rows, asked, name, values):
    means = values(rows).groupby(rows.run).mean()
    found = mlfit.fit(rows, run="run", **asked)
    assert found.get(f"{name}.std_error") == pytest.approx(stats.sem(means))


def test_a_class_s_mean_is_bootstrapped_as_scipy_does(rows):
    asked = {"model": "naive", "interval": "bootstrap", "trials": 5000}
    found = mlfit.classify(rows, target="label", inputs="b", **asked)
    own, random = rows.b[rows.label == "yes"], np.random.default_rng(2)
    bca = stats.bootstrap([own], np.mean, random_state=random).confidence_interval
    assert ends(found, "mean[yes,b]") == pytest.approx(list(bca), abs=0.03)


def test_a_group_s_summary_holds_only_its_own_labels(rows):
    stores = rows.assign(item=[f"{run}-{at % 2}" for at, run in enumerate(rows.run)])
    found = mlfit.regress(stores, target="a", inputs="x,item", group_by="run")
    found.save("stores.json")
    own = stores[stores.run == 7]
    expected = sm.OLS(own.a, np.column_stack([np.ones(6), own.x, own.item == "7-1"])).fit()
    assert found.get("coef[item=7-1]")[7] == pytest.approx(expected.params.iloc[2])
    with open("stores.json") as file:
        assert file.read().count('"7-1"') <= 2
