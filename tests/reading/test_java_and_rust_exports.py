"""JMH, criterion, cargo bench, go test -json and JUnit."""

import json

import pytest
from pytest import approx

from mlfit import limits

pytestmark = pytest.mark.usefixtures("folder")

LIBTEST = """
running 4 tests
test a::unit ... ignored
test a::fast ... bench:         135.50 ns/iter (+/- 24.00) = 7 MB/s
test a::slow ... bench:   1,018,149 ns/iter (+/- 755)
test a::bad  ... FAILED

test result: FAILED. 0 passed; 1 failed; 1 ignored; 2 measured; 0 filtered out
"""
CRITERION = """Benchmarking fib 20: Warming up for 3.0000 s
\x1b[32mfib 20\x1b[0m                  time:   [26.029 µs 26.251 µs 26.505 µs]
                        change: [-1.1% +0.2% +1.5%] (p = 0.70 > 0.05)
Found 11 outliers among 99 measurements (11.11%)
a group/with a long name/1024
                        time:   [999.10 ms 1.0020 s 1.0100 s]
                        thrpt:  [1.0 KiB/s 1.1 KiB/s 1.2 KiB/s]
                 change:
                        time:   [−2.0% −1.0% +0.1%] (p = 0.10 > 0.05)
"""
REPORT = """<?xml version="1.0"?>
<testsuites><testsuite name="s"><testsuite name="inner">
<testcase name="a" time="1,200.5"><system-out>failure</system-out></testcase></testsuite>
<testcase classname="c" name="b" time="2"><flakyFailure/><flakyError time="3"/></testcase>
<testcase classname="c" name="c" time="1"><error/><skipped/></testcase>
<testcase classname="c" name="d"><skipped/></testcase>
<testcase classname="c" name="e" status="notrun"/>
</testsuite></testsuites>
"""


def jmh(data, unit="us/op", mode="avgt", key="rawData", **more):
    metric = {"score": 1, "scoreUnit": unit, key: data}
    return {"jmhVersion": "1.37", "benchmark": "B.m", "mode": mode, "primaryMetric": metric, **more}


def means(ran):
    assert ran.status == 0, ran.err
    return {row["group[benchmark]"]: float(row["mean"] or "nan") for row in ran.rows}


def test_jmh_s_modes_and_parameters(cli):
    entries = [
        jmh([[1, 3]], params={"size": "10"}),
        jmh([[2, 8]], "ops/ms", "thrpt", params={"size": "10"}),
        jmh([[[[1, 3], [5, 1]]]], "s/op", "sample", "rawDataHistogram", params={"size": "99"}),
    ]
    found = means(cli("fit -c seconds --get mean -f csv", json.dumps(entries, indent=4)))
    assert found == approx(
        {
            "B.m (size = 10, mode = avgt)": 2e-6,
            "B.m (size = 10, mode = thrpt)": 3.125e-4,
            "B.m (size = 99, mode = sample)": 2,
        }
    )
    alone = cli("fit -c seconds --get mean -f csv", json.dumps(entries[:1], sort_keys=True))
    assert list(means(alone)) == ["B.m (size = 10)"]


def test_jmh_s_profilers_are_columns(cli):
    others = {"·gc.alloc.rate.norm": {"rawData": [[16, 32]]}, "gc.time": {"rawData": [[1]]}}
    text = json.dumps([jmh([[1, 3]], secondaryMetrics=others)])
    assert cli("fit -c gc.alloc.rate.norm --get mean", text).values == [24]


def test_a_fork_is_a_run(cli, folder):
    for name, forks in ("old", [10, 12, 11]), ("new", [11, 13, 11.5]):
        data = [[each + at / 1000 for at in range(20)] for each in forks]
        (folder / f"{name}.json").write_text(json.dumps([jmh(data)]))
    found = cli("diff old.json new.json -f json").result
    assert [found["statistics"][each] for each in ("runs_old", "n_old", "paired")] == [3, 60, 0]
    assert found["parameters"]["change"]["verdict"] == "unclear"


