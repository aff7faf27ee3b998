"""Cox and Snell's first-order corrections."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import polygamma

from mlfit.core.inference.infer import infer


def exponential_family_bias(information, third):
    """Where second derivatives are not random: ½ K⁻¹ Σ κ_ijk K⁻¹_jk, for one value."""
    inverse = np.linalg.inv(information)
    return 0.5 * inverse @ np.einsum("ijk,jk->i", third, inverse)


def cox_snell_bias(log_density, point, steps, x, mass):
    """K⁻¹ Σ (½ E[l_ijk] + E[l_ij l_k]) K⁻¹_jk for one value, from the log density alone.

    Expectations are sums over `x` with `mass`, and derivatives are central differences.
    """
    moves, stencil = np.diag(steps), {-2: 1 / 12, -1: -2 / 3, 1: 2 / 3, 2: -1 / 12}

    def derivative(function):
        return lambda at: np.array(
            [sum(w * function(at + k * h) for k, w in stencil.items()) / h.sum() for h in moves]
        )

    first = derivative(lambda at: log_density(x, *at))
    second = derivative(first)
    l_i, l_ij, l_ijk = first(point), second(point), derivative(second)(point)
    inverse = np.linalg.inv(-l_ij @ mass)
    cumulants = (l_ijk / 2 + l_ij[:, :, None] * l_i) @ mass
    return inverse @ np.einsum("ijk,jk->i", cumulants, inverse)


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
def test_the_weibulls_corrections_follow_from_its_density(core, random, shape):
    fitted = core.fit("weibull", 5 * random.weibull(shape, 50))
    k, scale = point = fitted.each()
    # Evenly spaced in log x, where the trapezoid rule converges geometrically.
    log_x, step = np.linspace(-40 / k, 4 / k, 400, retstep=True)
    x = scale * np.exp(log_x)
    mass = stats.weibull_min.pdf(x, k, scale=scale) * x * step
    steps = 3e-3 * np.array([k, scale / k])
    bias = cox_snell_bias(
        lambda x, k, s: stats.weibull_min.logpdf(x, k, scale=s), point, steps, x, mass
    )
    # The fit's constants have five decimals, and the scale's two nearly cancel at a shape of 1.5.
    allowed = 1e-5 * np.array([k, scale * (1 + k) / k**2])
    assert (np.abs(50 * removed(fitted) - bias) < allowed).all()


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
    ((_, solve),) = family.solutions(family.summarise(table.block(schema), schema), schema)
    estimates = infer(solve(), family.spec, None)
    for estimate, true in zip(estimates.parameters.values(), point, strict=True):
        assert abs(estimate.unbiased.mean() - true) < 0.2 * abs(estimate.value.mean() - true)


def test_a_correction_that_would_leave_the_range_is_null_with_a_note(core):
    fitted = core.fit("gamma", [1, 2])
    assert fitted.fit.parameters["shape"]["unbiased"] is None
    assert fitted.fit.parameters["shape"]["correction"] is None
    assert [each.code for each in fitted.fit.warnings] == ["correction-too-large"]


@pytest.mark.parametrize("scale", [1e-10, 1e-14, 1e-17, 1e-100])
def test_a_beta_of_tiny_values_has_the_correction_of_a_gamma(core, scale):
    x = np.array([1, 2, 3, 8]) * scale
    expected = core.fit("gamma", x)["shape.unbiased"]
    assert core.fit("beta", x)["alpha.unbiased"] == core.near(expected, 1e-6)
