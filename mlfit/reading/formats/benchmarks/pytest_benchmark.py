"""pytest-benchmark's --benchmark-json. The tool leaves out what raised or was skipped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mlfit.errors import InputError, quoted
from mlfit.reading.formats.benchmarks.measurements import SECONDS, Measurements, distinct_names


def is_export(document: dict[str, Any]) -> bool:
    entries = document.get("benchmarks")
    return entries is not None and (
        "machine_info" in document or any({"name", "stats"} <= set(each) for each in entries)
    )


def read(documents: Sequence[Any]) -> Measurements:
    found = Measurements()
    entries = [entry for document in documents for entry in document["benchmarks"]]
    names = distinct_names([(each["name"], each.get("fullname", each["name"])) for each in entries])
    for name, entry in zip(names, entries, strict=True):
        stats = entry["stats"]
        if "data" not in stats:
            raise InputError(
                f"{quoted(name)} has a summary but no times; pytest --benchmark-json FILE keeps "
                "them, as does --benchmark-save-data"
            )
        # These are given once for all the rounds, so they go on the first.
        once = {
            key: value
            for key, value in entry.get("extra_info", {}).items()
            if type(value) in (int, float)
        }
        for time in stats["data"]:  # of one call: the tool has divided by `iterations`
            found.add(name, {**once, SECONDS: float(time)})
            once = {}
    return found
