"""What `cargo bench` prints, through libtest or criterion: one time for each benchmark."""

from __future__ import annotations

import re

from mlfit.core.results.result import Notice
from mlfit.reading.cells.units import TICKS_IN_SECOND
from mlfit.reading.formats.benchmarks.identity import Benchmark
from mlfit.reading.formats.benchmarks.measurements import (
    CUT,
    FAILED,
    SECONDS,
    Measurements,
    damaged,
)
from mlfit.reading.text.lines import Span
from mlfit.regex import regex

_TIME = r"(\d[\d,]*(?:\.\d+)?) ([pnµμum]?s)"
_ESCAPE = regex(r"\x1b(?:\[[\d;]*[A-Za-z]|\(B)")
_STARTED = regex(r"test (.*?\S) +\.\.\.(?: |$)")
_LIBTEST = regex(rf"bench: +{_TIME}/iter \(\+/- [\d,.]+\)(?: = (\d+) MB/s)?$")
_CRITERION = regex(rf"time:   \[{_TIME} {_TIME} {_TIME}\]$")
_TARGET = regex(r" +Running (?:.*\()?\S*?([\w-]+)-[\da-f]{16}\b")
_SIGN = regex(r"^test .* \.\.\. bench:|^(?:\S.{22} | {24})time:   \[\d", re.MULTILINE)


def is_export(text: str) -> bool:
    return bool(_SIGN.search(_ESCAPE.sub("", text)))


def read(text: Span, is_whole: bool) -> Measurements:
    """The user may vouch that it `is_whole`, though it ends before its verdict."""
    found, target, above, awaited, is_open = Measurements(), "", "", "", False

    def named(name: str) -> Benchmark:
        return Benchmark(name, f"{target}::{name}" if target else "")

    lines = _ESCAPE.sub("", text.data.decode()).split("\n")[:-1]
    for number, line in enumerate(map(str.rstrip, lines), text.line):
        if started := _STARTED.match(line):
            awaited, line = started[1], line[started.end() :]
        if awaited and (result := _LIBTEST.search(line)):
            speed = {"MB/s": float(result[3])} if result[3] else {}
            found.add(named(awaited), {SECONDS: _seconds(result[1], result[2]), **speed})
            awaited = ""
        elif result := _CRITERION.search(line):
            name = line[: result.start()].strip() or above
            found.add(named(name), {SECONDS: _seconds(result[3], result[4])})
            awaited = ""
        elif re.search(r"^bench:|time:   \[(?![^\]]*%)(?![-+−])", line):
            raise damaged(number, line)
        elif awaited and line.startswith(("FAILED", "ignored", "ok")):
            if line.startswith("FAILED"):
                found.fail(named(awaited))
            awaited = ""
        elif line.startswith("Benchmarking "):
            awaited = line
        elif line.startswith(("error: bench failed", "error: could not compile")):
            message = f"line {number}: cargo bench failed, so benchmarks may be absent"
            found.notices.append(Notice(FAILED, message))
            awaited, is_open = "", False
        elif running := _TARGET.match(line):
            target = running[1]
        elif re.fullmatch(r"running \d+ tests?|test result: .*", line):
            is_open = line.startswith("running")
        above = line.strip()
    if (is_open or awaited) and not is_whole:
        message = (
            f"line {text.line + text.lines - 1}: cargo bench's output is cut short;"
            " --skip-footer 0 takes it as it is"
        )
        found.notices.append(Notice(CUT, message))
    return found


def _seconds(digits: str, unit: str) -> float:
    return float(digits.replace(",", "")) / TICKS_IN_SECOND[unit]
