"""What the panels hold, against likelihoods and distributions worked out another way."""

import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import mlfit
from mlfit.pipeline.run_settings import Settings
from mlfit.tasks.classify import classify
from mlfit.tasks.fit import fit
from mlfit.tasks.regress import regress

pytestmark = pytest.mark.usefixtures("folder")

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 2, 60)
TABLE = pd.DataFrame(
    {"x": X, "t": 3 * RANDOM.weibull(2, 60), "k": RANDOM.poisson(np.exp(0.5 + X))}
).assign(yes=1 * (RANDOM.random(60) < X / 2))


def panels(task, view, data=TABLE, **options):
    return task(Settings(panels=True, view=view), data, **options).panels


def series(panel, kind):
    return next(each for each in panel.series if each.kind == kind)


def assert_traces(panel, profile):
    line = series(panel, "line")
    shown = np.flatnonzero(line.y > panel.y_range[0])
    some = shown[np.linspace(0, len(shown) - 1, 6).astype(int)]
    assert line.y[some] == pytest.approx([profile(each) for each in line.x[some]], abs=0.02)
    assert max(line.y[0], line.y[-1]) < series(panel, "dashed").y[0]


def highest(function, *bounds):
    return -optimize.minimize_scalar(lambda each: -function(each), bounds=bounds).fun


def test_a_censored_profile_is_scipys_and_meets_its_cutoff_at_the_interval():
    t, alive = TABLE.t, TABLE.yes == 1
    options = {"columns": "t", "model": "weibull", "censored": "yes=1"}
    shape, _, median = panels(fit, "likelihood", derive="m=quantile(0.5)", **options)

    def total(k, scale):
        own = stats.weibull_min
        return own.logpdf(t[~alive], k, 0, scale).sum() + own.logsf(t[alive], k, 0, scale).sum()

    assert_traces(shape, lambda k: highest(lambda scale: total(k, scale), 1, 20))
    assert_traces(median, lambda m: highest(lambda k: total(k, m / np.log(2) ** (1 / k)), 0.5, 6))
    line = series(median, "line")
    heights = np.interp(series(median, "rules").x, line.x, line.y)
    assert heights == pytest.approx(series(median, "dashed").y, abs=0.01)


def test_models_that_keep_only_a_summary_are_profiled_on_every_row():
    x, noise = np.random.default_rng(1).normal(size=(2, 50_000))
    data = pd.DataFrame({"x": x, "y": x + noise})
    mean, _ = panels(fit, "likelihood", data, columns="x")
    assert_traces(mean, lambda m: stats.norm.logpdf(x, m, np.sqrt(np.mean((x - m) ** 2))).sum())
    _, slope, variance = panels(regress, "likelihood", data, target="y")
    assert_traces(slope, lambda b: sm.OLS(data.y - b * x, np.ones(len(x))).fit().llf)
    errors = sm.OLS(data.y, sm.add_constant(x)).fit().resid
    assert_traces(variance, lambda v: stats.norm.logpdf(errors, 0, np.sqrt(v)).sum())


def test_the_profiles_of_a_poisson_and_a_softmax_are_statsmodels():
    def held(y, family):
        return lambda b: sm.GLM(y, np.ones(60), family, offset=b * X).fit().llf

    counts = panels(regress, "likelihood", target="k", inputs="x", model="poisson")
    assert_traces(counts[1], held(TABLE.k, sm.families.Poisson()))
    classes = panels(classify, "likelihood", target="yes", inputs="x", model="softmax")
    assert_traces(classes[1], held(TABLE.yes, sm.families.Binomial()))


def test_the_profiles_of_a_share_and_of_a_covariance():
    share = panels(fit, "likelihood", columns="yes", model="categorical")[1]
    assert_traces(share, lambda p: stats.bernoulli.logpmf(TABLE.yes, p).sum())
    pair = TABLE[["x", "k"]]

    def profile(c):
        def loss(p):
            a = np.exp(p[0])
            covariance = [[a, c], [c, c * c / a + np.exp(p[1])]]
            return -stats.multivariate_normal.logpdf(pair, pair.mean(), covariance).sum()

        return -optimize.minimize(loss, [-1, 1]).fun

    assert_traces(panels(fit, "likelihood", pair, model="multivariate")[3], profile)


def test_each_group_has_its_own_profile():
    drawn = panels(fit, "likelihood", columns="t", model="exponential", group_by="yes")
    for panel, (_, t) in zip(drawn, TABLE.groupby("yes").t, strict=True):
        assert_traces(panel, lambda rate, t=t: stats.expon.logpdf(t, 0, 1 / rate).sum())


