"""JSON arrays, zip, Feather and nested Parquet, and the formats that are refused by name."""

import io
import json
import pickle
import tarfile
import zipfile

import pyarrow as pa
import pytest

ROWS = [{"k": "a}{é", "x": each} for each in range(400)]


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


@pytest.mark.parametrize(("indent", "encoding"), [(None, "utf-8"), (2, "utf-8-sig"), (1, "utf-16")])
def test_a_json_array_is_read_in_pieces(read, monkeypatch, indent, encoding):
    monkeypatch.setattr("mlfit.reading.formats.detect.SPAN_BYTES", 500)
    monkeypatch.setattr("mlfit.limits.RECORD_BYTES", 2000)
    table = read(json.dumps(ROWS, indent=indent, ensure_ascii=False).encode(encoding))
    assert table.columns == {"k": {"a}{é": 400}, "x": 199.5}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('[{"x":1},\n{"x":2}', "line 2"),
        ('[{"x":1},\n\n{"x":', "line 3"),
        ('[{"x":1}]\n[{"x":2}]', "line 2"),
        ('[{"x":1},{"x":2},{"x":"a"}]', "object 3"),
        ('[{"x":1},7]', "object 2"),
        ("[1,2,3]", "JSON array"),
        ("[[1,2],[3,4]]", "JSON array"),
        ('["a","b"]', "JSON array"),
        ("[1,2]\n[3,4]\n", "JSON array"),
    ],
)
def test_a_faulty_json_array_is_refused(refusal, text, says):
    assert says in refusal(text)


def test_a_zip_of_one_file_is_that_file(read, parquet, workbook):
    for content in "x\n1\n3\n", parquet({"x": [1, 3]}), workbook(data=[["x"], [1], [3]]):
        archive = zipped({"d/": "", "d/data": content, "__MACOSX/d/._data": "\0"})
        assert read(archive).columns == {"x": 2}


def test_other_zips_are_refused(refusal):
    assert "'b.csv'" in refusal(zipped({"a.csv": "1\n", "b.csv": "2\n"}))
    whole = zipped({"a": "".join(f"{each}\n" for each in range(999))})
    assert "damaged" in refusal(whole[:-30])
    assert "damaged" in refusal(whole[:500] + b"!" + whole[501:])


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_feather_and_arrow_streams(read, writer):
    table = pa.table(
        {"y": [0, 0, 9], "k": pa.array(list("aba")).dictionary_encode(), "x": [1, 2, 6]}
    )
    saved = io.BytesIO()
    with writer(saved, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
        file.write_table(table, max_chunksize=2)
    assert read(saved.getvalue(), "-c x,k").columns == {"x": 3, "k": {"a": 2, "b": 1}}


def test_a_nested_field_is_a_column(read, parquet):
    nested = [{"a": 1, "in": {"k": "u"}}, None, {"a": 3, "in": None}]
    table = read(parquet({"t": nested, "x": [1, 2, 6]}))
    assert table.columns == {"t.a": 2, "t.in.k": {"u": 1}, "x": 3}


def test_a_flipped_bit_fails_its_checksum(refusal, parquet):
    options = {"compression": None, "use_dictionary": False, "write_page_checksum": True}
    data = bytearray(parquet({"x": range(1000)}, **options))
    data[4000] ^= 1
    assert "damaged" in refusal(bytes(data))


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        (b"<!DOCTYPE html>\n<p>Not found</p>\n", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "LFS"),
        (pickle.dumps([1, 2], 4), "pickle"),
        (tarfile.TarInfo("a.csv").tobuf(), "tar"),
        (zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_refused_by_name(refusal, data, name):
    assert name in refusal(data)
