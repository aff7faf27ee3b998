"""Telling the formats apart, by their content."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from mlfit.errors import InputError, listed
from mlfit.reading.formats.benchmarks.detect import is_jmh, json_export, text_export
from mlfit.reading.formats.benchmarks.hyperfine import pointers_to_json
from mlfit.reading.formats.table import EmptySourceError, Table
from mlfit.reading.formats.text_table import DelimitedTable
from mlfit.reading.formats.unreadable import refuse_unreadable
from mlfit.reading.layout.preamble import below_preamble
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.decoding import NotTextError, in_utf8
from mlfit.reading.text.lines import SPAN_BYTES, Span, line_spans, text_spans, with_plain_line_ends
from mlfit.reading.text.pipes import decompressed, in_full_reads
from mlfit.reading.text.streams import Files, is_open_file, is_path, seekable
from mlfit.regex import regex

_STRING = rb'"(?:[^"\\]|\\.)*"'
_OBJECT_START = rb"\{\s*(?:%s\s*:|\})" % _STRING
_JSON_OBJECT = regex(rb"\s*" + _OBJECT_START)
_ARRAY_OF_OBJECTS = regex(rb"\s*\[\s*(?:%s|\]\s*\Z)" % _OBJECT_START)
_NUMBERS = rb"[-+\d.eE,\s]+"
_OTHER_JSON_ARRAY = regex(
    rb"\s*\[(?:%s)"
    % b"|".join(
        [
            rb"\s*" + _OBJECT_START,  # below a title
            _NUMBERS + rb"(?:\]\s*)?\Z",
            rb"\s*%s\s*," % _STRING,
            rb'\s*\[\s*[-\d"]',  # of rows
            rb"[-\d.eE ]+,%s\]\n\[%s\]\n" % (_NUMBERS, _NUMBERS),  # one on each line
        ]
    )
)
_MARKUP = regex(rb"\s*<(?is:\?xml|!doctype|(?:html|table|(?:!--.*<)?testsuites?)[\s>/])")
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"


def open_table(source: Any, options: ReadOptions, hints: Hints, files: Files) -> Table:
    """`source` is a path, "-", an open file, or data in memory. `files` closes what is opened."""
    if not (is_path(source) or is_open_file(source)):
        from mlfit.reading.formats.dataframe import memory_table

        return memory_table(source, options)
    if isinstance(source, io.TextIOBase):  # which has decoded itself
        options = options.changed(encoding="utf-8")
    return _stream_table(files.open(source), options, hints, files)


def _stream_table(
    stream: IO[bytes], options: ReadOptions, hints: Hints, files: Files, zips: int = 2
) -> Table:
    stream, magic = decompressed(stream)
    kind = options.input_format
    if not magic:
        raise EmptySourceError
    if kind is None:
        refuse_unreadable(magic)
    if magic.startswith(b"PK\x03\x04") and zips:
        stream = seekable(stream, files)
        if member := _lone_member(stream, files):
            return _stream_table(member, options, hints, files, zips - 1)
        kind = "xlsx"
    if kind == "xlsx":
        from mlfit.reading.formats.xlsx import workbook_table

        return workbook_table(seekable(stream, files), options, hints)
    if kind == "parquet" or (kind is None and magic.startswith((b"PAR1\x15", b"PAR1\x00"))):
        from mlfit.reading.formats.parquet import ParquetTable

        return ParquetTable(seekable(stream, files), options)
    if kind == "feather" or (kind is None and magic.startswith((b"ARROW1\0", b"\xff" * 4))):
        from mlfit.reading.formats.feather import feather_table

        return feather_table(seekable(stream, files), magic.startswith(b"ARROW1"), options)
    in_ascii = magic.replace(b"\0", b"").lstrip(_BYTE_ORDER_MARKS)
    if kind is None and _MARKUP.match(in_ascii):
        from mlfit.reading.formats.junit import junit_table

        return junit_table(stream, options)
    if kind in (None, "json", "jsonl") and _ARRAY_OF_OBJECTS.match(in_ascii):
        from mlfit.reading.formats.json_array import as_json_lines
        from mlfit.reading.formats.jsonl import JsonLinesTable

        pieces = _as_text(in_utf8(stream, SPAN_BYTES, options.encoding))
        start = next(pieces, b"")
        pieces = chain([start], pieces)
        if kind != "jsonl" and is_jmh(start):
            taken = list(line_spans(with_plain_line_ends(pieces), options))
            if taken and (export := json_export(taken, iter(()), options, hints)):
                return export
            pieces = (each.data for each in taken)
        return JsonLinesTable(line_spans(as_json_lines(pieces), options), options, "object")
    return _text_table(text_spans(stream, options), options, hints)


def _as_text(pieces: Iterable[bytes]) -> Iterator[bytes]:
    try:
        yield from pieces
    except NotTextError as fault:
        raise InputError(f"{fault}. If it is text, name its --encoding") from None


def _lone_member(stream: IO[bytes], files: Files) -> IO[bytes] | None:
    """The one file in a zip, or None if the zip is a workbook."""
    import lzma
    import zipfile
    import zlib

    start = stream.tell()
    try:
        archive = files.enter_context(zipfile.ZipFile(stream))
        if "[Content_Types].xml" in archive.namelist():
            return None
        # Folders have no base name, and macOS adds hidden files of its own.
        names = [name for name in archive.namelist() if os.path.basename(name)[:1] not in "."]
        if not names:
            raise EmptySourceError
        if len(names) > 1:
            raise InputError(f"this zip holds {listed(names, 3)}; unpack it, and name the folder")
        stream.seek(archive.start_dir)
        after = stream.read().rpartition(b"PK\5\6")[2][18 + len(archive.comment) :]
        if after.strip(b"\0") or min(each.header_offset for each in archive.filelist) > start:
            raise zipfile.BadZipFile("it is joined to other data; name each file by itself")
        member = files.enter_context(archive.open(names[0]))
    except zipfile.BadZipFile as error:
        raise InputError(f"this zip or .xlsx workbook is cut short or damaged ({error})") from None
    except RuntimeError:
        raise InputError("this zip is encrypted or oddly compressed; unpack it first") from None
    return in_full_reads(member, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


def _text_table(spans: Iterator[Span], options: ReadOptions, hints: Hints) -> Table:
    first = list(islice(spans, 1))
    if all(span.data.isspace() for span in first):
        if not (more := list(islice(spans, 1))):
            raise EmptySourceError
        spans = chain(more, spans)
    content = below_preamble(first[0], Hints())[0]
    start, kind = content.data[:4096], options.input_format
    if kind in ("json", "jsonl") or (kind is None and _JSON_OBJECT.match(start)):
        from mlfit.reading.formats.jsonl import JsonLinesTable

        taken = [content]
        export = json_export(taken, spans, options, hints)
        return export or JsonLinesTable(chain(taken, spans), options)
    if export := text_export(first[0], spans, options, hints):
        return export
    if kind is None and _OTHER_JSON_ARRAY.match(start):
        raise InputError(
            "this is a JSON array, but a table is one array of objects and nothing else; "
            "jq -r '.[] | [.] | flatten | @csv' unpacks an array of values or of rows, "
            "and --input-format csv reads it as it is"
        )
    pointers = pointers_to_json(first[0].data, options, hints)
    table = DelimitedTable(chain(first, spans), options, hints)
    table.notices += pointers
    return table
