"""A wide table is judged by its top rows, but only where the rest cannot change the verdict."""

import pytest

from mlfit.reading.dataset import Dataset
from mlfit.reading.formats.text_table import DelimitedTable
from mlfit.reading.options import Hints, ReadOptions


@pytest.mark.parametrize(
    ("delimiter", "usual", "last"),
    [
        (",", "1.5", "2.5"),
        (",", "100", "1.500"),
        (",", "", "2.5"),
        (",", "1.5", '"1,500.5"'),
        (";", "1.500", "1.500,5"),
    ],
)
def test_the_top_rows_give_the_verdict_of_the_whole_chunk(
    tmp_path, monkeypatch, delimiter, usual, last
):
    rows = [[f"c{place}" for place in range(1001)]]
    rows += [[cell, *["0.5"] * 1000] for cell in [usual] * 250 + [last]]
    (tmp_path / "wide").write_text("".join(delimiter.join(row) + "\n" for row in rows))

    def profiles():
        with Dataset([tmp_path / "wide"], ReadOptions(), [], Hints()) as dataset:
            return dataset.profiles(dataset.columns[:2])

    from_top = profiles()
    monkeypatch.setattr(DelimitedTable, "top", lambda self, columns, rows: {})
    assert from_top == profiles()