def test_criterion_s_folders_name_its_benchmarks(cli, folder):
    for name, baseline, time in ("g/a", "new", 1), ("g/a", "base", 9), ("h/a", "new", 2):
        (own := folder / "target/criterion" / name / baseline).mkdir(parents=True)
        sample = {"sampling_mode": "Linear", "iters": [1, 2], "times": [time, 2 * time]}
        (own / "sample.json").write_text(json.dumps(sample))
        (own / "estimates.json").write_text('{"mean": {}}')
    for data in "target/criterion", "'target/**/new/sample.json'":
        found = means(cli(f"fit {data} -c seconds --get mean -f csv"))
        assert found == approx({"g/a": 1e-9, "h/a": 2e-9}, abs=0)
    line = "diff 'target/**/base/sample.json' 'target/**/g/a/new/sample.json' --get change"
    assert float(cli(line).out) == approx(-8 / 9)


def test_what_cargo_bench_prints(cli):
    ran = cli("fit -c seconds --where 'benchmark!~bad' --get mean -f csv", LIBTEST)
    assert means(ran) == approx({"a::fast": 135.5e-9, "a::slow": 1.018149e-3})
    assert "1 failed run of 'a::bad'" in ran.err
    found = means(cli("fit -c seconds --get mean -f csv", CRITERION))
    assert found == approx({"fib 20": 26.251e-6, "a group/with a long name/1024": 1.002})


def test_go_s_events_are_joined_by_package(cli):
    pieces = [
        ("p", "BenchmarkA-4 \t"),
        ("q", "BenchmarkB-4 \t 5\t 7 ns/op\n"),
        ("p", "9\t 3 ns/op\n"),
    ]
    events = [{"Action": "output", "Package": package, "Output": text} for package, text in pieces]
    text = "".join(json.dumps(each) + "\n" for each in events)
    found = means(cli("fit -c seconds --get mean -f csv", text))
    assert found == approx({"BenchmarkA-4": 3e-9, "BenchmarkB-4": 7e-9}, abs=0)
    assert cli("fit -c Package --get 'p[q]'", text).values == approx([1 / 3])
    assert "line 3" in cli("fit -c seconds", text[:-9]).err


@pytest.mark.parametrize(
    "text",
    [
        LIBTEST[:80],
        LIBTEST.partition("test a::bad")[0],
        CRITERION.partition(" 1.0020")[0],
        CRITERION + "Benchmarking next: Analyzing\n",
        json.dumps([jmh([[1, 2]])], indent=4)[:-30],
        json.dumps([jmh([[1, 2]], "B/op")]),
        '{"sampling_mode":"Flat","iters":[1,2],"times":[1',
        '{"sampling_mode":"Flat","iters":[1,2],"times":[1]}',
        REPORT[:-30],
    ],
)
def test_a_cut_or_damaged_export_fails_a_gate_at_its_line(cli, folder, text):
    (folder / "a").write_text(text, encoding="utf-8")
    ran = cli("diff a a")
    assert ran.status == 3
    assert "line " in ran.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_has_a_row_for_each_try(cli, encoding):
    text = REPORT.encode(encoding)
    ran = cli("fit -c status -g test --get n --get 'p[failed]' --get 'p[skipped]' -f csv", text)
    assert [
        (row["group[test]"], row["n"], row["p[failed]"][:4], row["p[skipped]"]) for row in ran.rows
    ] == [
        ("c.b", "3", "0.66", "0"),
        ("c.c", "1", "1", "0"),
        ("c.d", "1", "0", "1"),
        ("c.e", "1", "0", "1"),
        ("inner.a", "1", "0", "0"),
    ]
    assert cli("fit -c seconds --get max --get n", text).values == [1200.5, 4]


def test_a_report_with_no_tests_is_passed_over(cli, folder):
    (folder / "a.xml").write_text("<testsuite/>")
    (folder / "b.xml").write_text(REPORT)
    assert cli("fit a.xml b.xml -c status --get n").values == [7]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<!DOCTYPE t [<!ENTITY e "x">]><testsuite><testcase name="&e;"/></testsuite>', "entity"),
        ("<testsuite>" * 200, "deep"),
        ("<testsuite>" + " " * 5000, "limit"),
        ("<?xml version='1.0'?><rows><row/></rows>", "HTML or XML"),
    ],
)
def test_xml_that_is_refused(cli, monkeypatch, text, words):
    monkeypatch.setattr(limits, "XML_BYTES", 4000)
    ran = cli("fit", text)
    assert ran.status == 3
    assert words in ran.err


def test_a_comment_may_stand_above_a_report_or_a_table(cli):
    assert cli("fit -c status --get n", "<!-- a -->\n" + REPORT.partition("\n")[2]).values == [7]
    assert cli("fit -c x --get mean", "<!-- a -->\nx,y\n1,2\n3,4\n").values == [2]
