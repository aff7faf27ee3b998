"""Telling an export from other text, and which tool wrote it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from mlfit.errors import InputError, quoted
from mlfit.reading.formats.benchmarks import (
    criterion,
    google_benchmark,
    hyperfine,
    jmh,
    pytest_benchmark,
)
from mlfit.reading.formats.benchmarks.measurements import Measurements
from mlfit.reading.formats.table import Table
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import Span, without_last_lines
from mlfit.regex import regex

_JSON_TOOLS = (hyperfine, pytest_benchmark, google_benchmark, jmh, criterion)
_LIST_OF_RESULTS = regex(
    rb'"(?:benchmarks"\s*:\s*\[|results"\s*:\s*\[\s*\{\s*"(?:command|name)")'
    rb'|\A\{\n\s*"(?:machine_info|context|results)"'  # one that is cut above its list
    rb'|"sampling_mode"\s*:'
)
_JMH = regex(rb'"primaryMetric"\s*:\s*\{|\A\s*\[\s*\{\s*"jmhVersion"')
_GO_EVENT = regex(
    rb'\{(?:"(?:Time|ImportPath)": ?"[^"]*", ?)?"Action": ?"(?:start|run|output|build-output)"'
)
_SEARCHED_BYTES = 1 << 18
_SPACE = regex(r"\s*")
_WRONG_SHAPE = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


def text_export(
    first: Span, rest: Iterator[Span], options: ReadOptions, hints: Hints
) -> Table | None:
    """None, with `rest` unread, for other text, and where the options speak of the text's cells."""
    as_text = options.input_format or options.delimiter or options.header is not None
    if as_text or hints.highest_number:
        return None
    start, spans = first.data, without_last_lines(chain([first], rest), options.skip_footer or 0)
    # These readers load only for text that may be theirs, which spares every other run's start-up.
    if (
        start.startswith((b"Benchmark", b"goos: "))
        or b"\nBenchmark" in start
        or start.endswith(b"\nFAIL\n")
    ):
        from mlfit.reading.formats.benchmarks import go

        if go.is_export(start.decode()):
            return _as_table(go.read(spans, is_whole=options.skip_footer is not None))
    if b"bench" in start[:_SEARCHED_BYTES] or b"time:   [" in start[:_SEARCHED_BYTES]:
        from mlfit.reading.formats.benchmarks import cargo

        if cargo.is_export(start[:_SEARCHED_BYTES].decode(errors="ignore")) and (
            kept := list(spans)
        ):
            return _as_table(cargo.read(Span.joined(kept), options.skip_footer is not None))
    if b"name,iterations,real_time," in start[:8192]:
        from mlfit.reading.formats.benchmarks import google_csv

        if google_csv.is_export(start) and (kept := list(spans)):
            text = Span.joined(kept)
            return _table(google_benchmark, google_csv.documents(text), text, Hints())
    return None


def is_jmh(start: bytes) -> bool:
    """Of a JSON array, which is otherwise a table of its objects."""
    return bool(_JMH.search(start, 0, _SEARCHED_BYTES))


def json_export(
    taken: list[Span], rest: Iterator[Span], options: ReadOptions, hints: Hints
) -> Table | None:
    """One export, or several joined. None for other JSON; `taken` gains what was read to tell."""
    start = taken[0].data
    if options.input_format == "jsonl":
        return None
    if _GO_EVENT.match(start) and not hints.names_one_of(["Action", "Elapsed", "Package", "Test"]):
        from mlfit.reading.formats.benchmarks import go, go_events

        taken += rest
        lines = go_events.printed(without_last_lines(taken, options.skip_footer or 0))
        if lines and go.is_export(Span.joined(lines).data.decode()):
            return _as_table(go.read(lines, is_whole=options.skip_footer is not None))
    if not (_LIST_OF_RESULTS.search(start, 0, _SEARCHED_BYTES) or is_jmh(start)):
        return None
    with suppress(ValueError, RecursionError):  # JSON Lines are told by one line, and stay streamed
        if not _tool_of(json.loads(start[: start.index(b"\n")])):
            return None
    taken += rest
    kept = list(without_last_lines(taken, options.skip_footer or 0))
    documents = list(_documents(Span.joined(kept))) if kept else []
    if not documents or not (tool := _tool_of(documents[0])):
        return None
    if any(_tool_of(each) is not tool for each in documents):
        raise InputError("other JSON follows this export; give each as a file of its own")
    return _table(tool, documents, Span.joined(kept), hints)


def _table(tool: Any, documents: Sequence[Any], text: Span, hints: Hints) -> Table:
    found = Measurements()
    try:
        tool.read(documents, found)
        if not all(isinstance(each.name, str) for each in found.benchmarks):
            raise TypeError("a name is not text")
    except (InputError, *_WRONG_SHAPE) as error:
        name = json.dumps(found.at, ensure_ascii=False).encode(errors="replace")
        line = text.line_at(max(text.data.find(name), 0))
        if isinstance(error, InputError):
            raise InputError(f"line {line}: {error}") from None
        fault = f"there is no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"line {line}: at or after {quoted(str(found.at))}, this export is not as its tool"
            f" writes it: {fault}"
        ) from None
    if hyperfine.MEMORY in found.unlisted and hints.names_one_of([hyperfine.MEMORY]):
        found.notices.append(hyperfine.HIDDEN_MEMORY)
    return _as_table(found)


def _as_table(found: Measurements) -> Table:
    from mlfit.reading.formats.benchmarks.export_table import ExportTable  # and so pyarrow

    return ExportTable(found)


def _tool_of(document: Any) -> Any:
    for tool in _JSON_TOOLS:
        with suppress(*_WRONG_SHAPE):
            if tool.is_export(document):
                return tool
    return None


def _with_every_value(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Google Benchmark writes a counter beside its own field of the same name."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        members[f"custom_{key}" if key in members else key] = value
    return members


def _documents(span: Span) -> Iterator[Any]:
    text, at = span.data.decode().rstrip(), 0
    decode = json.JSONDecoder(strict=False, object_pairs_hook=_with_every_value).raw_decode
    while at < len(text):
        at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
        try:
            document, at = decode(text, at)
        except (ValueError, RecursionError) as error:
            line = span.line + text.count("\n", 0, getattr(error, "pos", at))
            raise InputError(
                f"line {line}: this JSON is damaged or cut short; did the benchmarks finish,"
                " and print nothing into it?"
            ) from None
        yield document
