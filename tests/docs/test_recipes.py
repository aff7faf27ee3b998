"""The recipes, run as written on seeded files in each tool's own format."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture
def recipe(root):
    sections = (root / "docs/recipes.md").read_text(encoding="utf-8").split("\n## ")
    return lambda title: re.findall(
        r"```sh\n(.*?)```", next(s for s in sections if s.startswith(title)), re.S
    )


def times(seed, typical, size=30):
    return typical * np.random.default_rng(seed).lognormal(0, 0.05, size)


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_benchmark_gate(shell, recipe, folder):
    # Real timings would make the verdict a matter of luck, so hyperfine's export is prepared.
    (folder / "bin").mkdir()
    (folder / "bin/hyperfine").write_text("#!/bin/sh\ncp next.json times.json\n")
    (folder / "bin/hyperfine").chmod(0o755)

    def measured(script, seed, **typical):
        results = [
            {"command": name, "times": list(times([seed, len(name)], each))}
            for name, each in typical.items()
        ]
        (folder / "next.json").write_text(json.dumps({"results": results}))
        return shell(script).status

    record, gate = recipe("Gate a benchmark")
    assert measured(record, 0, parse=1, render=2) == 0
    assert measured(gate, 1, parse=0.5, render=2.04) == 0
    assert measured(gate, 2, parse=1) == 3
    assert measured(gate, 3, parse=1, render=2.4) == 1
    assert (folder / "report.md").read_text(encoding="utf-8").startswith("**Drift in 1 of 2")


@pytest.mark.parametrize(("slowdown", "failures", "status"), [(1, 2, 0), (1.3, 2, 1), (1, 60, 1)])
def test_the_jmeter_gate(shell, recipe, slowdown, failures, status):
    for seed, (name, typical, failed) in enumerate(
        [("old", 200, 2), ("new", 200 * slowdown, failures)]
    ):
        success = np.where(np.arange(400) < failed, "false", "true")
        rows = {
            "timeStamp": 1551783627191,
            "elapsed": times(seed, typical, 400).round(),
            "label": ["home", "cart"] * 200,
        }
        pd.DataFrame({**rows, "success": success, "failureMessage": ""}).to_csv(
            f"jmeter-{name}.csv", index=False
        )
    assert shell(recipe("Gate a load test")[0]).status == status


@pytest.mark.parametrize(("old", "new", "status"), [(200, 200, 0), (200, 300, 1), (600, 600, 1)])
def test_the_k6_gate(shell, recipe, old, new, status):
    for seed, (name, typical) in enumerate({"old": old, "new": new}.items()):
        values = np.column_stack([times(seed, typical), np.full(30, 8029)]).ravel()
        rows = {
            "metric_name": ["http_req_duration", "data_received"] * 30,
            "metric_value": values,
            "extra_tags": "",
        }
        pd.DataFrame(rows).to_csv(f"k6-{name}.csv", index=False)
    assert shell(recipe("Gate a load test")[1]).status == status


def test_shards_fitted_side_by_side_merge_to_one_fit(shell, cli, recipe, folder):
    (folder / "logs").mkdir()
    shards = [
        pd.DataFrame({"host": ["a", "b", "cde"[seed]] * 10, "ms": times(seed, 100)})
        for seed in range(3)
    ]
    for place, shard in enumerate(shards):
        shard.to_csv(f"logs/{place}.csv", index=False)
    assert shell(recipe("Fit shards")[0]).status == 0
    expected = pd.concat(shards).groupby("host").ms.var().tolist()
    assert cli("show all.json --get variance.unbiased").values == pytest.approx(expected, rel=1e-12)
