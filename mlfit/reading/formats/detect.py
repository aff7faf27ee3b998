"""Telling the formats apart, by their content."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from mlfit.errors import InputError
from mlfit.reading.formats.table import Table
from mlfit.reading.formats.text_table import DelimitedTable
from mlfit.reading.layout.preamble import below_preamble
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import Span, text_spans
from mlfit.reading.text.streams import Files, decompressed, is_path, seekable

_OBJECT_START = rb'\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\})'
_JSON_OBJECT = re.compile(rb"\s*" + _OBJECT_START)
_JSON_ARRAY = re.compile(rb"\s*\[(?:\s*%s|[-+\d.eE,\s]+(?:\]\s*)?\Z)" % _OBJECT_START)


def open_table(source: Any, options: ReadOptions, hints: Hints, files: Files) -> Table:
    """`source` is a path, "-", or data in memory. `files` closes what is opened."""
    if not is_path(source):
        from mlfit.reading.formats.dataframe import memory_table

        return memory_table(source, options)
    stream, magic = decompressed(files.open(source))
    kind = options.input_format
    if kind == "parquet" or (kind is None and magic.startswith((b"PAR1\x15", b"PAR1\x00"))):
        from mlfit.reading.formats.parquet import parquet_table

        return parquet_table(seekable(stream, files), options)
    if kind == "xlsx" or (kind is None and magic.startswith(b"PK\x03\x04")):
        from mlfit.reading.formats.xlsx import workbook_table

        return workbook_table(seekable(stream, files), options, hints)
    if magic.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old or encrypted Excel file; save it as plain .xlsx or CSV")
    return _text_table(text_spans(stream, options), options, hints)


def _text_table(spans: Iterator[Span], options: ReadOptions, hints: Hints) -> Table:
    first = list(islice(spans, 1))
    content = [below_preamble(span, Hints())[0] for span in first]
    start = content[0].data[:4096] if content else b""
    kind = options.input_format
    if kind == "jsonl" or (kind is None and _JSON_OBJECT.match(start)):
        from mlfit.reading.formats.jsonl import JsonLinesTable

        return JsonLinesTable(chain(content, spans), options)
    if kind is None and _JSON_ARRAY.match(start):
        raise InputError(
            "this is a JSON array, and JSON Lines has an object on each line; "
            "jq -c '.[]' unpacks it, and --input-format csv reads it as it is"
        )
    return DelimitedTable(chain(first, spans), options, hints)