def test_a_truncated_fit_is_drawn_within_its_bounds():
    options = {"columns": "t", "where": "t>2", "truncated": "2.."}
    result = mlfit.fit(TABLE, **options)
    mean, sd = result.get("mean"), result.get("variance") ** 0.5
    truth, n = stats.truncnorm((2 - mean) / sd, np.inf, mean, sd), result.get("n")
    density, quantiles = panels(fit, "fit", **options)
    assert series(density, "line").y == pytest.approx(truth.pdf(series(density, "line").x))
    assert series(quantiles, "points").x == pytest.approx(truth.ppf((np.arange(n) + 0.5) / n))


def test_counts_get_a_confidence_band_and_residuals_within_their_steps():
    theirs = sm.GLM(TABLE.k, sm.add_constant(X), sm.families.Poisson()).fit()
    curve, residuals = panels(regress, "fit", target="k", inputs="x", model="poisson")
    line = series(curve, "line")
    band = theirs.get_prediction(sm.add_constant(line.x)).conf_int()
    assert np.transpose([line.lower, line.upper]) == pytest.approx(band, rel=1e-4)
    shares = stats.norm.cdf(series(residuals, "points").y)
    assert stats.poisson.ppf(shares, theirs.mu).tolist() == TABLE.k.tolist()


def test_zero_inflated_counts_get_the_band_of_their_mean():
    rows = TABLE.assign(k=TABLE.k * (np.arange(len(TABLE)) % 3 > 0))
    exog = sm.add_constant(X)
    theirs = sm.ZeroInflatedPoisson(rows.k, exog).fit(method="newton", disp=False)
    line = series(
        panels(regress, "fit", rows, target="k", inputs="x", model="zi-poisson")[0], "line"
    )
    zero, intercept, slope = theirs.params
    assert line.y == pytest.approx(np.exp(intercept + slope * line.x) / (1 + np.exp(zero)), 1e-5)
    slopes = np.column_stack([np.full_like(line.x, -1 / (1 + np.exp(-zero))), line.x**0, line.x])
    errors = np.sqrt(np.einsum("ij,jk,ik->i", slopes, theirs.cov_params(), slopes))
    assert np.log(line.upper / line.lower) == pytest.approx(2 * 1.96 * errors, rel=0.05)


@pytest.mark.parametrize(
    ("dose", "is_log"),
    [(np.r_[0, np.geomspace(0.01, 100, 59)], True), (np.arange(60.0) * 9, False)],
)
def test_only_an_input_that_spans_decades_gets_a_log_axis(dose, is_log):
    curve, _ = panels(regress, "fit", TABLE.assign(x=dose), target="t", inputs="x")
    assert (curve.log_x, len(series(curve, "points").x)) == (is_log, 60)
    assert ("x = 0 is drawn at 0.001" in curve.note) == is_log


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("fit samples/iris.csv -c Species --view qq", "categorical"),
        ("classify samples/iris.csv -y Species --view likelihood", "qda"),
        ("regress samples/iris.csv -y 1 -x 2 --ridge 1 --view likelihood", "--ridge"),
        ("fit samples/iris.csv -c 1 --fix mean=1,variance=1 --view likelihood", "free"),
    ],
)
def test_a_view_with_no_meaning_is_refused_by_name(cli, line, name):
    ran = cli(f"{line} --plot -")
    assert (ran.status, name in ran.err) == (2, True)


def test_a_document_draws_any_view_until_its_data_changes():
    table = TABLE.copy()
    document = mlfit.regress(table[["x"]], target=table.t)
    assert len(document.plot("likelihood").axes) == 3
    document = mlfit.fit(table, columns="t")
    assert document.plot(view="qq").axes[0].get_ylabel() == "quantile of t"
    table.loc[0, "t"] = 9
    with pytest.raises(mlfit.MlfitError, match="changed"):
        document.plot()


def test_a_model_without_rows_draws_only_its_density():
    mlfit.fit(TABLE, columns="t").save("t.json")
    for document in mlfit.load("t.json"), mlfit.fit(io.StringIO(TABLE.t.to_csv(index=False))):
        x, y = document.plot().axes[0].lines[0].get_data()
        assert y == pytest.approx(stats.norm.pdf(x, *stats.norm.fit(TABLE.t)))
        with pytest.raises(mlfit.MlfitError, match="needs the rows"):
            document.plot("qq")


def test_an_unseeded_simulation_draws_its_own_trials():
    assert mlfit.simulate(sizes=5, trials=50).plot().axes
