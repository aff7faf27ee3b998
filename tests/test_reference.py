"""NIST's certified values, where the reference data stands beside the project."""

import json
from decimal import Decimal

import pytest


@pytest.fixture(scope="module")
def certified(reference):
    return json.loads((reference / "nist/certified.json").read_text())


def worst_error(ran, wanted):
    assert ran.status == 0, ran.err
    return max(
        abs(Decimal(got) / Decimal(want) - 1)
        for got, want in zip(ran.out.split(), wanted, strict=True)
    )


def getting(paths):
    return [word for path in paths for word in ("--get", path)]


def test_univariate_sets_keep_14_digits(cli, reference, certified):
    for name, known in certified["univariate"].items():
        ran = cli(
            ["fit", reference / f"nist/univariate/{name}.csv", *getting(["mean", "sd_sample"])]
        )
        assert worst_error(ran, [known["mean"], known["sd"]]) < 1e-14, name


def test_linear_sets_keep_13_digits(cli, reference, certified):
    for name, known in certified["linear"].items():
        options = ["--degree", known["degree"] or 1, *["--no-intercept"] * (not known["intercept"])]
        line = ["regress", reference / f"nist/linear/{name}.csv", "-y", "y", *options]
        terms = list(cli([*line, "-f", "json"]).result["parameters"])[:-1]
        assert worst_error(cli([*line, *getting(terms)]), known["estimates"]) < 1e-13, name


@pytest.mark.parametrize("start", ["start1", "start2"])
def test_nonlinear_sets_keep_9_digits(cli, reference, certified, start):
    for name, known in certified["nonlinear"].items():
        guesses = {f"b{place}": value for place, value in enumerate(known[start], 1)}
        options = [
            f"--formula={known['formula']}",
            *(f"--start={b}={value}" for b, value in guesses.items()),
        ]
        ran = cli(
            [
                "regress",
                reference / f"nist/nonlinear/{name}.csv",
                "-y",
                known["target"],
                *options,
                *getting(guesses),
            ]
        )
        assert worst_error(ran, known["estimates"]) < 1e-9, name
