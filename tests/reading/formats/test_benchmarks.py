"""The samples keep the shapes that the four tools were seen to write."""

import gzip
import json

import pytest

from mlfit.reading.dataset import Dataset
from mlfit.reading.options import Hints, ReadOptions


def command(name, times, **more):
    summary = {"command": name, "mean": 9.0, "user": 0.5, "system": 0.25}
    return {**summary, "times": times, "exit_codes": [0] * len(times), **more}


def hyperfine(*results):
    return json.dumps({"results": results}, indent=2) + "\n"


def google(*entries):
    plain = {"run_type": "iteration", "iterations": 5, "cpu_time": 0, "time_unit": "ns"}
    return json.dumps({"context": {}, "benchmarks": [plain | each for each in entries]}, indent=2)


def python(*entries):
    tests = [
        {"name": name.partition("::")[2], "fullname": name, "stats": stats}
        for name, stats in entries
    ]
    return json.dumps({"machine_info": {}, "benchmarks": tests}, indent=4)


def go(*lines):
    return "\n".join(["goos: linux", "goarch: amd64", "pkg: one", *lines, ""])


EXPORTS = [
    hyperfine(command("BenchmarkA", [1.0, 3.0])),
    python(("a.py::BenchmarkA", {"mean": 9.0, "data": [1.0, 3.0]})),
    google(
        {"name": "BenchmarkA", "real_time": 1e6, "time_unit": "us"},
        {"name": "BenchmarkA", "real_time": 3e3, "time_unit": "ms"},
        {"name": "BenchmarkA_mean", "run_name": "BenchmarkA", "run_type": "aggregate"}
        | {"real_time": 9},
    ),
    go("BenchmarkA \t 1\t1000000000 ns/op", "BenchmarkA \t 1\t3000000000 ns/op\t 8 B/op", "PASS"),
]


@pytest.fixture(scope="session")
def times(cli):
    def times(data, files=""):
        """Each benchmark's n, missing and mean, and the codes of the export's warnings."""
        ran = cli(f"fit {files} -c seconds -g benchmark -f json", data)
        assert ran.out, ran.err
        found = {
            each["group"]["benchmark"]: (
                each["n"],
                each["missing"],
                each["parameters"].get("mean", {}).get("estimate"),
            )
            for each in ran.results
        }
        codes = {each["code"] for each in ran.document["warnings"]}
        return found, codes - {"one-value", "constant"}

    return times


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_its_measurements_however_it_comes(times, folder, export):
    for data in export, gzip.compress(export.encode()), export.encode("utf-16"):
        assert times(data) == ({"BenchmarkA": (2, 0, 2.0)}, set())
    (folder / "runs").mkdir()
    for name in "ab":
        (folder / "runs" / name).write_text(export)
    assert times("", "runs") == times(export * 2) == ({"BenchmarkA": (4, 0, 2.0)}, set())
    with Dataset("runs", ReadOptions(), (), Hints(("@file",))) as dataset:
        assert dataset.is_benchmark_export


@pytest.mark.parametrize("export", EXPORTS[:3])
def test_json_may_be_reformatted_or_long_but_not_cut(times, refusal, export, small_chunks):
    for indent in None, 50:
        assert times(json.dumps(json.loads(export), indent=indent))[0] == times(export)[0]
    assert "cut short" in refusal(export[:-9])


def test_json_lines_that_look_alike_are_still_rows(read, small_chunks):
    lines = "".join(f'{{"ms": {ms}, "benchmarks": [{{"id": 1}}]}}\n' for ms in range(101))
    assert read(lines, "-c ms").columns == {"ms": 50}


def test_hyperfine_s_one_cpu_time_is_one_row(read):
    found = read(hyperfine(command("a", [0.0, 0.0, 3.0])), "-c seconds,cpu_seconds,user")
    assert found.columns == {"seconds": 1, "cpu_seconds": 0.75, "user": 0.5}
    assert (found.n["seconds"], found.n["cpu_seconds"], found.warnings) == (3, 1, [])


def test_a_command_that_failed_is_no_time(cli, times):
    export = hyperfine(command("a", [0.1, 2.0, 0.1], exit_codes=[1, 0, None]))
    assert times(export) == ({"a": (1, 2, 2.0)}, {"benchmark-failed"})
    assert cli("fit -c cpu_seconds", export).status == 3


