"""Fitted formulas against scipy's curve_fit and the linear regression."""

import numpy as np
import pytest
from scipy import optimize, stats

from mlfit.errors import UsageError

CURVES = {
    "a*(1-exp(-b*x))": lambda x, a, b: a * (1 - np.exp(-b * x)),
    "a*x/(b+x)": lambda x, a, b: a * x / (b + x),
    "a*x^b": lambda x, a, b: a * x**b,
    "a/(1+exp(2-b*x))": lambda x, a, b: a / (1 + np.exp(2 - b * x)),
}
X = np.linspace(0, 8, 30)


def fit(core, formula, x, y, weights=None, interval="auto", **start):
    return core.fit(
        "formula", x, y, weights=weights, formula=formula, start=start, interval=interval
    )


@pytest.mark.parametrize("formula", CURVES)
def test_estimates_and_intervals_match_curve_fit(core, random, formula):
    curve = CURVES[formula]
    y = curve(X, 5, 0.7) + random.normal(0, 0.2, 30)
    point, covariance = optimize.curve_fit(curve, X, y, [5, 0.7], xtol=1e-14, ftol=1e-14)
    fitted, errors = (
        fit(core, formula, X, y, interval="wald", a=1.0, b=1.0),
        np.sqrt(np.diag(covariance)),
    )
    t, residuals = stats.t.ppf(0.975, 28), y - curve(X, *point)
    assert fitted.each()[:2] == core.near(point, 1e-6)
    assert fitted.each(part="upper")[:2] - point == core.near(t * errors, 1e-5)
    sse = residuals @ residuals
    assert [fitted["variance"], fitted["variance.unbiased"]] == core.near([sse / 30, sse / 28])
    assert fitted.fit.parameters["variance"]["correction"] == "first-order"
    assert fitted["aic"] == core.near(
        6 - 2 * stats.norm(0, (sse / 30) ** 0.5).logpdf(residuals).sum()
    )
    slope = optimize.approx_fprime(point, lambda at: curve(11.0, *at))
    reach = t * np.sqrt(sse / 28 + slope @ covariance @ slope)
    assert fitted.predict([11.0])["upper"] == core.near([curve(11, *point) + reach], 1e-6)


@pytest.mark.parametrize("offset", [0, 1e5])
def test_a_linear_formula_is_the_linear_regression(core, random, offset):
    x, y, weights = X + offset, X + offset + random.normal(size=30), random.uniform(0.5, 3, 30)
    found = fit(core, "a+b*x", x, y, weights, a=0.0, b=0.0)
    wanted = core.fit("linear", x, y, weights=weights)
    for part in ("estimate", "lower", "upper"):
        assert found.each(part=part) == core.near(wanted.each(part=part), 1e-7)
    of_fit = {name: each for name, each in wanted.fit.statistics.items() if "term_" not in name}
    assert found.fit.statistics == core.near(of_fit)
    assert found.predict(x)["lower"] == core.near(wanted.predict(x)["lower"])


def test_a_formula_with_no_column_fits_the_mean(core):
    fitted = fit(core, "a", {}, [1, 2, 6], a=0.0)
    assert [fitted["a"], fitted["variance.unbiased"]] == core.near([3, 7])


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-9, 1e12), (1e60, 1e-100), (1e-100, 1e150)])
def test_units_only_rescale_the_answer(core, random, x_unit, y_unit):
    y = 4 * np.exp(-0.7 * X) + random.normal(0, 0.1, 30)
    plain = fit(core, "a*exp(-b*x)", X, y, a=1.0, b=1.0)
    scaled = fit(core, "a*exp(-b*x)", X * x_unit, y * y_unit, a=y_unit, b=1 / x_unit)
    assert scaled.each()[:2] == core.near(plain.each()[:2] * [y_unit, 1 / x_unit])


@pytest.mark.parametrize("unit", [1e-30, 1e-12, 1e12, 1e30])
@pytest.mark.parametrize("start", [0.0, 1.0])
def test_a_linear_parameter_needs_no_good_start(core, random, start, unit):
    y = (2 + X + random.normal(size=30)) * unit
    assert fit(core, "a+b*x", X, y, a=start, b=start).each() == core.near(
        core.fit("linear", X, y).each()
    )


@pytest.mark.parametrize(
    ("formula", "x", "y"),
    [
        ("a*exp(-b*x)", X, 4 * np.exp(-0.7 * X)),
        ("a+b*x", X, 0 * X),
        ("a*x^b", X[1:3], X[3:5]),
    ],
)
def test_an_exact_fit_has_no_variance(core, formula, x, y):
    fitted = fit(core, formula, x, y, a=1.0, b=1.0)
    assert fitted["variance"] == 0
    assert "exact-fit" in fitted.warnings


@pytest.mark.parametrize("noise", [1e-2, 1e-6])
def test_a_parameter_that_is_right_to_its_last_digit_has_converged(core, random, noise):
    x, epoch = np.arange(32) / 4, 1.7e9
    y = 3 * np.exp(-((x - 4.1) ** 2)) + random.normal(0, noise, 32)
    plain = fit(core, "a*exp(-(x-b)^2)", x, y, a=1.0, b=4.0)
    moved = fit(core, "a*exp(-(x-b)^2)", x + epoch, y, a=1.0, b=epoch + 4)
    assert [moved["a"], moved["b"] - epoch] == core.near(plain.each()[:2], 1e-7)


def test_a_logistic_whose_exponential_overflows_on_some_rows_is_fitted(core, random):
    x = np.r_[X, -5000, 5000]
    y = np.r_[5 * stats.logistic.cdf(X - 4), 0, 5] + random.normal(0, 0.1, 32)
    wanted = optimize.curve_fit(lambda x, a, b: a * stats.logistic.cdf(b * (x - 4)), x, y)[0]
    fitted = fit(core, "a/(1+exp(-b*(x-4)))", x, y, a=1.0, b=2.0)
    assert fitted.each()[:2] == core.near(wanted, 1e-5)


@pytest.mark.parametrize(
    ("formula", "rows", "code"),
    [
        ("a*b*x", 30, "not-identified"),
        ("a+0*b*x", 30, "not-identified"),
        ("a*log(x-b)", 30, "not-finite"),
        ("a+b*x", 1, "too-few-rows"),
    ],
)
def test_what_cannot_be_fitted_says_why(core, random, formula, rows, code):
    y = X + random.normal(size=30)
    assert fit(core, formula, X[:rows], y[:rows], a=1.0, b=1.0).error == code


def test_a_minimum_at_infinity_is_an_error(core):
    assert fit(core, "exp(a)+0*x", X, -1 - X, a=0.0).error in ("not-converged", "not-identified")


@pytest.mark.parametrize(
    ("formula", "start", "words"),
    [
        ("a*x", {}, "needs --start"),
        ("a*x", {"b": 1.0}, "is in no formula"),
        ("variance*x", {"variance": 1.0}, "gaussian's own parameter"),
        ("pi*x", {"pi": 1.0}, "is in no formula"),
        ("a.b*x", {"a.b": 1.0}, "not a plain name"),
    ],
)
def test_a_bad_start_is_wrong_usage(core, formula, start, words):
    with pytest.raises(UsageError, match=words):
        fit(core, formula, X, X, **start)
