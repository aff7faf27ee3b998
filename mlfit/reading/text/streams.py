"""Opening a source: files, pipes and decompression."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, cast

import pyarrow as pa

from mlfit.errors import InputError
from mlfit.reading.text.urls import Url, is_url, open_url, without_secrets

_MAGIC_BYTES = 4096
_PIECE_BYTES = 1 << 20
_MOST_WRAPPERS = 4


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_open_file(source: object) -> bool:
    return callable(getattr(source, "read", None)) and hasattr(source, "closed")


def source_name(source: Any) -> str:
    if is_open_file(source) and is_path(name := getattr(source, "name", None)):
        return source_name(str(name)) if is_url(name) else str(name)
    if not is_path(source):
        return "data"
    if is_url(source):
        return str(source) if isinstance(source, Url) else without_secrets(source)
    return "stdin" if source == "-" else str(os.fspath(source))


def file_size(source: Any) -> int:
    """0 for anything but a regular file, or a remote one whose size is known."""
    if isinstance(source, Url):
        return source.size
    return os.path.getsize(source) if is_path(source) and os.path.isfile(source) else 0


class Files(ExitStack):
    """What is open for the source being read."""

    def open(self, source: Any) -> IO[bytes]:
        self._source = source
        if not is_path(source):
            if source.closed:
                raise InputError("the file is closed")
            return in_full_reads(source)  # and its owner closes it
        if is_url(source):
            self._stream = self.enter_context(open_url(source, self))
        elif source == "-":
            self._stream = open_stdin()
        else:
            self._stream = self.enter_context(open(source, "rb"))  # noqa: SIM115
        return self._stream

    def offset(self) -> int:
        return file_size(self._source) if self._stream.closed else self._stream.tell()


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading into an InputError that starts with the source."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (OSError, EOFError, UnicodeDecodeError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or f"the data is cut short or damaged ({error})"
        raise InputError(f"{name}: {reason}") from None


def open_stdin() -> IO[bytes]:
    if sys.stdin is None:
        raise InputError("standard input is closed")
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        # A larger pipe lets the writer run ahead while the threads are busy.
        fcntl.fcntl(sys.stdin.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)
    with suppress(AttributeError, OSError):
        if not os.get_blocking(sys.stdin.fileno()):  # a flag shared with others, so it stays
            return in_full_reads(sys.stdin.buffer)
    return sys.stdin.buffer


def decompressed(stream: IO[bytes]) -> tuple[IO[bytes], bytes]:
    """The stream with any compression undone, and its first bytes."""
    for _ in range(_MOST_WRAPPERS):
        magic = stream.read(_MAGIC_BYTES)
        stream = _rewound(stream, magic)
        if magic.startswith(b"\x1f\x8b"):
            codec = "gzip"
        elif magic.startswith(b"BZh") and magic[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
            codec = "bz2"
        elif magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":
            codec = "zstd"
        elif magic.startswith(b"\xfd7zXZ\0"):
            import lzma

            stream = in_full_reads(lzma.LZMAFile(stream), lzma.LZMAError)  # noqa: SIM115
            continue
        else:
            return stream, magic
        inflated = pa.CompressedInputStream(pa.PythonFile(stream, "r"), codec)
        stream = _rewound(inflated, b"")
    raise InputError("the data is compressed over and over; decompress it first")


def _rewound(stream: IO[bytes], taken: bytes) -> IO[bytes]:
    if taken and stream.seekable():
        stream.seek(-len(taken), os.SEEK_CUR)
        return stream
    return cast(IO[bytes], _Replayed(taken, stream))


class _Replayed(io.RawIOBase):
    """A pipe with the bytes that were taken from it put back."""

    def __init__(self, taken: bytes, stream: IO[bytes]) -> None:
        self._taken, self._stream = taken, stream

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        size = sys.maxsize if size < 0 else size
        head, self._taken = self._taken[:size], self._taken[size:]
        return head + self._stream.read(size - len(head))


def in_full_reads(file: Any, *damage: type[Exception]) -> IO[bytes]:
    """Any open file as a pipe of bytes, with text in UTF-8. It raises `damage` as an OSError."""
    return cast(IO[bytes], _FullReads(file, damage))


class _FullReads(io.RawIOBase):
    """A read comes back short only at the end, so the chunks do not depend on the writer's pace."""

    def __init__(self, file: Any, damage: tuple[type[Exception], ...]) -> None:
        self._file, self._damage = file, damage
        self._held = bytearray()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        size = sys.maxsize if size < 0 else size
        while len(self._held) < size and (piece := self._piece()):
            self._held += piece
        data = bytes(self._held[:size])
        del self._held[:size]
        return data

    def _piece(self) -> bytes:
        try:
            while (piece := self._file.read(_PIECE_BYTES)) is None:
                import select

                select.select([self._file], [], [])
        except self._damage as error:
            raise OSError(str(error)) from None
        return piece.encode(errors="replace") if isinstance(piece, str) else bytes(piece)


def seekable(stream: IO[bytes], files: Files) -> IO[bytes]:
    """Parquet, Feather and zip keep their index at the end, so a pipe goes to a temporary file."""
    if stream.seekable():
        return stream
    import shutil
    import tempfile

    spool = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, spool)
    spool.seek(0)
    return spool
