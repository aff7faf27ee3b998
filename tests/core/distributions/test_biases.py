"""First-order biases, against Cox and Snell's formula worked by quadrature on scipy's densities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mlfit.core.distributions.gpd import Gpd
from mlfit.core.distributions.gumbel import Gumbel
from mlfit.core.distributions.logistic import Logistic


def gpd(scale, shape):
    return stats.genpareto(shape, scale=scale)


def cox_snell(oracle, point, step=3e-4):
    """The bias is −½ K⁻¹ₐᵣ K⁻¹ₛₜ E[lᵣ (lₛₜ + lₛ lₜ)], by Bartlett's identity."""
    odds = np.linspace(-30, 30, 601)
    weights = stats.logistic.pdf(odds) * 0.1
    x = oracle(*point).isf(stats.logistic.sf(odds))
    moves = step * np.eye(len(point))

    def logs(move):
        return oracle(*(point + move)).logpdf(x)

    first = np.array([logs(a) - logs(-a) for a in moves]) / (2 * step)
    second = np.array(
        [[logs(a + b) - logs(a - b) - logs(b - a) + logs(-a - b) for a in moves] for b in moves]
    ) / (4 * step**2)
    inverse = np.linalg.inv(first * weights @ first.T)
    curved = second + first[:, None] * first
    return -0.5 * np.einsum("ar,st,rn,stn,n->a", inverse, inverse, first, curved, weights)


@pytest.mark.parametrize(
    ("family", "oracle", "at"),
    [
        (Gumbel(), stats.gumbel_r, {"location": 1.0, "scale": 2.0}),
        (Logistic(), stats.logistic, {"location": 1.0, "scale": 2.0}),
        (Gpd(), gpd, {"scale": 2.0, "shape": 0.2}),
        (Gpd(), gpd, {"scale": 3.0, "shape": 1.5}),
        (Gpd(), gpd, {"scale": 2.0, "shape": -0.05}),
    ],
    ids=["gumbel", "logistic", "gpd", "heavy gpd", "bounded gpd"],
)
def test_biases_are_cox_and_snells(family, oracle, at):
    found = family.biases(at)
    wanted = cox_snell(oracle, np.array(list(at.values())))
    assert_allclose([found[name] for name in at], wanted, 2e-4, 1e-5)


def test_a_short_tailed_gpd_has_no_first_order_bias():
    found = Gpd().biases({"location": 0.0, "scale": 1.0, "shape": np.array([-1 / 3, -0.6])})
    assert np.isnan(list(found.values())).all()
