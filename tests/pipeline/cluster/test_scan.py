"""Files, ranges and row groups that workers read for themselves."""

import gzip
import json
import logging
import os
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mlfit.reading.shares import Shares

pytestmark = pytest.mark.usefixtures("small_spans")

ROWS = 5000


def table(changes=(), note="n{}", end="\n", header="note,g,x"):
    """About 70 kB. Labels keep turning up, in another order in each range."""
    random = np.random.default_rng(0)
    lines = [
        f"{note.format(at)},g{random.integers(2 + at // 1000)},{random.integers(1, 900)}"
        for at in range(ROWS)
    ]
    for at, line in dict(changes).items():
        lines[at] = line
    return end.join([header, *lines, ""])


TEXTS = {
    "no last line end": (table()[:-1], "", ""),
    "CRLF": (table({4000: "a,g0,oops"}, end="\r\n"), "", "line 4002"),
    "CR": (table({4000: "a,g0,oops"}, end="\r"), "", "line 4002"),
    "cells that end with a line break": (table(note='"a,g9,1\n"'), "", ""),
    "a cell longer than a range": (table({900: '"' + "a,g9,1\n" * 6000 + '",g0,1'}), "", ""),
    "a bad cell below line breaks": (table({4000: "a,g0,?"}, '"a\nb,7,7"'), "", "line 8002"),
    "inch marks": (table(note='{}"'), "", ""),
    "an open quote": (table({3000: '"a,g0,1'}), "", "line 3002"),
    "the first of two faults": (table({2500: "a,g0", 4500: "a,g0,?"}), "", "line 2502"),
    "skipped cells and rows": (
        table({2500: "a,g0,?", 3300: "a", 4000: "a,g1,!", 4700: "b"}),
        "--skip-bad",
        "2 unreadable rows counted as missing, starting at line 3302",
    ),
    "repeated headers": (
        table(dict.fromkeys(range(2000, ROWS, 97), "note,g,x")),
        "",
        "line 2002 repeats the header: skipped (and 30 later",
    ),
    "another table": (table({3500: "g,note,x"}), "", "--skip-rows 3501"),
    "a total": (table({3500: "Total,,99999999"}), "", "line 3502 is labelled 'Total'"),
    "a footer": (table() + "\nSource: the yard's own books\n", "", "footer from line 5003"),
    "a long footer": (table({4000: '"'}), "--skip-footer 2500", ""),
    "a long preamble": (table({2600: "note,g,x"}), "--skip-rows 2601", ""),
    "a filter": (table({4900: "a,late,5"}), "--where g=late", ""),
    "a filter that drops nothing": (table(), "--where g!=none", "dropped nothing"),
    "a filter that drops all": (table(), "--where g=none", "no rows pass"),
    "a filter by formula": (table(), "--where 2*x>900", ""),
    "weights": (table({4000: "a,g0,-1"}), "-w x", "line 4002"),
    "outside the support": (table({4500: "a,g3,-2"}), "-m gamma", "line 4502"),
    "aligned": (table({4500: "a,g3,?"}).replace(",", "   "), "", "line 4502"),
    "a last column left off": (
        table({3000: "a,g0,1", 4800: "a,g0,1,2"}, header="note,g,x,y,"),
        "",
        "line",
    ),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_large_text_reads_as_on_one_machine(as_on_one_machine, name):
    text, options, says = TEXTS[name]
    Path("big.csv").write_bytes(text.encode())
    assert says in as_on_one_machine(f"fit big.csv -c x -g g {options}").err


def test_a_clean_file_is_cut_up_and_read_once(as_on_one_machine, monkeypatch):
    settled, settle = [], Shares.settle
    monkeypatch.setattr(Shares, "settle", lambda *call: settled.append(call[1]) or settle(*call))
    Path("big.csv").write_text(table(note='"a\nb,7,7"'))
    assert as_on_one_machine("fit big.csv -c x").result["n"] == ROWS
    assert len(settled) == len({each.index for each in settled}) > 2


@pytest.mark.parametrize(("first", "later"), [("cp1252", "cp1252"), ("utf-8", "cp1252")])
def test_ranges_agree_on_the_encoding(as_on_one_machine, first, later):
    text = table({1500: "a,café crème,1", 4500: "a,café crème,2"})
    Path("big.csv").write_bytes(text[:35000].encode(first) + text[35000:].encode(later))
    ran = as_on_one_machine("fit big.csv -c g")
    assert ("line 4502" in ran.err) == (first != later)


def test_other_formats(as_on_one_machine):
    x = np.arange(1, ROWS * 2 + 1) ** 0.5
    g = [f"g{at % (2 + at // 3000)}" for at in range(ROWS * 2)]
    x[9000] = -1
    pq.write_table(pa.table({"x": x, "g": g}), "a.parquet", row_group_size=700)
    lines = (json.dumps({"x": a, "g": b}) for a, b in zip(x[7000:], g[7000:], strict=True))
    Path("b.jsonl").write_text("\n".join(lines))
    Path("c.csv.gz").write_bytes(gzip.compress(table().encode(), 0))
    Path("d.csv").write_bytes(table().encode("utf-16"))
    Path("e.csv").touch()
    ran = as_on_one_machine("fit a.parquet b.jsonl c.csv.gz d.csv e.csv -c x -g g,@file")
    assert sum(each["n"] for each in ran.results) == 4 * ROWS + 3000
    assert "row 9001" in as_on_one_machine("fit a.parquet -c x -m gamma").err
    assert "line 2001" in as_on_one_machine("fit b.jsonl -c x -m gamma").err


def test_spellings_of_one_label_are_joined(as_on_one_machine):
    pq.write_table(pa.table({"g": [True, False], "x": [1, 2]}), "a.parquet")
    Path("b.csv").write_text(table({4000: "a,true,1"}).replace("g0", "True"))
    as_on_one_machine("fit a.parquet b.csv -c x -g g")


@pytest.fixture
def shuffled(folder):
    """Three files that meet their labels, and list their columns, in different orders."""
    random = np.random.default_rng(1)
    for at, (labels, order) in enumerate([("ab", "gksxy"), ("cba", "ykxsg"), ("dc", "sxygk")]):
        x = random.gamma(3, size=60)
        columns = {name: np.resize(list(labels), 60) for name in "gks"}
        columns |= {"k": random.choice(list(labels.upper()), 60), "x": x}
        columns |= {"s": random.choice(list(labels), 60), "y": x + random.normal(size=60)}
        rows = zip(*(columns[name] for name in order), strict=True)
        Path(f"{at}.csv").write_text("\n".join(",".join(map(str, row)) for row in [order, *rows]))
    return "0.csv 1.csv 2.csv"


@pytest.mark.parametrize(
    "call",
    [
        "fit {} -g g,s",
        "fit {} -c k -m markov --sequence s -g g",
        "fit {} -c x,y -m multivariate -g g",
        "fit {} -c x -m pareto -g k --plot -",
        "regress {} -y y -x k,x,s -g g",
    ],
)
def test_summaries_are_recoded(as_on_one_machine, shuffled, cli, cluster, call):
    if "--plot" in call:  # whose sample is drawn otherwise
        assert cli(f"{call.format(shuffled)} --dask {cluster.scheduler_address}").status == 0
    as_on_one_machine(call.format(shuffled).removesuffix("--plot -"))


@pytest.mark.parametrize("options", ["--random s,k", "--serial --sequence s -g g"])
def test_dependent_rows_are_recoded(as_on_one_machine, shuffled, options):
    assert as_on_one_machine(f"regress {shuffled} -y y -x x {options}", 1e-3).status == 0


@pytest.mark.parametrize(
    ("saving", "command"),
    [
        ("classify 1.csv -y k -x x", "score"),
        ("regress 1.csv -y y -x x,k -g g", "score"),
        ("fit 1.csv -c k -m markov", "score"),
        ("fit 1.csv -c x,k -g g", "check"),
        ("compare 1.csv -c x -m weibull,gamma -g g", "check"),
    ],
)
def test_saved_models_meet_new_labels(as_on_one_machine, shuffled, cli, saving, command):
    assert cli(f"{saving} --save model.json").status == 0
    assert as_on_one_machine(f"{command} model.json {shuffled}").results


def test_many_columns_and_a_flood_of_labels(as_on_one_machine):
    values = np.random.default_rng(2).integers(99, size=(1500, 20))
    lines = [f"id{at},g{at // 600}," + ",".join(map(str, row)) for at, row in enumerate(values)]
    Path("wide.csv").write_text("\n".join(["id,g," + ",".join("abcdefhijklmnopqrstu"), *lines]))
    assert "over 1,000 labels" in as_on_one_machine("fit wide.csv -g g").err


def test_workers_read_ranges_of_an_object(as_on_one_machine, client, monkeypatch):
    import s3fs
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    monkeypatch.setattr(logging.getLogger("werkzeug"), "disabled", True)
    server = make_server("127.0.0.1", 0, create_backend_app("s3"), threaded=True)
    Thread(target=server.serve_forever, daemon=True).start()
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "FSSPEC_"))
    }

    def set_environment():
        os.environ.clear()
        os.environ.update(kept | variables)
        s3fs.S3FileSystem.clear_instance_cache()

    try:
        with patch.dict(os.environ):
            set_environment()
            client.run(set_environment)
            s3fs.S3FileSystem().mkdir("shares")
            s3fs.S3FileSystem().pipe("shares/day=1/a.csv", table({4000: "a,g0,?"}).encode())
            ran = as_on_one_machine("fit s3://shares -c x -g day --skip-bad")
    finally:
        s3fs.S3FileSystem.clear_instance_cache()
        server.shutdown()
    assert ran.result["n"] == ROWS - 1 and "line 4002" in ran.err
