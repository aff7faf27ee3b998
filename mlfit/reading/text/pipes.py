"""Bytes that can be read only once: pipes, and decompression."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import IO, Any, cast

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.threads import ahead
from mlfit.errors import InputError

_MAGIC_BYTES = LAST_LINE_BYTES = 4096
_PACKED_BYTES, _PIECE_BYTES = 1 << 20, 4 << 20
_MOST_WRAPPERS = 4


def decompressed(stream: IO[bytes]) -> tuple[IO[bytes], bytes]:
    """The stream with any compression undone, and its first bytes."""
    for _ in range(_MOST_WRAPPERS):
        magic = stream.read(_MAGIC_BYTES)
        if stream.seekable():
            stream.seek(-len(magic), os.SEEK_CUR)
        else:
            stream = cast(IO[bytes], _Pipe(stream.read, magic))
        packed = iter(partial(stream.read, _PACKED_BYTES), b"")
        if magic.startswith(b"\x1f\x8b"):
            is_bgzip = magic[3:4] == b"\4" and magic[12:16] == b"BC\2\0"
            stream = as_pipe(ahead(inflated(packed, "bgzip" if is_bgzip else "gzip")))
        elif magic.startswith(b"BZh") and magic[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
            stream = as_pipe(ahead(inflated(packed, "bzip2")))
        elif magic.startswith(b"\xfd7zXZ\0"):
            stream = as_pipe(ahead(inflated(packed, "xz")))
        elif magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":
            pa = arrow.library()
            stream = in_full_reads(pa.CompressedInputStream(pa.PythonFile(stream, "r"), "zstd"))
        else:
            return stream, magic
    raise InputError("the data is compressed over and over; decompress it first")


def inflated(packed: Iterator[bytes], codec: str) -> Iterator[bytes]:
    """Streams end to end, with only zeros between. Python's own readers drop a damaged one."""
    # Each is imported alone, as a Python may be built without the others.
    library = import_module({"xz": "lzma", "bzip2": "bz2"}.get(codec, "isal.isal_zlib"))
    start: Callable[[], Any] = {
        "xz": lambda: library.LZMADecompressor(library.FORMAT_XZ),
        "bzip2": lambda: library.BZ2Decompressor(),
    }.get(codec, lambda: library.decompressobj(32 + library.MAX_WBITS))
    data, size = next(packed, b""), 0
    while data:
        decoder, size = start(), 0
        while not decoder.eof:
            try:
                piece = decoder.decompress(data, _PIECE_BYTES)
            except getattr(library, "LZMAError" if codec == "xz" else "error", ()) as error:
                raise OSError(str(error)) from None
            data, size = getattr(decoder, "unconsumed_tail", b""), size + len(piece)
            yield piece
            if not (piece or decoder.eof or (data := next(packed, b""))):
                raise EOFError(f"the last {codec} stream has no end")
        data, zeros = decoder.unused_data, 0
        while not data.lstrip(b"\0") and (more := next(packed, b"")):
            data, zeros = more, zeros + len(data)
        zeros += len(data) - len(data := data.lstrip(b"\0"))
        if codec == "xz" and zeros % 4:
            raise OSError("xz pads only in fours")
    if codec == "bgzip" and size:
        raise EOFError("bgzip's empty last block is missing")


class _Pipe(io.RawIOBase):
    """A read comes back short only at the end, so the chunks do not depend on the writer's pace."""

    def __init__(self, more: Callable[[int], bytes], held: bytes = b"") -> None:
        self._more, self._held = more, [memoryview(held)] * bool(held)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return b"".join(self._pieces(sys.maxsize if size < 0 else size))

    def stretches(self, size: int) -> Iterator[bytes]:
        """As a regular file's."""
        left = 0
        while pieces := self._pieces(wanted := size + left):
            is_full, last = sum(map(len, pieces)) == wanted, pieces.pop()
            left = unfinished(bytes(last[-LAST_LINE_BYTES:])) if is_full else 0
            self._held[:0] = [last[len(last) - left :]] * bool(left)
            yield b"".join([*pieces, last[: len(last) - left]])

    def _pieces(self, wanted: int) -> list[memoryview]:
        pieces, held = [], self._held
        while wanted > 0 and (
            piece := held.pop(0) if held else memoryview(self._more(min(wanted, _PIECE_BYTES)))
        ):
            pieces.append(piece[:wanted])
            held[:0], wanted = [piece[wanted:]] * (len(piece) > wanted), wanted - len(piece)
        return pieces


def unfinished(text: bytes) -> int:
    """The bytes after its last line end; 0 if it has none, or may be UTF-16."""
    at = text.rfind(b"\n")
    return len(text) - at - 1 if at >= 0 and b"\0" not in text[max(at - 1, 0) : at + 2] else 0


def as_pipe(pieces: Iterator[bytes]) -> IO[bytes]:
    return cast(IO[bytes], _Pipe(lambda size: next(filter(None, pieces), b"")))


def in_full_reads(file: Any, *damage: type[Exception]) -> IO[bytes]:
    """Any open file as a pipe of bytes, with text in UTF-8. It raises `damage` as an OSError."""

    def more(size: int) -> bytes:
        try:
            while (piece := file.read(size)) is None:
                import select

                select.select([file], [], [])
        except damage as error:
            raise OSError(str(error)) from None
        return piece.encode(errors="replace") if isinstance(piece, str) else bytes(piece)

    return cast(IO[bytes], _Pipe(more))
