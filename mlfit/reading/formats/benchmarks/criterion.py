"""criterion's sample.json, which is of one benchmark and leaves its name to the folders."""

from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from mlfit.reading.formats.benchmarks.identity import Benchmark
from mlfit.reading.formats.benchmarks.measurements import SECONDS, Measurements, amount

UNNAMED = Benchmark("sample", origin="criterion")


def is_export(document: dict[str, Any]) -> bool:
    return {"sampling_mode", "iters", "times"} <= document.keys()


def read(documents: Sequence[Any], found: Measurements) -> None:
    found.at = "iters"
    for document in documents:
        counts, times = document["iters"], document["times"]
        if len(counts) != len(times) or 0 in counts:
            raise ValueError("each time needs a count of iterations")
        for count, time in zip(map(amount, counts), times, strict=True):
            found.add(UNNAMED, {SECONDS: amount(time) / count / 1e9, "iterations": count})


def names_from(paths: Sequence[str]) -> list[str]:
    """The folders below `criterion`, or else below what all share, without the baseline's."""
    folders = [os.path.abspath(each).split(os.sep)[:-1] for each in paths]
    shared = len(list(takewhile(lambda each: len(set(each)) == 1, zip(*folders, strict=False))))

    def name(own: list[str]) -> str:
        if "criterion" in own[:-2]:
            return "/".join(own[-2 - own[-3::-1].index("criterion") : -1])
        return "/".join(own[shared : -1 if own[-1] in ("new", "base") else None])

    return [name(each) or UNNAMED.name for each in folders]
