"""Google Benchmark's CSV, as the entries of its JSON. Only their place marks its summaries."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from typing import Any

from mlfit.errors import InputError
from mlfit.reading.formats.benchmarks.google_benchmark import AS_WRITTEN
from mlfit.reading.text.lines import Span
from mlfit.regex import regex

_HEADER = "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
_FIXED = [*_HEADER.split(",")[:-1], "error_occurred", "error_message"]
_START = regex(rb"(?:\d{4}-\d\d-\d\d.*\n(?:.*\n){0,50}?)?" + _HEADER.encode())
_CONTEXT = regex(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*")  # above a header in --benchmark_out


def is_export(start: bytes) -> bool:
    return bool(_START.match(start))


def documents(text: Span) -> list[dict[str, Any]]:
    """One for each header."""
    found: list[dict[str, Any]] = []
    header: list[str] = []
    context: dict[str, str] = {}
    reader = csv.reader(text.data.decode().split("\n"))
    try:
        for cells in filter(None, reader):
            if cells[: len(_FIXED)] == _FIXED:
                header = cells
                found.append({"context": context, "benchmarks": []})
                context = {}
            elif _CONTEXT.fullmatch(cells[0]) and not cells[1:]:
                header = []
            elif header:
                found[-1]["benchmarks"].append(_entry(cells, header))
            elif cells[0].startswith("Running "):
                context["executable"] = ",".join(cells).removeprefix("Running ")
        if not header:
            raise ValueError("the header is missing")
    except (ValueError, csv.Error) as error:
        line = text.line + min(reader.line_num, text.lines) - 1
        raise InputError(f"line {line}: this export is cut short or damaged: {error}") from None
    return [each | {"benchmarks": list(_marked(each["benchmarks"]))} for each in found]


def _entry(cells: Sequence[str], header: Sequence[str]) -> dict[str, Any]:
    own = dict(zip(_FIXED, cells, strict=False))
    if len(cells) >= len(_FIXED) and own["error_occurred"]:
        outcome = "error_occurred" if own["error_occurred"] == "true" else "skipped"
        return {"name": own["name"], outcome: True}
    if len(cells) != len(header):
        raise ValueError(f"there are {len(cells)} cells under {len(header)} names")
    if not own["iterations"]:  # a fit of complexity
        return {"name": own["name"], "run_type": "aggregate"}
    entry: dict[str, Any] = {key: own[key] for key in ("name", "time_unit")}
    for key, cell in zip(header, cells, strict=True):
        if cell and key not in ("name", "time_unit", "label"):
            entry.setdefault(f"custom_{key}" if key in entry else key, float(cell))
    # With its unit, a time is converted if another row or file has another, and never mixed.
    times = {key: f"{own[key]} {own['time_unit']}" for key in ("real_time", "cpu_time")}
    return entry | {AS_WRITTEN: {key: own[key] for key in ("name", "time_unit", "label")} | times}


def _marked(entries: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Summaries open with X_mean and X_median, and all give X's repetitions as their iterations."""
    family, last, stem, repetitions = 0, None, None, None
    for entry, following in zip(entries, [*entries[1:], {}], strict=False):
        name = entry["name"]
        if not (stem and name.startswith(f"{stem}_") and entry.get("iterations") == repetitions):
            stem, repetitions = name.removesuffix("_mean"), entry.get("iterations")
            is_followed = following.get("name") in (f"{stem}_median", f"{stem}_stddev")
            stem = stem if stem != name and (is_followed or stem == last) else None
        family += name != last
        last = name
        kind = "aggregate" if stem else "iteration"
        yield {"run_type": kind, "run_name": stem or name, "family_index": family} | entry
