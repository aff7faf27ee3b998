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


@pytest.fixture
def measured(shell, folder):
    """Real timings would make a verdict a matter of luck, so hyperfine's exports are prepared."""
    (folder / "bin").mkdir()
    (folder / "bin/hyperfine").write_text(
        '#!/bin/sh\nwhile [ "$1" != --export-json ]; do shift; done\ncp "prepared/$2" "$2"\n'
    )
    (folder / "bin/hyperfine").chmod(0o755)
    return lambda script: shell(script).status


def export(path, seed, **typical):
    drawn = {name: times([seed, len(name)], each, 3) for name, each in typical.items()}
    results = [
        {"command": name, "mean": 1, "user": each.mean(), "system": 0, "times": list(each)}
        for name, each in drawn.items()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"results": results}))


@pytest.mark.skipif(not shutil.which("shuf"), reason="needs shuf")
def test_the_interleaved_gate_sees_through_noisy_rounds(measured, recipe, folder):
    for turn, load in enumerate(np.random.default_rng(0).lognormal(0, 0.5, 30), 1):
        export(folder / f"prepared/runs/old/{turn}.json", turn, parse=load, render=load)
        export(folder / f"prepared/runs/new/{turn}.json", 99 + turn, parse=load, render=1.1 * load)
    assert measured(recipe("Gate a benchmark against")[0]) == 1
    assert (folder / "report.md").read_text(encoding="utf-8").startswith("**Higher in 1, same in 1")


@pytest.mark.parametrize(
    ("new", "status"),
    [({"parse": 0.5, "render": 2.04}, 0), ({"parse": 1, "render": 2.6}, 1), ({"parse": 1}, 3)],
)
def test_the_gate_on_history(measured, recipe, folder, new, status):
    for job in range(12):
        export(folder / f"history/{job}.json", job, parse=1, render=2)
    export(folder / "prepared/new.json", 12, **new)
    assert measured(recipe("Gate a benchmark on its history")[0]) == status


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
    tails = [float(row["quantile[0.99]"]) for row in shell(recipe("Fit shards")[0]).rows]
    assert tails == pytest.approx([*pd.concat(shards).groupby("host").ms.quantile(0.99)], rel=0.004)
    expected = pd.concat(shards).groupby("host").ms.var().tolist()
    assert cli("show all.json --get variance.unbiased").values == pytest.approx(expected, rel=1e-12)


def test_the_commit_that_slowed_a_benchmark(shell, recipe):
    seconds = np.append(times(1, 1), times(2, 1.3, 10))
    commits = [f"c{at}" for at in range(40)]
    pd.DataFrame({"benchmark": "a", "commit": commits, "seconds": seconds}).to_csv("history.csv")
    ran = shell(recipe("Find the commit")[0])
    assert (ran.status, "c30" in ran.out) == (1, True)


@pytest.mark.parametrize(("slowdown", "status"), [(1, 0), (1.3, 1)])
def test_the_gates_for_java_and_rust(shell, recipe, folder, slowdown, status):
    for seed, (side, typical) in enumerate([("old", 100), ("new", 100 * slowdown)]):
        runs = times(seed, typical, 10)
        metric = {"scoreUnit": "ops/s", "rawData": [list(1 / times(5, each, 5)) for each in runs]}
        entry = {"benchmark": "B.m", "mode": "thrpt", "primaryMetric": metric}
        (folder / f"{side}.json").write_text(json.dumps([entry]))
        (folder / "runs" / side).mkdir(parents=True)
        for turn, each in enumerate(runs):
            line = f"test a ... bench: {each:.2f} ns/iter (+/- 1.00)\n"
            (folder / f"runs/{side}/{turn}.txt").write_text(line)
    assert [shell(each).status for each in recipe("Gate Java")] == [status] * 2


def test_flaky_tests(shell, recipe, folder):
    (folder / "reports").mkdir()
    for at, inner in enumerate(["", "", "", "<failure/>", "<skipped/>"]):
        text = f'<testsuite><testcase classname="a" name="t">{inner}</testcase></testsuite>'
        (folder / f"reports/{at}.xml").write_text(text)
    (row,) = shell(recipe("Find flaky")[0]).rows
    assert float(row["p[failed].lower"]) < float(row["p[failed]"]) == 0.25


def test_the_budget_by_hour(shell, recipe):
    stamps = pd.date_range("2026-01-01", periods=180, freq="min")
    rows = pd.DataFrame({"ts": stamps, "path": ["/api/a", "/img"] * 90, "ms": [100, 900] * 90})
    rows.to_csv("requests.csv", index=False)
    assert shell(recipe("Hold latency")[0]).status == 0
    rows.assign(ms=rows["ms"].where(stamps.hour != 1, 700)).to_csv("requests.csv", index=False)
    ran = shell(recipe("Hold latency")[0])
    assert (ran.status, "2026-01-01 01:00" in ran.err) == (1, True)
