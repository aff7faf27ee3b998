"""The chunks that a dataset hands on: they pickle, and know their rows' places."""

import pickle

import pandas as pd
import pytest

from mlfit.core.data.variables import Labels
from mlfit.reading.columns.label_codes import Dictionary, Groups
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.dataset import Dataset
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.source_reader import Request

COLUMNS = {"k": ["a", "b", "a"], "x": [1, 2, 3]}
TEXTS = {
    "csv": ("k,x\na,1\nb,2\na,3\n", "line 4"),
    "blank lines": ("k,x\na,1\n\nb,2\n\na,3\n", "line 6"),
    "quoted lines": ('k,x\na,1\n"b\nb",2\na,3\n', "line 5"),
    "ragged": ("k,x\na,1\n,\nb,2,\na,3\n", "line 5"),
    "aligned": ("k  x\na  1\n\nb  2\na  3\n", "line 5"),
    "jsonl": ('{"k":"a","x":1}\n{"k":"b","x":2}\n{"k":"a","x":3}\n', "line 3"),
    "loose jsonl": ('{"k":"a","x":1}\n\n{"k":"b","x":2}\n{"k":"a","x":"3"}\n', "line 4"),
}


@pytest.fixture(params=[*TEXTS, "parquet", "xlsx", "frame"])
def source_and_last_place(request, tmp_path, parquet, workbook):
    if request.param == "frame":
        return pd.DataFrame(COLUMNS), "row 3"
    files = {name: (text.encode(), place) for name, (text, place) in TEXTS.items()}
    files["parquet"] = parquet(COLUMNS), "row 3"
    files["xlsx"] = workbook(data=[["k", "x"], *zip(*COLUMNS.values(), strict=True)]), "row 4"
    data, place = files[request.param]
    (tmp_path / "data").write_bytes(data)
    return tmp_path / "data", place


def unpickled_rows(dataset, request):
    (pickled,) = dataset.scan(request, pickle.dumps, threads=1)
    return pickle.loads(pickled)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(("where", "kept"), [([], [1, 2, 3]), (["k=a"], [1, 3])])
def test_rows_pickle_with_their_places(source_and_last_place, where, kept, text):
    source, last_place = source_and_last_place
    with Dataset([source], ReadOptions(), [*map(Condition.parse, where)], Hints()) as dataset:
        k, x = dataset.columns
        labels, grouping = (Dictionary("k", Labels(), False, ()) for _ in range(2))
        rows = unpickled_rows(dataset, Request([x], {k: labels}, [k], Groups([grouping]), x, text))
    assert rows.numbers[x].tolist() == rows.weights.tolist() == kept
    assert rows.codes[k].tolist() == rows.group_ids.tolist() == [int(each == 2) for each in kept]
    assert len(rows.text) == 2 * text
    assert rows.place(rows.size - 1) == last_place


def test_a_lone_line_pickles(tmp_path):
    (tmp_path / "data").write_text("\n1 2 3\n")
    with Dataset([tmp_path / "data"], ReadOptions(), [], Hints()) as dataset:
        assert unpickled_rows(dataset, Request(dataset.columns)).place(2) == "line 2"


def test_a_clean_chunk_pickles_without_its_text(tmp_path):
    (tmp_path / "data").write_text("k,x\n" + "a,1\n" * 10_000)
    with Dataset([tmp_path / "data"], ReadOptions(), [], Hints()) as dataset:
        rows = unpickled_rows(dataset, Request([dataset.find("x")]))
    assert len(pickle.dumps(rows.place)) < 200
