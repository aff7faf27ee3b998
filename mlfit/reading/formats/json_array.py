"""One JSON array of objects, turned into JSON Lines a piece at a time."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator

from mlfit import limits
from mlfit.errors import InputError, quoted
from mlfit.reading.text.decoding import NotTextError

_SPACE = re.compile(r"\s*")
_OBJECTS_IN_PIECE = 16_384


def as_json_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """`pieces` are UTF-8. Line N of the result is the array's object N."""
    lines: list[str] = []
    size = 0
    try:
        for text in _Array(pieces).elements():
            lines.append(text.replace("\n", " ").replace("\r", " ") + "\n")
            size += len(text)
            if len(lines) == _OBJECTS_IN_PIECE or size > limits.RECORD_BYTES:
                yield "".join(lines).encode()
                lines, size = [], 0
    except NotTextError as fault:
        raise InputError(f"{fault}. If it is text, name its --encoding") from None
    yield "".join(lines).encode()


class _Array:
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = codecs.iterdecode(pieces, "utf-8")
        self._text, self._at = "", 0
        self._line = 1  # on which `_text` starts
        self._decode = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode  # values unused

    def elements(self) -> Iterator[str]:
        self._take("[")
        if self._next_mark() != "]":
            yield self._element()
            while self._next_mark() == ",":
                self._at += 1
                yield self._element()
        self._take("]")
        if self._next_mark():
            raise self._fault("there is more after the JSON array; jq -c '.[]' joins several")

    def _element(self) -> str:
        self._next_mark()
        while True:
            try:
                start, self._at = self._at, self._decode(self._text, self._at)[1]
                return self._text[start : self._at]
            except (ValueError, RecursionError):
                if len(self._text) - self._at > limits.RECORD_BYTES or not self._read_on():
                    most = limits.RECORD_BYTES >> 20
                    raise self._fault(
                        f"this JSON is damaged, cut short, or a record past the limit of {most} MiB"
                    ) from None

    def _take(self, mark: str) -> None:
        if self._next_mark() != mark:
            raise self._fault(f"the JSON array is damaged or cut short, as {mark} is due here")
        self._at += 1

    def _next_mark(self) -> str:
        """The next character that is not a space; "" at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def _read_on(self) -> bool:
        piece = next(self._pieces, "")
        self._line += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + piece, 0
        return bool(piece)

    def _fault(self, message: str) -> InputError:
        line = self._line + self._text.count("\n", 0, self._at)
        text = " ".join(self._text[self._at : self._at + 200].split())
        return InputError(f"line {line}: {message}" + (f": {quoted(text, 40)}" if text else ""))
