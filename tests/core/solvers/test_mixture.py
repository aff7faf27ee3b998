import numpy as np
import pytest
from scipy import stats
from sklearn.mixture import GaussianMixture


def clusters(random, *parts):
    return np.concatenate([random.normal(*part) for part in parts])


def density(x, weights, means, variances):
    return stats.norm.pdf(x[:, None], means, np.sqrt(variances)) @ weights


@pytest.mark.parametrize(
    "parts",
    [
        [(0, 1, 200), (3, 0.6, 100)],
        [(0, 1, 300), (0.5, 6, 200)],
        [(-8, 1, 60), (0, 2, 200), (7, 0.5, 90)],
        [(0, 1, 3_000), (4, 1, 1_500)],
    ],
    ids=["overlapping", "nested", "three", "binned"],
)
def test_estimates_match_scikit_learn(core, random, parts):
    x = clusters(random, *parts)
    fitted = core.fit("mixture", x, components=len(parts), level=None)
    oracle = GaussianMixture(len(parts), tol=1e-13, reg_covar=0, max_iter=5_000, random_state=0)
    order = np.argsort(oracle.fit(x[:, None]).means_.ravel())
    wanted = [each.ravel()[order] for each in (oracle.weights_, oracle.means_, oracle.covariances_)]
    assert fitted.each() == core.near(np.concatenate(wanted), 1e-4, 1e-5)
    assert fitted["bic"] == core.near(oracle.bic(x[:, None]))


def test_standard_errors_match_a_numerical_hessian(core, random):
    x = clusters(random, (10, 2, 150), (16, 1, 100), (25, 3, 80))
    fitted = core.fit("mixture", x, components=3)

    def likelihood(at):
        return np.log(density(x, np.r_[1 - at[:2].sum(), at[:2]], at[2:5], at[5:])).sum()

    errors = fitted.each(part="std_error")
    covariance = np.linalg.inv(-core.hessian(likelihood, fitted.each()[1:], errors[1:] / 20))
    assert errors == core.near(np.sqrt(np.r_[covariance[:2, :2].sum(), np.diag(covariance)]), 1e-5)


def test_density_tails_and_quantiles_agree_with_the_components(core, random):
    fitted = core.fit("mixture", clusters(random, (0, 1, 80), (5, 2, 60)), level=None)
    weights, means, variances = np.split(fitted.each(), 3)
    shares = np.array([1e-9, 0.3, 0.5, 0.99])
    x = fitted.model.quantile(shares)
    assert stats.norm.cdf(x[:, None], means, np.sqrt(variances)) @ weights == core.near(shares)
    assert np.exp(fitted.model.log_density(x)) == core.near(density(x, weights, means, variances))


@pytest.mark.parametrize(
    "parts",
    [
        [(0, 1, 100), (1e7, 1, 100)],
        [(0, 1, 100), (1e10, 2, 50)],
        [(0, 1, 60_000), (50, 1, 12)],
        [(0, 1, 9_000), (1e6, 1, 3)],
    ],
    ids=["far", "very-far", "rare", "rare-and-far"],
)
def test_clusters_far_apart_get_their_own_means_and_variances(core, random, parts):
    low, high = (random.normal(*part) for part in parts)
    fitted = core.fit("mixture", np.r_[low, high])
    assert fitted.each("mean") == pytest.approx([low.mean(), high.mean()], abs=1e-4)
    assert fitted.each("variance") == core.near([low.var(), high.var()], 1e-4)


def test_one_component_is_the_gaussian(core, random):
    x = random.normal(3, 2, 50)
    assert core.fit("mixture", x, components=1).each() == core.near([1, x.mean(), x.var()])


def test_units_do_not_matter(core, random):
    x = clusters(random, (0, 1, 80), (4, 1, 60))
    wanted = core.fit("mixture", x).each() * np.repeat([1, 1e-40, 1e-80], 2)
    assert core.fit("mixture", x * 1e-40).each() == core.near(wanted)


@pytest.mark.parametrize("x", [[1, 2], [1, 2, 3], [0] * 9 + [1] * 9], ids=len)
def test_components_that_can_only_sit_on_single_values_collapse(core, x):
    assert core.fit("mixture", x).error == "collapsed"


@pytest.mark.parametrize("seed", [5, 22])
def test_clear_clusters_of_unequal_sizes_each_get_a_component(core, seed):
    random, k = np.random.default_rng(seed), 3 + seed % 6
    spreads = random.uniform(0.4, 2, k)
    means = np.cumsum(np.r_[0, (spreads[1:] + spreads[:-1]) * random.uniform(3, 9, k - 1)])
    sizes = np.exp(random.uniform(np.log(15), np.log(400), k)).astype(int)
    parts = list(map(random.normal, means, spreads, sizes))
    fitted = core.fit("mixture", np.concatenate(parts), components=k, level=None)
    assert fitted.each("mean") == pytest.approx([each.mean() for each in parts], abs=0.02)
