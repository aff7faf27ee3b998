"""Bytes to UTF-8: chardet names the encoding, and Python's codec decodes it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np

from mlfit.errors import quoted

_DETECTED = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_READ_ON_BYTES = 256
# Stands for bytes in another encoding than the rest. It is a noncharacter, so no text holds it.
STRAY = "\ufdd0"
codecs.register_error("mlfit-stray", lambda error: (STRAY, getattr(error, "end", 0)))
# UTF-8 that Windows-1252 would not spell by chance: a Latin letter, a mark, or two of any script.
_PLAINLY_UTF8 = re.compile(
    rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]|\xef\xbb\xbf"
    rb"|(?:[\xc6-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){2}"
)


class NotTextError(Exception):
    """Raised after the text before the fault, so that the line counter can place it."""


def in_utf8(
    stream: IO[bytes], size: int, encoding: str | None, detected: list[str] | None = None
) -> Iterator[bytes]:
    """The text, read `size` bytes at a time. ASCII passes as it is, and shows no encoding.

    `detected` carries what was found from one stretch of a text to the next.
    """
    detected = [] if detected is None else detected

    def read() -> bytes:
        data = stream.read(size)  # half a character at the end would mislead chardet
        return data if data[-4:].isascii() else data + stream.read(_READ_ON_BYTES)

    reads = iter(read, b"")
    for data in reads:
        if encoding or np.frombuffer(data, np.int8).min() <= 0:  # a NUL, or past ASCII
            rest = chain([data], reads)
            if not (encoding or detected):
                detected.append(_detected(data))
            yield from _decoded(rest, encoding) if encoding else _as_detected(detected[0], rest)
            return
        yield data


def mixed_encoding(place: str, text: str) -> str:
    return (
        f"{place}: {quoted(text.replace(STRAY, '?'))} is not in the encoding of the rest, as the "
        "text is only partly UTF-8. No --encoding fits both parts: save it all in one"
    )


def _detected(start: bytes) -> str:
    import chardet

    found = chardet.detect(start, include_encodings=_DETECTED, max_bytes=len(start))["encoding"]
    encoding = codecs.lookup(found).name if found else None
    if encoding is None or encoding.startswith("utf-16"):
        return encoding or "binary"
    return "utf-8" if encoding != "cp1252" or _holds_utf8(start) else encoding


def _as_detected(found: str, reads: Iterable[bytes]) -> Iterator[bytes]:
    if found == "utf-8":
        return _decoded(reads, found, "mlfit-stray")
    if found == "cp1252":
        return _windows_1252(reads)
    return _decoded(reads, "utf-8" if found == "binary" else found)  # which finds the line at fault


def _holds_utf8(data: bytes) -> bool:
    # Decoding is far quicker than the pattern, and leaves it only what is valid.
    valid = data.decode(errors="ignore")
    return not valid.isascii() and bool(_PLAINLY_UTF8.search(data))


def _windows_1252(reads: Iterable[bytes]) -> Iterator[bytes]:
    for data in reads:
        for place, piece in enumerate(_PLAINLY_UTF8.split(data) if _holds_utf8(data) else [data]):
            if place:
                yield STRAY.encode()
            yield from _decoded([piece], "cp1252")


def _decoded(reads: Iterable[bytes], encoding: str, errors: str = "strict") -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(reads, encoding, errors):
            if "\ufeff" in text:  # joined files and appended lines each bring a byte-order mark
                text = re.sub("(?<![^\r\n])\ufeff", "", text)
            before, nul, _ = text.partition("\0")
            yield before.encode()
            if nul:
                raise NotTextError("a NUL byte shows that this is binary data, not text")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            yield error.object[: error.start].decode(error.encoding, "ignore").encode()
        raise NotTextError(f"this is binary data, or text that is not {encoding}") from None
