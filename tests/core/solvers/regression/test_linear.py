"""Linear regression against statsmodels, scikit-learn and exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import Ridge

from mlfit.errors import InputError


@pytest.fixture
def plane(random):
    x = random.normal(size=(40, 3)) * [1, 30, 0.01] + [5, 200, -1]
    return x, 3 + x @ [2, -0.1, 50] + random.normal(size=40)


def powers(x, degree):
    return np.column_stack([column**k for column in x.T for k in range(1, degree + 1)])


def exact_fit(rows, y, ridge=0):
    """Coefficients and SSE, by elimination in fractions. The first term has no penalty."""
    a, y = np.array(rows, object), np.array(y, object)
    p = a.shape[1]
    system = np.column_stack([a.T @ a + np.diag([0] + [Fraction(ridge)] * (p - 1)), a.T @ y])
    for i in range(p):
        system[i] /= Fraction(system[i, i])
        for j in set(range(p)) - {i}:
            system[j] -= system[j, i] * system[i]
    return system[:, -1].astype(float), float(((y - a @ system[:, -1]) ** 2).sum())


def typed(values):
    return [Fraction(repr(each)) for each in values.tolist()]


def assert_matches(core, fitted, oracle, level=0.95):
    lower, upper = oracle.conf_int(1 - level).T
    wanted = {"estimate": oracle.params, "std_error": oracle.bse, "lower": lower, "upper": upper}
    for part, values in wanted.items():
        assert fitted.each(part=part)[:-1] == core.near(values, 1e-7), part
    assert fitted["variance"] == core.near(oracle.ssr / oracle.nobs)
    assert fitted["variance.unbiased"] == core.near(oracle.scale)
    bounds = oracle.ssr / stats.chi2.ppf([(1 + level) / 2, (1 - level) / 2], oracle.df_resid)
    assert [fitted["variance.lower"], fitted["variance.upper"]] == core.near(bounds)
    assert fitted["sse"] == core.near(oracle.ssr)
    assert fitted["r_squared"] == core.near(oracle.rsquared)
    assert fitted["log_likelihood"] == core.near(oracle.llf)
    # statsmodels does not count the variance as a parameter.
    assert fitted["aic"] == core.near(oracle.aic + 2)
    assert fitted["bic"] == core.near(oracle.bic + np.log(oracle.nobs))


@pytest.mark.parametrize("no_intercept", [False, True])
@pytest.mark.parametrize("degree", [1, 3])
def test_estimates_and_prediction_intervals_match_statsmodels(core, random, degree, no_intercept):
    def terms(x):
        return powers(x, degree) if no_intercept else sm.add_constant(powers(x, degree))

    x, new = random.normal(1, 2, (40, 2)), random.normal(1, 4, (6, 2))
    y = 3 + x @ [2, -1] + x[:, 0] ** 2 + random.normal(size=40)
    fitted = core.fit(
        "linear", x, y, degree=degree, no_intercept=no_intercept, level=0.9, interval="model"
    )
    oracle = sm.OLS(y, terms(x)).fit()
    assert_matches(core, fitted, oracle, 0.9)
    found, wanted = fitted.predict(new, 0.8), oracle.get_prediction(terms(new))
    assert found["predicted"] == core.near(wanted.predicted_mean)
    assert np.c_[found["lower"], found["upper"]] == core.near(wanted.conf_int(True, 0.2))


@pytest.mark.parametrize("no_intercept", [False, True])
def test_a_text_input_is_indicators_against_its_first_sorted_label(core, random, no_intercept):
    x, size = random.normal(size=50), random.choice(["10", "9", "100"], 50)
    y = x + 2 * (size == "10") + random.normal(size=50)
    fitted = core.fit("linear", {"size": size, "x": x}, y, degree=2, no_intercept=no_intercept)
    names = ["intercept", "coef[size=10]", "coef[size=100]", "coef[x]", "coef[x^2]", "variance"]
    names[0] = "coef[size=9]" if no_intercept else "intercept"
    assert list(fitted.fit.parameters) == names
    first = size == "9" if no_intercept else np.ones(50)
    terms = np.c_[first, size == "10", size == "100", x, x * x]
    oracle = sm.OLS(y, terms, hasconst=not no_intercept).fit()
    assert_matches(core, fitted, oracle)
    upper = oracle.get_prediction(terms).conf_int(True)[:, 1]
    assert fitted.predict({"size": size, "x": x})["upper"] == core.near(upper)


def test_text_alone_gives_the_means_and_covers_only_its_labels(core):
    fitted = core.fit("linear", list("bbaac"), [4, 6, 1, 2, 9])
    assert fitted.each()[:-1] == core.near([1.5, 3.5, 7.5])
    assert fitted.model.covers(fitted.block(list("azc"))).tolist() == [True, False, True]


def test_several_targets_share_one_variance(core, plane, random):
    x, y = plane
    targets = {"u": y, "v": 100 - y + random.normal(0, 3, 40)}
    fitted = core.fit("linear", x, targets)
    oracle = sm.OLS(np.r_[y, targets["v"]], np.kron(np.eye(2), sm.add_constant(x))).fit()
    assert fitted.each()[:-1] == core.near(oracle.params)
    assert fitted.each(part="upper")[:-1] == core.near(oracle.conf_int()[:, 1])
    assert [fitted["variance"], fitted["variance.unbiased"]] == core.near(
        oracle.ssr / np.r_[80, 72]
    )
    assert fitted["aic"] == core.near(oracle.aic + 2)
    total = sum(40 * each.var() for each in targets.values())
    assert fitted["r_squared"] == core.near(1 - oracle.ssr / total)
    assert fitted["coef[v,x1]"] == core.near(oracle.params[6])
    lower = oracle.get_prediction().conf_int(True)[40:, 0]
    assert fitted.predict(x)["lower[v]"] == core.near(lower)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_fractional_weights_are_precisions(core, plane, random, unit):
    (x, y), weights = plane, unit * random.uniform(0.2, 3, 40)
    fitted = core.fit("linear", x, y, weights=weights, interval="model")
    oracle = sm.WLS(y, sm.add_constant(x), weights).fit()
    assert fitted.each()[:-1] == core.near(oracle.params)
    assert fitted.each(part="lower")[:-1] == core.near(oracle.conf_int()[:, 0])
    assert fitted["variance.unbiased"] == core.near(oracle.scale / weights.mean())
    assert fitted["sse"] == core.near(oracle.ssr)


@pytest.mark.parametrize("no_intercept", [False, True])
@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("n", [3, 40])
def test_ridge_matches_scikit_learn(core, random, n, degree, no_intercept):
    x, y, w = random.normal(2, 1, (n, 4)), random.normal(5, 1, (n, 2)), random.integers(1, 4, n)
    fitted = core.fit(
        "linear", x, y, weights=w, ridge=2.5, degree=degree, no_intercept=no_intercept
    )
    terms = powers(x, degree)
    oracle = Ridge(2.5, fit_intercept=not no_intercept, solver="svd").fit(terms, y, w)
    assert fitted.each("coef") == core.near(oracle.coef_.ravel())
    assert fitted["sse"] == core.near(w @ ((y - oracle.predict(terms)) ** 2).sum(axis=1))
    found = fitted.predict(x)
    assert found["predicted[y1]"] == core.near(oracle.predict(terms)[:, 1])
    assert np.isnan(found["upper[y1]"]).all()


@pytest.mark.parametrize(("degree", "offset"), [(1, 1e9), (3, 2000), (6, 50), (10, -6)])
def test_ill_conditioned_polynomials_match_exact_fractions(core, random, degree, offset):
    x, y = (offset + random.uniform(-3, 3, 40)).round(3), random.normal(size=40).round(3)
    wanted, sse = exact_fit([[v**k for k in range(degree + 1)] for v in typed(x)], typed(y))
    fitted = core.fit("linear", x, y, degree=degree)
    assert fitted.each()[:-1] == core.near(wanted, 1e-12)
    assert fitted["sse"] == core.near(sse, 1e-11)


@pytest.mark.parametrize("ridge", [1e-6, 1.0, 1e6, 1e12])
@pytest.mark.parametrize(("degree", "offset"), [(1, 1e6), (3, 2000), (5, 2000), (6, 50), (8, 30)])
def test_ridge_far_from_zero_matches_exact_fractions(core, random, degree, offset, ridge):
    x, y = (offset + random.uniform(-10, 10, 30)).round(2), random.normal(size=30).round(3)
    wanted, sse = exact_fit([[v**k for k in range(degree + 1)] for v in typed(x)], typed(y), ridge)
    fitted = core.fit("linear", x, y, degree=degree, ridge=ridge)
    assert fitted["sse"] == core.near(sse, 1e-8)
    assert fitted.each()[:-1] == core.near(wanted, 1e-6)


def test_an_overwhelming_ridge_leaves_the_cross_products_over_the_penalty(core, plane):
    x, y = plane
    wanted = (y - y.mean()) @ (x - x.mean(axis=0)) / 1e40
    assert core.fit("linear", x, y, ridge=1e40).each("coef") == core.near(wanted)


@pytest.mark.parametrize("degree", [12, 16, 40])
def test_a_ridge_fit_that_rounding_would_drown_is_refused(core, random, degree):
    fitted = core.fit("linear", *random.normal(1000, 1, (2, 20)), degree=degree, ridge=1)
    assert "Lower --degree" in fitted.fit.error.message


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-150, 1), (1e150, 1e100), (1e-200, 1e-100)])
def test_units_only_rescale_the_answer(core, plane, x_unit, y_unit):
    x, y = plane
    plain, scaled = core.fit("linear", x, y), core.fit("linear", x * x_unit, y * y_unit)
    for part in ("estimate", "std_error"):
        assert scaled.each("coef", part) == core.near(plain.each("coef", part) * y_unit / x_unit)
    assert scaled.predict(x * x_unit)["upper"] == core.near(plain.predict(x)["upper"] * y_unit)


@pytest.mark.parametrize(("inputs", "offset"), [(1, 0), (1, 1e3), (5, 1e9), (20, 0)])
def test_an_exact_fit_has_no_variance_and_no_likelihood(core, random, inputs, offset):
    whole = random.integers(100, size=(60, inputs))
    x, y = (whole / 10 + offset).round(1), (whole.sum(axis=1) * 0.3 + offset).round(1)
    fitted = core.fit("linear", x, y)
    assert (fitted["variance"], fitted["r_squared"], fitted.warnings) == (0, 1, ["exact-fit"])
    assert np.isnan(fitted["log_likelihood"])


def test_as_many_terms_as_rows_leave_no_unbiased_variance(core):
    fitted = core.fit("linear", [1, 2, 4], [3, 1, 7], degree=2)
    assert fitted.warnings == ["exact-fit", "saturated"]
    assert np.isnan([fitted["variance.unbiased"], fitted["coef[x].std_error"]]).all()


def test_a_constant_target_has_no_r_squared(core, plane):
    fitted = core.fit("linear", plane[0], np.full(40, 0.1))
    assert fitted.each() == core.near([0.1, 0, 0, 0, 0], absolute=1e-20)
    assert np.isnan(fitted["r_squared"])


@pytest.mark.parametrize(
    ("inputs", "options", "words"),
    [
        ({"a": [1, 2, 3, 5], "b": [3, 5, 7, 11]}, {}, "'b' is a linear function of 'a'"),
        ({"a": [1, 2, 3, 5], "b": [0.1] * 4}, {}, "'b' is constant"),
        ({"a": [0, 1, 1, 0], "b": list("pqqp")}, {}, "'b=q' is a linear function of 'a'"),
        ({"a": [0, 1, 1, 0]}, {"degree": 2}, "Lower --degree"),
        ({"a": [0, 0, 0, 0]}, {"no_intercept": True}, "'a' is"),
    ],
)
def test_collinear_inputs_are_named_and_ridge_mends_them(core, inputs, options, words):
    fitted = core.fit("linear", inputs, [1, 3, 2, 7], **options)
    assert fitted.error == "collinear"
    assert words in fitted.fit.error.message
    assert not core.fit("linear", inputs, [1, 3, 2, 7], ridge=0.1, **options).error


@pytest.mark.parametrize(
    ("inputs", "options", "code"),
    [
        ({"a": [1, 2, 3]}, {"degree": 3}, "too-few-rows"),
        ({"a": [1e200, 2e200, 4e200]}, {"degree": 2}, "out-of-range"),
        ({"a": [1e-200, 2e-200, 4e-200]}, {"degree": 2}, "out-of-range"),
        ({"a": list("pqp"), "a=q": [1, 2, 4]}, {}, "same-name"),
    ],
)
def test_what_cannot_be_fitted_says_why(core, inputs, options, code):
    assert core.fit("linear", inputs, [1, 3, 2], **options).error == code


def test_the_limit_on_terms_is_stated(core, cli):
    with pytest.raises(InputError, match="limit of 2,000"):
        core.fit("linear", [f"id{i}" for i in range(2100)], np.arange(2100))
    ran = cli("regress -y 2 --degree 2000", "1,1\n")
    assert ran.status == 2
    assert "past the limit of 1,999" in ran.err


@pytest.mark.parametrize(("degree", "offset", "ridge"), [(3, 1e6, 1), (7, 2e3, 1e6), (3, 1e9, 1e6)])
def test_ridge_on_powers_very_far_from_zero_keeps_its_digits(core, random, degree, offset, ridge):
    x, y = (offset + random.uniform(-10, 10, 30)).round(2), random.normal(size=30).round(3)
    rows = [[v**k for k in range(degree + 1)] for v in typed(x)]
    wanted, sse = exact_fit(rows, typed(y), ridge)
    fitted = core.fit("linear", x, y, degree=degree, ridge=ridge)
    assert fitted.each()[:-1] == pytest.approx(wanted, rel=1e-8, abs=0)
    assert ((y - fitted.predict(x)["predicted"]) ** 2).sum() == core.near(sse, 1e-8)


def test_ridge_on_far_powers_needs_no_intercept(core, random):
    x, y = (2000 + random.uniform(-10, 10, 20)).round(2), random.normal(3, size=20).round(3)
    rows = [[v**k for k in range(1, 8)] for v in typed(x)]
    # One more row penalises the first term.
    wanted, _ = exact_fit([*rows, [1000] + [0] * 6], [*typed(y), 0], 1e6)
    fitted = core.fit("linear", x, y, degree=7, ridge=1e6, no_intercept=True)
    assert fitted.each("coef") == pytest.approx(wanted, rel=1e-7, abs=0)
