"""Fits a table and reports what was read from it, in a form that is short to compare."""

import io
from dataclasses import dataclass

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

# These concern the fit of a tiny sample, and not how it was read.
FIT_WARNINGS = {"one-value", "constant"}


@dataclass(frozen=True)
class Read:
    """`columns` has the mean of each numeric column, and the label counts of each other one."""

    columns: dict
    n: dict
    missing: dict
    warnings: list
    err: str


@pytest.fixture(scope="session")
def read(cli):
    def read(data, options=""):
        ran = cli(f"fit -f json {options}", data)
        assert ran.status == 0, ran.err
        results = {each["columns"][0]: each for each in ran.results}
        codes = [each["code"] for each in ran.document["warnings"]]
        return Read(
            {name: _content(each["parameters"]) for name, each in results.items()},
            {name: each["n"] for name, each in results.items()},
            {name: each["missing"] for name, each in results.items()},
            [code for code in codes if code not in FIT_WARNINGS],
            ran.err,
        )

    return read


def _content(parameters):
    if "mean" in parameters:
        return float(f"{parameters['mean']['estimate']:.12g}")
    return {name[2:-1]: each["count"] for name, each in parameters.items()}


@pytest.fixture(scope="session")
def refusal(cli):
    def refusal(data, options="", status=3):
        ran = cli(f"fit {options}", data)
        assert (ran.status, ran.out) == (status, ""), ran.err
        return ran.err

    return refusal


@pytest.fixture(scope="session")
def cut_every():
    """Makes chunks tiny, so that a small table crosses many of their boundaries."""

    def cut_every(patch, size):
        patch.setattr("mlfit.reading.text.lines.SPAN_BYTES", size)
        patch.setattr("mlfit.reading.formats.text_table._BYTES_PER_COLUMN", 1)

    return cut_every


@pytest.fixture
def small_chunks(cut_every, monkeypatch):
    cut_every(monkeypatch, 512)


@pytest.fixture(scope="session")
def workbook():
    def workbook(**sheets):
        book, saved = openpyxl.Workbook(), io.BytesIO()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(saved)
        return saved.getvalue()

    return workbook


@pytest.fixture(scope="session")
def parquet():
    def parquet(columns, **options):
        saved = io.BytesIO()
        pyarrow.parquet.write_table(pa.table(columns), saved, **options)
        return saved.getvalue()

    return parquet
