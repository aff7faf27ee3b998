"""The losses against scikit-learn and scipy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from mlfit.core.models.registry import build
from mlfit.errors import UsageError


def rejected(core, name, x, y=None):
    table = core.table(x, y)
    schema = table.schema()
    found = build(name, {}).rejections(table.block(schema), schema)
    return np.flatnonzero(np.any([each.rows for each in found], axis=0)).tolist()


def test_the_squared_loss_sums_over_targets_and_averages_over_rows(core, random):
    predicted, y, weights = *random.normal(size=(2, 30, 3)), random.uniform(1, 3, 30)
    fitted = core.fit("squared", predicted, y, weights=weights)
    wanted = 3 * metrics.mean_squared_error(y, predicted, sample_weight=weights)
    assert fitted.fit.statistics == core.near({"loss": wanted * weights.sum(), "mean_loss": wanted})


@pytest.mark.parametrize("name", ["squared", "cross-entropy"])
@pytest.mark.parametrize(
    ("predictions", "targets"),
    [
        (["b", "a"], ["a", "b"]),
        (["predicted[b]", "predicted[a]"], ["a", "b"]),
        (['p["b,c"]', "p[a]"], ["a", "b,c"]),
        (["predicted[b]", "predicted[a]"], ["p[a]", "p[b]"]),
        (['p["p[b]"]', 'p["p[a]"]'], ["p[a]", "p[b]"]),
    ],
)
def test_predictions_are_matched_to_targets_by_name(core, name, predictions, targets):
    x = dict(zip(predictions, [[0.0], [1.0]], strict=True))
    assert core.fit(name, x, dict(zip(targets, [[1.0], [0.0]], strict=True)))["loss"] == 0


def test_predictions_with_other_names_are_taken_in_order(core):
    assert core.fit("squared", {"v": [1], "u[": [5]}, {"a": [1], "b": [3]})["loss"] == 4


def test_cross_entropy_of_labels_matches_scikit_learn(core, random):
    shares, y = random.dirichlet([1, 1, 1], 40), random.choice(list("abc"), 40)
    predicted = {"p[c]": shares[:, 2], "a": shares[:, 0], "p[b]": shares[:, 1]}
    assert core.fit("cross-entropy", predicted, y)["mean_loss"] == core.near(
        metrics.log_loss(y, shares)
    )


def test_a_label_may_look_like_a_probabilitys_name(core):
    fitted = core.fit("cross-entropy", {"p[a]": [0.25], "other": [0.75]}, ["p[a]"])
    assert rejected(core, "cross-entropy", {"p[a]": [0.25], "other": [0.75]}, ["p[a]"]) == []
    assert fitted["loss"] == core.near(np.log(4))


def test_cross_entropy_of_soft_targets_is_entropy_plus_divergence(core, random):
    predicted, y = random.dirichlet([1, 1, 1], (2, 40))
    wanted = stats.entropy(y, axis=1) + stats.entropy(y, predicted, axis=1)
    assert core.fit("cross-entropy", predicted, y)["loss"] == core.near(wanted.sum())


@pytest.mark.parametrize(("name", "of_zero"), [("p", False), ("p[1]", False), ("p[0]", True)])
def test_one_prediction_is_of_the_ones_unless_it_is_named_for_the_zeros(
    core, random, name, of_zero
):
    p, y = random.random(40), random.integers(2, size=40)
    fitted = core.fit("cross-entropy", {name: 1 - p if of_zero else p}, y)
    assert fitted["mean_loss"] == core.near(metrics.log_loss(y, p))


@pytest.mark.parametrize(
    ("p", "y", "wanted"), [(1e-300, 1, 300 * np.log(10)), (1e-300, 0, 1e-300), (0, 0, 0), (1, 1, 0)]
)
def test_cross_entropy_is_never_clipped(core, p, y, wanted):
    assert core.fit("cross-entropy", [p], [y])["loss"] == core.near(wanted)


def test_the_density_loss_is_the_negative_log_likelihood(core, random):
    x, narrow = random.normal(0, 0.01, 30), stats.norm(0, 0.01)
    assert core.fit("density", narrow.pdf(x))["loss"] == core.near(-narrow.logpdf(x).sum())


@pytest.mark.parametrize(
    ("name", "x", "y"),
    [("density", [0], None), ("cross-entropy", [1], [0]), ("squared", [1e200], [0])],
)
def test_an_infinite_loss_is_null_with_a_warning(core, name, x, y):
    fitted = core.fit(name, x, y)
    assert fitted.fit.statistics == {"loss": None, "mean_loss": None}
    assert fitted.warnings == ["infinite-loss"]


def test_what_is_no_probability_or_density_is_rejected(core):
    assert rejected(core, "density", [2, -1, 0]) == [1]
    assert rejected(core, "cross-entropy", [0.5, 1.1, 0.5], [1, 1, 2]) == [1, 2]
    predicted = {"a": [0.33, 0.5, 0.5], "b": [0.66, 0.4, 0.5]}
    assert rejected(core, "cross-entropy", predicted, list("abz")) == [1, 2]


@pytest.mark.parametrize(
    ("name", "predictions", "targets"),
    [("squared", 2, 1), ("cross-entropy", 3, 2), ("density", 1, 1), ("density", 2, 0)],
)
def test_the_wrong_number_of_columns_is_wrong_usage(name, predictions, targets):
    with pytest.raises(UsageError, match="--predicted"):
        replace(build(name, {}), predictions=predictions).require_targets(targets)
