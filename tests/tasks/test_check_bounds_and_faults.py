"""How large a change may be, and the faults in new data that no parameter shows."""

import json

import numpy as np
import pytest
from scipy import stats

import mlfit

pytestmark = pytest.mark.usefixtures("folder")
MASSES = np.random.default_rng(0).integers(2700, 6300, 60)


def column(values, name="x"):
    return f"{name},other\n" + "".join(f"{each},0\n" for each in values)


def bounds(document, name):
    return [document.get(f"{name}.change_{end}") for end in ("lower", "upper")]


def notes(ran):
    return [each["code"] for each in ran.document.get("notes", ())]


@pytest.mark.parametrize(
    ("model", "name", "sign", "size"),
    [
        ("gaussian", "mean", 1, 40),
        ("gaussian", "mean", -1, 40),
        ("gaussian", "variance", 1, 40),
        ("exponential", "rate", 1, 40),
        ("gamma", "scale", 1, 40),
        ("logistic", "location", 1, 40),
        ("uniform", "high", 1, 40),
        ("gaussian", "mean", 1, 3),
    ],
)
def test_a_bound_is_the_tolerance_at_which_the_test_is_on_its_edge(model, name, sign, size):
    random = np.random.default_rng(1)
    old, new = sign * random.gamma(200, 1, 40), sign * random.gamma(200, 3, size)
    baseline = mlfit.fit(old, model=model)
    nearer = min(map(abs, bounds(mlfit.check(baseline, new, level=0.9), name)))
    edge = mlfit.check(baseline, new, tolerance=f"{100 * nearer}%")
    assert edge.get(f"{name}.p_value") == pytest.approx(0.1, rel=0.03)


def test_a_poisson_rate_s_bounds_are_exact():
    found = bounds(mlfit.check(mlfit.fit([3, 4, 5], model="poisson"), [9, 8]), "rate")
    share = np.array(stats.binomtest(17, 29).proportion_ci())
    assert found == pytest.approx(share / (1 - share) * 3 / 2 - 1)


@pytest.mark.parametrize("new", [0, 1, 30, 100])
def test_a_share_s_bounds_solve_the_equation_of_mover(cli, new):
    cli("fit -c s -w w --save m.json", "s,w\na,20\nb,80\n")
    ran = cli("check m.json -f json", f"s,w\na,{new}\nb,{100 - new}\n")
    lower, upper = (
        1 + ran.result["parameters"]["p[a]"][f"change_{end}"] for end in ("lower", "upper")
    )
    a, b = (stats.binomtest(each, 100).proportion_ci(method="wilson") for each in (20, new))
    share = new / 100
    assert share - 0.2 * lower == pytest.approx(np.hypot(share - b.low, lower * (a.high - 0.2)))
    assert 0.2 * upper - share == pytest.approx(np.hypot(b.high - share, upper * (0.2 - a.low)))


def test_a_baseline_that_may_be_zero_gives_no_bounds():
    assert bounds(mlfit.check(mlfit.fit([-2, -1, 0, 1, 3]), [1, 2, 3, 4, 5]), "mean") == [None] * 2


@pytest.mark.parametrize("options", [{}, {"truncated": "1e-30.."}])
def test_a_lognormal_s_bounds_and_tolerance_are_free_of_the_unit(options):
    old = np.random.default_rng(2).lognormal(0, 0.2, 30)

    def checked(unit):
        baseline = mlfit.fit(unit * old, model="lognormal", **options)
        found = mlfit.check(baseline, 1.5 * unit * old, tolerance="40%")
        paths = "change_in_values[log_mean].lower", "change_in_values[log_mean].upper"
        return [found.get(each) for each in (*paths, "log_mean.p_value")]

    assert checked(1e-6) == pytest.approx(checked(1), rel=1e-4)
    welch = stats.ttest_ind(np.log(1.5 * old), np.log(old)).confidence_interval()
    assert checked(1)[:2] == pytest.approx(np.expm1(welch), rel=1e-2 if options else 1e-9)


