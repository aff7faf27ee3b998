"""Bytes to UTF-8: chardet names the encoding, and Python's codec decodes it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

import numpy as np

from mlfit.regex import regex

_DETECTED = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SEEN_BYTES = 1024  # on either side of the first byte that is not ASCII
# Windows-1252 decodes UTF-8 too, with é as Ã©, which would make two labels of one.
_MISREAD = regex("(?<=[a-z])[ÂÃÅ][\xa0-\xbfŒ-˜–-™]|[ÂÃÅ][\xa1-\xbfŒ-˜–-™][^\\W\\d]|â€")


class NotTextError(Exception):
    """Raised after the text before the fault, so that the line counter can place it."""


def in_utf8(
    stream: IO[bytes], size: int, encoding: str | None, detected: list[str] | None = None
) -> Iterator[bytes]:
    """The text, read `size` bytes at a time. ASCII passes as it is, and shows no encoding.

    `detected` carries what was found from one stretch of a text to the next.
    """
    detected = [] if detected is None else detected
    stretches = getattr(stream, "stretches", None)
    reads = stretches(size) if stretches else iter(lambda: stream.read(size), b"")
    for data in reads:
        codes = np.frombuffer(data, np.int8)
        if not encoding and codes.min() > 0:
            yield data
            continue
        if not (encoding or detected):
            import chardet

            at = int((codes <= 0).argmax()) // 2 * 2
            data += stream.read(max(at + _SEEN_BYTES - len(data), 0))
            seen = data[max(at - _SEEN_BYTES, 0) : at + _SEEN_BYTES]
            found = chardet.detect(seen, include_encodings=_DETECTED)["encoding"]
            detected.append(codecs.lookup(found or "utf-8").name)
        yield from _decoded(chain([data], reads), encoding or detected[0], detected == ["cp1252"])
        return


def _decoded(reads: Iterable[bytes], encoding: str, is_guessed_1252: bool) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(reads, encoding):
            if "\ufeff" in text:  # joined files and appended lines each bring a byte-order mark
                text = re.sub("(?<![^\r\n])\ufeff", "", text)
            before, nul, _ = text.partition("\0")
            is_suspect = is_guessed_1252 and any(each in before for each in ("Â", "Ã", "Å", "â€"))
            if is_suspect and (misread := _MISREAD.search(before)):
                yield before[: misread.start()].encode()
                raise NotTextError("this is UTF-8, but other lines are not; save it all in one")
            yield before.encode()
            if nul:
                raise NotTextError("a NUL byte shows that this is binary data, not text")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            yield error.object[: error.start].decode(error.encoding, "ignore").encode()
        raise NotTextError(f"this is binary data, or text that is not {encoding}") from None
