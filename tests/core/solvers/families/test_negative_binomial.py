import numpy as np
import pytest
from scipy import optimize, stats


def likelihood(x, mean, size):
    return stats.nbinom.logpmf(x, size, size / (size + mean)).sum()


@pytest.mark.parametrize("n", [8, 300])
@pytest.mark.parametrize(("mean", "size"), [(2, 0.3), (8, 2), (500, 0.05), (1e4, 300)])
def test_the_size_maximises_scipys_likelihood(core, random, mean, size, n):
    samples = random.negative_binomial(size, size / (size + mean), (50, n))
    x = next(each for each in samples if each.var() > each.mean())  # else no size is finite
    fitted = core.fit("negative-binomial", x)
    found = optimize.minimize_scalar(
        lambda log_size: -likelihood(x, x.mean(), np.exp(log_size)), bounds=(-9, 12)
    )
    assert fitted.each() == core.near([x.mean(), np.exp(found.x)], 1e-4)
    hessian = core.hessian(lambda at: likelihood(x, *at), fitted.each(), fitted.each() * 5e-3)
    errors = np.sqrt(np.diag(np.linalg.inv(-hessian)))
    assert fitted.each(part="std_error") == core.near(errors, 1e-4)


@pytest.mark.parametrize("x", [[0, 0], [4], [0, 2], [3, 4, 4, 5]], ids=str)
def test_counts_no_more_spread_than_a_poissons_give_the_poisson(core, x):
    fitted = core.fit("negative-binomial", x)
    assert fitted.each() == core.near([np.mean(x), np.nan])
    assert fitted.warnings == ["infinite-limit"]
    assert fitted["log_likelihood"] == core.near(stats.poisson.logpmf(x, np.mean(x)).sum())
