"""hyperfine's --export-json, and its other output, which holds only summaries."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.formats.benchmarks.measurements import (
    CPU_SECONDS,
    NAME,
    SECONDS,
    Measurements,
    distinct_names,
)
from mlfit.reading.options import Hints, ReadOptions

_SUMMARY_CSV = re.compile(rb"command,mean,stddev,median,user,system,min,max(,parameter_[^,\n]*)*\n")
_SCREEN = re.compile(rb"Benchmark #?1: .*\n  Time \((mean|abs) ")
_USE_JSON = "hyperfine --export-json FILE keeps every run's time"
_ZEROS = Notice(
    "zero-times",
    "some times are 0, as hyperfine subtracts the shell's start-up; hyperfine -N runs no shell",
    is_note=True,
)


def is_export(document: dict[str, Any]) -> bool:
    return any({"command", "mean", "user"} <= set(each) for each in document.get("results", ()))


def read(documents: Sequence[Any]) -> Measurements:
    found = Measurements(
        failure_advice="; if that exit code is expected, add || true to the command"
    )
    # Into a pipe, hyperfine writes all its results so far after each command.
    lists: list[list[Any]] = [*(each["results"] for each in documents), []]
    results = [
        result
        for own, following in pairwise(lists)
        if len(following) <= len(own) or following[: len(own)] != own
        for result in own
    ]
    names = distinct_names([(each["command"], _full_name(each)) for each in results])
    for name, result in zip(names, results, strict=True):
        _add_runs(found, name, result)
    return found


def pointers_to_json(start: bytes, options: ReadOptions, hints: Hints) -> list[Notice]:
    """The summary CSV is a table too, so it is refused only when an export's columns are wanted."""
    if options == ReadOptions() and _SCREEN.match(start):
        raise InputError(f"this is hyperfine's report for the screen; {_USE_JSON}")
    if not _SUMMARY_CSV.match(start):
        return []
    message = f"this is hyperfine's summary, with one row for each command; {_USE_JSON}"
    if hints.names_one_of([NAME, SECONDS, CPU_SECONDS]):
        raise InputError(message)
    return [Notice("benchmark-summary", message, is_note=True)]


def _full_name(result: dict[str, Any]) -> str:
    settings = ", ".join(f"{key} = {value}" for key, value in result.get("parameters", {}).items())
    return str(result["command"]) + (f" ({settings})" if settings else "")


def _add_runs(found: Measurements, name: str, result: dict[str, Any]) -> None:
    if not (times := result.get("times")):
        raise InputError(f"{quoted(name)} has a summary but no times; {_USE_JSON}")
    codes = result.get("exit_codes", [0] * len(times))  # null for a run that a signal ended
    memory = result.get("memory_usage_byte")
    parameters = {f"parameter_{key}": value for key, value in result.get("parameters", {}).items()}
    user, system = float(result["user"]), float(result["system"])
    means = {CPU_SECONDS: user + system, "user": user, "system": system}
    is_sound = all(code == 0 for code in codes)  # the means count failed runs too
    for run, (time, code) in enumerate(zip(times, codes, strict=True)):
        if code != 0:
            found.fail(name, parameters)
            continue
        cpu = means if is_sound and run == 0 else dict.fromkeys(means)
        peak = {"memory_usage_byte": float(memory[run])} if memory else {}
        found.add(name, {SECONDS: float(time), **cpu, **peak, **parameters})
    if 0 in times:
        found.notices.append(_ZEROS)
