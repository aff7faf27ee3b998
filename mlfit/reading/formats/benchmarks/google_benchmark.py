"""Google Benchmark's JSON."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, listed, quoted
from mlfit.reading.cells.units import TICKS_IN_SECOND
from mlfit.reading.formats.benchmarks.identity import Benchmark
from mlfit.reading.formats.benchmarks.measurements import (
    CPU_SECONDS,
    SECONDS,
    Measurements,
    amount,
    known,
    numbers_in,
)
from mlfit.regex import regex

AS_WRITTEN = "\0columns"  # the key under which an entry of the CSV has its own cells
_TIMES = {SECONDS: "real_time", CPU_SECONDS: "cpu_time"}
_NO_COUNTERS = {"family_index", "per_family_instance_index", "repetitions", "repetition_index"}
_NO_COUNTERS |= {"threads", "iterations", *_TIMES.values()}
_SUMMARY_SUFFIX = regex(r"_(mean|median|stddev|cv|BigO|RMS)$")


def is_export(document: dict[str, Any]) -> bool:
    entries = document.get("benchmarks")
    return entries is not None and (
        any({"name", "real_time", "cpu_time"} <= set(each) for each in entries)
        or (not entries and "context" in document)
    )


def read(documents: Sequence[Any], found: Measurements) -> None:
    summarised = []
    for document in documents:
        runs = []
        for entry in document["benchmarks"]:
            found.at = entry["name"]
            if not _is_summary(entry):
                runs.append(entry)
            elif "real_time" in entry:  # a fit of complexity has none, and belongs to a family
                summarised.append(entry.get("run_name", _SUMMARY_SUFFIX.sub("", found.at)))
        measured = {entry["name"] for entry in runs}
        summarised = [name for name in summarised if name not in measured]
        settings = _settings(document.get("context", {}))
        for entry, place in zip(runs, _places(runs), strict=True):
            found.at = entry["name"]
            _add(found, Benchmark(found.at, settings=settings, place=place), entry)
    if lost := list(dict.fromkeys(summarised)):
        message = (
            f"left out {listed(lost)}, of which there are only summaries; run without"
            " --benchmark_report_aggregates_only and ReportAggregatesOnly()"
        )
        found.notices.append(Notice("benchmark-summary", message))


def _settings(context: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    """Not its `host_name`, which is new in each job of a CI."""
    if context.get("dry_run"):
        raise InputError("this is a dry run, which measures nothing; drop --benchmark_dry_run")
    return known(
        executable=re.split(r"[/\\]", context.get("executable", ""))[-1],
        **{key: context.get(key) for key in ("num_cpus", "library_version", "library_build_type")},
    )


def _places(runs: Sequence[Any]) -> list[int]:
    """Each run's family, counted among those of its name, since a filter renumbers them all."""
    repeats: Counter[tuple[str, int]] = Counter()
    families: dict[str, set[Any]] = defaultdict(set)
    keys = []
    for entry in runs:
        if "repetition_index" in entry and "family_index" not in entry:  # before version 1.6
            repeats[entry["name"], entry["repetition_index"]] += 1
        family = entry.get("family_index", repeats[entry["name"], entry.get("repetition_index")])
        keys.append((entry["name"], (family, entry.get("per_family_instance_index", 0))))
        families[entry["name"]].add(keys[-1][1])
    places = {
        (name, family): place
        for name, own in families.items()
        for place, family in enumerate(sorted(own), 1)
    }
    return [places[key] for key in keys]


def _is_summary(entry: dict[str, Any]) -> bool:
    if "run_type" in entry:
        return bool(entry["run_type"] == "aggregate")
    return bool(_SUMMARY_SUFFIX.search(entry["name"]))  # all that early releases give


def _add(found: Measurements, benchmark: Benchmark, entry: dict[str, Any]) -> None:
    if entry.get("error_occurred") is True:
        found.fail(benchmark)
    elif entry.get("skipped") is True:
        found.skip(benchmark.name)
    elif (unit := entry.get("time_unit", "ns")) not in TICKS_IN_SECOND:
        raise ValueError(f"the time_unit {quoted(str(unit))} is unknown")
    else:
        own = {ours: amount(entry[key]) / TICKS_IN_SECOND[unit] for ours, key in _TIMES.items()}
        own |= numbers_in({"iterations": entry.get("iterations")})
        counters = {key: entry[key] for key in entry if key not in _NO_COUNTERS}
        found.add(benchmark, own | entry.get(AS_WRITTEN, {}), numbers_in(counters))
        found.unlisted.update(entry.get(AS_WRITTEN, ()))
