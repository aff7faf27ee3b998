"""qda, lda and naive against Bayes' rule in scipy.stats, and against scikit-learn."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import discriminant_analysis, metrics, naive_bayes

KINDS = pytest.mark.parametrize("kind", ["qda", "lda", "naive"])


@pytest.fixture
def data(random):
    which = random.choice(3, 90, p=[0.5, 0.3, 0.2])
    x = random.normal(size=(90, 3)) @ random.normal(size=(3, 3)) * (1 + which[:, None] / 2)
    return x + which[:, None], np.array(list("cab"))[which]


def posteriors(fitted, x):
    return np.array([each for name, each in fitted.predict(x).items() if name != "predicted"]).T


def covariances(kind, x, y, ddof=0, shrinkage=0):
    own = [np.cov(x[y == name].T, ddof=ddof) for name in "abc"]
    if kind == "lda":
        own = [np.average(own, 0, [(y == name).sum() - ddof for name in "abc"])] * 3
    shrinkage = 1 if kind == "naive" else shrinkage
    return [(1 - shrinkage) * each + shrinkage * np.diag(np.diag(each)) for each in own]


def listed(kind, matrices):
    cells = np.diag_indices(3) if kind == "naive" else np.triu_indices(3)
    return np.concatenate([each[cells] for each in matrices[: 1 if kind == "lda" else 3]])


@KINDS
@pytest.mark.parametrize("shrinkage", [0, 0.3, 1])
def test_posteriors_follow_bayes_rule_with_the_ml_covariances(core, data, kind, shrinkage):
    x, y = data
    fitted = core.fit(kind, x, y, shrinkage=shrinkage)
    matrices = covariances(kind, x, y, shrinkage=shrinkage)
    assert fitted.each()[12:] == core.near(listed(kind, matrices))
    joint = [
        stats.multivariate_normal(x[y == name].mean(axis=0), matrix).logpdf(x)
        + np.log((y == name).mean())
        for name, matrix in zip("abc", matrices, strict=True)
    ]
    assert posteriors(fitted, x) == core.near(special.softmax(joint, axis=0).T)


@pytest.mark.parametrize(
    ("kind", "oracle"),
    [
        ("lda", discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")),
        ("naive", naive_bayes.GaussianNB(var_smoothing=0)),
    ],
)
def test_statistics_match_scikit_learn(core, data, kind, oracle):
    x, y = data
    fitted, oracle = core.fit(kind, x, y), oracle.fit(x, y)
    assert fitted["accuracy"] == core.near(oracle.score(x, y))
    assert fitted["cross_entropy"] == core.near(metrics.log_loss(y, oracle.predict_proba(x)))
    assert fitted["log_likelihood"] == core.near(-90 * fitted["cross_entropy"])
    confusion = [[fitted[f"confusion[{a},{b}]"] for b in "abc"] for a in "abc"]
    assert confusion == metrics.confusion_matrix(y, oracle.predict(x)).tolist()
    assert np.isnan([fitted["aic"], fitted["bic"]]).all()


@KINDS
def test_unbiased_values_and_intervals_count_the_right_degrees_of_freedom(core, data, kind):
    x, y = data
    fitted, matrices, own = core.fit(kind, x, y), covariances(kind, x, y, 1), x[y == "a", 0]
    assert fitted.each(part="unbiased")[12:] == core.near(listed(kind, matrices))
    df, variance = 87 if kind == "lda" else len(own) - 1, matrices[0][0, 0]
    assert fitted.each(part="upper")[12] == core.near(df * variance / stats.chi2.ppf(0.025, df))
    upper = stats.t.ppf(0.975, df, own.mean(), np.sqrt(variance / len(own)))
    assert fitted["mean[a,x0].upper"] == core.near(upper)
    wilson = stats.binomtest(len(own), 90).proportion_ci(method="wilson")
    assert fitted["prior[a].lower"] == core.near(wilson.low)


@KINDS
@pytest.mark.parametrize("shrinkage", [0, 0.3])
def test_units_and_origins_change_no_posterior(core, data, kind, shrinkage):
    x, y = data
    moved = x * [1e-170, 1e160, 1] + [0, 0, 1e6]
    plain, scaled = (core.fit(kind, each, y, shrinkage=shrinkage) for each in (x, moved))
    assert posteriors(scaled, moved) == core.near(posteriors(plain, x), 1e-7)
    assert scaled.warnings == ["out-of-range"]


@KINDS
@pytest.mark.parametrize("far", [1e3, 1e18, 1e150])
def test_a_far_row_goes_to_the_class_on_its_side(core, kind, far):
    spread = 1 if kind == "lda" else 2
    fitted = core.fit(kind, [-1, 0, 1, 5 - spread, 5, 5 + spread], list("aaabbb"))
    left = [1, 0] if kind == "lda" else [0, 1]
    assert posteriors(fitted, [-far, far]).tolist() == [left, [0, 1]]


@pytest.mark.parametrize(
    ("kind", "where"), [("qda", "in class 'a'"), ("lda", "within the classes")]
)
@pytest.mark.parametrize("offset", [0, 1e8])
def test_a_dependent_input_is_named_and_shrinkage_mends_it(core, data, kind, where, offset):
    x, y = data
    x[:, 2] = x[:, 0] - 2 * x[:, 1]
    error = core.fit(kind, x + offset, y).fit.error
    assert error.code == "singular-class"
    assert f"{where}, 'x2' is a linear function of 'x0', 'x1'" in error.message
    assert not core.fit(kind, x + offset, y, shrinkage=0.1).error


@pytest.mark.parametrize("kind", ["qda", "naive"])
@pytest.mark.parametrize("value", [0, 0.1, 1e9 + 0.1])
def test_an_input_constant_in_one_class_needs_a_shared_covariance(core, data, kind, value):
    x, y = data
    x[y == "b", 1] = value
    message = core.fit(kind, x, y, shrinkage=0.5).fit.error.message
    assert "in class 'b', 'x1' is constant" in message
    assert "-m lda" in message
    assert not core.fit("lda", x, y).error


@pytest.mark.parametrize("rows", [2, 3])
def test_a_class_with_too_few_rows_is_named(core, data, rows):
    x, y = data
    y[:rows] = "d"
    assert "class 'd', there are too few rows" in core.fit("qda", x, y).fit.error.message


def test_lda_ignores_a_far_value_of_an_input_that_tells_nothing(core):
    x = np.array([[u + shift, v] for shift in (-1e9, 0, 1) for u in (-1, 1) for v in (-1, 1)])
    fitted = core.fit("lda", x, np.repeat(list("abc"), 4))
    wanted = [0, *special.expit([-1.5, 1.5])]
    assert posteriors(fitted, [[2, 1e7]])[0] == core.near(wanted, 1e-7)


@KINDS
def test_one_class_is_refused(core, kind):
    assert core.fit(kind, [1, 2, 4], list("aaa")).error == "one-class"


@pytest.mark.parametrize("option", ["--shrinkage -0.1", "--shrinkage 1.1", "--folds 1"])
def test_options_out_of_range_are_wrong_usage(cli, option):
    ran = cli(f"classify -y b {option}", "a,b\n1,x\n")
    assert ran.status == 2
    assert option.split()[0] in ran.err
