"""Softmax against statsmodels and scikit-learn, and separation against a linear programme."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression


def drawn(random, k, n=150):
    x = random.normal(size=(n, 2))
    logits = x @ random.normal(size=(2, k)) + random.gumbel(size=(n, k))
    return x + np.array([3, -1]), logits.argmax(axis=1).astype(str)


def is_separated(x, y):
    """Whether some direction raises a row's own logit over another and lowers none."""
    terms, unit = np.c_[np.ones(len(x)), x], np.eye(y.max() + 1)
    rows = zip(terms, y, strict=True)
    margins = np.array([np.kron(unit[own] - other, row) for row, own in rows for other in unit])
    best = optimize.linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
    return best.fun < -1e-6


@pytest.mark.parametrize("k", [2, 4])
def test_hard_targets_match_statsmodels(core, random, k):
    (x, y), site = drawn(random, k, 300), random.choice(["q", "p"], 300)
    inputs = {"u": x[:, 0], "site": site, "v": x[:, 1]}
    fitted = core.fit("softmax", inputs, y, level=0.9, interval="wald")
    terms = np.c_[np.ones(300), x[:, 0], site == "q", x[:, 1]]
    oracle = sm.MNLogit(y.astype(int), terms).fit(disp=0, tol=1e-12)
    names = ["intercept[1]", "coef[1,u]", "coef[1,site=q]", "coef[1,v]"]
    assert list(fitted.fit.parameters)[:4] == names
    assert fitted.each() == core.near(oracle.params.T.ravel(), 1e-8)
    assert fitted.each(part="std_error") == core.near(oracle.bse.T.ravel(), 1e-7)
    assert fitted.each(part="lower") == core.near(oracle.conf_int(0.1)[..., 0].ravel(), 1e-6)
    found = [fitted[name] for name in ("log_likelihood", "aic", "bic")]
    assert found == core.near([oracle.llf, oracle.aic, oracle.bic])
    assert fitted.predict(inputs)["p[1]"] == core.near(oracle.predict()[:, 1])


def test_two_soft_targets_match_a_binomial_glm(core, random):
    x, share, weights = random.normal(size=60), random.beta(2, 3, 60), random.integers(1, 9, 60)
    fitted = core.fit("softmax", x, {"yes": share, "no": 1 - share}, weights=weights)
    oracle = sm.GLM(share, sm.add_constant(x), sm.families.Binomial(), freq_weights=weights)
    oracle = oracle.fit(tol=1e-13)
    assert [fitted["intercept[yes]"], fitted["coef[yes,x]"]] == core.near(oracle.params)
    assert fitted.each(part="std_error") == core.near(oracle.bse, 1e-6)


@pytest.mark.parametrize("ridge", [0, 2])
def test_soft_targets_are_weighted_hard_ones(core, random, ridge):
    x, shares = random.normal(size=(50, 2)), random.dirichlet([1, 2, 3], 50)
    soft = core.fit("softmax", x, dict(zip("cab", shares.T, strict=True)), ridge=ridge)
    rows = x.repeat(3, axis=0), list("cab") * 50
    hard = core.fit("softmax", *rows, weights=shares.ravel(), ridge=ridge)
    assert list(soft.fit.parameters) == list(hard.fit.parameters)
    assert soft.each() == core.near(hard.each())
    assert soft["cross_entropy"] == core.near(hard["cross_entropy"])


def test_exact_soft_targets_give_their_logits_back(core, random):
    x, truth = random.normal(size=(30, 2)), np.array([[0, 0, 0], [1, 8, -3], [-2, 0.5, 9]])
    shares = special.softmax(sm.add_constant(x) @ truth.T, axis=1)
    assert core.fit("softmax", x, shares).each() == core.near(truth[1:].ravel())


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("ridge", [0.01, 30])
def test_ridge_penalises_every_class_as_scikit_learn_does(core, random, k, ridge):
    x, y = drawn(random, k)
    fitted = core.fit("softmax", x, y, ridge=ridge)
    # For two classes scikit-learn penalises their difference, which is twice each one's part.
    oracle = LogisticRegression(C=(2 if k == 2 else 1) / ridge, solver="newton-cg", tol=1e-10)
    oracle.fit(x, y)
    table = np.c_[oracle.intercept_, oracle.coef_]
    assert fitted.each() == core.near((table if k == 2 else table[1:] - table[0]).ravel(), 1e-6)


