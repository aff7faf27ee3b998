"""Opening a source: a file, a URL or standard input."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import IO, Any, cast

from mlfit import arrow_numpy as arrow
from mlfit.errors import InputError
from mlfit.reading.text.pipes import LAST_LINE_BYTES, in_full_reads, unfinished
from mlfit.reading.text.urls import (
    Url,
    is_url,
    is_web,
    open_url,
    without_file_scheme,
    without_secrets,
)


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
        self._source = source = without_file_scheme(source)
        if not is_path(source):
            if source.closed:
                raise InputError("the file is closed")
            return in_full_reads(_watched(source))  # and its owner closes it
        if is_web(source):
            from mlfit.reading.text.web import WebFile

            self._stream = WebFile(getattr(source, "typed", source)).open(self)
        elif is_url(source):
            self._stream = self.enter_context(open_url(source, self))
        elif source == "-":
            self._stream = open_stdin()
        else:
            self._stream = _watched(self.enter_context(open(source, "rb")))  # noqa: SIM115
        return self._stream

    def offset(self) -> int:
        return file_size(self._source) if self._stream.closed else self._stream.tell()


def _watched(file: Any) -> IO[bytes]:
    with suppress(AttributeError, OSError):
        if stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
            return cast(IO[bytes], _Watched(file, status.st_size))
    return cast(IO[bytes], file)


class _Watched:
    """A regular file, whose early end would otherwise pass for its true one."""

    def __init__(self, file: Any, size: int) -> None:
        self._file, self._size = file, size

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> Any:
        data, before = self._file.read(size), self._size
        self._size = os.fstat(self._file.fileno()).st_size
        if self._size < before:
            raise InputError("the file shrank while it was read; try again once it is written")
        return data

    def stretches(self, size: int) -> Iterator[bytes]:
        """Reads that stop at the last line end in each `size` bytes, so that spans need no copy."""
        for end in count(self._file.tell() + size, size):
            start = self._file.tell()
            self._file.seek(max(end - LAST_LINE_BYTES, start))
            tail = self._file.read(end - self._file.tell())
            left = unfinished(tail) if self._file.tell() == end else 0
            self._file.seek(start)
            if not (data := self.read(end - start - left)):
                return
            yield data


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading into an InputError that starts with the source."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (OSError, EOFError, UnicodeDecodeError, arrow.library().ArrowException) as error:
        reason = getattr(error, "strerror", None) or f"the data is cut short or damaged ({error})"
        if "Frame requires too much memory" in reason:
            reason = "its zstd window is over 128 MiB; pipe it in through zstd -dc --long=31"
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
    return _watched(sys.stdin.buffer)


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
