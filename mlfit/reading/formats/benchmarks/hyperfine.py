"""hyperfine's --export-json, and its other output, which holds only summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.formats.benchmarks.identity import PARAMETER, Benchmark
from mlfit.reading.formats.benchmarks.measurements import (
    CPU_SECONDS,
    NAME,
    SECONDS,
    Measurements,
    Metrics,
    amount,
)
from mlfit.reading.options import Hints, ReadOptions
from mlfit.regex import regex

MEMORY = "memory_usage_byte"
_SUMMARY_CSV = regex(rb"command,mean,stddev,median,user,system,min,max(,parameter_[^,\n]*)*\n")
_SCREEN = regex(rb"Benchmark #?1: .*\n  Time \((mean|abs) ")
_USE_JSON = "hyperfine --export-json FILE keeps every run's time"
_ZEROS = Notice(
    "zero-times",
    "some times are 0, as hyperfine subtracts the shell's start-up; hyperfine -N runs no shell",
    is_note=True,
)
HIDDEN_MEMORY = Notice(
    "running-peak",
    f"{MEMORY} is the peak of all the commands so far, so it counts as missing where an earlier"
    " one used as much. Give each command a call of hyperfine",
)
_VERSION_2 = {
    "time_wall_clock": (SECONDS, "second"),
    "time_cpu": (CPU_SECONDS, "second"),
    "time_user": ("user", "second"),
    "time_system": ("system", "second"),
    "memory_peak_resident": (MEMORY, "byte"),
}


def is_export(document: dict[str, Any]) -> bool:
    needed = (
        {"command", "measurements"} if "schema_version" in document else {"command", "mean", "user"}
    )
    return any(needed <= set(each) for each in document.get("results", ()))


def read(documents: Sequence[Any], found: Measurements) -> None:
    found.failure_advice = "; if that exit code is expected, add || true to the command"
    lists: list[list[Any]] = [each["results"] for each in documents]
    for own, following in zip(lists, [*lists[1:], []], strict=True):
        # Into a pipe, hyperfine writes all its results so far after each command.
        if len(following) <= len(own) or following[: len(own)] != own:
            _add_commands(found, own)


def pointers_to_json(start: bytes, options: ReadOptions, hints: Hints) -> list[Notice]:
    """The summary CSV is a table too, so it is refused only when an export's columns are wanted."""
    if options == ReadOptions() and _SCREEN.match(start):
        raise InputError(
            f"this is hyperfine's report for the screen, which --style none hides; {_USE_JSON}"
        )
    if not _SUMMARY_CSV.match(start):
        return []
    message = f"this is hyperfine's summary, with one row for each command; {_USE_JSON}"
    if hints.names_one_of([NAME, SECONDS, CPU_SECONDS]):
        raise InputError(message)
    return [Notice("benchmark-summary", message, is_note=True)]


def _add_commands(found: Measurements, results: Sequence[Any]) -> None:
    seen: Counter[Benchmark] = Counter()
    peaks: list[float] = []
    for result in results:
        found.at = result["command"]
        peaks += map(amount, result.get(MEMORY) or ())
    is_running, earlier_peak = peaks == sorted(peaks), 0
    for result in results:
        found.at = result.get("name") or result["command"]
        parameters = {PARAMETER + k: str(v) for k, v in result.get("parameters", {}).items()}
        benchmark = Benchmark(found.at, settings=tuple(parameters.items()))
        seen[benchmark] += 1
        benchmark = benchmark._replace(place=seen[benchmark])
        runs = _runs(result) if "measurements" in result else _early_runs(result, earlier_peak)
        for metrics in runs:
            if metrics is None:
                found.fail(benchmark, parameters)
                continue
            found.add(benchmark, {**metrics, **parameters})
            found.notices += [_ZEROS] * (metrics[SECONDS] == 0)
            if metrics.get(MEMORY, 0) is None:
                found.unlisted.add(MEMORY)
        earlier_peak = max([earlier_peak, *(result.get(MEMORY) or ())]) * is_running


def _runs(result: dict[str, Any]) -> Iterator[Metrics | None]:
    """As version 2 writes them. None is a run that failed."""
    if not result["measurements"]:
        raise ValueError("there are no runs")
    for run in result["measurements"]:
        metrics = {}
        for key, quantity in run.items():
            if isinstance(quantity, dict):
                name, unit = _VERSION_2.get(key, (key, quantity.get("unit")))
                if quantity.get("unit") != unit:
                    raise ValueError(f"{key} is not in {unit}s")
                metrics[name] = amount(quantity["value"])
        yield metrics if run["exit_code"] == 0 else None


def _early_runs(result: dict[str, Any], earlier_peak: float) -> Iterator[Metrics | None]:
    """As version 1 writes them."""
    if not (times := result.get("times")):
        raise InputError(f"{quoted(result['command'])} has a summary but no times; {_USE_JSON}")
    codes, memory = result.get("exit_codes", [0] * len(times)), result.get(MEMORY)
    if len(codes) != len(times):
        raise ValueError(f"there are {len(times)} times for {len(codes)} exit codes")
    user, system = amount(result["user"]), amount(result["system"])
    means = {CPU_SECONDS: user + system, "user": user, "system": system}
    is_sound = all(code == 0 for code in codes)  # the means count failed runs too
    for run, (time, code) in enumerate(zip(times, codes, strict=True)):
        cpu = means if is_sound and run == 0 else dict.fromkeys(means)
        is_hidden = memory and earlier_peak and memory[run] <= earlier_peak
        peak = {MEMORY: None if is_hidden else float(memory[run])} if memory else {}
        yield {SECONDS: amount(time), **cpu, **peak} if code == 0 else None
