"""Go's benchmark format: a name, a count of iterations, then values with their units.

`go test` writes it with whatever the benchmarks print in between, which the format does not allow
for. Each name is printed before its benchmark runs, so that output may part it from its result.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import field

from mlfit import limits
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.formats.benchmarks.identity import Benchmark
from mlfit.reading.formats.benchmarks.measurements import (
    CUT,
    FAILED,
    SECONDS,
    Measurements,
    damaged,
)
from mlfit.reading.text.lines import Span
from mlfit.records import dataclass
from mlfit.regex import regex

_NAME = r"Benchmark(?![a-z])\S*"
_VALUE = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?))"
_VALUES = rf"((?:[^\S\n]+{_VALUE}[^\S\n]+(?![\d.]+(?!\S))\S+)+)[^\S\n]*$"
_RESULT = regex(rf"({_NAME})[^\S\n]+(\d+){_VALUES}", re.MULTILINE)
_OUTPUT_BEFORE_NAME = regex(rf"^(?!Benchmark)\S[^\t]*?(?={_NAME} *\t)")
_STARTED = regex(rf"({_NAME}) *\t")
_PADDED_COUNT = r"(?<!\d)(\d+)(?<=[ \d]{8})"  # as go test prints it, and others seldom do
_LATE_RESULT = regex(rf"{_PADDED_COUNT}(?=\t){_VALUES}")
_NO_METRICS = regex(rf"{_NAME} *\t *{_PADDED_COUNT}")
_DAMAGED = regex(rf"{_NAME}(?: *\t *\d+\t| +\d+(?:\s+[-+.\d]|$)|\s+\S*\d\S*\s.*/op\b)")
_NEGATIVE_TIME = regex(r"\s-\S+\s+(?:ns|sec)/op")
_VERDICT = regex(rf"(?:^|^{_NAME} *\t.*?)--- (FAIL|SKIP): ({_NAME})", re.MULTILINE)
_SETTING = regex(r"([^\W\dA-Z_][^\sA-Z:]*):(?:[ \t]+(.*)|$)")
_PREAMBLE = regex(
    r"(?:[ \t]*\n|(?:Unit\s.*|Benchmark\S*)\n|[^\W\dA-Z_][^\sA-Z:]*:(?:[ \t].*)?\n)*\s*"
)
_END = regex(r"^(?:PASS|FAIL|ok[ \t].*|FAIL\t.*)$", re.MULTILINE)
_PACKAGE = regex(r"^(?:goos: \w+|pkg: \S+)$", re.MULTILINE)
_NEVER_RAN = regex(r"^FAIL\t\S+(?: \[\w+ failed\]|\t[\d.]+s)$", re.MULTILINE)
_TICKS_IN_SECOND = {"ns/op": 1e9, "sec/op": 1.0}
_USUAL_UNITS = (*_TICKS_IN_SECOND, "MB/s", "B/op", "allocs/op")


def is_export(text: str) -> bool:
    """Results under a header of someone's own are an ordinary table."""
    if (text.startswith("goos: ") and "\ngoarch: " in text[:64]) or _NEVER_RAN.search(text):
        return True
    above = _PREAMBLE.match(text)[0]  # type: ignore[index]
    if (first := _RESULT.match(text, len(above))) and ("/op" in first[3] or ":" in above):
        return True
    has_frame = _END.search(text) or _PACKAGE.search(text)
    return bool(has_frame and (_RESULT.search(text) or _VERDICT.search(text)))


def read(spans: Iterable[Span], is_whole: bool) -> Measurements:
    """The user may vouch that it `is_whole`, though it ends before go test's verdict."""
    lines, number, line = _Lines(), 0, ""
    for span in spans:
        for number, line in enumerate(span.data.decode().split("\n")[:-1], span.line):
            lines.take(number, _OUTPUT_BEFORE_NAME.sub("", line))
    if lines.awaited or lines.ends_within_result(line):
        raise damaged(number, line)
    if not is_whole:
        lines.close(number)
    return lines.measurements()


