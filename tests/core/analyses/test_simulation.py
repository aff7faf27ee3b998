"""Simulations against the same draws fitted by numpy, and against theory."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from mlfit.core.analyses.simulation import Experiment
from mlfit.core.models.registry import build


def experiment(name, n, trials, true=None, seed=1, **options):
    estimator = build(name, options)
    return Experiment(estimator, estimator.truth(true or {}), n, trials, seed)


def measured(planned, level=0.95, threads=1):
    return planned.measure(planned.batches(threads, level))


def test_every_figure_matches_numpy_on_the_same_draws(core):
    planned = experiment("gaussian", 5, 3000, {"mean": 3, "variance": 4})
    x, result = planned.datasets(0, 3000).x[0].reshape(3000, 5), measured(planned, 0.9)
    variance = result.parameters["variance"]
    for kind, ddof, theory in [("ml", 0, 3.2), ("unbiased", 1, 4)]:
        each = x.var(axis=1, ddof=ddof)
        wanted = {"mean": each.mean(), "bias": each.mean() - 4, "mc_error": stats.sem(each)}
        wanted |= {"theory": theory, "mse": ((each - 4) ** 2).mean()}
        assert variance[kind] == core.near(wanted)
    covered = stats.ttest_1samp(x, 3, axis=1).pvalue > 0.1
    assert result.parameters["mean"]["coverage"] == core.near(covered.mean())
    assert result.statistics == {"trials": 3000, "failed": 0, "seed": 1}


def test_batches_are_tallied_as_one_and_none_repeats(core):
    planned = experiment("exponential", 20, 70_001)
    rates = np.concatenate([each.estimates["rate"].value for each in planned.batches(1)])
    assert len(np.unique(rates)) == 70_001
    found = measured(planned).parameters["rate"]["ml"]
    assert [found["mean"], found["mc_error"]] == core.near([rates.mean(), stats.sem(rates)])


@pytest.mark.parametrize(
    ("name", "true", "options"),
    [
        ("gaussian", {"mean": -3, "variance": 4}, {}),
        ("gaussian", {"mean": 1}, {"fix": {"mean": 1}}),
        ("lognormal", {"log_mean": 2, "log_variance": 0.5}, {}),
        ("exponential", {"rate": 3}, {}),
        ("poisson", {"rate": 0.4}, {}),
        ("categorical", {"p[b]": 0.1, "p[a]": 0.9, "p[c]": 0}, {}),
        ("multivariate", {"covariance[u,v]": 0.6, "mean[v]": 2}, {}),
        ("negative-binomial", {"mean": 0.3, "size": 1}, {}),
    ],
)
def test_averages_agree_with_theory_within_their_error(name, true, options):
    result = measured(experiment(name, 6, 8000, true, **options))
    entries = [each[kind] for each in result.parameters.values() for kind in ("ml", "unbiased")]
    known = [each for each in entries if each["theory"] is not None]
    assert known
    assert all(abs(each["mean"] - each["theory"]) <= 4 * each["mc_error"] for each in known)


@pytest.mark.parametrize("name", ["gaussian", "lognormal", "exponential"])
def test_exact_intervals_cover_at_their_level(name):
    for entry in measured(experiment(name, 4, 10_000), 0.8).parameters.values():
        assert entry["coverage"] == pytest.approx(0.8, abs=0.016)


def test_threads_change_nothing_and_the_seed_does():
    planned = experiment("gaussian", 30, 30_000)
    assert measured(planned) == measured(planned, threads=2)
    assert measured(planned).parameters != measured(replace(planned, seed=2)).parameters


@pytest.mark.parametrize(
    "name", ["gaussian", "student-t", "mixture", "negative-binomial", "categorical", "multivariate"]
)
def test_more_trials_begin_with_the_same_datasets(name):
    planned = experiment(name, 10, 50)
    few, many = (np.array(planned.datasets(0, count).x) for count in (5, 50))
    np.testing.assert_array_equal(few, many[:, :50])


@pytest.mark.parametrize("variance", [1e-200, 1e200])
def test_units_only_rescale_the_figures(core, variance):
    plain, scaled = (
        measured(experiment("gaussian", 5, 200, {"variance": each})).parameters["variance"]["ml"]
        for each in (1, variance)
    )
    for name in ("mean", "bias", "mc_error"):
        assert scaled[name] == core.near(plain[name] * variance)
    assert scaled["mse"] is None


def test_what_one_value_or_one_trial_cannot_give_is_null():
    variance = measured(experiment("gaussian", 1, 50)).parameters["variance"]
    assert variance["ml"] == {"mean": 0, "bias": -1, "mc_error": 0, "theory": 0, "mse": 1}
    assert {variance["coverage"], *variance["unbiased"].values()} == {None}
    assert measured(experiment("gaussian", 5, 1)).parameters["mean"]["ml"]["mc_error"] is None


def test_failed_fits_are_counted_and_left_out():
    planned = experiment("gamma", 3, 300, {"shape": 0.003})
    result = measured(planned)
    vanished = (planned.datasets(0, 300).x[0].reshape(300, 3) == 0).any(axis=1).sum()
    assert 0 < vanished <= result.statistics["failed"] < 300
    assert result.warnings[0].code == "failed-fits"
    assert result.parameters["shape"]["ml"]["mean"] > 0


def test_infinite_estimates_are_left_out_with_a_warning():
    result = measured(experiment("negative-binomial", 10, 200, {"mean": 3, "size": 20}))
    assert any(each.message.startswith("size was infinite") for each in result.warnings)


def test_it_is_an_error_when_every_fit_fails():
    result = measured(experiment("gamma", 1, 20))
    assert (result.error.code, result.statistics["failed"]) == ("failed-fits", 20)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("gaussian", {"variance"}), ("gamma", {"shape", "scale"}), ("poisson", set())],
)
def test_only_biased_parameters_have_a_corrected_form(name, wanted):
    assert experiment(name, 10, 5).corrected() == wanted
