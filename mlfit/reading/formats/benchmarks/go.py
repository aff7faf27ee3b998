"""The text of `go test -bench`: a name, a count of iterations, then values with their units."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.formats.benchmarks.measurements import SECONDS, Measurements, distinct_names
from mlfit.reading.text.lines import Span

_NAME = r"Benchmark(?![a-z])\S*"
_VALUE = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|NaN|Inf)"
_VALUES = rf"((?:[ \t]+{_VALUE}[ \t]+[^\s\d]\S*)+)[ \t]*$"
_RESULT = re.compile(rf"({_NAME})[ \t]+(\d+){_VALUES}", re.MULTILINE)
_OUTPUT_BEFORE_NAME = re.compile(rf"^(?!Benchmark)\S[^\t]*?(?={_NAME} *\t)")
# Go prints the name before it runs a benchmark, whose own output then parts it from the result.
_STARTED = re.compile(rf"({_NAME}) *\t")
_LATE_RESULT = re.compile(rf"(?<!\d)(\d+)(?=\t){_VALUES}")
_CUT_RESULT = re.compile(rf"{_NAME} *\t *\d+\t")
_VERDICT = re.compile(rf"--- (FAIL|SKIP): ({_NAME})")
_FRAME = re.compile(rb"^(?:goos: \w+|pkg: \S+|PASS|FAIL|ok +\t.*)$", re.MULTILINE)
_TICKS_IN_SECOND = {"ns/op": 1e9, "sec/op": 1.0}


class _Event(NamedTuple):
    package: str
    name: str
    outcome: dict[str, float] | Literal["FAIL", "SKIP"]


def is_export(start: bytes) -> bool:
    """Results under a header of someone's own are an ordinary table."""
    if start.startswith(b"goos: ") and b"\ngoarch: " in start[:64]:
        return True
    if not start.startswith(b"Benchmark") and b"\nBenchmark" not in start:
        return False
    text = start.decode().lstrip()
    first = _RESULT.match(text)
    if first and "/op" in first[3]:
        return True
    return bool(_FRAME.search(start) and (_RESULT.search(text) or _VERDICT.search(text)))


def read(spans: Iterable[Span]) -> Measurements:
    found = Measurements()
    events = list(_events(spans, found.notices))
    names = distinct_names([(each.name, f"{each.package}.{each.name}") for each in events])
    failed = [each.name for each in events if each.outcome == "FAIL"]
    for name, event in zip(names, events, strict=True):
        if isinstance(event.outcome, dict):
            found.add(name, event.outcome)
        elif event.outcome == "SKIP":
            found.skip(name)
        elif not any(each.startswith(f"{event.name}/") for each in failed):  # Go fails parents too
            found.fail(name)
    return found


def _events(spans: Iterable[Span], notices: list[Notice]) -> Iterator[_Event]:
    package, awaited = "", None
    for number, text in _lines(spans):
        line = _OUTPUT_BEFORE_NAME.sub("", text)
        started, result = _STARTED.match(line), _RESULT.match(line)
        if awaited and (started or result or line.startswith(("pkg: ", "FAIL"))):
            yield _Event(package, awaited, "FAIL")
            awaited = None
        if result:
            yield _Event(package, result[1], _outcome(result[2], result[3]))
            continue
        if _CUT_RESULT.match(line):
            raise InputError(f"line {number}: this result is cut short or damaged: {quoted(line)}")
        awaited = started[1] if started else awaited
        if verdict := _VERDICT.search(line):
            yield _Event(package, verdict[2], "FAIL" if verdict[1] == "FAIL" else "SKIP")
            awaited = None
        elif awaited and (late := _LATE_RESULT.search(line)):
            yield _Event(package, awaited, _outcome(late[1], late[2]))
            awaited = None
        elif line.startswith("pkg: "):
            package = line.removeprefix("pkg: ").strip()
        elif line.startswith("FAIL\t"):
            message = f"line {number}: go test failed, so benchmarks may be absent: {quoted(line)}"
            notices.append(Notice("benchmark-failed", message))
    if awaited:
        yield _Event(package, awaited, "FAIL")


def _lines(spans: Iterable[Span]) -> Iterator[tuple[int, str]]:
    for span in spans:
        yield from enumerate(span.data.decode().split("\n")[:-1], span.line)


def _outcome(iterations: str, values: str) -> dict[str, float] | Literal["SKIP"]:
    if not float(iterations):  # it skipped itself after its trial run
        return "SKIP"
    words = values.split()
    metrics = {"iterations": float(iterations)}
    metrics |= zip(words[1::2], map(float, words[::2]), strict=True)
    for unit in _TICKS_IN_SECOND.keys() & metrics.keys():
        metrics[SECONDS] = metrics.pop(unit) / _TICKS_IN_SECOND[unit]
    return metrics
