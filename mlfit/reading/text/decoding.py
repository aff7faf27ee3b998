"""Bytes to UTF-8: chardet names the encoding, and Python's codec decodes it."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

_DETECTED = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_READ_ON_BYTES = 256


class NotTextError(Exception):
    """Raised after the text before the fault, so that the line counter can place it."""


def in_utf8(stream: IO[bytes], size: int, encoding: str | None) -> Iterator[bytes]:
    """The text, read `size` bytes at a time. ASCII passes as it is, and shows no encoding."""

    def read() -> bytes:
        data = stream.read(size)  # half a character at the end would mislead chardet
        return data if data[-4:].isascii() else data + stream.read(_READ_ON_BYTES)

    reads = iter(read, b"")
    for data in reads:
        if encoding or not data.isascii() or b"\0" in data:
            yield from _decoded(chain([data], reads), encoding or _detected(data))
            return
        yield data


def _detected(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_DETECTED, max_bytes=len(data))
    return found["encoding"] or "utf-8"  # for "binary", the decoder finds the line at fault


def _decoded(reads: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for place, text in enumerate(codecs.iterdecode(reads, encoding)):
            before, nul, _ = (text if place else text.removeprefix("\ufeff")).partition("\0")
            yield before.encode()
            if nul:
                raise NotTextError("a NUL byte shows that this is binary data, not text")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            yield error.object[: error.start].decode(error.encoding, "ignore").encode()
        raise NotTextError(f"this is binary data, or text that is not {encoding}") from None
