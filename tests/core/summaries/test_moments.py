"""Moments against exact fractions."""

from fractions import Fraction
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mlfit.core.data.block import Block
from mlfit.core.summaries.moments import Moments


def exact_moments(values, weights=None):
    """n, the mean, and the sums of the second, third and fourth powers of the deviations."""
    values, weights = list(map(Fraction, values)), weights or [1] * len(values)
    n = sum(weights)
    mean = sum(w * x for w, x in zip(weights, values, strict=True)) / n
    pairs = list(zip(weights, values, strict=True))
    return n, mean, *(sum(w * (x - mean) ** power for w, x in pairs) for power in (2, 3, 4))


def in_parts(values, parts, weights=None):
    pieces = np.array_split(np.arange(len(values)), parts)
    blocks = (
        Block.single(
            (values[rows],), (), None if weights is None else np.array(weights, float)[rows]
        )
        for rows in pieces
    )
    return reduce(Moments.merge, map(Moments.of, blocks))


@pytest.mark.parametrize("parts", [1, 7])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("offset", [0, -1e4, 1e9])
@pytest.mark.parametrize("unit", [1e-160, 1e-20, 1e20, 1e160])
def test_moments_keep_their_digits_at_any_offset_and_size(
    core, random, unit, offset, weighted, parts
):
    values = (random.exponential(size=60) + offset) * unit
    weights = random.integers(1, 1000, 60).tolist() if weighted else None
    n, mean, m2, m3, m4 = exact_moments(values, weights)
    found = in_parts(values, parts, weights)
    assert found.mean[0] == core.near(float(mean), 1e-15)
    sd = Fraction(found.variance(found.n)[1][0])
    assert float(sd * sd / (m2 / n)) == core.near(1, 2e-15)
    assert found.skewness[0] == core.near(float(m3 / n / sd**3), 1e-12)
    assert found.kurtosis[0] == core.near(float(n * m4 / m2**2), 1e-12)


@given(
    digits=st.lists(st.integers(-999, 999), min_size=2, max_size=40).filter(
        lambda d: len({*d}) > 1
    ),
    offset=st.sampled_from([0, 10**5, -(10**9), 10**13]),
    places=st.integers(0, 8),
    parts=st.integers(1, 4),
)
def test_typed_decimals_give_the_moments_of_the_decimals(core, digits, offset, places, parts):
    typed = [Fraction(offset + each, 10**places) for each in digits]
    n, mean, m2, _, _ = exact_moments(typed)
    lag = sum((a - mean) * (b - mean) for a, b in pairwise(typed))
    found = in_parts(np.array(list(map(float, typed))), parts)
    assert found.mean[0] == core.near(float(mean), 3e-16, 1e-28)
    assert found.variance(found.n - 1)[0][0] == core.near(float(m2 / (n - 1)), 1e-15)
    assert found.lag1[0] == core.near(float(lag / m2), 1e-12, 1e-13)


def test_a_mean_survives_values_that_cancel():
    assert in_parts(np.array([1e20, 1 / 3, -1e20, 1 / 3]), 1).mean[0] == 1 / 6


def test_parts_of_very_different_sizes_merge(core):
    values = np.array([1e-200, 3e-200, 5.0, 7.0, 1e200, -2e200])
    found = in_parts(values, 3)
    assert found.variance(found.n)[1][0] == core.near(np.std(values / 1e200) * 1e200, 1e-15)
    assert found.skewness[0] == core.near(stats.skew(values / 1e200), 1e-14)


@pytest.mark.parametrize("value", [0.0, 0.1, 1 / 3, -1e300, 5e-324])
def test_equal_values_have_exactly_no_variance(value):
    found = in_parts(np.full(11, value), 3)
    assert (found.mean[0], found.variance(found.n)[0][0]) == (value, 0)


@pytest.mark.parametrize("about", ["0", "1000000.1", "-3e12"])
def test_the_variance_about_a_known_mean_is_exact(core, about):
    typed = [Fraction(each) for each in ("1000000.1", "1000000.3", "999999.8", "1000000.2")]
    fitted = core.fit("gaussian", list(map(float, typed)), fix={"mean": float(about)})
    variance = float(sum((each - Fraction(about)) ** 2 for each in typed) / 4)
    assert fitted["variance"] == fitted["variance.unbiased"] == core.near(variance, 1e-15)
    assert fitted["variance.upper"] == core.near(4 * variance / stats.chi2.ppf(0.025, 4))
    assert fitted["aic"] == core.near(2 - 2 * fitted["log_likelihood"])