@dataclass
class _Lines:
    found: Measurements = field(default_factory=Measurements)
    outcomes: list[tuple[Benchmark, list[str] | str]] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    printed: set[str] = field(default_factory=set)  # keys that only look like settings
    awaited: str | None = None  # a name whose result has not come
    is_verbose: bool = False  # then a benchmark is running from its bare name on
    has_header: bool = False  # of a package whose verdict has not come
    is_padded: bool = False

    def take(self, number: int, line: str) -> None:
        started, result = _STARTED.match(line), _RESULT.match(line)
        if self.awaited and (started or result or line.startswith(("goos: ", "FAIL"))):
            self._add(self.awaited, "FAIL")
        self.awaited = started[1] if started else self.awaited
        late = self.awaited and _LATE_RESULT.search(line)
        if (result or late) and _NEGATIVE_TIME.search(line):
            raise damaged(number, line)
        if result:
            self._add(result[1], (result[2] + result[3]).split())
            self.is_padded = bool(late)
        elif verdict := _VERDICT.match(line):
            self._add(verdict[2], verdict[1])
        elif self.awaited and late:
            self._add(self.awaited, (late[1] + late[2]).split())
        elif self.awaited and (bare := _NO_METRICS.fullmatch(line)):
            self._add(self.awaited, [bare[1]])
        elif _DAMAGED.match(line):
            raise damaged(number, line)
        elif setting := _SETTING.fullmatch(line):
            self._set(number, setting[1], (setting[2] or "").strip())
        elif _END.match(line):
            self.has_header = self.is_verbose = False
            if line.startswith("FAIL\t"):
                message = f"line {number}: go test failed, so benchmarks may be absent: "
                self.found.notices.append(Notice(FAILED, message + quoted(line)))
        elif re.fullmatch(_NAME, line):
            self.is_verbose = True

    def close(self, number: int) -> None:
        if self.has_header and self.is_padded:
            message = (
                f"line {number}: go test's output is cut short, as it has no PASS or FAIL;"
                " --skip-footer 0 takes it as it is"
            )
            self.found.notices.append(Notice(CUT, message))
        self.is_padded = self.is_verbose = False

    def ends_within_result(self, line: str) -> bool:
        if not _RESULT.match(line):
            return bool(_NO_METRICS.fullmatch(line))
        units = {unit for _, words in self.outcomes[:-1] for unit in words[2::2]}
        units, last = units.union(_USUAL_UNITS), line.split()[-1]
        return last not in units and any(unit.startswith(last) for unit in units)

    def measurements(self) -> Measurements:
        failed = [each.name for each, outcome in self.outcomes if outcome == "FAIL"]
        parents = {name.rpartition("/")[0] for name in failed}  # which Go fails too
        for each, outcome in self.outcomes:
            if self.printed:
                kept = tuple(pair for pair in each.settings if pair[0] not in self.printed)
                each = each._replace(settings=kept)
            if outcome == "FAIL":
                if each.name not in parents:
                    self.found.fail(each)
            elif outcome == "SKIP" or not float(outcome[0]):  # after its trial run
                self.found.skip(each.name)
            else:
                custom = dict(zip(outcome[2::2], map(float, outcome[1::2]), strict=True))
                own = {"iterations": float(outcome[0])}
                if unit := next((unit for unit in _TICKS_IN_SECOND if unit in custom), None):
                    own[SECONDS] = custom.pop(unit) / _TICKS_IN_SECOND[unit]
                self.found.add(each, own, custom)
        return self.found

    def _add(self, name: str, outcome: list[str] | str) -> None:
        # A package's first failure comes before its header.
        package = "" if outcome == "FAIL" and not self.has_header else self.settings.get("pkg")
        settings = tuple(self.settings.items())
        self.outcomes.append(
            (Benchmark(name, f"{package}.{name}" if package else "", "", settings), outcome)
        )
        self.awaited = None

    def _set(self, number: int, key: str, value: str) -> None:
        if key == "goos":
            self.close(number - 1)
            self.has_header = True
        if self.awaited or self.is_verbose:
            self.printed |= {key} - {"pkg", "goarch", "cpu"}
        elif value:
            self.settings[key] = value
        else:
            self.settings.pop(key, None)
        if len(self.settings) > limits.SETTINGS:
            raise InputError(f"line {number}: past the limit of {limits.SETTINGS} settings")
