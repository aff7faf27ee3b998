"""The families whose corrections and intervals are exact."""

import numpy as np
import pytest
from scipy import stats


def ends(fitted, name):
    return [fitted[f"{name}.lower"], fitted[f"{name}.upper"]]


@pytest.mark.parametrize("n", [2, 3, 40])
def test_a_gaussian_has_t_and_chi_squared_intervals(core, random, n):
    x = random.normal(-5, 2, n)
    fitted, s2 = core.fit("gaussian", x, level=0.9), x.var(ddof=1)
    assert fitted.each() == core.near([x.mean(), x.var()])
    assert fitted.each(part="unbiased") == core.near([x.mean(), s2])
    assert fitted.each(part="std_error") == core.near([stats.sem(x), s2 * (2 / (n - 1)) ** 0.5])
    assert ends(fitted, "mean") == core.near(stats.t.interval(0.9, n - 1, x.mean(), stats.sem(x)))
    assert ends(fitted, "variance") == core.near((n - 1) * s2 / stats.chi2.ppf([0.95, 0.05], n - 1))
    wanted = {
        "sd_ml": x.std(),
        "sd_sample": s2**0.5,
        "cv": s2**0.5 / -x.mean(),
        "min": x.min(),
        "max": x.max(),
        "skewness": stats.skew(x),
        "excess_kurtosis": stats.kurtosis(x),
    }
    assert {name: fitted[name] for name in wanted} == core.near(wanted, absolute=1e-12)


def test_one_value_has_no_unbiased_variance(core):
    fitted = core.fit("gaussian", [4.5])
    assert (fitted.each().tolist(), fitted.warnings) == ([4.5, 0], ["one-value"])
    assert np.isnan([fitted["variance.unbiased"], fitted["mean.upper"], fitted["aic"]]).all()


def test_equal_values_have_no_variance_and_no_likelihood(core):
    fitted = core.fit("gaussian", [0.1] * 3)
    assert (fitted["variance.unbiased"], fitted.warnings) == (0, ["constant"])
    assert np.isnan(fitted["log_likelihood"])


@pytest.mark.parametrize("unit", [1e-170, 1e160])
def test_a_variance_out_of_range_is_null_but_its_root_is_right(core, unit):
    fitted = core.fit("gaussian", np.array([1, 2, 3]) * unit)
    assert np.isnan(fitted["variance"])
    assert (fitted["sd_sample"], fitted.warnings) == (core.near(unit), ["out-of-range"])


def test_a_lognormal_is_the_gaussian_of_the_logarithms(core, random):
    x = random.lognormal(2, 0.7, 25)
    fitted, of_logs = core.fit("lognormal", x), core.fit("gaussian", np.log(x))
    assert list(fitted.fit.parameters.values()) == list(of_logs.fit.parameters.values())
    assert fitted["log_likelihood"] == core.near(of_logs["log_likelihood"] - np.log(x).sum())


def test_an_exponential_rate_is_corrected_exactly(core):
    fitted = core.fit("exponential", [0, 1, 2, 3, 14])
    assert (fitted["rate"], fitted["rate.unbiased"]) == core.near((5 / 20, 4 / 20))
    assert fitted["rate.std_error"] == core.near(0.2 / 3**0.5)
    assert ends(fitted, "rate") == core.near(stats.chi2.ppf([0.025, 0.975], 10) / 40)


def test_an_exponential_needs_a_value_above_zero_and_two_to_be_corrected(core):
    assert core.fit("exponential", [0, 0]).error == "no-spread"
    single = core.fit("exponential", [4])
    assert (single["rate"], single["rate.unbiased"]) == core.near((0.25, np.nan))


def test_a_poisson_rate_has_garwoods_interval(core):
    fitted = core.fit("poisson", [0, 3, 1, 6])
    assert fitted["rate"] == fitted["rate.unbiased"] == 2.5
    assert ends(fitted, "rate") == core.near(stats.chi2.ppf([0.025, 0.975], [20, 22]) / 8)


def test_no_events_give_a_rate_of_zero_with_an_upper_bound(core):
    fitted = core.fit("poisson", [0] * 10)
    assert (fitted["rate"], fitted["log_likelihood"]) == (0, 0)
    assert ends(fitted, "rate") == core.near([0, -np.log(0.025) / 10])


def test_a_poisson_likelihood_keeps_its_digits_for_vast_counts(core):
    x = 1e14 + np.array([-1e7, 0, 1e7])
    wanted = stats.norm.logpdf(x, 1e14, 1e7).sum()
    assert core.fit("poisson", x)["log_likelihood"] == core.near(wanted, 1e-12)
