"""Google Benchmark's JSON."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, listed, quoted
from mlfit.reading.formats.benchmarks.measurements import CPU_SECONDS, SECONDS, Measurements

_TICKS_IN_SECOND = {"ns": 1e9, "us": 1e6, "ms": 1e3, "s": 1.0}
_TIMES = {SECONDS: "real_time", CPU_SECONDS: "cpu_time"}
_NO_METRICS = {"family_index", "per_family_instance_index", "repetitions", "repetition_index"}
_NO_METRICS |= {"threads", *_TIMES, *_TIMES.values()}
_SUMMARY_SUFFIX = re.compile(r"_(mean|median|stddev|cv|BigO|RMS)$")


def is_export(document: dict[str, Any]) -> bool:
    entries = document.get("benchmarks")
    return entries is not None and (
        any({"name", "real_time", "cpu_time"} <= set(each) for each in entries)
        or (not entries and "context" in document)
    )


def read(documents: Sequence[Any]) -> Measurements:
    found = Measurements()
    measured, summarised = set(), []
    for entry in (entry for document in documents for entry in document["benchmarks"]):
        name = entry["name"]
        if _is_summary(entry):
            if "real_time" in entry:  # a fit of complexity has none, and belongs to a family
                summarised.append(entry.get("run_name", _SUMMARY_SUFFIX.sub("", name)))
            continue
        measured.add(name)
        if entry.get("error_occurred"):
            found.fail(name)
        elif entry.get("skipped"):
            found.skip(name)
        else:
            found.add(name, _metrics(entry))
    if lost := [name for name in dict.fromkeys(summarised) if name not in measured]:
        message = (
            f"left out {listed(lost)}, of which there are only summaries; run without "
            "--benchmark_report_aggregates_only and ReportAggregatesOnly()"
        )
        found.notices.append(Notice("benchmark-summary", message))
    return found


def _is_summary(entry: dict[str, Any]) -> bool:
    if "run_type" in entry:
        return bool(entry["run_type"] == "aggregate")
    return bool(_SUMMARY_SUFFIX.search(entry["name"]))  # all that early releases give


def _metrics(entry: dict[str, Any]) -> dict[str, float]:
    if (unit := entry.get("time_unit", "ns")) not in _TICKS_IN_SECOND:
        raise InputError(f"{quoted(entry['name'])} has the unknown time_unit {quoted(str(unit))}")
    times = {ours: float(entry[theirs]) / _TICKS_IN_SECOND[unit] for ours, theirs in _TIMES.items()}
    return times | {
        key: value
        for key, value in entry.items()
        if key not in _NO_METRICS and type(value) in (int, float)
    }
