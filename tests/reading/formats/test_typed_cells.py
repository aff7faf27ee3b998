"""Numbers, booleans, times and arrays whose format gives their type."""

import io
import json
import warnings
import zipfile
from datetime import datetime, timezone

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import mlfit
from mlfit.reading.formats.detect import open_table
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.streams import Files


def json_lines(cells):
    return "".join(json.dumps({"x": cell}) + "\n" for cell in cells).encode()


def rewritten(book, old, new):
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(saved, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<v/>", b"<v />").replace(old, new))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("cells", "typed"),
    [
        ([1.234, 700], True),
        ([1.234, "1.234,5"], True),
        ([1.5, "1,234.5"], False),
        ([2, "1,5"], False),
        (["1.234", "700"], False),
    ],
)
def test_only_text_that_cannot_change_a_number_shows_its_marks(workbook, cells, typed):
    sheet = workbook(data=[["x"], *([cell] for cell in cells)])
    for data in io.BytesIO(sheet), io.BytesIO(json_lines(cells)), pd.Series(cells):
        with Files() as files:
            assert open_table(data, ReadOptions(), Hints(), files).has_typed_numbers(0) == typed


def test_a_given_decimal_mark_is_for_the_text_among_typed_numbers(read, workbook):
    cells = [1.234, 2.345, "1.234,5", 3.125]
    for data in workbook(data=[["x"], *([cell] for cell in cells)]), json_lines(cells):
        assert read(data, "--decimal ,").columns == {"x": 310.301}
    assert mlfit.fit(pd.Series(cells), decimal=",").get("mean") == pytest.approx(310.301)


def test_a_late_number_is_not_read_as_the_text_above_was(refusal, small_chunks):
    assert "line 901" in refusal(json_lines(["1.234,5"] * 900 + [1.234]))


def test_booleans_and_times_have_one_spelling(read, workbook, parquet):
    times = [
        datetime(2024, 1, 10),
        datetime(2024, 1, 10, 9, 30),
        datetime(2024, 1, 10, 0, 0, 0, 500000),
    ]
    flags = [True, False, True]
    expected = {
        "t": {"2024-01-10": 1, "2024-01-10 09:30:00": 1, "2024-01-10 00:00:00.5": 1},
        "ok": {"true": 2, "false": 1},
    }
    sheet = workbook(data=[["t", "ok"], *zip(times, flags, strict=True)])
    for data in sheet, parquet({"t": pa.array(times, pa.timestamp("ns")), "ok": flags}):
        assert read(data, "-c t,ok -m categorical").columns == expected
    zoned = parquet({"t": [datetime(2024, 1, 10, tzinfo=timezone.utc)]})
    assert read(zoned, "-c t -m categorical").columns == {"t": {"2024-01-10 00:00:00+00:00": 1}}


def test_long_whole_numbers_are_exact_labels(read, parquet):
    ids = [2**60, 2**60 + 1]
    for data in parquet({"x": ids}), json_lines(ids):
        assert read(data, "-m categorical").columns == {"x": dict.fromkeys(map(str, ids), 1)}


def test_a_stored_index_with_no_name_is_left_out(read):
    frame = pd.DataFrame({"x": [5, 1, 3]}).sort_values("x").iloc[[0, 2, 1]]
    frame.index = [7, 0, 2]
    table = read(frame.to_parquet())
    assert (table.columns, table.warnings) == ({"x": 3}, [])
    assert read(frame.rename_axis("id").to_parquet()).columns == {"x": 3, "id": 3}


def test_an_array_is_a_label_only_of_groups(cli, read, refusal, parquet):
    columns = {"tags": [["a"], ["a"], ["b", "c"]], "x": [1, 3, 8]}
    lines = pd.DataFrame(columns).to_json(orient="records", lines=True)
    for data in lines, parquet(columns):
        assert "array" in refusal(data, "-c tags")
        table = read(data)
        assert (table.columns, table.warnings) == ({"x": 4}, ["column-left-out"])
        assert cli("fit -c x -g tags --get mean", data).values == [2, 8]


def test_merged_cells_hold_their_label_on_every_row(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in ["Title"], [], ["k", "x"], ["a", 1], [None, 2], [None, 3], ["b", 4], [None, 5]:
        book.active.append(row)
    for cells in "A1:B2", "A4:A6":
        book.active.merge_cells(cells)
    book.save(saved)
    table = read(saved.getvalue())
    assert (table.columns, table.missing["k"]) == ({"k": {"a": 3, "b": 1}, "x": 3}, 1)


@pytest.mark.parametrize("stored", [b"<v />", b"<v>0</v>"])
def test_a_formula_with_no_value_is_an_error_where_it_is_used(read, refusal, workbook, stored):
    book = rewritten(workbook(data=[["x", "y"], [1, 5], [3, "=A3*2"]]), b"<v />", stored)
    assert "row 3, column 'y': the formula" in refusal(book, "-c y")
    assert read(book, "-c x").columns == {"x": 2}
    skipped = read(book, "-c y --skip-bad")
    assert (skipped.missing, skipped.warnings) == ({"y": 1}, ["skipped-cells"])


def test_a_row_of_formulas_is_not_blank_and_a_computed_one_is_read(read, refusal, workbook):
    book = workbook(data=[["x", "y"], [1, 5], ["=A2+2", "=A3"], [2, 1]])
    assert "row 3" in refusal(book)
    assert read(rewritten(book, b"<v />", b"<v>3</v>")).columns == {"x": 2, "y": 3}


def test_a_workbook_neither_warns_nor_filters_the_host_s_warnings(workbook, monkeypatch):
    extension = b'<extLst><ext uri="unknown"/></extLst></worksheet>'
    book = rewritten(workbook(data=[["x"], [1], [3]]), b"</worksheet>", extension)
    mlfit.fit(io.BytesIO(book))  # imports may filter warnings
    with warnings.catch_warnings(), monkeypatch.context() as patch:
        warnings.simplefilter("error")
        patch.setattr(warnings, "catch_warnings", None)
        assert mlfit.fit(io.BytesIO(book)).get("mean") == 2
