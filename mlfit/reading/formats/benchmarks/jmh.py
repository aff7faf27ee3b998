"""JMH's -rf json: a row for each iteration of each fork."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mlfit.reading.cells.units import TICKS_IN_SECOND
from mlfit.reading.formats.benchmarks.identity import PARAMETER, Benchmark
from mlfit.reading.formats.benchmarks.measurements import (
    FORK,
    SECONDS,
    Measurements,
    amount,
    known,
    numbers_in,
)

_TICKS = TICKS_IN_SECOND | {"day": 1 / 86_400}


def is_export(document: Any) -> bool:
    return isinstance(document, list) and {"benchmark", "primaryMetric"} <= document[0].keys()


def read(documents: Sequence[Any], found: Measurements) -> None:
    forks: Counter[Benchmark] = Counter()
    for entry in (each for document in documents for each in document):
        found.at, metric = entry["benchmark"], entry["primaryMetric"]
        parameters = {PARAMETER + k: str(v) for k, v in sorted(entry.get("params", {}).items())}
        jdk = str(entry.get("jdkVersion", "")).removeprefix("1.").partition(".")[0]
        settings = known(mode=entry.get("mode"), threads=entry.get("threads"), jdk=jdk)
        benchmark = Benchmark(found.at, settings=(*parameters.items(), *settings), is_varied=True)
        others = {
            name.lstrip("·"): dict(_by_place(each.get("rawData", ()), metric))
            for name, each in entry.get("secondaryMetrics", {}).items()
        }
        if not any(scores := _scores(metric)):
            raise ValueError("there are no iterations")
        for (fork, iteration), score in _by_place(scores, metric):
            custom = {name: each.get((fork, iteration)) for name, each in others.items()}
            own: dict[str, Any] = {FORK: float(forks[benchmark] + fork + 1), **parameters}
            if (seconds := _seconds(score, metric["scoreUnit"])) is None:
                found.fail(benchmark, own)
            else:
                found.add(benchmark, {SECONDS: seconds, **own}, numbers_in(custom))
        forks[benchmark] += len(scores)
    found.unlisted.add(FORK)


def _scores(metric: dict[str, Any]) -> list[list[Any]]:
    """The mode `sample` keeps a histogram of each iteration, whose mean is its score."""
    if "rawDataHistogram" not in metric:
        return list(metric["rawData"])
    return [
        [sum(x * times for x, times in own) / sum(n for _, n in own) for own in fork if own]
        for fork in metric["rawDataHistogram"]
    ]


def _by_place(scores: Sequence[Any], primary: dict[str, Any]) -> list[tuple[tuple[int, int], Any]]:
    """Nothing for a profiler that missed iterations, as it does not say which."""
    if "rawData" in primary and list(map(len, scores)) != list(map(len, primary["rawData"])):
        return []
    return [((fork, at), each) for fork, own in enumerate(scores) for at, each in enumerate(own)]


def _seconds(score: Any, unit: str) -> float | None:
    """None for an iteration in which nothing finished."""
    above, _, below = unit.partition("/")
    if not ((above == "ops" and below in _TICKS) or (below == "op" and above in _TICKS)):
        raise ValueError(f"{unit!r} is no unit of time or throughput")
    if score in ("NaN", "+INF") or (above == "ops" and score == 0):
        return None
    return amount(score) / _TICKS[above] if below == "op" else 1 / (amount(score) * _TICKS[below])
