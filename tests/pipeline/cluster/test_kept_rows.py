"""Fits whose rows stay on the workers: in bins of whole groups, or in shards."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from mlfit import limits
from mlfit.pipeline.cluster import kept_rows
from mlfit.pipeline.cluster.connection import Cluster


def write(rows):
    random = np.random.default_rng(3)
    for at, labels in enumerate(["ab", "cba"]):
        x, k = random.normal(size=rows).round(3), random.choice(list(labels), rows)
        columns = {
            "x": x,
            "k": k,
            "g": np.where(np.arange(rows) % 10, "large", f"small{at}"),
            "t": (random.weibull(1.5, rows) * np.exp(x / 2) + 0.001).round(3),
            "y": (2 * np.exp(x / 3) + random.standard_t(4, rows) / 4).round(3),
            "count": random.negative_binomial(3, 1 / (1 + np.exp(x / 2 + (k == "a")))),
            "seen": 1 * (random.random(rows) < 0.8),
        }
        lines = map(",".join, zip(*(each.astype(str) for each in columns.values()), strict=True))
        Path(f"{at}.csv").write_text("\n".join([",".join(columns), *lines]))
    return "0.csv 1.csv"


@pytest.fixture
def small_bins(monkeypatch):
    monkeypatch.setattr(kept_rows, "_FEWEST_ROWS_IN_BIN", 100)


@pytest.mark.parametrize(
    "call",
    [
        "compare {} -c t,y -g g -m gaussian,weibull --trials 19 --interval wald",
        "fit {} -c y -g k --quantiles 0.5",
        "fit {} -c y -g g -m laplace",
        "regress {} -y t -x x -m gamma --run k -g g",
        "classify {} -y k -x x,y --folds 3 -g g",
    ],
)
def test_groups_are_fitted_whole(as_on_one_machine, small_bins, call):
    assert as_on_one_machine(call.format(write(200)), within=1e-6).results


@pytest.mark.parametrize(
    "call",
    [
        "fit {} -c t -m weibull -g g",
        "fit {} -c y -m student-t",
        "fit {} -c count -m negative-binomial",
        "fit {} -c y --censored seen=0",
        "fit {} -c y --interval robust",
        "regress {} -y t -x x,k -m weibull --censored seen=0",
        "regress {} -y count -x x,k -m poisson --interval robust",
        "regress {} -y y -x x,k --interval robust",
        "regress {} -y y --formula a*exp(b*x) --start a=1,b=1",
        "classify {} -y k -x x,y -g g",
        "classify {} -y k -x x,g -m softmax --interval robust",
    ],
)
def test_a_large_group_stays_in_its_shards(as_on_one_machine, small_bins, monkeypatch, call):
    # Each worker may hold the rows of one file, and so neither could fit them all.
    files = write(300)
    wald = " --interval wald" * ("interval" not in call and "classify" not in call)
    fit, asked = kept_rows.KeptOutcome.fits, []

    def limited(self, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(limits, "HELD_VALUES", 400 * len(self.job.binding.sources))
            return asked.append(self) or fit(self, *arguments)

    monkeypatch.setattr(kept_rows.KeptOutcome, "fits", limited)
    assert as_on_one_machine(call.format(files) + wald, within=1e-5).results and asked


def test_only_sums_and_a_sample_come_back(as_on_one_machine, small_bins, monkeypatch):
    sizes, rows, fetch = [], 60_000, Cluster.results

    def measured(self, futures):
        sizes.append(len(pickle.dumps(found := fetch(self, futures))))
        return found

    monkeypatch.setattr(Cluster, "results", measured)
    as_on_one_machine(f"regress {write(rows)} -y t -x x -m gamma", within=1e-5)
    assert sum(sizes) < 2 * rows * 2 * 8 * 0.6  # of the bytes in two files of two columns


def test_what_needs_all_rows_together_is_refused_by_name(cli, cluster, folder, monkeypatch):
    monkeypatch.setattr(limits, "HELD_VALUES", 300)
    where = f"--dask {cluster.scheduler_address}"
    for options, name in [("-m mixture", "mixture"), ("--quantiles 0.5", "--quantiles")]:
        ran = cli(f"fit {write(200)} -c y {options} {where}")
        assert ran.status == 2 and name in ran.err and "one worker" in ran.err
    ran = cli(f"fit {write(400)} -c t -m weibull {where}")
    assert ran.status == 3 and "300 for each worker" in ran.err