def test_what_hyperfine_repeats_in_a_pipe_counts_once(times):
    a, b = command("a", [1.0]), command("b", [2.0])
    assert times(hyperfine(a) + hyperfine(a, b))[0] == {"a": (1, 0, 1.0), "b": (1, 0, 2.0)}


def test_benchmarks_that_share_a_name_stay_apart(times):
    scans = (command("a", [1.0], parameters={"n": n}) for n in "12")
    assert list(times(hyperfine(*scans))[0]) == ["a (n = 1)", "a (n = 2)"]
    tests = [(name, {"data": [1.0]}) for name in ("a.py::t", "b.py::t", "b.py::u")]
    assert list(times(python(*tests))[0]) == ["a.py::t", "b.py::t", "u"]
    line = "BenchmarkA\t1\t5 ns/op"
    assert list(times(go(line, "pkg: two", line))[0]) == ["one.BenchmarkA", "two.BenchmarkA"]


def test_summaries_point_to_the_measurements(cli, refusal):
    summary = "command,mean,stddev,median,user,system,min,max\na,1,0,1,1,0,1,1\nb,3,0,1,1,0,1,1\n"
    assert "--export-json" in refusal(summary, "-c seconds")
    ran = cli("fit -c mean --get mean --strict", summary)
    assert (ran.values, "--export-json" in ran.err) == ([2], True)
    assert "--export-json" in refusal("Benchmark 1: a\n  Time (mean ± σ):  2 ms ± 1 ms\n")
    assert "--benchmark-json" in refusal(python(("a.py::t", {"mean": 1})))
    mean = {"name": "A_mean", "run_name": "A", "run_type": "aggregate", "real_time": 1}
    assert "aggregates_only" in refusal(google(mean))


def test_google_s_errors_and_skips_are_no_times(times, read, refusal):
    export = google(
        {"name": "A", "real_time": 2e9, "cpu_time": 1e9, "hits": 7},
        {"name": "A", "real_time": 0, "error_occurred": True},
        {"name": "B", "real_time": 0, "skipped": True},
    )
    assert times(export) == ({"A": (1, 1, 2.0)}, {"benchmark-failed", "benchmark-skipped"})
    assert read(export, "-c cpu_seconds,hits").columns == {"cpu_seconds": 1, "hits": 7}
    assert "time_unit" in refusal(google({"name": "A", "real_time": 1, "time_unit": "ps"}))


def test_go_s_output_with_all_that_can_come_between_results(times):
    found, warnings = times(
        go(
            "BenchmarkLog-2 \t  5\t  1 ns/op",
            "--- BENCH: BenchmarkLog-2",
            "    a_test.go:4: BenchmarkLog-2 12 34 ns/op",
            "BenchmarkTalk-2  \thello 7",
            "       5\t  2 ns/op",
            "helloBenchmarkTalk-2  \thello       5\t  2 ns/op",
            "helloBenchmarkTalk-2  \t       5\t  2 ns/op",
            "BenchmarkLate-2  \t--- FAIL: BenchmarkLate-2",
            "BenchmarkSkip-2  \t       0\t    NaN ns/op",
            "--- FAIL: BenchmarkSub/bad",
            "--- FAIL: BenchmarkSub",
            "BenchmarkPanic-2 \tpanic: x",
            "FAIL\tone\t0.1s",
        )
    )
    assert found == {
        "BenchmarkLog-2": (1, 0, 1e-9),
        "BenchmarkTalk-2": (3, 0, 2e-9),
        **dict.fromkeys(["BenchmarkLate-2", "BenchmarkSub/bad", "BenchmarkPanic-2"], (0, 1, None)),
    }
    assert warnings == {"benchmark-failed", "benchmark-skipped"}


def test_a_go_result_that_is_cut_is_refused(refusal):
    assert "line 5" in refusal(go("BenchmarkA\t 5\t 120 ns/op", "BenchmarkA\t 5\t 12"))


def test_go_s_lines_are_plain_text_when_read_as_such(read):
    lines = "BenchmarkA\t5\t10 ns/op\t8 B/op\nBenchmarkA\t7\t30 ns/op\t4 B/op\n"
    assert read(lines, "-c seconds,B/op").columns == {"seconds": 2e-8, "B/op": 6}
    assert read(lines, "-d space -c 3").columns == {"3": 20}
    assert read(lines, "-c 2").columns == {"2": 6}
    assert read("name\tn\ttime\tbytes\n" + lines, "-c n").columns == {"n": 6}
