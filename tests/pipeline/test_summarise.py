"""Summarising is a pure function, and columns that share a batch are fitted as if alone."""

import io
import pickle
from fractions import Fraction
from statistics import pvariance

import numpy as np
import pandas as pd
import pytest

from mlfit.pipeline import execute

pytestmark = pytest.mark.usefixtures("folder")

PENGUINS = "samples/penguins.csv"


@pytest.mark.parametrize(
    "lines",
    [
        [f"fit {PENGUINS} -g island --quantiles 0.5"],
        [f"fit {PENGUINS} -c year -m beta"],
        [f"compare {PENGUINS} -c body_mass_g --plot -"],
        [f"regress {PENGUINS} -y body_mass_g -x sex,year"],
        [f"regress {PENGUINS} -y body_mass_g --formula a*year --start a=1"],
        ["classify samples/iris.csv -y Species --save m.json", "score m.json samples/iris.csv"],
        [f"fit {PENGUINS} -c sex -m markov -g year --save m.json", f"score m.json {PENGUINS}"],
    ],
    ids=lambda lines: lines[-1],
)
def test_plans_chunks_and_parts_all_survive_pickling(cli, monkeypatch, lines):
    def copied(value):
        return pickle.loads(pickle.dumps(value))

    monkeypatch.setattr("mlfit.reading.text.lines.SPAN_BYTES", 2_000)
    monkeypatch.setattr("mlfit.reading.formats.text_table._BYTES_PER_COLUMN", 1)
    wanted, summarise, calls = [cli(line) for line in lines], execute.summarise, []

    def elsewhere(plan, chunk):
        calls.append(chunk.index)
        return copied(summarise(copied(plan), copied(chunk)))

    monkeypatch.setattr(execute, "summarise", elsewhere)
    assert [cli(line) for line in lines] == wanted
    assert max(calls) > 0


@pytest.fixture
def wide(folder):
    random = np.random.default_rng(1)
    table = pd.DataFrame({f"c{at}": random.gamma(3, 2, 60).round(at % 5 + 1) for at in range(40)})
    table["c20"] = random.gamma(3, 2, 60)
    table["c21"] = 1e7 + random.integers(1, 4, 60) / 10
    table.loc[::7, "c22"] = table.loc[::2, "c23"] = np.nan
    table.loc[11, "c24"] = -1
    table.insert(30, "label", random.choice(["p", "q"], 60))
    table.assign(g=random.choice(["9", "10", ""], 60), w=random.integers(1, 4, 60)).to_csv(
        "wide.csv", index=False
    )


@pytest.mark.usefixtures("wide")
@pytest.mark.parametrize(
    "line",
    [
        "fit",
        "fit -g g -w w --quantiles 0.3",
        "fit -m weibull -g g",
        "compare -g g -m gamma,gaussian,exponential",
    ],
)
def test_columns_in_a_batch_are_fitted_as_they_are_alone(cli, monkeypatch, line):
    together = cli(f"{line} wide.csv -f csv")
    monkeypatch.setattr(execute, "_UNBATCHED_JOBS", 100)
    alone = cli(f"{line} wide.csv -f csv")
    assert (together.status, together.err) == (alone.status, alone.err)
    pd.testing.assert_frame_equal(
        *(pd.read_csv(io.StringIO(each.out)) for each in (together, alone)), rtol=1e-12, atol=1e-13
    )


@pytest.mark.usefixtures("wide")
def test_a_column_keeps_its_typed_decimals_beside_one_that_has_none(cli):
    typed = pd.read_csv("wide.csv", dtype=str)["c21"].map(Fraction)
    assert cli("fit wide.csv -c 1-30 --get variance").values[21] == float(pvariance(typed))
