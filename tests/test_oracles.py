"""What surrounds an estimate, against other libraries and through the public functions alone.

Each guards a fault that leaves the estimates right, and so passes most tests.
"""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, optimize, stats

import mlfit


def ends(found, name):
    return [found.get(f"{name}.{end}") for end in ("lower", "upper")]


def test_a_bootstrap_s_ends_are_scipy_s_on_a_skewed_sample():
    values = np.random.default_rng(1).lognormal(0, 1, 40)
    found = mlfit.fit(values, interval="bootstrap", trials=20_000)
    for name, statistic in ("mean", np.mean), ("variance", np.var):
        random = np.random.default_rng(2)
        bca = stats.bootstrap([values], statistic, n_resamples=20_000, random_state=random)
        assert ends(found, name) == pytest.approx(bca.confidence_interval, rel=0.04)


@pytest.mark.parametrize("in_runs", [False, True])
def test_softmax_s_robust_errors_are_statsmodels(in_runs):
    random = np.random.default_rng(3)
    x, run = random.normal(size=300), np.arange(300) // 10
    y = (np.outer(x**3, [0, 0.5, -0.5]) + random.gumbel(size=(300, 3))).argmax(axis=1)
    rows = pd.DataFrame({"x": x, "y": np.array(list("abc"))[y], "run": run})
    asked = {"run": "run"} if in_runs else {"interval": "robust"}
    found = mlfit.classify(rows, target="y", inputs="x", model="softmax", **asked)
    model = sm.MNLogit(y, sm.add_constant(x))
    fitted = model.fit(disp=False)
    scores = model.score_obs(fitted.params.ravel(order="F"))
    shares, size = fitted.predict(), 10 if in_runs else 1
    terms = model.exog * np.sqrt((shares * (1 - shares)).sum(axis=1))[:, None]
    units, whole = terms.reshape(-1, size, 2), np.linalg.inv(terms.T @ terms)
    # Both classes share each unit's leverage.
    undone = [linalg.inv(linalg.sqrtm(np.eye(2) - whole @ each.T @ each)) for each in units]
    pulls = (scores @ fitted.cov_params()).reshape(-1, size, 2, 2).sum(axis=1)
    half = np.einsum("gij,gkj->gki", undone, pulls).reshape(-1, 4)
    names = [each for k in "bc" for each in (f"intercept[{k}]", f"coef[{k},x]")]
    errors = [found.get(f"{name}.std_error") for name in names]
    assert errors == pytest.approx(np.linalg.norm(half, axis=0), rel=1e-5)


@pytest.mark.parametrize(
    "asked",
    [
        {"inputs": "x"},
        {"inputs": "x", "interval": "wald"},
        {"inputs": "x", "derive": "at2=intercept+2*coef[x]"},
        {"formula": "a+b*x", "start": "a=1,b=1"},
    ],
)
def test_a_prediction_far_from_the_data_has_its_leverage(asked):
    x, far = np.linspace(0, 1, 12), np.array([0.5, 6.0])
    y = 1 + 2 * x + np.random.default_rng(4).normal(size=12)
    model = mlfit.regress(pd.DataFrame({"x": x, "y": y}), target="y", **asked)
    found = mlfit.predict(model, pd.DataFrame({"x": far}))
    expected = sm.OLS(y, sm.add_constant(x)).fit().get_prediction(sm.add_constant(far))
    assert found[["lower", "upper"]].to_numpy() == pytest.approx(expected.conf_int(obs=True))


@pytest.mark.parametrize("censored", [False, True])
def test_equal_rows_of_two_groups_stay_in_their_own(censored):
    """Each group's greatest row is the next one's least, so that sorting makes them neighbours."""
    random = np.random.default_rng(5)
    groups = [random.integers(low, low + 5, 300).astype(float) for low in (1, 5, 9)]
    rows = pd.DataFrame({"x": np.concatenate(groups), "g": np.arange(3).repeat(300), "alive": 0})
    asked = {"censored": "alive=1"} if censored else {}
    found = mlfit.fit(rows, columns="x", group_by="g", model="logistic", quantiles=0.1, **asked)
    scales = [stats.logistic.fit(each)[1] for each in groups]
    assert found.get("scale") == pytest.approx(scales, rel=1e-6)
    if not censored:
        assert found.get("quantile[0.1]") == [np.quantile(each, 0.1) for each in groups]
        tallied = mlfit.fit(rows, columns="x", group_by="g", model="laplace")
        assert tallied.get("scale") == pytest.approx([stats.laplace.fit(e)[1] for e in groups])


@pytest.mark.parametrize("rows", [1, 2000])
@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_one_label_in_two_encodings_is_never_two(tmp_path, encodings, rows):
    first, later = (("Zürich\n" * rows).encode(each) for each in encodings)
    (tmp_path / "towns").write_bytes(b"town\n" + first + b"Bern\n" * rows + later)
    with pytest.raises(mlfit.MlfitError, match=r"line \d+"):
        mlfit.fit(tmp_path / "towns", columns="town")


@pytest.mark.parametrize(
    ("model", "truth", "name", "value"),
    [
        ("logistic", stats.logistic(0, 1), "scale", 1),
        ("gumbel", stats.gumbel_r(0, 1), "scale", 1),
        ("gamma", stats.gamma(2), "shape", 2),
        ("weibull", stats.weibull_min(2), "shape", 2),
        ("beta", stats.beta(2, 5), "alpha", 2),
    ],
)
def test_a_correction_removes_most_of_the_bias_of_scipy_s_draws(model, truth, name, value):
    values = truth.rvs(4000 * 15, random_state=np.random.default_rng(6))
    rows = pd.DataFrame({"x": values, "g": np.arange(4000).repeat(15)})
    found = mlfit.fit(rows, columns="x", group_by="g", model=model, interval="wald")
    before, after = (np.mean(found.get(path)) - value for path in (name, f"{name}.unbiased"))
    assert abs(after) < abs(before) / 3


def test_a_prior_counts_once():
    values = np.random.default_rng(7).gamma(2, 1, 8)

    def loss(point):
        shape, scale = np.exp(point)
        prior = stats.norm.logpdf(shape, 5, 1)
        return -stats.gamma.logpdf(values, shape, scale=scale).sum() - prior

    options = {"xatol": 1e-10, "fatol": 1e-14}
    mode = optimize.minimize(loss, [1, 0], method="Nelder-Mead", options=options)
    found = mlfit.fit(values, model="gamma", prior="shape=gaussian(mean=5,variance=1)")
    assert found.get("shape") == pytest.approx(np.exp(mode.x[0]), rel=1e-6)
    assert found.get("log_likelihood") == pytest.approx(
        -mode.fun - stats.norm.logpdf(found.get("shape"), 5, 1)
    )
