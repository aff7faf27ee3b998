"""NIST's hard cases that need no data beside the project, against exact fractions.

NumAcc and Wampler's first two are made by formula. Longley and Norris come with the oracles.
"""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from statsmodels.datasets import longley

from mlfit.catalogue import INTERVAL_METHODS


def solved(columns, y):
    """The least-squares coefficients, by elimination on the normal equations."""
    design = np.array([[Fraction(1)] * len(y), *columns], object)
    system = np.column_stack([design @ design.T, design @ np.array(y, object)])
    for at in range(len(system)):
        pivot = system[at] / system[at, at]
        system -= np.outer(system[:, at], pivot)
        system[at] = pivot
    return system[:, -1].tolist()


def wampler(ratio, noise=0):
    """With `noise`, residuals as large as those of Wampler5, which no coefficient can explain."""
    sixth_difference = [1, -6, 15, -20, 15, -6, 1] * 3
    y = [sum((ratio * x) ** k for k in range(6)) + noise * sixth_difference[x] for x in range(21)]
    return [["y", "x"], *([f"{float(each):.5f}", str(x)] for x, each in enumerate(y))], 5


def norris():
    path = Path(scipy.stats.__file__).parent / "tests/data/nist_linregress/Norris.dat"
    return [["y", "x"], *map(str.split, path.read_text().splitlines()[60:96])], 1


def employment():
    text = longley.load_pandas().data.to_csv(index=False)
    return [line.split(",") for line in text.splitlines()], 1


@pytest.fixture(params=INTERVAL_METHODS)
def interval(request):
    return f"--interval {request.param}" + " --trials 20" * (request.param == "bootstrap")


@pytest.mark.parametrize("start", ["1", "1000000", "10000000"])
def test_numacc_keeps_15_digits(cli, start, interval):
    cells = [f"{start}.2", *[f"{start}.1", f"{start}.3"] * 500]
    found = cli(f"fit {interval} --get mean --get sd_sample", "\n".join(cells)).values
    assert found == pytest.approx([float(cells[0]), 0.1], rel=1e-15)


@pytest.mark.parametrize(
    "make",
    [
        lambda: wampler(1),
        lambda: wampler(Fraction(1, 10)),
        lambda: wampler(1, noise=10**6),
        norris,
        employment,
    ],
)
def test_linear_sets_keep_14_digits(cli, make, interval):
    (names, *rows), degree = make()
    y, *inputs = ([Fraction(cell) for cell in column] for column in zip(*rows, strict=True))
    powers = [[x**k for x in column] for column in inputs for k in range(1, degree + 1)]
    text = "".join(",".join(row) + "\n" for row in (names, *rows))
    call = f"regress -y {names[0]} --degree {degree} {interval} -f json"
    found = cli(call, text).result["parameters"]
    estimates = [each["estimate"] for each in found.values()][:-1]
    assert estimates == pytest.approx(list(map(float, solved(powers, y))), rel=1e-14)
