"""`compare` on saved models, and the test of the best family's fit."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats


@pytest.fixture
def ranked(cli, write, random):
    """Saves each fit of one table, and compares them."""
    x = random.uniform(1, 5, 40)
    write(x=x, z=random.normal(size=40), y=random.gamma(4, x))

    def compare(*lines):
        for at, line in enumerate(lines):
            command, options = line.split(" ", 1)
            ran = cli(f"{command} t.csv {options} --interval wald --save {at}.json")
            assert ran.status == 0, ran.err
        return cli(["compare", *(f"{at}.json" for at in range(len(lines))), "-f", "json"])

    return compare


@pytest.mark.parametrize(
    ("smaller", "larger", "df"),
    [
        ("regress -y y -x x -m gamma", "regress -y y -m gamma", 1),
        ("fit -c y -m gamma", "regress -y y -m gamma", 2),
        ("fit -c y --fix mean=9", "fit -c y", 1),
        ("regress -y y -x x --no-intercept", "regress -y y -x x --degree 2", 2),
        ("fit -c y -m exponential", "fit -c y -m weibull", 1),
        ("fit -c y -m exponential --fix rate=0.1", "fit -c y -m gamma --fix scale=10", 1),
        ("regress -y y -x x -m gumbel", "regress -y y -m gev", 2),
        (
            "regress -y y --formula 'a * x^b' --start a=1 --fix b=1",
            "regress -y y --formula a*x**b --start a=1,b=1",
            1,
        ),
    ],
)
def test_the_larger_of_two_nested_models_has_the_test(ranked, smaller, larger, df):
    small, large = sorted(
        (each["statistics"] for each in ranked(smaller, larger).results),
        key=lambda each: each["log_likelihood"],
    )
    statistic = 2 * (large["log_likelihood"] - small["log_likelihood"])
    assert "lr_df" not in small
    found = [large[f"lr_{name}"] for name in ("statistic", "df", "p_value")]
    (n,), free = (
        {each["n"] for each in ranked(smaller, larger).results},
        large["aic"] / 2 + large["log_likelihood"],
    )
    left = n - round(free) + 1
    assert found == approx(
        [statistic, df, stats.f.sf(np.expm1(statistic / n) * left / df, df, left)]
    )


@pytest.mark.parametrize(
    "lines",
    [
        ("regress -y y -x z", "regress -y y -x x --degree 2"),
        ("fit -c y -m exponential", "fit -c y -m lognormal"),
        ("fit -c y -m exponential", "regress -y y -m weibull --fix shape=2"),
        ("regress -y y -x x --offset z", "regress -y y -x x --degree 2"),
    ],
)
def test_models_that_are_not_nested_are_only_ranked(ranked, lines):
    first, second = (each["statistics"] for each in ranked(*lines).results)
    assert second["delta_aic"] == approx(second["aic"] - first["aic"])
    assert "lr_df" not in first | second


@pytest.mark.parametrize("options", ["-c 'log(y)'", "-c y --where 'x>0'", "-c y --censored 'y>9'"])
def test_models_of_other_rows_are_refused(ranked, options):
    ran = ranked("fit -c y", f"fit {options}")
    assert ran.status == 3 and "same rows" in ran.err


def test_the_fit_of_counts_is_tested(cli, write, random):
    line = "compare t.csv -c k -g g -m poisson --trials 39 --get fit_p_value"
    groups = np.arange(40).repeat(60)
    write(g=groups, k=random.poisson(1 + groups))
    assert stats.kstest(cli(line).values, "uniform").pvalue > 0.01
    write(g=groups[:120], k=random.negative_binomial(1, 0.2, 120))
    assert cli(line).values == [1 / 40] * 2


def test_a_value_that_the_best_family_never_gives_is_a_poor_fit(cli):
    assert cli("compare -m exponential --get fit_p_value", "x\n0\n1.5\n2\n7\n").values == [1 / 200]


def test_saved_intervals_do_not_pass_for_those_of_another_level(cli, ranked):
    ranked("fit -c y", "fit -c y -m gamma")
    ran = cli("compare 0.json 1.json --level 0.5")
    assert ran.status == 2 and "--level is for data" in ran.err


def test_each_ranked_model_derives_under_its_own_options(cli, ranked):
    ranked("fit -c y -m gamma --let scale=s^2 --start s=1", "fit -c y")
    cli("compare 0.json 1.json --save both.json")
    gamma, gaussian = cli("show both.json --derive q=quantile(0.9) -f json").results
    shape, s, q = (gamma["parameters"][name]["estimate"] for name in ("shape", "s", "q"))
    assert q == approx(stats.gamma.ppf(0.9, shape, scale=s**2))
    mean, variance, q = (each["estimate"] for each in gaussian["parameters"].values())
    assert q == approx(stats.norm.ppf(0.9, mean, variance**0.5))
