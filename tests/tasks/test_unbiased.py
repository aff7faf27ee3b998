"""The general correction, REML and Firth's penalty, beside formulas that were derived by hand."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special, stats

import mlfit
from mlfit.core.likelihood.skew import Skew

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def random():
    return np.random.default_rng(25)


def write(**columns):
    pd.DataFrame(columns).to_csv("t.csv", index=False)
    return "t.csv"


def fields(cli, line, *names):
    entries = cli(f"{line} --interval wald -f json").result["parameters"].values()
    found = [np.array([each[name] for each in entries if each["std_error"]]) for name in names]
    return found if names[1:] else found[0]


def biases(cli, line):
    return np.subtract(*fields(cli, line, "estimate", "unbiased"))


def by_quadrature(oracle, point, step=3e-4):
    """Of one value: −½ K⁻¹ₐᵣ K⁻¹ₛₜ E[lᵣ (lₛₜ + lₛ lₜ)], by Bartlett's identity."""
    odds = np.linspace(-30, 30, 601)
    weights, x = stats.logistic.pdf(odds) * 0.1, oracle(*point).isf(stats.logistic.sf(odds))
    moves = step * np.eye(len(point))

    def logs(move):
        return oracle(*(point + move)).logpdf(x)

    first = np.array([logs(a) - logs(-a) for a in moves]) / (2 * step)
    second = np.array(
        [[logs(a + b) - logs(a - b) - logs(b - a) + logs(-a - b) for a in moves] for b in moves]
    ) / (4 * step**2)
    inverse = np.linalg.inv(first * weights @ first.T)
    return -0.5 * np.einsum(
        "ar,st,rn,stn,n->a", inverse, inverse, first, second + first[:, None] * first, weights
    )


@pytest.mark.parametrize(
    ("family", "oracle", "true"),
    [
        ("gumbel", stats.gumbel_r, [1, 2]),
        ("logistic", stats.logistic, [1, 2]),
        ("gpd", lambda scale, shape: stats.genpareto(shape, scale=scale), [2, 0.6]),
        (
            "gev",
            lambda location, scale, shape: stats.genextreme(-shape, location, scale),
            [1, 2, 0.3],
        ),
        ("student-t", lambda location, scale, df: stats.t(df, location, scale), [1, 2, 2]),
    ],
)
def test_a_family_needs_no_formula_of_its_own(cli, random, family, oracle, true):
    line = f"fit {write(x=oracle(*true).rvs(200, random))} -m {family}"
    wanted = by_quadrature(oracle, fields(cli, line, "estimate")) / 200
    assert biases(cli, line) == approx(wanted, rel=0.01, abs=1e-5)


@pytest.mark.parametrize(
    ("family", "start"), [("gamma", "shape=2"), ("weibull", "shape=2"), ("beta", "alpha=2")]
)
def test_the_general_correction_is_each_one_derived_by_hand(cli, random, family, start):
    line = f"fit {write(x=random.beta(2, 5, 30))} -m {family}"
    assert biases(cli, f"{line} --start {start}") == approx(biases(cli, line), rel=3e-3, abs=1e-6)


def test_a_short_tailed_gpd_is_corrected_as_at_a_shape_of_0(cli, random):
    line = f"fit {write(x=stats.genpareto(-0.3).rvs(100, random))} -m gpd"
    scale, shape = fields(cli, line, "estimate")
    assert shape < 0
    assert biases(cli, line) == approx([0.03 * scale, -0.03], rel=0.03)


@pytest.mark.parametrize(("n", "rel"), [(60, 1e-3), (3_000, 0.02), (50_000, 0.1)])
@pytest.mark.parametrize("family", ["binomial", "poisson", "softmax"])
def test_a_canonical_link_has_cordeiro_and_mccullagh_s_bias(cli, random, family, n, rel):
    x = random.normal(size=(n, 2))
    is_count, linear = family == "poisson", x @ [1, -0.5] - 0.5
    y = random.poisson(np.exp(linear)) if is_count else random.binomial(1, special.expit(linear))
    terms = sm.add_constant(x)
    mean = sm.GLM(y, terms, sm.families.Poisson() if is_count else sm.families.Binomial()).fit().mu
    variance, skew = (mean, 1) if is_count else (mean * (1 - mean), 1 - 2 * mean)
    inverse = np.linalg.inv(terms.T * variance @ terms)
    wanted = -inverse @ terms.T @ (variance * skew * (terms @ inverse * terms).sum(axis=1)) / 2
    command = "classify" if family == "softmax" else "regress"
    line = f"{command} {write(a=x[:, 0], b=x[:, 1], y=y)} -y y -m {family}"
    assert biases(cli, line) == approx(wanted, abs=rel * np.abs(wanted).max())


def test_three_classes_have_the_bias_of_their_log_odds(cli):
    counts = np.array([[9, 5, 14], [6, 12, 4]])
    rows = write(x=np.repeat([0, 1], 3), y=list("abc") * 2, n=counts.ravel())
    each = (1 / counts[:, :1] - 1 / counts[:, 1:]) / 2
    wanted = np.transpose([each[0], each[1] - each[0]]).ravel()
    assert biases(cli, f"classify {rows} -y y -w n -m softmax") == approx(wanted)


