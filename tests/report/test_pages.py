"""What people read: matrices, what comes first, hints, help and notebooks."""

from __future__ import annotations

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import mlfit
from mlfit.cli.commands import COMMANDS
from mlfit.report.keywords import as_keywords
from mlfit.report.pages.quantities import unit_of

pytestmark = pytest.mark.usefixtures("folder")


def block(text, title):
    """The rows of the grid whose header holds `title`, split into cells."""
    (found,) = (each for each in text.split("\n\n") if title in each.split("─")[0])
    return [line.split() for line in found.rsplit("─\n")[-1].splitlines()]


def test_a_classifier_opens_on_its_accuracy_and_fits_80_columns(cli):
    shown = cli("classify samples/iris.csv -y Species").out
    assert shown.split("\n\n")[1].startswith("accuracy")
    assert max(map(len, shown.splitlines())) <= 80
    virginica = pd.read_csv("samples/iris.csv").query("Species == 'virginica'").iloc[:, :4]
    wanted = np.cov(virginica.T, ddof=0)
    for at, row in enumerate(block(shown, "virginica\nML covariance")):
        assert list(map(float, row[1:])) == pytest.approx(wanted[at, at:], rel=1e-5)


def test_transitions_are_a_matrix_from_rows_to_columns(cli):
    shown = cli("fit -m markov -c s", "s\na\na\na\na\nb\na\nb\n").out
    assert block(shown, "ML p") == [["a", "0.6", "0.4"], ["b", "1", "0"]]


@pytest.mark.parametrize(("family", "owner"), [("gaussian", "of unbiased"), ("gamma", "of ML")])
def test_the_table_says_whose_the_standard_error_is(cli, family, owner):
    assert owner in cli(f"fit samples/morley.csv -c Speed -m {family}").out


@pytest.mark.parametrize(
    ("path", "share"),
    [("median", 0.5), ("p99", 0.99), ("p999", 0.999), ("Q25", 0.25)],
)
def test_the_hint_for_a_quantile_works_as_printed(cli, path, share):
    line = "fit samples/morley.csv -c Speed"
    slip = cli(f"{line} --get {path}")
    name = re.search(r"Did you mean (\S+)\?", slip.err)[1]
    wanted = pd.read_csv("samples/morley.csv").Speed.quantile(share)
    assert (slip.status, cli(f"{line} --get {name}").values) == (
        2,
        [pytest.approx(wanted)],
    )


def test_a_usual_name_for_a_statistic_gets_ours(cli):
    assert "'sd_sample'" in cli("fit --get stddev", "1\n2\n").err


@pytest.mark.parametrize(
    ("header", "asked", "mean"),
    [
        ("Body Mass G,x", "body_mass_g", 2),
        ("Body Mass (g),x", "body-mass-g", 2),
        ("Body Mass G,BODY_MASS_G", "body_mass_g", 20),
        ("Body Mass G,body.mass.g", "body_mass_g", None),
        ("CD4-,x", "CD4+", None),
        ("pm2.5,x", "pm2_5_", None),
    ],
)
def test_a_name_with_the_same_words_is_found_where_nothing_else_matches(cli, header, asked, mean):
    ran = cli(["fit", "-c", asked, "--get", "mean"], f"{header}\n1,10\n3,30\n")
    assert ran.values == [mean] if mean else ran.status in (2, 3)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_leads_with_a_few_options(cli, name):
    first = cli([name, "--help"]).out.split("\nMost used:\n")
    assert not re.search(r"^  -", first[0], re.M)
    assert len(re.findall(r"^  -", first[1].split("\n\n")[0], re.M)) <= 9


def test_a_notebook_gets_tables_in_which_text_stays_text():
    class Cells(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.add(tag)

        def handle_data(self, data):
            texts.append(data)

    tags, texts = set(), []
    Cells().feed(mlfit.fit(pd.Series(["<img src=x>", "b", "b", "b"], name="<i>"))._repr_html_())
    assert "table" in tags
    assert not tags & {"img", "i"}
    assert {"p[<img src=x>]", "0.25"} <= set(texts)


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("--skip-bad counts it as missing", "skip_bad=True counts it as missing"),
        ("give --na 'n/a', or --skip-rows 3.", "give na='n/a', or skip_rows=3."),
        (
            "-m negative-binomial or --interval robust",
            "model='negative-binomial' or interval='robust'",
        ),
        ("the column's cell '--na' needs -y", "the column's cell '--na' needs target="),
        ("--let 'variance=v/x' --start v=1", "let='variance=v/x' start='v=1'"),
        ("--decimal , reads -3 and a-x", "decimal=',' reads -3 and a-x"),
    ],
)
def test_flags_become_keywords(message, reworded):
    assert as_keywords(message) == reworded


def test_python_s_errors_and_warnings_name_keywords():
    with pytest.raises(mlfit.MlfitError, match="level=") as error:
        mlfit.fit([1.0, 2.0], level=95)
    assert "--" not in str(error.value)
    with pytest.warns(UserWarning, match="no weight") as warned:
        mlfit.fit(np.arange(3.0), weights=np.array([np.nan, 1, 2]))
    assert warned[0].filename == __file__


@pytest.mark.parametrize(
    ("column", "unit"), [("sales_us", ""), ("latency_us", "us"), ("x (us)", "us")]
)
def test_a_name_gives_a_unit_only_where_it_is_one(column, unit):
    assert unit_of(column, ()) == unit
