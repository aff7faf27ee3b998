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
    for end in 40, -9:
        assert "cut short" in refusal(export[:end])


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
    assert "time_unit" in refusal(google({"name": "A", "real_time": 1, "time_unit": "weeks"}))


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


def result(name, ns, more=""):
    """As go test lays it out."""
    return f"{name:<20}\t{20:8}\t{ns:10} ns/op{more}"


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (go("BenchmarkA 1 5 ns/op"), go("pkg: two", "BenchmarkA 1 5 ns/op"), "one.BenchmarkA"),
        (
            go("cpu: X", "BenchmarkA 1 5 ns/op"),
            go("cpu: Y", "BenchmarkA 1 5 ns/op"),
            "BenchmarkA (cpu = X)",
        ),
        (python(("a.py::t", {"data": [1]})), python(("b.py::t", {"data": [1]})), "a.py::t"),
        (
            hyperfine(command("a", [1], parameters={"n": "1"})),
            hyperfine(command("a", [1], parameters={"n": "2"})),
            "a (n = 1)",
        ),
    ],
)
def test_namesakes_stay_apart_in_one_file_or_two(times, folder, first, second, names):
    (folder / "a").write_text(first)
    (folder / "b").write_text(second)
    found = times("", "a b")[0]
    assert (len(found), next(iter(found))) == (2, names)
    assert times(first + second)[0] == found


def test_repeats_within_one_call_are_numbered(times):
    twice = hyperfine(command("a", [1.0]), command("a", [2.0]))
    assert times(twice * 2)[0] == {"a #1": (2, 0, 1), "a #2": (2, 0, 2)}
    for key in "family_index", "per_family_instance_index":
        runs = [{"name": "A", "real_time": 1e9 * at, key: at} for at in (7, 3, 7, 3)]
        assert times(google(*runs))[0] == {"A #1": (2, 0, 3), "A #2": (2, 0, 7)}
    early = [{"name": "A", "real_time": 1e9, "repetition_index": at} for at in (0, 1, 0, 1)]
    assert list(times(google(*early))[0]) == ["A #1", "A #2"]


@pytest.fixture
def compared(cli, folder):
    def compared(old, new, options=""):
        """Each side is the texts of its files."""
        for side, texts in {"old": old, "new": new}.items():
            (folder / side).mkdir(exist_ok=True)
            for at, text in enumerate(texts):
                (folder / side / str(at)).write_text(text)
        ran = cli(f"diff old new -f json {options}")
        names = [each["group"]["benchmark"] for each in ran.results if not each["error"]]
        return ran.status, names, ran.err

    return compared


A, B = (f"Benchmark{name} 1 5 ns/op\nBenchmark{name} 1 6 ns/op" for name in "AB")


def test_the_sides_of_a_diff_name_benchmarks_alike(compared):
    assert compared([go(A)], [go(A, "pkg: two", A)])[:2] == (0, ["one.BenchmarkA"])
    assert compared([go(A, B)], [go(B, "pkg: two", A)])[:2] == (3, ["BenchmarkB"])
    assert compared([go(A, B)], [f"{A}\n{B}\n"])[:2] == (0, ["BenchmarkA", "BenchmarkB"])


def test_the_sides_may_differ_in_what_is_being_tested(compared):
    status, names, said = compared([go("toolchain: 1", A, B)], [go("toolchain: 2", A, B)])
    assert (status, names) == (0, ["BenchmarkA", "BenchmarkB"])
    assert "differ in 'toolchain'" in said
    old, new = (
        python(*((f"{side}/a.py::{name}", {"data": [1, 2]}) for name in "tu")) for side in "xy"
    )
    assert compared([old], [new])[:2] == (0, ["t", "u"])


def test_a_history_is_runs_of_one_benchmark_unless_its_machines_differ(compared):
    history = [f"commit: {at}\ndate: {at}\n" + go(f"cpu: {'XY'[at > 2]}", A) for at in range(5)]
    assert compared(history[:3], history[:1])[:2] == (0, ["BenchmarkA"])
    status, names, said = compared(history, history[:1])
    assert (status, names, "--run @file" in said) == (3, ["BenchmarkA (cpu = X)"], True)
    assert compared(history, history[:1], "--run @file")[:2] == (0, ["BenchmarkA"])


def test_a_setting_is_a_column_that_can_be_compared(cli):
    ran = cli("diff --by mode -f json", go("mode: a", "cpu: X", A, "mode: b", "cpu: Y", A))
    assert ran.result["group"] == {"benchmark": "BenchmarkA", "mode": "b"}


def test_fit_and_compare_go_by_benchmark_unless_told_otherwise(cli):
    export = go(A, "BenchmarkA 2 9 ns/op", *(f"BenchmarkB 1 {ns} ns/op 3 B/op" for ns in (1, 2, 4)))
    assert cli("fit -c seconds,B/op --get n", export).values == [3, 3, 0, 3]
    assert cli("compare -m gaussian --get n", export).values == [3, 3]
    assert cli("fit -c seconds -g '' --get n", export).values == [6]
    assert cli("fit -c benchmark --get p[BenchmarkA]", export).values == [0.5]


def test_go_s_format_as_it_is_specified(read):
    export = (
        "commit: 7cd9\nUnit ns/op assume=exact\n\n"
        "BenchmarkA 3 20 ns/op 31 99th-ns 7 iterations 2 sec/op\n"
        "BenchmarkA\u00a05 4e1 ns/op +Inf 99th-ns 7 iterations 2 sec/op\n"
    )
    found = read(export, "-c seconds,99th-ns,iterations,custom_iterations").columns
    assert list(found.values()) == pytest.approx([3e-8, 31, 4, 7])


