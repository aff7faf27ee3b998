"""Stratified cross-validation."""

import numpy as np
import pytest
from sklearn import discriminant_analysis, metrics, model_selection
from sklearn.linear_model import LogisticRegression

from mlfit.core.models.posterior import Posterior


@pytest.fixture
def data(random):
    which = random.permutation(np.repeat([0, 1, 2], [13, 7, 5]))
    return random.normal(size=(25, 2)) + which[:, None], which.astype(str)


@pytest.mark.parametrize(
    ("kind", "options", "oracle"),
    [
        ("lda", {}, discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr")),
        ("softmax", {"ridge": 1}, LogisticRegression(solver="newton-cg", tol=1e-10)),
    ],
)
def test_a_fold_for_each_row_is_leave_one_out(core, data, kind, options, oracle):
    x, y = data
    fitted, each = core.fit(kind, x, y, folds=25, **options), model_selection.LeaveOneOut()
    shares = model_selection.cross_val_predict(oracle, x, y, cv=each, method="predict_proba")
    assert fitted["cv_cross_entropy"] == core.near(metrics.log_loss(y, shares), 1e-7)
    assert fitted["cv_accuracy"] == core.near((shares.argmax(axis=1) == y.astype(int)).mean())


@pytest.mark.parametrize("weights", [None, np.arange(25) % 7 + 1, np.linspace(0.3, 4, 25)])
def test_folds_share_out_every_class_evenly(core, data, monkeypatch, weights):
    counts, assess = [], Posterior.assess

    def recording(model, block):
        loss, confusion = assess(model, block)
        counts.append(confusion.sum(axis=1))
        return loss, confusion

    monkeypatch.setattr(Posterior, "assess", recording)
    core.fit("lda", *data, weights=weights, folds=4)
    whole, *folds = counts
    assert len(folds) == 4
    assert np.sum(folds, axis=0) == core.near(whole)
    assert np.ptp(folds, axis=0).max() <= 1 + 1e-9


def test_the_seed_alone_decides_the_folds_and_they_leave_the_fit_alone(core, data):
    first, again, other = (core.fit("lda", *data, folds=3, seed=seed) for seed in (0, 0, 1))
    assert first["cv_cross_entropy"] == again["cv_cross_entropy"] != other["cv_cross_entropy"]
    assert first.fit.parameters == core.fit("lda", *data).fit.parameters


@pytest.mark.parametrize(
    ("kind", "labels", "folds", "words"),
    [
        ("lda", "aababb", 7, "more folds than rows"),
        ("lda", "aababc", 2, "'c' has a single row"),
        ("lda", "aaaaab", 2, "a single row"),
        ("qda", "aaaabb", 2, "singular"),
        ("softmax", "aababb", 6, "with one fold held out"),
    ],
)
def test_a_fold_that_cannot_be_fitted_only_warns(core, kind, labels, folds, words):
    fitted = core.fit(kind, [0, 1, 2, 3, 4, 5], list(labels), folds=folds)
    assert fitted.warnings == ["folds-failed"]
    assert words in fitted.fit.warnings[0].message
    assert np.isnan(fitted["cv_accuracy"])
    assert fitted["accuracy"] > 0
