from xml.dom import minidom

import numpy as np
import pytest

from mlfit.pipeline.run_settings import Settings
from mlfit.tasks.fit import fit

pytestmark = pytest.mark.usefixtures("folder")

PICTURES = {
    "fit samples/morley.csv -c Speed": "Q-Q plot of Speed",
    "fit samples/morley.csv -c Run -m poisson": "poisson",
    "fit samples/penguins.csv -c island": "Torgersen",
    "fit samples/penguins.csv -c island -m markov": "Transitions",
    "fit samples/iris.csv -c 1,2 -m multivariate": "95% of the fit",
    "fit samples/morley.csv -c Expt --where Expt=1": "density",
    "compare samples/ethanol.csv -c NOx": "gamma (ΔAIC 1.2)",
    "regress samples/ethanol.csv -y NOx -x E --degree 4": "prediction band",
    "regress samples/iris.csv -y 1,2 -x 3,5 --ridge 1": "Residuals",
    "regress samples/penguins.csv -y body_mass_g -x island": "Torgersen",
    "regress samples/indomethacin.csv -y pancreatitis -x rx -m binomial": "placebo",
    "regress samples/capacitors.csv -y time -x 'label(voltage)' -m weibull --censored status=0": (
        "share surviving"
    ),
    "fit samples/morley.csv -c Speed --random Expt,Run": "shares of the variance",
    "regress samples/ethanol.csv -y NOx -x E --random 'E|C'": "the slope on E of each C",
    "fit samples/penguins.csv -c body_mass_g --serial --sequence species": "Autocorrelations",
    "fit samples/penguins.csv -c body_mass_g --serial --view qq": "Q-Q plot of the residuals",
    "classify samples/iris.csv -y Species -x 3": "Posteriors",
    "classify samples/iris.csv -y Species -x 1,2 -m softmax --ridge 1": "Decision regions",
    "classify samples/iris.csv -y Species": "accuracy 98.0%",
    "fit samples/morley.csv -c Speed -m weibull --censored Run=1": "Kaplan–Meier",
    "fit samples/iris.csv -c 4..3 -m gamma --view qq": "Turnbull",
    "fit samples/morley.csv -c Speed -m uniform --view likelihood": "maximum at 620",
    "compare samples/ethanol.csv -c NOx -m gamma,gumbel --view qq": "fitted gumbel",
    "regress samples/iris.csv -y 1 -x 3,5 -m gamma --censored 'Sepal.Length>7'": "at least this",
    "classify samples/penguins.csv -y sex -x 6 -m softmax --view likelihood": "cut-off",
    "simulate --trials 200 --seed 1": "(n−1)/n",
    "simulate -m categorical -n 5 --trials 200 --seed 1": "p[a]",
    "check base.json samples/morley.csv": "baseline",
}


@pytest.mark.parametrize(("line", "words"), PICTURES.items())
def test_every_picture_draws_in_a_file_and_in_the_terminal(cli, folder, line, words):
    cli("fit samples/morley.csv -c Speed -g Expt --save base.json")
    plain = cli(f"{line.partition(' --view')[0]} -f json").out
    assert cli(f"{line} -f json --plot p.svg").out == plain
    assert words in (folder / "p.svg").read_text(encoding="utf-8")
    beside_json = cli(f"{line} -f json --plot -")
    assert beside_json.out == plain
    assert words in beside_json.err


@pytest.mark.parametrize(("name", "magic"), [("p.PNG", b"\x89PNG"), ("p.pdf", b"%PDF")])
def test_the_name_chooses_the_format(cli, folder, name, magic):
    cli(f"fit --plot {name}", "1\n2\n4\n")
    assert (folder / name).read_bytes().startswith(magic)


def test_a_label_is_no_formula_and_no_markup(cli):
    assert cli("fit -c k --plot p.svg", "k\n$\\frac{$\n<b>&\n--\x01\n").status == 0
    assert minidom.parse("p.svg").documentElement.tagName == "svg"


def test_an_unknown_format_is_refused_before_reading(cli):
    assert cli("fit nowhere.csv --plot p.docx").status == 2


def test_a_missing_matplotlib_is_explained(cli, monkeypatch):
    monkeypatch.setattr("mlfit.cli.plotting.find_spec", lambda name: None)
    ran = cli("fit --plot p.png", "1\n2\n")
    assert ran.status == 3
    assert "[plot]" in ran.err


def test_a_large_input_is_drawn_from_a_fair_sample_that_is_declared():
    histogram, _ = fit(Settings(panels=True), np.arange(300_000.0)).panels
    assert "20,000 rows (seed 0)" in histogram.note
    assert histogram.series[0].y[:-1] == pytest.approx(1 / 300_000, rel=0.2)


def test_a_picture_says_what_it_leaves_out():
    panels = fit(
        Settings(panels=True), "samples/morley.csv", columns="Speed", group_by="Run"
    ).panels
    assert len(panels) == 24
    assert "12 of 20" in panels[-1].note


def test_values_too_large_for_an_axis_are_refused(cli):
    ran = cli("fit --plot -", "x\n1e308\n-1e308\n0\n")
    assert (ran.status, "rescale" in ran.err) == (3, True)
