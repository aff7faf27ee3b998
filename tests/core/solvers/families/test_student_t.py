import numpy as np
import pytest
from scipy import stats


@pytest.mark.parametrize("x", [[1.0, 2.0], [1.0, 2.0, 4.0], np.linspace(0, 1, 3_000)], ids=len)
def test_light_tails_give_the_gaussian_with_a_null_df(core, x):
    fitted, gaussian = core.fit("student-t", x), stats.norm(np.mean(x), np.std(x))
    assert fitted.each() == core.near([np.mean(x), np.std(x), np.nan])
    assert fitted.warnings == ["infinite-limit"]
    assert fitted["log_likelihood"] == core.near(gaussian.logpdf(x).sum())
    assert fitted.model.quantile(np.array([0.9])) == core.near([gaussian.ppf(0.9)])


def test_the_errors_of_an_infinite_df_are_the_limit_of_a_large_ones(core):
    grid = (np.arange(20_000) + 0.5) / 20_000
    large, infinite = (core.fit("student-t", stats.t.ppf(grid, df)) for df in (300, 1e9))
    assert large["df"] > 300
    assert np.isnan(infinite["df"])
    assert infinite.each(part="std_error")[:2] == core.near(large.each(part="std_error")[:2], 0.01)


@pytest.mark.parametrize("n", [40, 600, 5_000])
def test_the_higher_of_two_peaks_is_found_at_any_size(core, random, n):
    x = random.normal(size=n) + 60 * (np.arange(n) % 5 < 2)
    on_the_larger_cluster = stats.t.fit(x, 0.4, loc=0, scale=1)
    wanted = stats.t.logpdf(x, *on_the_larger_cluster).sum()
    assert wanted > stats.norm.logpdf(x, x.mean(), x.std()).sum() + 1
    assert core.fit("student-t", x)["log_likelihood"] == core.near(wanted, 1e-7)


def test_mostly_equal_values_collapse(core, random):
    assert core.fit("student-t", np.r_[np.zeros(70), random.normal(size=30)]).error == "collapsed"


def test_rounded_values_still_have_their_proper_peak(core, random):
    x = (3 * random.standard_t(3, 400)).round()
    df, location, scale = stats.t.fit(x)
    assert core.fit("student-t", x).each() == core.near([location, scale, df], 1e-3, 1e-4)
