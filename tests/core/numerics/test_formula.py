"""The formula parser: its grammar, derivatives, refusals and limits."""

import numpy as np
import pytest
from scipy import special

from mlfit.core.numerics.formula import FUNCTIONS, Formula
from mlfit.errors import UsageError


def value(text, **names):
    return Formula.parse(text).evaluate(names)[0]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("1+2*3", 7),
        ("8-4-2", 2),
        ("8/4/2", 1),
        ("8/4*2", 4),
        ("-2**2", -4),
        ("(-2)^2", 4),
        ("2^3^2", 512),
        ("2**-1*4", 2),
        ("2*-+-3", 6),
        (" .5e1 +\t5.\n- 1E+1 ", 0),
        ("cos(pi)^3", -1),
    ],
)
def test_precedence_is_pythons(text, wanted):
    assert value(text) == wanted


def test_names_come_once_in_order_and_backticks_take_anything():
    formula = Formula.parse("b*`dose (mg)` + Sepal.Length/größe - b*`pi`*`exp`*pi")
    assert formula.names == ("b", "dose (mg)", "Sepal.Length", "größe", "pi", "exp")


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}(a*x+b)" for name in FUNCTIONS if name not in ("abs", "floor", "lgamma")),
        *("a/(b+x)-b", "x^a*b", "(a*x)^b", "a^(a*b*x)", "-a*a*b"),
        *("a*tanh(b*x*40)", "a/(1+exp(-b*x*40))"),
    ],
)
def test_derivatives_match_a_complex_step(core, text):
    formula, at = Formula.parse(text), {"a": 0.7, "b": 1.3, "x": np.array([0.2, 0.9, 2.0])}
    slopes = formula.evaluate(at, ["a", "b"])[1]
    for name in "ab":
        stepped = formula.evaluate(at | {name: at[name] + 1e-100j})[0]
        assert slopes[name] == core.near(stepped.imag * 1e100, 1e-12)


def test_derivatives_that_no_complex_step_gives(core):
    at = {"a": -0.7, "x": np.array([0.2, 0.9, 2.0])}
    assert not Formula.parse("floor(a*x)").evaluate(at, ["a"])[1]["a"].any()
    assert Formula.parse("abs(a*x)").evaluate(at, ["a"])[1]["a"] == core.near(-at["x"])
    slope = Formula.parse("lgamma(x-a)").evaluate(at, ["a"])[1]["a"]
    assert slope == core.near(-special.digamma(at["x"] + 0.7))


@pytest.mark.parametrize("text", ["x^b", "sqrt(b*x)", "1/(1+b/x)", "(x/b)^b", "exp(-b/x)"])
def test_a_row_at_zero_that_a_parameter_cannot_move_has_slope_zero(text):
    at = {"b": np.float64(0.5), "x": np.zeros(1)}
    assert Formula.parse(text).evaluate(at, ["b"])[1]["b"] == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "its end"),
        ("a+", "its end"),
        ("(a", r"needs '\)'"),
        ("a)", "needs an operator"),
        ("2x", "'x' where it needs an operator"),
        ("a//b", "'/'"),
        ("a***b", r"'\*'"),
        ("exp()", r"'\)'"),
        ("log(a, 2)", "','"),
        ("sqr(a)", "Did you mean 'sqrt'"),
        ("`a", "backticks"),
        ("``", "backticks"),
        ("a[0", r"'\['"),
        ("a if b else c", "'if'"),
        ("y = a*x", "'='"),
        ("__import__('os')", "no function"),
        ("x.conjugate()", "no function"),
        ("a*1e999", "1e999"),
    ],
)
def test_anything_else_is_refused_by_name(text, words):
    with pytest.raises(UsageError, match=words):
        Formula.parse(text)


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("sqrt(", ")"), ("-", ""), ("1^", "")]
)
def test_nesting_stops_at_fifty(opening, closing):
    assert value(opening * 50 + "1" + closing * 50) == 1
    with pytest.raises(UsageError, match="limit of 50"):
        Formula.parse(opening * 51 + "1" + closing * 51)


def test_length_stops_at_two_thousand():
    assert value("1+" * 999 + "1 ") == 1000
    with pytest.raises(UsageError, match="limit of 2,000"):
        Formula.parse("1+" * 1000 + "1")


def test_arithmetic_faults_are_values_not_exceptions():
    assert value("9^9^9^9") == value("1/0") == np.inf
    assert np.isnan(value("(-8)^0.5"))
