"""Telling an export from other text, and which tool wrote it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from mlfit.errors import InputError
from mlfit.reading.formats.benchmarks import go, google_benchmark, hyperfine, pytest_benchmark
from mlfit.reading.formats.table import Table
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import Span, without_last_lines

_JSON_TOOLS = (hyperfine, pytest_benchmark, google_benchmark)
_LIST_OF_RESULTS = re.compile(rb'"(?:benchmarks"\s*:\s*\[|results"\s*:\s*\[\s*\{\s*"command")')
_SEARCHED_BYTES = 1 << 18
_SPACE = re.compile(r"\s*")
_WRONG_SHAPE = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


def go_export(
    first: Span, rest: Iterator[Span], options: ReadOptions, hints: Hints
) -> Table | None:
    """None, with `rest` unread, for other text, and where the options speak of the text's cells."""
    as_text = options.input_format or options.delimiter or options.header is not None
    if as_text or hints.highest_number or not go.is_export(first.data):
        return None
    return go.read(without_last_lines(chain([first], rest), options.skip_footer or 0)).table()


def json_export(taken: list[Span], rest: Iterator[Span], options: ReadOptions) -> Table | None:
    """One export, or several joined. None for other JSON; `taken` gains what was read to tell."""
    start = taken[0].data
    if options.input_format == "jsonl" or not _LIST_OF_RESULTS.search(start, 0, _SEARCHED_BYTES):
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
    try:
        table: Table = tool.read(documents).table()
    except _WRONG_SHAPE as error:
        raise InputError(f"this export is not as its tool writes it ({error!r})") from None
    return table


def _tool_of(document: Any) -> Any:
    for tool in _JSON_TOOLS:
        with suppress(*_WRONG_SHAPE):
            if tool.is_export(document):
                return tool
    return None


def _documents(span: Span) -> Iterator[Any]:
    text, at = span.data.decode().rstrip(), 0
    decode = json.JSONDecoder(strict=False).raw_decode
    while at < len(text):
        at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
        try:
            document, at = decode(text, at)
        except (ValueError, RecursionError) as error:
            line = span.line + text.count("\n", 0, getattr(error, "pos", at))
            raise InputError(
                f"line {line}: this JSON is damaged or cut short; did the benchmarks finish?"
            ) from None
        yield document
