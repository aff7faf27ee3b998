import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.duration.survfunc import SurvfuncRight

from mlfit.core.analyses.empirical_curve import empirical_curve


def share_up_to(curve, x):
    return np.append(0, curve.cumulative)[np.searchsorted(curve.high, x, "right")]


@pytest.fixture
def lifetimes():
    random = np.random.default_rng(1)
    return np.ceil(20 * random.weibull(1.5, 80)), random.random(80) < 0.3, random.integers(1, 4, 80)


def test_survivors_with_ties_and_weights_give_scipys_kaplan_meier(lifetimes):
    times, alive, counts = lifetimes
    curve = empirical_curve(times, np.where(alive, np.inf, times), counts)
    data = stats.CensoredData.right_censored(times.repeat(counts), alive.repeat(counts))
    assert curve.method == "Kaplan–Meier"
    assert share_up_to(curve, times) == pytest.approx(stats.ecdf(data).cdf.evaluate(times))


def test_detection_limits_give_its_mirror_image(lifetimes):
    values, below, _ = lifetimes
    curve = empirical_curve(np.where(below, -np.inf, values), values, np.ones(80))
    mirror = stats.ecdf(stats.CensoredData.right_censored(-values, below)).sf
    assert share_up_to(curve, values) == pytest.approx(mirror.evaluate(-values - 0.5))


def test_late_entry_gives_statsmodels_curve(lifetimes):
    times, alive, _ = lifetimes
    entry = np.floor(times * np.random.default_rng(2).random(80) / 2) + 0.5
    curve = empirical_curve(times, np.where(alive, np.inf, times), np.ones(80), entry)
    theirs = SurvfuncRight(times, ~alive, entry=entry)
    assert 1 - share_up_to(curve, theirs.surv_times) == pytest.approx(theirs.surv_prob)


def test_an_early_entrant_who_ends_alone_does_not_end_the_curve():
    times = np.array([2.0, 11, 12, 13, 14])
    curve = empirical_curve(times, times, np.ones(5), np.array([1.0, 10, 10, 10, 10]))
    assert (curve.floor, curve.masses.tolist()) == (10, pytest.approx([0.25] * 4))


@pytest.mark.parametrize("room", [np.inf, 4])
def test_turnbulls_curve_has_the_greatest_likelihood(room):
    random = np.random.default_rng(3)
    low = random.integers(0, 8, 60).astype(float)
    high = low + random.integers(0, 4, 60)
    floor, ceiling = low - room, high + room
    curve = empirical_curve(low, high, np.ones(60), floor, ceiling)

    def loss(masses, places):
        x = places[:, None]
        seen = ((x > low) & (x <= high)) | ((x == low) & (x == high))
        return -np.log(masses @ seen / (masses @ ((x >= floor) & (x <= ceiling)))).sum()

    grid = np.arange(0, 11, 0.5)
    best = optimize.minimize(loss, np.ones(22), (grid,), bounds=[(1e-12, None)] * 22)
    assert curve.method == "Turnbull"
    assert loss(curve.masses, (curve.low + curve.high) / 2) == pytest.approx(best.fun, abs=1e-4)
