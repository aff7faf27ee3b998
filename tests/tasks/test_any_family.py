"""`regress -m`, against statsmodels and SciPy."""

import shlex

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import linalg, stats

import mlfit
from mlfit.core.data.design_matrix import Design
from mlfit.core.solvers.regression import median

LOG = sm.families.links.Log()
# Each family in SciPy's terms, from the linear predictor and the other parameters.
FAMILIES = {
    "gaussian": (lambda at, v: stats.norm(at, v**0.5), [1]),
    "exponential": (lambda at: stats.expon(0, np.exp(at)), []),
    "poisson": (lambda at: stats.poisson(np.exp(at)), []),
    "lognormal": (lambda at, v: stats.lognorm(v**0.5, 0, np.exp(at)), [0.4]),
    "gamma": (lambda at, a: stats.gamma(a, 0, np.exp(at) / a), [3]),
    "weibull": (lambda at, a: stats.weibull_min(a, 0, np.exp(at)), [1.7]),
    "student-t --fix df=3": (lambda at, s, df: stats.t(df, at, s), [1, 3]),
    "negative-binomial": (lambda at, s: stats.nbinom(s, s / (s + np.exp(at))), [3]),
    "binomial --fix trials=20": (lambda at, n: stats.binom(n, stats.logistic.cdf(at)), [20]),
    "logistic": (stats.logistic, [1]),
    "loglogistic": (lambda at, a: stats.fisk(a, 0, np.exp(at)), [3]),
    "gumbel": (stats.gumbel_r, [1]),
    "gev": (lambda at, s, c: stats.genextreme(-c, at, s), [1, 0.1]),
    "gpd": (lambda at, m, c: stats.genpareto(c, m, np.exp(at)), [0, 0.2]),
}
LINKS = {
    "gaussian": lambda at: sm.families.Gaussian(),
    "poisson": lambda at: sm.families.Poisson(),
    "exponential": lambda at: sm.families.Gamma(LOG),
    "gamma": lambda at: sm.families.Gamma(LOG),
    "negative-binomial": lambda at: sm.families.NegativeBinomial(alpha=1 / at[-1]),
    "binomial --fix trials=20": lambda at: sm.families.Binomial(),
}
TERMS = "-y y -x x,g,x:g --offset o"
LINE = "x,y\n1,2\n2,4\n3,6\n"


