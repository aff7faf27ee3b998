"""JUnit's XML report: a row for each run of a test."""

from __future__ import annotations

from typing import IO
from xml.parsers import expat

import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit import limits
from mlfit.errors import InputError
from mlfit.reading.formats.columnar import ColumnarTable
from mlfit.reading.formats.table import EmptySourceError, Table
from mlfit.reading.formats.unreadable import OTHER_MARKUP
from mlfit.reading.options import ReadOptions

_SUITES = ("testsuites", "testsuite")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")  # of Surefire and nextest
_STATUSES = dict.fromkeys(("failure", "error", "fail", "failed"), "failed")
_STATUSES |= dict.fromkeys(("skipped", "notrun", "disabled"), "skipped")


def junit_table(stream: IO[bytes], options: ReadOptions) -> Table:
    report, parser = _Report(), expat.ParserCreate(options.encoding)
    parser.StartElementHandler, parser.EndElementHandler = report.opened, report.closed
    parser.EntityDeclHandler = _refuse_entity
    text = stream.read(limits.XML_BYTES + 1)
    if len(text) > limits.XML_BYTES:
        raise InputError(f"this XML is past the limit of {limits.XML_BYTES >> 20} MiB")
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        if not report.is_one and b"<testsuite" not in text:
            raise InputError(OTHER_MARKUP) from None
        raise InputError(f"this JUnit report is cut short or damaged: {error}") from None
    except InputError as error:
        place = f"line {parser.CurrentLineNumber}: " * (str(error) != OTHER_MARKUP)
        raise InputError(f"{place}{error}") from None
    if not report.rows:
        raise EmptySourceError("this JUnit report holds no tests")
    columns = [arrow.from_strings(each) for each in zip(*report.rows, strict=True)]
    batch = pa.RecordBatch.from_arrays(columns, ["test", "status", "seconds"])
    table = ColumnarTable(batch.schema, lambda places, _: [batch.select(places)], options)
    table.row_word = "test"
    return table


class _Report:
    def __init__(self) -> None:
        self.rows: list[list[str]] = []
        self.is_one = False
        self._open: list[tuple[str, list[str]]] = []  # each tag, with its row or its own name

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        if not (self._open or tag in _SUITES):
            raise InputError(OTHER_MARKUP)
        if len(self._open) >= limits.XML_DEPTH:
            raise InputError(f"this XML is nested past the limit of {limits.XML_DEPTH} deep")
        self.is_one, row = True, [attributes.get("name", "")]
        parent, above = self._open[-1] if self._open else ("", row)
        if tag == "testcase":
            name = ".".join(filter(None, [attributes.get("classname") or above[0], *row]))
            status = _STATUSES.get(attributes.get("status", ""), "passed")
            self.rows.append(row := [name, status, attributes.get("time", "")])
        elif parent == "testcase" and tag in _RETRIES:
            self.rows.append([above[0], "failed", attributes.get("time", "")])
        elif parent == "testcase" and tag in _STATUSES and above[1] != "failed":
            above[1] = _STATUSES[tag]
        self._open.append((tag, row))

    def closed(self, tag: str) -> None:
        self._open.pop()


def _refuse_entity(*declaration: object) -> None:
    raise InputError("this XML declares an entity, and those are never expanded")