@pytest.mark.parametrize("verbose", [[], ["BenchmarkA"]])
def test_what_a_go_benchmark_prints_is_neither_a_setting_nor_a_result(times, verbose):
    def run(n):
        said = [f"n: {n}", "pkg: other", "step 3\t250 ms", "    a.go:1: --- FAIL: BenchmarkGhost"]
        name, _, rest = result("BenchmarkA", 2).partition("\t")
        return [*said, f"{name}\t{rest}"] if verbose else [f"{name}\t", *said, rest]

    assert times(go(*verbose, *run(1), *run(2), "PASS")) == ({"BenchmarkA": (2, 0, 2e-9)}, set())


@pytest.mark.parametrize(
    "line",
    [
        "BenchmarkA 10 700",
        "BenchmarkA 10 7x0 ns/op",
        "BenchmarkA 1x 7 ns/op",
        "BenchmarkA 1 -7 ns/op",
    ],
)
def test_a_malformed_go_result_is_refused(refusal, line):
    assert "line 4" in refusal(go(line, A, "PASS"))


def test_go_s_output_cut_anywhere_passes_no_gate(cli, folder):
    rows = [result(f"Benchmark{name}", ns, "\t  8 B/op") for name in "AB" for ns in (50, 52)]
    whole = go(*rows, "PASS")
    (folder / "old").write_text(whole)
    assert cli("diff old -", whole).status == 0
    for end in range(whole.index("Benchmark"), len(whole) - 1):
        ran = cli("diff old - --allow-missing", whole[:end])
        assert (ran.status, "stdin: " in ran.err) == (3, True), whole[:end]
    assert "line 7" in cli("diff old -", go(*rows)).err
    assert cli("diff old - --skip-footer 0", go(*rows)).status == 0


@pytest.mark.parametrize(
    "export",
    [
        hyperfine(command("a", [1.0]), command("bad", [1.0, None])),
        hyperfine(command("a", [1.0]), command("bad", [1.0, 2.0], exit_codes=[0])),
        hyperfine(command("a", [1.0]), command("bad", [])),
        python(("a.py::a", {"data": [1]}), ("a.py::bad", {"data": [1], "rounds": 2})),
        google({"name": "a", "real_time": 1}, {"name": "bad", "real_time": float("nan")}),
        google({"name": "a", "real_time": 1}, {"name": "bad"}),
    ],
)
def test_a_malformed_entry_is_refused_by_its_line(refusal, export):
    line = export.count("\n", 0, export.index('"bad"')) + 1
    assert f"line {line}:" in refusal(export)


def test_hyperfine_s_running_peak_is_no_later_command_s_memory(cli):
    peaks = {"a": [5, 6], "b": [6, 6], "c": [9, 9]}
    export = hyperfine(*(command(k, [1, 2], memory_usage_byte=v) for k, v in peaks.items()))
    ran = cli("fit -c memory_usage_byte --get mean", export)
    assert (ran.values, "peak of all the commands" in ran.err) == ([5.5, None, 9], True)


def test_hyperfine_s_second_schema(read, times):
    def run(seconds, code=0):
        wall, cpu = ({"value": each, "unit": "second"} for each in (seconds, seconds / 2))
        return {"time_wall_clock": wall, "time_cpu": cpu, "exit_code": code}

    results = [{"command": "cat", "name": "a", "measurements": [run(1), run(3), run(9, 1)]}]
    export = json.dumps({"schema_version": 2, "results": results}, indent=2)
    assert times(export) == ({"a": (2, 1, 2)}, {"benchmark-failed"})
    assert read(export, "-c cpu_seconds").columns == {"cpu_seconds": 1}


def test_google_s_counter_may_have_the_name_of_its_own_field(read):
    export = google({"name": "A", "real_time": 2e9, "z": 42, "skipped": 1.0})
    found = read(export.replace('"z"', '"real_time"'), "-c seconds,custom_real_time")
    assert found.columns == {"seconds": 2, "custom_real_time": 42}


CSV = """\
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,\
error_occurred,error_message,"hits"
"X",9,1,1,s,,,,,,7
"X",9,3,1,s,,,,,,7
"X_mean",2,2,1,s,,,,,,7
"X_median",2,2,1,s,,,,,,7
"X_cv",2,0.7,0,,,,,,,0
"X_max",2,3,1,s,,,,,,7
"X_mean",9,5000,1,ms,,,"a, ""b""\",,,7
"X",9,8,1,s,,,,,,7
"X_BigO",,27.9,0.7,N,,,,,,
"Bad",,,,,,,,true,"no"
"Off",,,,,,,,false,"not here"
"""


@pytest.mark.parametrize(
    "above", ["", "2026-01-02T03:04:05+00:00\nRunning ./b\nCPU Caches:\n  L1\n"]
)
def test_google_s_csv_is_its_measurements(times, above):
    found, warnings = times((above + CSV) * 2)
    assert found == {"Bad": (0, 2, None), "X #1": (4, 0, 2), "X #2": (2, 0, 8), "X_mean": (2, 0, 5)}
    assert warnings == {"benchmark-failed", "benchmark-skipped"}


def test_google_s_csv_keeps_its_own_columns_and_their_units(cli, refusal):
    assert cli("fit -c real_time --unit s -g '' --get mean", CSV).values == [4.25]
    assert "--unit" in refusal(CSV, "-c real_time")
    assert "line 3" in refusal(CSV[: CSV.index('"X",9,3') + 9])
