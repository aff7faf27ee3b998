import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("folder")


def timings(seed, **means):
    random = np.random.default_rng(seed)
    return "job,ms\n" + "".join(
        f"{job},{each}\n" for job, mean in means.items() for each in random.normal(mean, 2, 40)
    )


@pytest.fixture
def baseline(cli, folder):
    cli("fit -c ms -g job --save base.json", timings(0, parse=100, render=50))


@pytest.mark.usefixtures("baseline")
@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 1),
        ("--tolerance 5%", 1),
        ("--tolerance 0.12", 0),
        ("--direction down", 0),
        ("--only variance", 0),
        ("--alpha 1e-40", 0),
    ],
)
def test_a_slowdown_of_a_tenth(cli, options, status):
    assert cli(f"check base.json {options}", timings(1, parse=100, render=55)).status == status


@pytest.mark.usefixtures("baseline")
def test_the_verdict_and_what_drifted_come_first(cli):
    lines = cli("check base.json -f markdown", timings(1, parse=100, render=55)).out.splitlines()
    assert lines[0].startswith("**Drift in 1 of 4 tests**")
    assert lines[4].startswith("| render | mean |")


@pytest.mark.usefixtures("baseline")
def test_a_saved_fit_gives_the_same_answer_as_its_data(cli):
    new = timings(1, parse=100, render=55)
    cli("fit -c ms -g job --save new.json", new)
    assert (
        cli("check base.json --from new.json -f json").out
        == cli("check base.json -f json", new).out
    )


@pytest.mark.usefixtures("baseline")
def test_a_new_group_warns_but_a_vanished_one_fails(cli):
    added = cli("check base.json", timings(1, parse=100, render=50, link=7))
    assert added.status == 0
    assert "link" in added.err
    vanished = cli("check base.json", timings(1, parse=150))
    assert vanished.status == 3
    assert "render" in vanished.err


@pytest.mark.usefixtures("baseline")
@pytest.mark.parametrize(
    "options",
    ["--tolerance 5", "--only median", "--direction left", "--alpha 2", "- --from base.json"],
)
def test_a_gate_that_could_never_fail_is_wrong_usage(cli, options):
    assert cli(f"check base.json {options}", timings(1, parse=100, render=50)).status == 2


def test_one_value_against_one_is_too_little(cli):
    cli("fit --save m.json", "5\n")
    assert cli("check m.json", "6\n").status == 3


def test_a_label_that_appears_can_drift_from_zero(cli):
    cli("fit -c s -w w --save m.json", "s,w\nok,500\n")
    ran = cli("check m.json --only 'p[error]' -f json", "s,w\nok,450\nerror,50\n")
    entry = ran.result["parameters"]["p[error]"]
    assert (ran.status, entry["baseline"], entry["change"], entry["drifted"]) == (1, 0, None, True)


def test_a_regression_is_sent_to_score(cli):
    cli("regress samples/faithful.csv -y waiting --save m.json")
    ran = cli("check m.json samples/faithful.csv")
    assert ran.status == 3
    assert "score" in ran.err


def test_a_share_that_is_zero_on_both_sides_has_not_drifted(cli):
    healthy = "ok\n" + "true\n" * 50
    cli("fit -c ok --save m.json", healthy)
    line = "check m.json --only 'p[false]' --direction up"
    ran = cli(line, healthy)
    assert (ran.status, "neither side has p[false]" in ran.err) == (0, True)
    assert cli(line, healthy + "false\n" * 20).status == 1


def test_a_lognormal_s_change_is_also_given_in_the_values(cli):
    values = [1, 2, 3, 5, 8]
    cli("fit -m lognormal --save m.json", "\n".join(map(str, values)))
    slower = "\n".join(str(1.5 * each) for each in values)
    change = cli("check m.json --get 'change_in_values[log_mean]'", slower)
    assert change.values == pytest.approx([0.5])
    assert "+50%" in cli("check m.json", slower).out


def test_a_parameter_without_a_test_is_not_listed_as_steady(cli):
    cli("fit --save m.json", "x\n1\n2\n3\n")
    untested, _, steady = cli("check m.json", "x\n2\n").out.partition("Not drifted")
    assert ("variance" in untested, "variance" in steady, "mean" in steady) == (True, False, True)


def test_options_for_new_data_are_refused_beside_a_saved_fit(cli):
    cli("fit --save m.json", "x\n1\n2\n3\n")
    assert cli("check m.json --from m.json --where x=1").status == 2


@pytest.mark.parametrize(("formula", "status"), [("2 * shape", 0), ("2*scale", 3)])
def test_one_name_for_two_formulas_is_not_drift(cli, formula, status):
    line = "fit -c ms -m gamma --interval wald --derive"
    cli(f"{line} k=2*shape --save a.json", timings(1, a=20))
    cli(f"{line} 'k={formula}' --save b.json", timings(1, a=20))
    assert cli("check a.json --from b.json").status == status


def column(values):
    return "".join(f"{each}\n" for each in values)


@pytest.mark.parametrize(
    ("family", "name"),
    [
        ("gaussian", "variance"),
        ("lognormal", "log_variance"),
        ("gamma", "range"),
        ("poisson", "range"),
        ("exponential", "range"),
    ],
)
def test_a_column_that_is_stuck_has_drifted(cli, folder, family, name):
    cli(f"fit -m {family} --save b.json", column(20 + at * 37 % 51 for at in range(200)))
    ran = cli(f"check b.json --get {name}.drifted --get {name}.change", column([45] * 10))
    assert (ran.status, ran.out) == (1, "true\t-1\n")


@pytest.mark.parametrize(
    ("family", "baseline", "value"),
    [
        ("gaussian", [0] * 97 + [1] * 3, 0),
        ("gaussian", [0] * 97 + [12.5, 80.25, 3.75], 0),
        ("gaussian", [10] * 94 + [9, 11] * 3, 10),
        ("poisson", [0] * 97 + [1] * 3, 0),
    ],
)
def test_a_value_that_was_usual_may_fill_a_small_batch(cli, folder, family, baseline, value):
    cli(f"fit -m {family} --save b.json", column(baseline))
    assert cli("check b.json", column([value] * 20)).status == 0


def test_two_equal_rows_that_a_family_cannot_fit_are_no_drift(cli, folder):
    cli("fit -m gamma --save b.json", column([10] * 70 + [9, 11] * 15))
    assert cli("check b.json", column([10, 10])).status == 3
