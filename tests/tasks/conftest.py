"""Seeded tables for tests of whole command lines."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def write(folder):
    """Saves columns as t.csv."""
    return lambda **columns: pd.DataFrame(columns).to_csv("t.csv", index=False)


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def fitted(cli):
    """The only result of a command line, which must succeed."""

    def result(line, stdin=""):
        ran = cli(f"{line} -f json", stdin)
        assert ran.status == 0, ran.err
        return ran.result

    return result