@pytest.mark.parametrize(("units", "origin"), [([1e-150, 1e150], 0), ([1, 1], 1e7), (1e-9, 0)])
def test_units_and_origins_only_rescale_the_coefficients(core, random, units, origin):
    x, y = drawn(random, 3)
    plain, moved = core.fit("softmax", x, y), core.fit("softmax", x * units + origin, y)
    for part in ("estimate", "std_error"):
        found = moved.each("coef", part).reshape(2, 2) * units
        assert found.ravel() == core.near(plain.each("coef", part), 1e-7)


@pytest.mark.parametrize("weight", [1e-12, 1e12])
def test_a_common_weight_moves_no_estimate(core, random, weight):
    x, y = drawn(random, 3)
    weighted = core.fit("softmax", x, y, weights=np.full(150, weight))
    assert weighted.each() == core.near(core.fit("softmax", x, y).each())


@pytest.mark.parametrize("far", [1e3, 1e9, 1e100])
def test_an_outlier_on_its_own_side_changes_nothing(core, far):
    x, y = [0, 1, 2, 3, 4, 5], list("aababb")
    with_outlier = core.fit("softmax", [*x, far], [*y, "b"])
    assert with_outlier.each() == core.near(core.fit("softmax", x, y).each())


@pytest.mark.parametrize(
    ("inputs", "labels", "culprit"),
    [
        ({"u": [1, 2, 3, 4]}, "aabb", "'u'"),
        ({"u": [1, 2, 3, 3, 4, 5]}, "aaabbb", "'u'"),
        ({"u": [1e-90, 2e-90, 3e-90, 3e-90, 4e-90]}, "aaabb", "'u'"),
        ({"u": [1, 2, 3, 4, 2, 3], "site": list("ppppqq")}, "ababbb", "by 'site=q',"),
        ({"u": [1, 2, 3, 4, 8, 9]}, "ababcc", "class 'c'"),
    ],
    ids=["complete", "tied", "tiny", "pure-label", "one-of-three"],
)
def test_separation_is_named_and_ridge_mends_it(core, inputs, labels, culprit):
    error = core.fit("softmax", inputs, list(labels)).fit.error
    assert error.code == "separated"
    assert culprit in error.message
    for ridge in (1e-8, 1):
        assert not core.fit("softmax", inputs, list(labels), ridge=ridge).error


@pytest.mark.parametrize("overlap", [1e-2, 1e-5, 1e-7])
def test_the_slightest_overlap_has_a_maximum(core, overlap):
    x, y = np.array([-2, -1, overlap, -overlap, 1, 2]), np.array([0, 0, 0, 1, 1, 1])
    slope = optimize.brentq(lambda b: x @ (y - special.expit(b * x)), 0, 100)
    assert core.fit("softmax", x, y.astype(str))["coef[1,x]"] == core.near(slope, 1e-6)


@pytest.mark.parametrize("k", [2, 3])
def test_separation_is_found_just_where_a_linear_programme_finds_it(core, random, k):
    verdicts = []
    for _ in range(40):
        # A coarse grid makes ties, and so quasi-separation, common.
        x = random.integers(-2, 3, (7 * k, 2))
        logits = x @ random.normal(size=(2, k)) + random.gumbel(size=(len(x), k))
        y = np.unique(logits.argmax(axis=1), return_inverse=True)[1]
        verdicts.append(core.fit("softmax", x, y.astype(str)).error)
        assert verdicts[-1] == ("separated" if is_separated(x, y) else None)
    assert set(verdicts) == {"separated", None}


def test_collinear_inputs_are_named_and_ridge_mends_them(core, random):
    x, y = drawn(random, 2)
    x = np.c_[x, x.sum(axis=1)]
    assert "'x2' is a linear function of 'x0', 'x1'" in core.fit("softmax", x, y).fit.error.message
    a, b, both = core.fit("softmax", x, y, ridge=1).each("coef")
    assert a + b == core.near(both)


def test_a_class_that_never_occurs_is_refused(core):
    targets = {"a": [0.5, 0.2, 0.9], "b": [0.5, 0.8, 0.1], "c": [0, 0, 0]}
    assert core.fit("softmax", [1, 2, 3], targets, ridge=1).error == "empty-class"
