import numpy as np
import pytest
from scipy import stats

MIXING = np.array([[1, 0.5, -2], [0, 1, 0.3], [0, 0, 4]])
UPPER = np.triu_indices(3)


def test_estimates_match_numpy_and_scipy(core, random):
    x = random.normal(size=(40, 3)) @ MIXING + [1e6, 0, -3]
    fitted, unbiased = core.fit("multivariate", x), np.cov(x.T)
    wishart = (unbiased**2 + np.outer(np.diag(unbiased), np.diag(unbiased))) / 39
    assert fitted.each("mean") == core.near(x.mean(axis=0))
    assert fitted.each("covariance") == core.near(np.cov(x.T, ddof=0)[UPPER])
    assert fitted.each("covariance", "unbiased") == core.near(unbiased[UPPER])
    assert fitted.each("covariance", "std_error") == core.near(np.sqrt(wishart[UPPER]))
    assert fitted["correlation[x0,x2]"] == core.near(np.corrcoef(x.T)[0, 2])
    oracle = stats.multivariate_normal(x.mean(axis=0), np.cov(x.T, ddof=0))
    assert fitted["aic"] == core.near(18 - 2 * oracle.logpdf(x).sum())


def test_each_margin_is_the_gaussian_fit_of_its_column(core, random):
    x = random.normal(size=(12, 3)) @ MIXING
    joint, alone = core.fit("multivariate", x), core.fit("gaussian", x[:, 1])
    for part in ("estimate", "unbiased", "std_error", "lower", "upper"):
        found = [joint[f"mean[x1].{part}"], joint[f"covariance[x1,x1].{part}"]]
        assert found == core.near(alone.each(part=part))


def test_units_do_not_matter(core, random):
    x = random.normal(size=(30, 3)) @ MIXING
    plain, scaled = (core.fit("multivariate", x * units) for units in (1, [1e-120, 1, 1e120]))
    for name in ("correlation[x0,x2]", "log_likelihood"):
        assert scaled[name] == core.near(plain[name])


@pytest.mark.parametrize("offsets", [[0, 0], [1e9, 0], [0, 1e9]], ids=str)
def test_a_column_that_repeats_another_is_singular_whichever_is_offset(core, random, offsets):
    fitted = core.fit("multivariate", random.normal(size=(30, 1)) + offsets)
    assert "'x1' is a linear function of 'x0'" in fitted.fit.error.message


def test_each_group_is_told_its_own_cause(core, random):
    x = random.normal(size=(20, 3))
    x[:10, 2], x[10:, 2] = 0.1, x[10:, 1]
    constant, copied = core.fit_groups("multivariate", x, groups=np.repeat([0, 1], 10))
    assert "'x2' is constant" in constant.fit.error.message
    assert "'x2' is a linear function of 'x1'" in copied.fit.error.message


def test_there_must_be_more_rows_than_columns(core, random):
    assert core.fit("multivariate", random.normal(size=(3, 3))).error == "too-few-rows"
