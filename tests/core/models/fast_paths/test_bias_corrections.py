"""Cox and Snell's first-order corrections."""

import numpy as np
import pytest
from scipy.special import polygamma


def exponential_family_bias(information, third):
    """Where second derivatives are not random: ½ K⁻¹ Σ κ_ijk K⁻¹_jk, for one value."""
    inverse = np.linalg.inv(information)
    return 0.5 * inverse @ np.einsum("ijk,jk->i", third, inverse)


def removed(fitted):
    return fitted.each() - fitted.each(part="unbiased")


@pytest.mark.parametrize("shape", [0.05, 1, 6, 200])
def test_the_gammas_corrections_follow_their_formulas(core, random, shape):
    fitted = core.fit("gamma", random.gamma(shape, 3, 200))
    a, scale = fitted.each()
    first, second = polygamma([1, 2], a)
    denominator = 2 * 200 * (a * first - 1) ** 2
    wanted = np.array([a * (first - a * second) - 2, scale * (a * second + first)]) / denominator
    assert removed(fitted) == core.near(wanted, 1e-8)


@pytest.mark.parametrize("shape", [0.3, 1.5, 40])
def test_the_weibulls_corrections_follow_their_formulas(core, random, shape):
    fitted = core.fit("weibull", 5 * random.weibull(shape, 50))
    k, scale = fitted.each()
    wanted = [1.37953 * k / 50, scale * (0.55433 - 0.36981 * k) / (50 * k * k)]
    assert removed(fitted) == core.near(wanted)


@pytest.mark.parametrize("point", [(2, 5), (0.2, 0.4), (300, 1.5), (50, 80)])
def test_the_betas_corrections_follow_the_general_formula(core, random, point):
    fitted = core.fit("beta", random.beta(*point, 100))
    shapes = fitted.each()
    information = np.diag(polygamma(1, shapes)) - polygamma(1, shapes.sum())
    third = np.full((2, 2, 2), polygamma(2, shapes.sum()))
    third[[0, 1], [0, 1], [0, 1]] -= polygamma(2, shapes)
    assert removed(fitted) == core.near(exponential_family_bias(information, third) / 100, 1e-7)


@pytest.mark.parametrize(
    ("name", "point", "draw"),
    [
        ("gamma", (2, 3), lambda random, n: random.gamma(2, 3, n)),
        ("weibull", (0.6, 1), lambda random, n: random.weibull(0.6, n)),
        ("beta", (2, 5), lambda random, n: random.beta(2, 5, n)),
    ],
)
def test_a_correction_removes_most_of_the_bias_of_twenty_values(core, random, name, point, draw):
    trials = 60_000
    table = core.table(draw(random, 20 * trials), groups=np.repeat(np.arange(trials), 20))
    family, schema = core.fit(name, [0.1, 0.5]).estimator, table.schema()
    estimates = family.estimate(family.summarise(table.block(schema), schema), schema)
    for estimate, true in zip(estimates.parameters.values(), point, strict=True):
        assert abs(estimate.unbiased.mean() - true) < 0.2 * abs(estimate.value.mean() - true)


def test_a_correction_that_would_leave_the_range_is_null_with_a_warning(core):
    fitted = core.fit("gamma", [1, 2])
    assert fitted.fit.parameters["shape"]["unbiased"] is None
    assert fitted.fit.parameters["shape"]["correction"] is None
    assert fitted.warnings == ["correction-too-large"]


@pytest.mark.parametrize("scale", [1e-10, 1e-14, 1e-17, 1e-100])
def test_a_beta_of_tiny_values_has_the_correction_of_a_gamma(core, scale):
    x = np.array([1, 2, 3, 8]) * scale
    expected = core.fit("gamma", x)["shape.unbiased"]
    assert core.fit("beta", x)["alpha.unbiased"] == core.near(expected, 1e-6)