def test_a_curve_has_box_s_bias(cli, random):
    x = np.linspace(0, 3, 15)
    line = f"regress {write(x=x, y=2 * np.exp(-x) + random.normal(0, 0.2, 15))} -y y"
    line += " --formula 'a*exp(-b*x)' --start a=1,b=1"
    a, b, variance = fields(cli, line, "estimate")
    slopes, bends = (
        np.exp(-b * x) * [1 + 0 * x, -a * x],
        np.exp(-b * x) * [[0 * x, -x], [-x, a * x * x]],
    )
    inverse = np.linalg.inv(slopes @ slopes.T)
    wanted = -variance / 2 * inverse @ slopes @ np.einsum("ij,ijn->n", inverse, bends)
    assert biases(cli, line)[:2] == approx(wanted, rel=5e-3)


def test_a_typed_density_and_truncated_rows_are_corrected(cli, random):
    write(x=2 + random.exponential(3, 25))
    for line in ("--density 'exp(-r*x)' --start r=1", "-m exponential"):
        line = f"fit t.csv --truncated 2.. {line}"
        assert biases(cli, line) == approx(fields(cli, line, "estimate") / 25, rel=3e-3)


def test_censored_lifetimes_lose_most_of_their_bias(random):
    rows = pd.DataFrame(
        {"t": np.minimum(random.weibull(2, 40_000), 1), "g": np.arange(40_000) // 20}
    )
    found = mlfit.fit(
        rows, columns="t", model="weibull", censored="t>=1", group_by="g", interval="wald"
    ).to_frame()
    before, after = found[found.name == "shape"][["estimate", "unbiased"]].mean() - 2
    assert abs(after) < 0.3 * before


@pytest.mark.parametrize("n", [14, 45_000])
def test_reml_maximises_the_restricted_likelihood(cli, random, n):
    x, known = random.normal(size=n), random.uniform(0.1, 2, n)
    y, terms = x + random.normal(0, np.sqrt(known + 1.5)), sm.add_constant(x)

    def slope(between):
        weights = 1 / (known + between)
        leverages = weights * (terms @ np.linalg.inv(terms.T * weights @ terms) * terms).sum(axis=1)
        return (
            weights * (weights * sm.WLS(y, terms, weights).fit().resid ** 2 - 1 + leverages)
        ).sum()

    line = f"regress {write(x=x, y=y, v=known)} -y y -x x --let 'variance=v+tau2' --start tau2=1"
    estimates, found, how = fields(cli, line, "estimate", "unbiased", "correction")
    wanted = optimize.brentq(slope, 0, 10)
    assert found[2] - estimates[2] == approx(wanted - estimates[2], rel=1e-5 if n < 100 else 0.05)
    assert list(how) == ["not-needed", "not-needed", "reml"]


def test_a_lognormal_regression_divides_by_its_degrees_of_freedom(cli, random):
    x, y = random.normal(size=(2, 9))
    found, how = fields(
        cli, f"regress {write(x=x, y=np.exp(y))} -y y -m lognormal", "unbiased", "correction"
    )
    assert (found[2], how[2]) == (approx(sm.OLS(y, sm.add_constant(x)).fit().scale), "exact")


def test_a_derived_quantity_is_corrected_whatever_the_interval(cli, random):
    x = random.normal(3, 1, 20)
    line = f"fit {write(x=x)} --derive 'sd=sqrt(variance)' --derive 'square=mean^2'"
    line += " --derive 'twice=2*mean' --get sd.unbiased --get square.unbiased --get twice.unbiased"
    c4 = (2 / 19) ** 0.5 * special.gamma(10) / special.gamma(9.5)
    wanted = [x.std(ddof=1) / c4, x.mean() ** 2 - stats.sem(x) ** 2, 2 * x.mean()]
    for method in ("auto", "bootstrap"):
        assert cli(f"{line} --interval {method}").values == approx(wanted, rel=2e-4)


def test_a_derived_quantity_is_corrected_where_its_parts_have_large_biases_that_cancel(cli):
    line = "fit samples/fans.csv -c hours -m weibull --censored status=0 --derive b=quantile(0.1)"
    estimate, unbiased = cli(f"{line} --get b --get b.unbiased").values
    assert 0.9 * estimate < unbiased < estimate


@pytest.mark.parametrize(
    ("line", "rows", "why"),
    [
        ("fit -m student-t --get scale.unbiased", "1\n2\n3\n4\n5\n", "boundary"),
        (
            "regress -y y -m laplace --get scale.unbiased",
            "x,y\n1,2\n2,5\n3,4\n4,9\n5,8\n",
            "corners",
        ),
        ("fit --derive r=1/mean --get r.unbiased", "-1\n2\n-3\n2.5\n", "bends"),
        (
            "regress -y y -m binomial --get coef[x].unbiased",
            "x,y\n-9,0\n-5,0\n-3,0\n0.1,0\n-0.1,1\n3,1\n5,1\n9,1\n",
            "few rows",
        ),
    ],
)
def test_where_the_expansion_fails_it_is_null_and_a_note_says_why(cli, line, rows, why):
    ran = cli(line, rows)
    assert (ran.values, why in ran.err) == ([None], True)


def test_it_costs_nothing_unless_it_is_asked_for(cli, monkeypatch):
    monkeypatch.setattr(Skew, "pulls", None)
    line = "fit samples/portpirie.csv -c SeaLevel -m gumbel --get scale"
    assert cli(f"{line}.lower").status == 0
    with pytest.raises(TypeError):
        cli(f"{line}.unbiased")


def test_jeffreys_prior_maximises_firth_s_likelihood(cli, random):
    x = np.sort(random.normal(size=16))
    y, terms = 1 * (x > 0), sm.add_constant(x)
    assert "--prior jeffreys" in cli(f"regress {write(x=x, y=y)} -y y -m binomial").err

    def loss(at):
        p = special.expit(terms @ at)
        return (
            -stats.bernoulli.logpmf(y, p).sum()
            - np.linalg.slogdet(terms.T * (p * (1 - p)) @ terms)[1] / 2
        )

    best = optimize.minimize(loss, [0.0, 1.0], method="Nelder-Mead", tol=1e-12)
    result = cli("regress t.csv -y y -m binomial --prior jeffreys --save m.json -f json").result
    intercept, slope, _ = result["parameters"].values()
    assert [intercept["estimate"], slope["estimate"]] == approx(best.x, rel=1e-5)
    for at, fall in (
        (slope["lower"], 3.8415),
        (slope["upper"], 3.8415),
        (0, stats.chi2.isf(slope["p_value"], 1)),
    ):
        held = optimize.minimize_scalar(lambda other, at=at: loss([other, at]))
        assert 2 * (held.fun - best.fun) == approx(fall, rel=1e-3)
    assert result["statistics"]["aic"] is None
    assert float(cli("predict m.json", "x\n0\n").rows[0]["predicted"]) == approx(
        special.expit(best.x[0]), rel=1e-4
    )


def test_jeffreys_prior_adds_a_half_to_each_count(cli):
    assert cli("fit -m binomial --prior jeffreys --get p", "0\n" * 9).values == approx([0.05])
    assert cli("fit -m poisson --prior jeffreys --get rate", "0\n" * 5).values == approx([0.1])
    line = "regress -y y -m poisson --prior jeffreys --get intercept --get coef[g=b]"
    assert np.exp(np.cumsum(cli(line, "g,y\na,3\na,4\nb,0\nb,0\n").values)) == approx([3.75, 0.25])


@pytest.mark.parametrize(
    "other", ["-m gamma", "-m poisson --truncated 1..", "-m poisson --interval robust"]
)
def test_jeffreys_prior_is_refused_where_it_is_not_firth_s(cli, other):
    ran = cli(f"regress -y y --prior jeffreys {other}", "x,y\n1,2\n2,3\n3,3\n")
    assert (ran.status, "--prior jeffreys" in ran.err) == (2, True)


def test_a_regression_is_simulated_on_its_own_inputs(cli, random):
    write(
        x=random.normal(size=24), g=list("ab") * 12, y=random.gamma(3, 1, 24), s=np.arange(24) // 12
    )
    cli("regress t.csv -y y -x x,g -g s --save line.json")
    for result in cli(
        "simulate --from line.json t.csv --trials 4000 --seed 1 -p variance=2 -f json"
    ).results:
        variance = result["parameters"]["variance"]
        assert (result["n"], variance["ml"]["theory"]) == (12, approx(1.5))
        assert (variance["ml"]["mean"], variance["unbiased"]["mean"]) == approx((1.5, 2), rel=0.03)
    cli("regress t.csv -y y -x x,g -m gamma --save gamma.json")
    found = mlfit.simulate("t.csv", from_="gamma.json", trials=500, seed=1, interval="wald")
    assert abs(found.get("shape.unbiased.bias")) < 0.25 * found.get("shape.ml.bias")
    assert "bias after" in repr(found)
    assert (
        "corrected"
        in cli("simulate --from gamma.json t.csv --trials 20 --interval wald --plot -").out
    )
    assert len(cli("simulate --from gamma.json t.csv --trials 5 --each").rows) == 5


@pytest.mark.parametrize(
    ("line", "status", "says"),
    [
        ("--from m.json", 2, "FILE"),
        ("t.csv", 2, "--from"),
        ("--from m.json t.csv -n 5", 2, "-n"),
        ("--from m.json -", 3, "g=b"),
        ("--from m.json t.csv -p slope=1", 2, "slope"),
    ],
)
def test_what_cannot_be_simulated_says_why(cli, line, status, says):
    cli(f"regress {write(g=list('aabbcc'), y=[1, 2, 4, 3, 7, 9])} -y y --save m.json")
    ran = cli(f"simulate {line}", "g\na\na\nc\nc\n")
    assert (ran.status, says in ran.err) == (status, True)