def test_the_table_gives_a_lognormal_in_the_data_s_unit(cli):
    cli("fit -c ms -m lognormal --save m.json", column([10, 20, 40], "ms"))
    ran = cli("check m.json -f markdown --strict", column([30, 60, 120], "ms"))
    assert "| exp(log_mean) | 20 | 60 | +200% |" in ran.out
    assert (ran.status, "mlfit diff" in ran.err) == (0, True)


@pytest.mark.parametrize(
    ("gate", "code", "new"),
    [
        ("missing", "more-missing", [*MASSES[:45], *[""] * 15]),
        ("range", "out-of-range", [-9999, *MASSES[1:]]),
        ("rows", "row-count", MASSES[:29]),
        ("rows", "row-count", [*MASSES, *MASSES, 4000]),
    ],
)
def test_a_fault_is_a_note_and_fails_only_its_own_gate(cli, gate, code, new):
    cli("fit -c x --save m.json", column(MASSES))
    line, every = "check m.json --only mean", {"new-label", "missing", "range", "rows"}
    ran = cli(f"{line} --strict -f json --fail-on {','.join(every - {gate})}", column(new))
    assert (ran.status, notes(ran)) == (0, [code])
    failed = cli(f"{line} --fail-on {gate}", column(new))
    assert (failed.status, failed.out.splitlines()[0]) == (1, f"Failed on {gate}")


def test_python_can_see_a_failed_gate():
    checked = mlfit.check(mlfit.fit(MASSES), MASSES[:9], fail_on=["rows", "missing"])
    assert checked.get("failed_gates") == 1


def test_ordinary_variation_is_no_fault(cli):
    cli("fit -c x --save m.json", column([*MASSES, ""]))
    ran = cli("check m.json -f json", column([*MASSES[:30], "", "", 7000]))
    assert (ran.status, notes(ran)) == (0, [])


def test_new_labels_and_groups_fail_whatever_is_tested(cli):
    rows = "x,s,g\n" + "1,a,u\n2,b,u\n4,a,u\n" * 5
    cli("fit -c x,s -g g --save m.json", rows)
    line = "check m.json --only mean --fail-on new-label"
    assert [cli(line, rows + more).status for more in ("", "2,c,u\n", "2,a,v\n")] == [0, 1, 1]
    assert cli("check m.json --fail-on labels", rows).status == 2


@pytest.mark.parametrize(
    "model", ["lognormal", "gamma", "weibull", "poisson", "pareto", "gumbel --truncated 1.."]
)
def test_every_family_keeps_its_range(cli, model):
    cli(f"fit -c x -m {model} --save m.json", column(MASSES))
    cli(f"fit -c x -m {model} --save far.json", column([*MASSES, 20000]))
    assert "out-of-range" not in notes(cli("check m.json -f json", column(MASSES)))
    said = f"reach 20000, far outside the baseline's range of {MASSES.min()} to {MASSES.max()}"
    assert said in cli("check m.json --from far.json").err


def test_a_model_saved_without_its_range_uses_the_fitted_one(cli, root):
    path = root / "tests" / "fixtures" / "format-1" / "gamma.json"
    name = json.loads(path.read_text())["results"][0]["columns"][0]
    assert "fitted range" in cli(["check", path], column([1, 2, 1e6], name)).err
    assert cli(["check", path, "--from", path]).status == 0
    refused = cli(["check", path, "--from", path, "--fail-on", "range"])
    assert (refused.status, "fit it again" in refused.err) == (3, True)


def test_compare_says_that_it_pools_two_files(cli, folder):
    (folder / "a.csv").write_text(column(MASSES))
    line = "compare -c x -m gaussian --get n a.csv"
    assert "mlfit diff" in cli(f"{line} a.csv").err
    assert "mlfit diff" not in cli(line).err + cli(f"{line} a.csv -g @file").err
