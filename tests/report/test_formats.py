import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlfit.report.pages.parts import Facts, Grid
from mlfit.report.pages.terminal import Terminal
from mlfit.report.text import exact, rounded

HOSTILE = 'k\n[red]x\n"a\x1b[2Jb"\n*b*|<i>\n=1+1\n\x9b1m\n'


def test_the_table_labels_both_variances(cli):
    lines = cli("fit", "1\n2\n3\n").out.splitlines()
    at = next(place for place, line in enumerate(lines) if line.startswith("variance"))
    assert lines[at].split()[1:3] == ["0.666667", "1"]
    assert lines[at + 1].split() == ["÷", "n", "÷", "(n−1)"]


def test_many_groups_make_one_row_each(cli, root):
    out = cli(["fit", root / "samples/morley.csv", "-c", "Speed", "-g", "Run"]).out
    assert len(re.findall(r"^\d+ +5 ", out, re.M)) == 20


@pytest.mark.parametrize(
    ("options", "word"),
    [("-m gamma", "first-order"), ("-m categorical --smoothing 1", "penalised")],
)
def test_what_is_not_plainly_unbiased_is_not_called_so(cli, options, word):
    out = cli(f"fit {options}", "1\n2\n2\n5\n9\n").out
    assert word in out
    assert "unbiased" not in out


@given(
    st.integers(20, 120),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=12),
    st.text("ab漢", max_size=60),
)
def test_no_number_is_cut_at_any_width(width, values, label):
    cells = [rounded(value, 6) for value in values]
    page = [
        Grid(["", *"x" * len(cells)], [[label, *cells]]),
        Facts([("name", cell) for cell in cells]),
    ]
    words = Terminal(width).render(page).split()
    assert [word for word in words if word in cells] == cells * 2


@pytest.mark.parametrize(
    "line",
    [
        "fit samples/penguins.csv -g year",
        "classify samples/iris.csv -y Species",
        "compare samples/iris.csv",
        "simulate --trials 100",
    ],
)
@pytest.mark.usefixtures("folder")
def test_tables_fit_eighty_columns(cli, line):
    assert 40 < max(map(len, cli(line).out.splitlines())) <= 80


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_exact_text_reads_back(value):
    assert float(exact(value)) == value


def test_counts_and_seeds_are_never_rounded(cli):
    assert "1234567" in cli("fit -c k -w w --digits 2", "k,w\na,1234567\n").out
    assert (
        "9007199254740881"
        in cli("simulate --trials 2 --seed 9007199254740881 --digits 2 -f markdown").out
    )


def test_the_long_table_has_parameters_and_then_statistics(cli):
    ran = cli("fit -c x -g g -f csv", "g,x\na,1\na,3\n")
    assert ran.out.startswith(
        "model,column,group[g],n,missing,name,estimate,unbiased,correction,std_error,lower,upper,error\n"
    )
    assert [row["name"] for row in ran.rows[:3]] == ["mean", "variance", "log_likelihood"]
    assert cli("fit -c x -g g -f tsv", "g,x\na,1\na,3\n").out == ran.out.replace(",", "\t")


def test_get_makes_a_wide_table_in_other_formats(cli):
    line, data = "fit -c x -g g --get mean -f", "g,x\na,1\na,3\n"
    assert cli(f"{line} csv", data).out == "column,group[g],mean\nx,a,2\n"
    assert cli(f"{line} json", data).document == [{"column": "x", "group[g]": "a", "mean": 2}]
    assert cli(f"{line} markdown", data).out.endswith("| x | a | 2 |\n")


@pytest.mark.parametrize("options", ["", "-f markdown", "-f json", "--plot -", "--get 'p[\x1b]'"])
def test_control_codes_are_shown_and_not_obeyed(cli, options):
    ran = cli(f"fit -c k {options}", HOSTILE)
    assert ran.status == 0
    assert not re.search("[\x1b\x9b]", ran.out + ran.err)


def test_markdown_escapes_users_text(cli):
    assert r"p[\*b\*\|\<i\>]" in cli("fit -c k -f markdown", HOSTILE).out


def test_a_formula_stays_text_unless_raw(cli):
    data = "g,x\n=1+1,1\n@a,1\n-5,1\n-,1\n"
    guarded, raw = (cli(f"fit -c x -g g --get n -f csv {option}", data) for option in ("", "--raw"))
    assert [row["group[g]"] for row in guarded.rows] == ["-", "-5", "'=1+1", "'@a"]
    assert [row["group[g]"] for row in raw.rows] == ["-", "-5", "=1+1", "@a"]
    assert "--raw" in guarded.err
