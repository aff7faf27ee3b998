"""Output says what was asked, and little else."""

import re

import pytest

from mlfit.cli.commands import COMMANDS

pytestmark = pytest.mark.usefixtures("folder")

ROUTES = "route,ms\n/a,1\n/b,5\n/b,5\n/c,3\n"
MORLEY = "fit samples/morley.csv -c Speed"


def test_get_is_bare_unless_a_table_is_asked_for(cli):
    assert cli("fit -c ms -g route --get mean", ROUTES).out == "1\n5\n3\n"
    rows = cli("fit -c ms -g route --get mean -f table", ROUTES).out.splitlines()[2:]
    assert [each.split()[1:] for each in rows] == [["/a", "1"], ["/b", "5"], ["/c", "3"]]


@pytest.mark.parametrize(
    ("path", "explains"), [("quantile[0.99]", False), ("mean", False), ("variance.unbiased", True)]
)
def test_only_a_gap_in_what_was_asked_is_explained(cli, path, explains):
    assert bool(cli(f"fit -c ms -g route --get {path}", ROUTES).err) == explains


def test_strict_still_names_what_it_fails_on(cli):
    ran = cli("fit -c ms -g route --get mean --strict", ROUTES)
    assert (ran.status, "a single value" in ran.err) == (3, True)


@pytest.mark.parametrize(
    ("path", "is_noted"), [("mean", False), ("variance.upper", False), ("mean.upper", True)]
)
def test_widening_is_noted_only_for_the_interval_that_was_asked(cli, path, is_noted):
    assert ("widened" in cli(f"{MORLEY} --get {path} --save m.json").err) == is_noted
    assert ("widened" in cli(f"show m.json --get {path}").err) == is_noted


def test_a_fault_in_the_input_bears_on_every_value(cli):
    assert "bad cell" in cli("fit -c x --skip-bad --get mean", "x\n1\n2\n3\nfour\n").err


def test_a_budget_shows_its_paths_alone(cli):
    ran = cli(f"{MORLEY} --require mean<800 --require mean>0")
    assert (ran.status, ran.out.splitlines()[-1].split()) == (1, ["Speed", "852.4"])
    assert ran.out.startswith("Failed --require")
    assert "variance" not in ran.out + ran.err
    assert "variance" in cli(f"{MORLEY} --require mean>0 -f table").out


@pytest.mark.parametrize("asked", ["", "--get coef[x].p_value -f markdown"])
def test_a_p_value_that_underflows_is_a_bound(cli, asked):
    rows = "x,y\n" + "".join(f"{at},{at + at % 2}\n" for at in range(500))
    assert "1e-300" in cli(f"regress -y y {asked}", rows).out


def test_a_sum_of_inputs_is_pointed_out_unless_it_is_in_brackets(cli):
    line = "regress samples/iris.csv -y Sepal.Length --get n -x"
    assert "Petal.Length,Petal.Width" in cli(f"{line} Petal.Length+Petal.Width").err
    assert not cli(f"{line} (Petal.Length+Petal.Width)").err


def test_two_exports_are_sent_to_diff(cli, folder):
    for name in "ab":
        (folder / name).write_text("".join(f"BenchmarkA-2\t5\t{9 + at} ns/op\n" for at in range(9)))
    ran = cli("compare a b")
    assert (ran.status, "mlfit diff" in ran.err) == (2, True)
    assert cli("compare a b -g @file").status == 0


def test_compare_fixes_what_each_candidate_has(cli):
    counts = "k\n1\n9\n0\n10\n2\n"
    ran = cli("compare -m binomial,poisson --fix trials=10 -f json --save best.json", counts)
    assert [each["model"] for each in ran.results] == ["poisson", "binomial"]
    assert ran.results[1]["parameters"]["p"]["estimate"] == pytest.approx(0.44)
    assert cli("score best.json --get n", counts).values == [5]
    assert cli("compare -m poisson --fix trials=10", counts).status == 2


def test_a_ranking_s_table_says_nothing_of_the_losers_estimates(cli):
    assert not cli("compare samples/ethanol.csv -c NOx").err
    assert "df is infinite" in cli("compare samples/ethanol.csv -c NOx -f json").err


@pytest.mark.parametrize(
    "line",
    [
        "regress samples/penguins.csv -y body_mass_g -x species,bill_depth_mm -m gamma",
        "regress samples/smokers.csv -y cigs -x educ,age -m poisson",
        "regress samples/penguins.csv -y body_mass_g -x flipper_length_mm --random species",
        "classify samples/penguins.csv -y sex -x body_mass_g,species -m softmax",
    ],
)
def test_a_coefficient_has_one_line_within_80_columns(cli, line):
    text = cli(line).out
    assert max(map(len, text.splitlines())) <= 80
    (row,) = re.findall(r"^intercept.*", text, re.M)
    name, shown, *_ = row.split()
    exact, error = cli(f"{line} --get {name} --get {name}.std_error").values
    assert abs(float(shown) - exact) <= error / 20


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_on_examples_and_fits_80_columns(cli, name):
    lines = cli([name, "--help"]).out.splitlines()
    assert lines[2] == "Examples:"
    assert max(map(len, lines)) <= 80


def test_a_table_that_must_be_split_keeps_its_digits(shell):
    assert "6242.67" in shell(f"mlfit {MORLEY}", COLUMNS="40").out
