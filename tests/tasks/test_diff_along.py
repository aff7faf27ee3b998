import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import signal, stats

import mlfit
from mlfit.core.analyses.diff.steps import steps_in

pytestmark = pytest.mark.usefixtures("folder")

LINE = "diff t.csv -c t --along build"


@pytest.fixture
def history(write, random):
    def made(*stretches, rows=1):
        level = np.concatenate([[each] * builds for each, builds in stretches]).repeat(rows)
        names = [f"c{each}" for each in random.permutation(len(level) // rows)]
        write(build=np.repeat(names, rows), t=level * random.lognormal(0, 0.01, len(level)))
        return names

    return made


def steps(ran):
    return [
        (each["group"]["build"], each["parameters"]["change"]["verdict"]) for each in ran.results
    ]


@pytest.mark.parametrize("rows", [1, 12])
def test_each_step_is_named_by_its_first_build(cli, history, rows):
    names = history((100, 40), (130, 15), (105, 40), (150, 6), rows=rows)
    ran = cli(f"{LINE} -f json")
    assert steps(ran) == [(names[40], "higher"), (names[55], "lower"), (names[95], "higher")]
    assert ran.status == 1
    changes = [each["parameters"]["change"] for each in ran.results]
    for change, true in zip(changes, (0.3, 105 / 130 - 1, 150 / 105 - 1), strict=True):
        assert change["lower"] < true < change["upper"] < true + 0.08
    assert [ran.results[0]["statistics"][each] for each in ("n_old", "runs_old")] == [40 * rows, 40]


def test_the_gate_heeds_tolerance_and_direction(cli, history):
    names = history((100, 30), (80, 30))
    assert [cli(f"{LINE} --direction {each}").status for each in ("up", "down")] == [0, 1]
    assert steps(cli(f"{LINE} --tolerance 30% -f json")) == [(names[30], "same")]
    assert cli(f"{LINE} -f csv").rows[0]["group[build]"] == names[30]
    assert names[30] in cli(f"{LINE} -f markdown").out


def test_a_steady_history_is_one_unclear_result(cli, history):
    history((100, 50))
    ran = cli(f"{LINE} -f json")
    change = ran.result["parameters"]["change"]
    assert (ran.status, steps(ran)) == (0, [(None, "unclear")])
    assert change["lower"] <= 0 <= change["upper"]
    assert "No step" in cli(LINE).out


def test_exact_values_short_histories_and_missing_cells(cli, write):
    t = [*[5.0] * 20, np.nan, *[6.0] * 9, 1, 1, 9, 4, *[7] * 20]
    write(g=[*"a" * 30, *"bbb", "c", *"d" * 20], build=[*range(30), 1, 2, 3, 1, *range(20)], t=t)
    ran = cli(f"{LINE} -g g -f json")
    assert steps(ran) == [("21", "higher"), *[(None, "unclear")] * 3]
    assert ran.results[0]["parameters"]["change"]["estimate"] == approx(0.2)
    assert ran.status == 1
    assert "too few builds" in ran.err


def test_a_rate_among_a_build_s_rows(cli, write, random):
    build = np.arange(40).repeat(200)
    write(build=build, t=1 * (random.random(8000) < np.where(build < 25, 0.02, 0.15)))
    assert steps(cli(f"{LINE} -f json")) == [("25", "higher")]


@pytest.mark.parametrize(("n", "rho"), [(15, 0), (80, 0), (80, 0.6)])
def test_false_alarms_keep_to_alpha(random, n, rho):
    noise = signal.lfilter([1], [1, -rho], random.standard_t(4, (300, n + 30)))[:, 30:]
    assert 0.02 < np.mean([steps_in(each, 0.1)[2] for each in noise]) < 0.14


def test_the_p_value_is_above_that_of_a_split_that_was_not_sought(random):
    x = np.append(random.normal(size=30), random.normal(2, size=30))
    (place,), (p_value,), _ = steps_in(x, 0.01)
    assert stats.mannwhitneyu(x[:place], x[place:], method="exact").pvalue < p_value < 1e-3


@pytest.mark.parametrize("option", ["--by g", "--run g", "--quantiles 0.9", "-g build"])
def test_what_cannot_go_with_it(cli, history, option):
    history((1, 9))
    ran = cli(f"{LINE} {option}")
    assert ran.status == 2
    assert "--along" in ran.err
    assert option.split()[0] in ran.err


def test_the_picture_names_each_step(cli, folder, history):
    names = history((100, 30), (130, 30))
    cli(f"{LINE} --plot p.svg")
    assert f"{names[30]}: +" in (folder / "p.svg").read_text(encoding="utf-8")
    assert f"{names[30]}: +" in cli(f"{LINE} --plot -").out


def test_from_python_and_along_files(cli, folder):
    rows = pd.DataFrame({"b": range(30), "t": [1] * 15 + [2] * 15})
    assert mlfit.diff(rows, columns="t", along="b").get("change") == approx(1)
    (folder / "h").mkdir()
    for at, time in enumerate(rows["t"]):
        (folder / f"h/{at:02}.txt").write_text(f"test a ... bench: {time} ns/iter (+/- 0)\n")
    found = cli("diff h --along @file -f json").result
    assert found["group"] == {"benchmark": "a", "@file": "h/15.txt"}
