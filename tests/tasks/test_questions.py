"""Baselines, whole terms, ratios, --at and predictions, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

import mlfit

pytestmark = pytest.mark.usefixtures("folder")

GLMS = {
    "poisson": ("count", sm.families.Poisson()),
    "binomial": ("hit", sm.families.Binomial()),
    "gamma": ("amount", sm.families.Gamma(sm.families.links.Log())),
}


@pytest.fixture
def rows(folder):
    """Unbalanced, with effects of every input."""
    random, n = np.random.default_rng(26), 120
    rows = pd.DataFrame({"a": random.choice(list("pqr"), n, p=[0.5, 0.3, 0.2])})
    rows = rows.assign(b=random.choice(["u", "v"], n), x=random.normal(2, 1, n).round(3))
    rows["z"] = random.normal(size=n).round(3)
    linear = 0.3 * rows.x + 0.4 * (rows.a == "q") - 0.3 * (rows.b == "v")
    rows = rows.assign(y=linear + random.normal(size=n), count=random.poisson(np.exp(linear)))
    rows["hit"] = random.binomial(1, 1 / (1 + np.exp(0.5 - linear)))
    rows["amount"], rows["t"] = random.gamma(4, np.exp(linear) / 4), random.uniform(1, 2, n)
    rows.to_csv("t.csv", index=False)
    return rows


def fitted(cli, options):
    ran = cli(f"regress t.csv {options} -f json")
    assert ran.status == 0, ran.err
    return ran.result


@pytest.mark.parametrize("inputs", ["a,b,x", "a,b,a:b", "a,x,b,a:x", "x,z,x:z"])
def test_terms_have_the_f_tests_of_type_two(cli, rows, inputs):
    table = sm.stats.anova_lm(smf.ols(f"y ~ {inputs.replace(',', '+')}", rows).fit(), typ=2)
    for method in "model", "adjusted":
        found = fitted(cli, f"-y y -x {inputs} --interval {method}")["statistics"]
        for term in inputs.split(","):
            assert found[f"term_df[{term}]"] == table.df[term]
            assert found[f"term_p_value[{term}]"] == approx(table["PR(>F)"][term], rel=1e-4)


def test_a_lognormal_and_a_power_are_tested_as_least_squares_would(cli, rows):
    whole = smf.ols("np.log(amount) ~ a + x + I(x**2)", rows).fit()
    found = fitted(cli, "-y amount -x a,x --degree 2 -m lognormal --interval model")["statistics"]
    for term, rest in ("a", "x + I(x**2)"), ("x", "a"):
        p_value = whole.compare_f_test(smf.ols(f"np.log(amount) ~ {rest}", rows).fit())[1]
        assert found[f"term_p_value[{term}]"] == approx(p_value, rel=1e-5)


@pytest.mark.parametrize("name", ["poisson", "binomial"])
def test_a_term_of_counts_has_its_likelihood_ratio(cli, rows, name):
    target, family = GLMS[name]
    found = fitted(cli, f"-y {target} -x a,b,x,a:b -m {name} --interval model")["statistics"]
    for term, more, less in [
        ("a", "a+b+x", "b+x"),
        ("a:b", "a*b+x", "a+b+x"),
        ("x", "a*b+x", "a*b"),
    ]:
        large, small = (smf.glm(f"{target} ~ {e}", rows, family=family).fit() for e in (more, less))
        p_value = stats.chi2.sf(small.deviance - large.deviance, large.df_model - small.df_model)
        assert found[f"term_p_value[{term}]"] == approx(p_value, rel=1e-4)


def test_a_terms_test_is_widened_as_its_coefficients_are():
    random = np.random.default_rng(1)
    g, a = np.indices((400, 60)).reshape(2, -1)
    rows = pd.DataFrame({"g": g, "a": a % 3, "y": random.poisson(random.gamma(5, 4, len(g)))})
    for method, low, high in ("auto", 0.025, 0.085), ("model", 0.4, 1):
        found = mlfit.regress(
            rows, target="y", inputs="label(a)", model="poisson", group_by="g", interval=method
        )
        assert low < np.mean(np.array(found.get("term_p_value[label(a)]")) < 0.05) < high


def test_other_intervals_test_a_term_by_their_own_covariance(cli, rows):
    peer = smf.glm("count ~ a + x", rows, family=sm.families.Poisson()).fit()
    found = fitted(cli, "-y count -x a,x -m poisson --interval wald")["statistics"]
    assert found["term_p_value[a]"] == approx(
        peer.wald_test(np.eye(4)[1:3], scalar=True).pvalue, 1e-4
    )
    peer = (
        smf.ols("y ~ a + x", rows).fit(cov_type="HC2").wald_test(np.eye(4)[1:3], scalar=True).pvalue
    )
    assert (
        peer
        < fitted(cli, "-y y -x a,x --interval robust")["statistics"]["term_p_value[a]"]
        < peer + 0.03
    )


def test_a_term_between_labels_is_tested_on_them(cli):
    random = np.random.default_rng(2)
    means = pd.DataFrame({"s": range(9), "a": list("pqr") * 3, "y": 2 * random.normal(size=9)})
    rows = pd.concat([means.assign(y=means.y + each) for each in (-0.3, 0.1, 0.2)])
    rows.to_csv("t.csv", index=False)
    found = fitted(cli, "-y y -x a --random s")["statistics"]["term_p_value[a]"]
    assert found == approx(smf.ols("y ~ a", means).fit().f_pvalue, rel=1e-4)


def test_what_is_not_asked_for_is_not_worked_out(cli, rows, monkeypatch):
    for name in "inference.profiles.falls_without", "solvers.regression.solver._misfits":
        monkeypatch.setattr(f"mlfit.core.{name}", lambda *_: pytest.fail("it was worked out"))
    assert (
        cli(
            "regress t.csv -y count -x a -m poisson --get coef[a=q].p_value --get term_df[a]"
        ).values[1]
        == 2
    )


@pytest.mark.parametrize("name", GLMS)
def test_deviance_dispersion_and_ratios_are_glms(cli, rows, name):
    target, family = GLMS[name]
    peer = smf.glm(f"{target} ~ a + x", rows, family=family, offset=np.log(rows.t)).fit(tol=1e-12)
    found = fitted(cli, f"-y {target} -x a,x -m {name} --offset 'log(t)'")
    assert found["statistics"]["deviance"] == approx(peer.deviance)
    assert found["statistics"]["dispersion"] == approx(peer.pearson_chi2 / peer.df_resid)
    own = found["parameters"]["coef[x]"]
    assert own["ratio"] == approx(np.exp(peer.params["x"]))
    assert [own["ratio_lower"], own["ratio_upper"]] == approx(np.exp([own["lower"], own["upper"]]))
    assert "ratio" not in fitted(cli, "-y y -x x")["parameters"]["coef[x]"]


def test_a_negative_binomials_deviance_is_at_its_size(cli, rows):
    rows.assign(count=rows["count"] ** 2).to_csv("t.csv", index=False)
    found = fitted(cli, "-y count -x x -m negative-binomial")
    family = sm.families.NegativeBinomial(alpha=1 / found["parameters"]["size"]["estimate"])
    peer = smf.glm("I(count**2) ~ x", rows, family=family).fit(tol=1e-12)
    assert found["statistics"]["deviance"] == approx(peer.deviance)
    assert found["statistics"]["dispersion"] == approx(peer.pearson_chi2 / peer.df_resid)


@pytest.mark.parametrize(
    "options", ["-y y", "-y count -m poisson", "-y y --random b", "-y y --ridge 1e-9"]
)
def test_a_baseline_changes_only_what_labels_are_measured_against(cli, rows, options):
    usual = fitted(cli, f"{options} -x a,x --save usual.json")["parameters"]
    own = fitted(cli, f"{options} -x a,x --baseline A=R --save own.json")["parameters"]
    assert list(own)[1:3] == ["coef[a=p]", "coef[a=q]"]
    assert own["coef[a=p]"]["estimate"] == approx(-usual["coef[a=r]"]["estimate"], rel=1e-5)
    a, b = (
        pd.DataFrame(cli(f"predict {e}.json t.csv").rows).predicted.astype(float)
        for e in ("usual", "own")
    )
    assert a.to_numpy() == approx(b.to_numpy(), abs=1e-6)


def test_a_baseline_survives_a_merge_and_serves_a_softmax(cli, rows):
    rows[:60].to_csv("s.csv", index=False)
    cli("regress s.csv -y y -x a,x --baseline a=r --save 1.json")
    rows[60:].to_csv("s.csv", index=False)
    cli("regress s.csv -y y -x a,x --baseline a=r --save 2.json")
    whole = cli(
        "regress t.csv -y y -x a,x --baseline a=r --get coef[a=p] --get term_p_value[x]"
    ).values
    assert cli("merge 1.json 2.json --get coef[a=p] --get term_p_value[x]").values == approx(whole)
    softmax = cli(
        "classify t.csv -y hit -x a -m softmax --baseline hit=1,a=q --get 'coef[0,a=p].ratio'"
    )
    assert softmax.values == approx(
        cli("regress t.csv -y hit -x a -m binomial --get coef[a=q].ratio").values
    )


def test_the_mean_at_some_inputs_has_the_t_interval(cli, rows):
    peer = smf.ols("y ~ a * x + np.log(t)", rows).fit()
    wanted = (
        peer.get_prediction(pd.DataFrame({"a": ["r"], "x": 4, "t": 1.5})).summary_frame().iloc[0]
    )
    for at in "a=r,x=4 --at t=1.5", f"a=R --at x=4e0 --at 'log(t)={np.log(1.5)}'":
        own = fitted(cli, f"-y y -x 'a,x,a:x,log(t)' --interval model --at {at}")["parameters"][
            "predicted"
        ]
        assert [own[e] for e in ("estimate", "std_error", "lower", "upper")] == approx(
            list(wanted[:4]), 1e-5
        )
        assert own["unbiased"] == approx(own["estimate"])


def test_a_mean_and_a_quantile_at_some_inputs_are_those_of_the_fit_centred_there(cli, rows):
    line = "-y amount -m weibull --censored 'amount>5' --interval model"
    derived = "--derive 'b10=quantile(0.1)' --save m.json"
    own = fitted(cli, f"{line} -x x --at x=4 {derived}")["parameters"]
    by_hand = "--derive 'b10=exp(intercept)*(-log(0.9))^(1/shape)'"
    by_hand += " --derive 'mean=exp(intercept+lgamma(1+1/shape))'"
    centred = fitted(cli, f"{line} -x x-4 {by_hand}")["parameters"]
    for field in "estimate", "unbiased", "std_error", "lower", "upper":
        assert own["b10"][field] == approx(centred["b10"][field], rel=1e-4)
        assert own["predicted"][field] == approx(centred["mean"][field], rel=1e-4)
    assert cli("show m.json --derive 'again=quantile(0.1)' --get again").values == approx(
        [own["b10"]["estimate"]]
    )
    predicted = cli("predict m.json", "x\n4\n").rows[0]
    reach = np.log(float(predicted["mean_upper"]) / float(predicted["predicted"]))
    error = own["predicted"]["std_error"] / own["predicted"]["estimate"]
    assert reach == approx(stats.t.ppf(0.975, 118) * error * (120 / 118) ** 0.5, rel=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        "-y count -x a -m poisson --offset 'log(t)' --at a=q,t=2",
        "-y count -x a -m zi-poisson --at a=q",
        "-y y -x a,x --random 'x|b' --at a=q,x=2",
        "-y amount --formula 'c*exp(k*x)' --start c=1,k=0.1 --at x=2",
        "-y y -x x --truncated -9..9 --at x=2",
        "-y hit -x \"a=='q'\" -m binomial --at a=q",
    ],
)
def test_at_gives_what_predict_does_for_a_new_label(cli, rows, options):
    own = fitted(cli, f"{options} --save m.json")["parameters"]["predicted"]
    found = cli("predict m.json", "a,b,x,t\nq,new,2,2\n").rows[0]
    assert float(found["predicted"]) == approx(
        own["unbiased" if "random" in options else "estimate"]
    )
    if "random" not in options:
        assert [float(found[f"mean_{e}"]) for e in ("lower", "upper")] == approx(
            [own["lower"], own["upper"]], 0.03
        )


def test_what_is_predicted_at_some_inputs_is_simulated_too(cli, rows):
    cli("regress t.csv -y count -x x -m poisson --at x=4 --save m.json")
    found = cli("simulate --from m.json t.csv --trials 200 --seed 1 -f json").result["parameters"]
    assert [found["predicted"]["true"]] == approx(cli("show m.json --get predicted").values)
    assert 0.9 < found["predicted"]["coverage"] < 0.99


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--baseline a=s", 3, ["'s'", "'p', 'q', 'r'"]),
        ("--baseline c=p", 3, ["'c'", "'a'"]),
        ("--baseline x=1", 3, ["'x' is no input that holds labels"]),
        ("--baseline a", 2, ["COL=VALUE"]),
        ("--at a=s,x=1", 3, ["'s'", "'p', 'q', 'r'"]),
        ("--at a=p,x=1,z=2", 3, ["'z'", "'a', 'x'"]),
        ("--at a=p", 2, ["--at 'x=VALUE'"]),
        ("--at a=p,x=one", 2, ["'x'", "'one'"]),
        ("--at a=p,x=1 --offset 'log(t)'", 2, ["t=VALUE"]),
        ("--at a=p,x=1,t=0 --offset 'log(t)' -x 'log(t)'", 2, ["'log(t)' is undefined"]),
        ("--at a=p,x=1 -y z", 2, ["--at", "-y"]),
        ("--derive 'q=quantile(0.5)'", 2, ["--at"]),
    ],
)
def test_a_question_that_has_no_answer_names_why(cli, rows, options, status, words):
    ran = cli(f"regress t.csv -y y -x a,x {options}")
    assert (ran.status, ran.out) == (status, "")
    assert all(each in ran.err for each in words), ran.err


@pytest.mark.parametrize("name", ["gaussian", "poisson", "binomial"])
def test_a_predicted_mean_has_statsmodels_interval(cli, rows, name):
    target, family = GLMS.get(name, ("y", None))
    peer = smf.glm(f"{target} ~ a + x", rows, family=family).fit(tol=1e-12, use_t=not family)
    wanted = peer.get_prediction(rows).summary_frame()
    fitted(cli, f"-y {target} -x a,x -m {name} --interval model --save m.json")
    found = (
        pd.DataFrame(cli("predict m.json t.csv").rows).iloc[:, len(rows.columns) :].astype(float)
    )
    assert list(found) == ["predicted", "lower", "upper", "mean_lower", "mean_upper", "residual"]
    if not family:
        wanted = smf.ols("y ~ a + x", rows).fit().get_prediction(rows).summary_frame()
    assert found[["mean_lower", "mean_upper"]].to_numpy() == approx(
        wanted.iloc[:, 2:4].to_numpy(), 1e-5
    )
    assert found.residual.to_numpy() == approx(peer.resid_response.to_numpy(), abs=1e-6)


def test_a_target_that_cannot_be_read_only_lacks_its_residual(cli, rows):
    cli("regress t.csv -y 'log(amount)' -x x --save m.json")
    ran = cli("predict m.json", "x,amount\n1,1\n1,?!\n1,\n1,-2\n")
    assert [bool(each["residual"]) for each in ran.rows] == [True, False, False, False]
    assert (ran.err, len({each["predicted"] for each in ran.rows})) == ("", 1)
    assert "residual" not in cli("predict m.json", "x\n1\n").rows[0]


def test_a_mixture_says_which_part_a_row_is_from(cli):
    own = cli("fit samples/faithful.csv -c waiting -m mixture --save m.json -f json").result[
        "parameters"
    ]
    weight, mean, variance = np.reshape([each["estimate"] for each in own.values()], (3, 2))
    parts = weight * stats.norm.pdf(66, mean, np.sqrt(variance))
    (row,) = cli("predict m.json", "waiting\n66\n").rows
    assert [float(row[f"p[{k}]"]) for k in (1, 2)] == approx(parts / parts.sum())


def test_the_csv_ends_on_the_p_value_and_the_target(cli, rows):
    first, *_ = found = cli("regress t.csv -y y -x x --interval model -f csv").rows
    assert list(first)[-3:] == ["error", "p_value", "target"]
    assert float(found[1]["p_value"]) == approx(smf.ols("y ~ x", rows).fit().pvalues["x"])
    assert {each["target"] for each in found} == {"y"}


def test_the_table_has_a_terms_test_under_its_labels_and_the_ratios(cli, rows):
    lines = [
        e.split()
        for e in cli("regress t.csv -y hit -x a,x -m binomial --digits 3").out.splitlines()
    ]
    firsts = [each[0] for each in lines if each]
    assert firsts[firsts.index("coef[a=r]") :][:3] == ["coef[a=r]", "a,", "coef[x]"]
    assert ["odds", "ratio", "95%", "lower", "95%", "upper"] in lines
