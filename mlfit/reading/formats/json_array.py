"""One JSON array of objects, turned into JSON Lines a piece at a time."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from mlfit import limits
from mlfit.errors import InputError, quoted
from mlfit.reading.text.lines import SPAN_BYTES
from mlfit.regex import regex

_SPACE = regex(r"\s*")
_MARKS_AFTER = {"start": "[", "[": "]", "element": ",]", ",": "", "]": ""}


def as_json_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """`pieces` are UTF-8. Line N of the result is the array's object N."""
    lines: list[str] = []
    size = 0
    for text in _elements(pieces):
        lines.append(text.replace("\n", " ").replace("\r", " ") + "\n")
        size += len(text)
        if size > SPAN_BYTES:
            yield "".join(lines).encode()
            lines, size = [], 0
    yield "".join(lines).encode()


def _elements(pieces: Iterable[bytes]) -> Iterator[str]:
    decode = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode  # the values are unused
    text, at, line, last = "", 0, 1, "start"  # `text` starts on `line`
    for piece in chain(codecs.iterdecode(pieces, "utf-8"), [""]):
        line += text.count("\n", 0, at)
        text, at = text[at:] + piece, 0
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            if text[at] in _MARKS_AFTER[last]:
                last, at = text[at], at + 1
            elif last in ("[", ","):
                try:
                    start, at, last = at, decode(text, at)[1], "element"
                except (ValueError, RecursionError):
                    if piece and len(text) - at <= limits.RECORD_BYTES:
                        break  # the next piece may complete it
                    raise _fault(last, text, at, line) from None
                yield text[start:at]
            else:
                raise _fault(last, text, at, line)
    if last != "]":
        raise _fault(last, text, at, line)


def _fault(last: str, text: str, at: int, line: int) -> InputError:
    """For what stands at `at`, which cannot follow `last`."""
    if last == "]":
        message = "there is more after the JSON array; jq -c '.[]' joins several"
    elif last in ("[", ","):
        most = limits.RECORD_BYTES >> 20
        message = f"this JSON is damaged, cut short, or a record past the limit of {most} MiB"
    else:
        message = f"the JSON array is damaged or cut short, as {_MARKS_AFTER[last][-1]} is due here"
    line += text.count("\n", 0, at)
    found = " ".join(text[at : at + 200].split())
    return InputError(f"line {line}: {message}" + (f": {quoted(found, 40)}" if found else ""))