@pytest.fixture
def drawn(write, random):
    """Writes rows of a family, and gives them with their design and offset."""

    def draw(family, n=120):
        (of, others), x, g = FAMILIES[family], random.normal(size=n), np.arange(n) % 2
        design, offset = np.column_stack([np.ones(n), x, g, x * g]), random.random(n)
        y = of(design @ [0.5, 0.4, 0.5, -0.2] + offset, *others).rvs(random_state=random)
        write(x=x, g=np.array(["a", "b"])[g], o=offset, y=y, run=np.arange(n) // 10)
        return y, design, offset

    return draw


def column(result, field="estimate"):
    return np.array([each.get(field) for each in result["parameters"].values()], float)


@pytest.mark.parametrize("family", LINKS)
def test_each_link_against_statsmodels(fitted, drawn, family):
    y, design, offset = drawn(family)
    result = fitted(f"regress t.csv {TERMS} -m {family} --interval wald")
    y = np.column_stack([y, 20 - y]) if "trials" in family else y
    model = sm.GLM(y, design, LINKS[family](column(result)), offset=offset)
    scale = {"gaussian": None, "gamma": 1 / column(result)[-1]}.get(family, 1.0)
    wanted = model.fit(tol=1e-13, scale=scale)
    assert column(result)[:4] == approx(wanted.params, abs=1e-6)
    covariance = np.linalg.inv(-model.hessian(wanted.params, wanted.scale, observed=True))
    within = 1e-3 if family == "negative-binomial" else 1e-6  # there, the size is taken as known
    assert column(result, "std_error")[:4] == approx(np.diag(covariance) ** 0.5, rel=within)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_robust_errors_and_runs_are_bell_and_mccaffrey_s(fitted, drawn, family):
    y, design, offset = drawn(family)
    model, line = sm.GLM(y, design, LINKS[family](()), offset=offset), f"{TERMS} -m {family}"
    own = model.fit(tol=1e-13)
    root = np.sqrt(own.mu if family == "poisson" else np.ones(len(y)))
    x, e = design * root[:, None], np.asarray(own.resid_pearson)
    levers = np.linalg.pinv(x)
    room = np.eye(len(y)) - x @ levers
    for option, size in ("--interval robust", 1), ("--run run", 10):
        units = np.arange(len(y)).reshape(-1, size)
        undone = [levers[:, at] @ linalg.inv(linalg.sqrtm(room[np.ix_(at, at)])) for at in units]
        errors = np.linalg.norm(
            [each @ e[at] for each, at in zip(undone, units, strict=True)], axis=0
        )
        pulls = np.array([each @ room[at] for each, at in zip(undone, units, strict=True)])
        forms = np.einsum("gjn,hjn->jgh", pulls, pulls)
        df = np.trace(forms, axis1=1, axis2=2) ** 2 / (forms**2).sum(axis=(1, 2))
        result = fitted(f"regress t.csv {line} {option}")
        assert column(result, "upper")[:4] == approx(own.params + stats.t.isf(0.025, df) * errors)
        assert column(result, "p_value")[:4] == approx(
            2 * stats.t.sf(abs(own.params) / errors, df), rel=1e-4
        )


@pytest.mark.parametrize("family", FAMILIES)
def test_censored_rows_and_the_saved_model(cli, fitted, drawn, family):
    y, design, offset = drawn(family)
    limit = np.sort(y)[100]
    pd.read_csv("t.csv").assign(y=np.minimum(y, limit)).to_csv("t.csv", index=False)

    def model(at):
        return FAMILIES[family][0](design @ at[:4] + offset, *at[4:])

    def log_likelihood(at):
        step = hasattr(own := model(at), "pmf")
        exact = (own.logpmf if step else own.logpdf)(y)
        return np.where(y < limit, exact, own.logsf(limit - step)).sum()

    options = f"-m {family} --censored 'y>={limit}' --interval wald --save m.json"
    result = fitted(f"regress t.csv {TERMS} {options}")
    top = log_likelihood(at := column(result))
    assert result["statistics"]["log_likelihood"] == approx(top, rel=1e-10)
    for move in np.diag(1e-3 * np.nan_to_num(column(result, "std_error"))):
        assert max(log_likelihood(at + move), log_likelihood(at - move)) <= top + 1e-10
    assert cli("score m.json t.csv --get loss").values == approx([-top])
    rows = pd.DataFrame(cli("predict m.json t.csv").rows)
    assert rows.predicted.astype(float).tolist() == approx(model(at).mean())
    reached = model(at).cdf(rows.upper.astype(float))
    assert 0.975 <= reached.min() <= np.median(reached) < 0.995


@pytest.mark.parametrize(
    "options", ["--interval robust", "--run run", "--censored 'y>99'", "--truncated ..99"]
)
def test_a_line_predicts_whatever_its_options(cli, drawn, options):
    y, design, _ = drawn("gaussian")
    assert cli(f"regress t.csv -y y -x x {options} --save m.json").status == 0
    (row,) = cli("predict m.json", "x\n2\n").rows
    assert float(row["predicted"]) == approx(np.polyval(np.polyfit(design[:, 1], y, 1), 2))


def test_an_exact_line_is_read_backwards(cli, folder):
    line = "regress -y y --derive 'at=(5-intercept)/coef[x]' --save m.json"
    ran = cli(f"{line} --get intercept --get variance --get at", LINE)
    assert ran.values == approx([0, 0, 2.5], abs=0, rel=1e-14) and "every row" in ran.err
    assert float(cli("predict m.json", "x\n5\n").rows[0]["upper"]) == approx(10)


@pytest.mark.parametrize("options", ["", "-m gamma", "-m gamma --interval robust"])
def test_a_derived_error_survives_timestamps(cli, write, random, options):
    x = np.arange(30.0)
    y, found = 20 + x + random.normal(size=30), []
    for origin in (0, 1.7e9):
        write(x=origin + x, y=y)
        derive = f"--derive 'at=intercept+coef[x]*{origin + 10}'"
        found += cli(f"regress t.csv -y y {options} {derive} --get at.std_error").values
    assert found[1] == approx(found[0], rel=1e-3)


def test_a_change_point(cli, write, random):
    t = np.arange(40)
    y = 5 + 3 * (t > 12) + random.normal(size=40)
    write(t=t, y=y)
    line = "regress t.csv -y y --formula 'a+b*(t>k)' --start a=1,b=1,k=30"
    k, *found = cli(f"{line} --get k --get a --get a.std_error").values
    sse = 13 * y[:13].var() + 27 * y[13:].var()
    assert 12 <= k < 13 and found == approx([y[:13].mean(), (sse / 37 / 13) ** 0.5])


def test_a_rate_for_each_group(cli):
    rows = "site,years,y\na,1,2\na,3,4\nb,2,1\nb,2,7\n"
    ran = cli("regress -y y -m poisson --offset 'log(years)' -g site --get intercept", rows)
    assert ran.values == approx(np.log([1.5, 2]))


def test_a_group_that_lacks_a_named_term_fails_alone(cli):
    rows = "site,g,y\n1,a,2\n1,b,6\n2,a,3\n2,a,4\n"
    line = "regress -y y -m poisson -g site --get ratio --derive"
    ran = cli(f"{line} 'ratio=exp(coef[g=b])'", rows)
    assert ran.status == 3 and "site=2" in ran.err and float(ran.out.split()[0]) == approx(3)
    assert cli(f"{line} 'ratio=exp(coef[g=c])'", rows).status == 2


def test_a_saturated_fit_is_not_overdispersed(cli):
    assert cli("regress -y y -m poisson", "x,y\n1,2\n2,4\n").err == ""


def test_the_advice_for_a_target_of_labels(cli):
    rows = "g,got it\na,no\na,yes\nb,no\nb,yes\nb,yes\n"
    ran = cli("regress -y 'got it' -m binomial", rows)
    advice = shlex.split(ran.err[ran.err.index("-y ") :])[:2]
    again = cli(["regress", *advice, "-m", "binomial", "--get", "coef[g=b]"], rows)
    assert ran.status == 3 and again.values == approx([np.log(2)])


@pytest.mark.parametrize(
    ("rows", "options", "status", "words"),
    [
        ("x,y 1,0 2,0 3,1 4,1", "-m binomial", 3, ["coef[x]", "separate", "--prior"]),
        ("g,y a,0 a,0 b,1 b,3", "-m negative-binomial", 3, ["g=a", "all 0"]),
        ("x,z,y 1,2,1 2,4,3 3,6,2 4,8,7", "-m poisson", 3, ["'z'", "'x'"]),
        ("x,y 1,1 2,-1 3,2", "-m gamma", 3, ["line 3", "-1"]),
        ("x,y 1,1 2,3 3,2", "-m beta", 2, ["beta"]),
        ("x,y 1,1 2,3 3,2", "-x x --let variance=v*mean --start v=1,mean=1", 2, ["'mean'"]),
    ],
)
def test_faults_are_named(cli, rows, options, status, words):
    ran = cli(f"regress -y y {options}", rows.replace(" ", "\n"))
    assert ran.status == status and all(word in ran.err for word in words), ran.err


def test_an_offset_in_python_is_a_formula():
    frame = pd.DataFrame({"t": [1.0, 3], "y": [2, 4]})
    with pytest.raises(mlfit.MlfitError, match="offset= takes text"):
        mlfit.regress(frame, target="y", model="poisson", offset=np.log(frame.t))


@pytest.mark.parametrize("options", ["-m poisson -x x,g", "-m negative-binomial -x x,g,x:g"])
def test_sparse_terms_change_nothing(fitted, write, random, monkeypatch, options):
    x, g = random.normal(size=1200), np.arange(1200) % 30
    write(x=x, g=[f"g{each}" for each in g], y=random.poisson(random.gamma(9, np.exp(x / 3))))
    line = f"regress t.csv -y y {options} --interval wald"
    monkeypatch.setattr(Design, "is_sparse", True)
    sparse = fitted(line)
    monkeypatch.setattr(Design, "is_sparse", False)
    dense = fitted(line)
    for field in ("estimate", "unbiased", "std_error"):
        assert column(sparse, field) == approx(column(dense, field), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("digits", [0, 6])
def test_a_median_regression_of_many_rows_is_exact(random, monkeypatch, digits):
    x = random.lognormal(size=4000).round(digits)
    terms = np.array([np.ones(4000), x, np.arange(4000) % 997 == 1])
    y, weights = (x + random.standard_t(2, 4000)).round(digits), random.integers(1, 4, 4000)
    whole = median.least_absolute(terms, y, weights)
    monkeypatch.setattr(median, "_FEW_ROWS", 100)
    sums = [
        np.abs(y - each @ terms) @ weights
        for each in (whole, median.least_absolute(terms, y, weights))
    ]
    assert sums[1] == approx(sums[0], rel=1e-9)
