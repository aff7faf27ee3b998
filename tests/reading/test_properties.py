"""However a table is saved it reads the same, and no input gives a traceback."""

import bz2
import csv
import gzip
import io
import json
import os
import random
from collections import Counter
from statistics import fmean

import pyarrow as pa
import pytest

NAMES = ["x", "body mass", "Größe", "a;b", "size, cm", 'say "k"', "#", "p|q", "total", "v2"]
PLAIN_NAMES = ["x", "mass", "Größe", "total", "v2"]
WORDS = ["red", "Köln", "#7", "é", "Max", "a-b", "Straße"]
LABELS = [*WORDS, "New York", "a,b", "c;d", "e|f", "g\th", '5" nail', '"q"', "two\nlines", "x 1"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
COMPRESSORS = [gzip.compress, bz2.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]
SEEDS = range(int(os.environ.get("MLFIT_TEST_SEEDS", "100")))


def random_table(rng, names=NAMES, labels=LABELS, holes=True):
    """Columns by name. One is numeric, and no row is wholly missing."""
    size = rng.choice([2, 3, 8, 40, 300])
    makers = [
        lambda: rng.randint(-50, 5000),
        lambda: round(rng.uniform(-20, 3000), 2) + 0.25,
        lambda: rng.choice(labels),
    ]
    kinds = [rng.choice(makers[:2]), *rng.choices(makers, k=rng.randint(0, 3))]
    columns = [[make() for _ in range(size)] for make in kinds]
    columns = [[round(v, 2) if isinstance(v, float) else v for v in each] for each in columns]
    for column in columns[1:] if holes else []:
        for row in rng.sample(range(size), size // 3):
            column[row] = None
    rng.shuffle(columns)
    # A lone name such as `a;b` or `#` cannot be told from two names, or from a comment.
    names = names if len(columns) > 1 else PLAIN_NAMES
    return dict(zip(rng.sample(names, len(columns)), columns, strict=True))


def rows_of(table):
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def as_delimited(rng, table):
    delimiter, decimal = rng.choice(",;\t|"), rng.choice(".,")
    saved = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(saved, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    trailing = [""] * (len(table) > 1 and rng.random() < 0.2)
    for row in rows_of(table):
        cells = [str(v).replace(".", decimal) if isinstance(v, float) else v for v in row]
        writer.writerow(cells + trailing)
    return rng.choice(["", "", "\n", "# a comment, 5\n"]) + saved.getvalue()


def as_aligned(rng, table):
    width = rng.choice([0, 9, 12])
    return "".join(" ".join(f"{v:>{width}}" for v in row) + "\n" for row in rows_of(table))


def as_json_lines(rng, table):
    names, *rows = rows_of(table)
    escaped = rng.random() < 0.5
    objects = (dict(zip(names, row, strict=True)) for row in rows)
    return "".join(json.dumps(each, ensure_ascii=escaped) + "\n" for each in objects)


def encoded(rng, text):
    text = rng.choice([text, text.removesuffix("\n"), text + "\n\n"])
    data = text.replace("\n", rng.choice(["\n", "\r\n", "\r"])).encode(rng.choice(ENCODINGS))
    return rng.choice(COMPRESSORS)(data) if rng.random() < 0.2 else data


def assert_reads_as(found, table):
    assert list(found.columns) == list(table)
    for name, cells in table.items():
        values = [cell for cell in cells if cell is not None]
        assert (found.n[name], found.missing[name]) == (len(values), cells.count(None))
        if isinstance(values[0], str):
            labels = found.columns[name].items()
            unquoted = {json.loads(k) if k.startswith('"') else k: count for k, count in labels}
            assert unquoted == Counter(values)
        else:
            assert found.columns[name] == pytest.approx(fmean(values), rel=1e-10)
    assert found.warnings == []


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("write", [as_delimited, as_aligned, as_json_lines])
def test_text_in_any_dialect_cut_anywhere_is_the_same_table(
    read, cut_every, monkeypatch, write, seed
):
    rng = random.Random(seed)
    if write is as_aligned:
        table = random_table(rng, PLAIN_NAMES, WORDS, holes=False)
    else:
        table = random_table(rng)
    cut_every(monkeypatch, rng.choice([rng.randint(48, 200), rng.randint(200, 4000)]))
    assert_reads_as(read(encoded(rng, write(rng, table)), f"-j {rng.randint(1, 3)}"), table)


@pytest.mark.parametrize("seed", SEEDS[::5])
def test_typed_formats_are_the_same_table(read, workbook, parquet, seed):
    table = random_table(random.Random(seed))
    assert_reads_as(read(parquet(table, row_group_size=7)), table)
    assert_reads_as(read(workbook(data=rows_of(table))), table)


PIECES = [
    *(bytes([each]) for each in b'\n\n\n\n,,;\t|  ""\r#.-01239ax{}[]:\0\xff\x1f'),
    *(b"NA", b"Total", b"---", b"sep=", b"1,500", b"   3 ", b"null", b"\xc3\xa9", b"\xc2\xa0"),
]
OPTIONS = [
    *("", "", "", "--skip-bad", "--header", "--no-header", "-c 1", "-c 2", "-c x", "-g 1"),
    *("-w 1 -c 2", "-d space", "-d ,", "--decimal ,", "--skip-rows 1", "--skip-footer 1"),
    *("--where 1>0", "-m categorical", "--input-format jsonl"),
]


def assert_result_or_clear_error(cli, rng, data):
    options = " ".join(rng.sample(OPTIONS, 2))
    ran = cli(f"fit --get n {options}", data)
    is_usage = ran.status == 2 and options.count("-") > 1
    assert ran.status in (0, 3) or is_usage, (data, options, ran.err)
    assert "Traceback" not in ran.err, (data, options)
    assert ran.status == 0 or "mlfit: error: " in ran.err, (data, options)


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(data))
        removed = rng.choice([0, 1, 1, 1, 5, len(data)])
        data[start : start + removed] = rng.choice([b"", rng.randbytes(1), rng.choice(PIECES)])
    return bytes(data)


@pytest.mark.parametrize("seed", SEEDS)
def test_arbitrary_bytes_give_a_result_or_a_clear_error(cli, seed):
    rng = random.Random(seed)
    assert_result_or_clear_error(cli, rng, rng.randbytes(rng.randint(0, 60)))
    for _ in range(6):
        pieces = rng.choices([b"\n", b"1", *rng.sample(PIECES, 5)], k=rng.randint(1, 40))
        assert_result_or_clear_error(cli, rng, b"".join(pieces))


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_files_give_a_result_or_a_clear_error(
    cli, workbook, parquet, cut_every, monkeypatch, seed
):
    rng = random.Random(seed)
    table = random_table(rng, holes=False)
    cut_every(monkeypatch, rng.randint(48, 2000))
    files = [encoded(rng, write(rng, table)) for write in (as_delimited, as_aligned, as_json_lines)]
    files.append(parquet(table) if seed % 4 else workbook(data=rows_of(table)[:9]))
    for data in files:
        assert_result_or_clear_error(cli, rng, mutated(rng, data))
