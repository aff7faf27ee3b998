"""Output files that appear whole or not at all."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from mlfit.errors import InputError
from mlfit.reading.text.urls import is_url

_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


class Staging:
    """Writes each file beside its destination. `commit` moves them all into place."""

    def __init__(self) -> None:
        self._pending: list[tuple[str, str]] = []

    def __enter__(self) -> Staging:
        return self

    def __exit__(self, *exception: object) -> None:
        for temporary, _ in self._pending:
            with suppress(OSError):
                os.unlink(temporary)

    def write(self, path: str | os.PathLike[str], pieces: Iterable[bytes]) -> None:
        path = os.fspath(path)
        if is_url(path):
            raise InputError("cannot write to a URL; write a local file, and copy it there")
        with writing_to(path):
            mode = os.stat(path).st_mode if os.path.exists(path) else None
            if path.startswith(_OPEN_STREAMS) or (mode is not None and not stat.S_ISREG(mode)):
                with open(path, "ab") as stream:  # a device or a pipe cannot be replaced
                    stream.writelines(pieces)
                return
            if path.endswith(os.sep) or (mode is not None and not os.access(path, os.W_OK)):
                raise InputError(f"cannot write {path}: it is a folder, or is read-only")
            destination = os.path.realpath(path)  # keeps a symbolic link
            temporary = os.path.join(os.path.dirname(destination), f".mlfit-{os.urandom(8).hex()}")
            self._pending.append((temporary, destination))
            with open(temporary, "xb") as stream:
                if mode is not None:
                    os.chmod(temporary, stat.S_IMODE(mode))
                stream.writelines(pieces)
                stream.flush()
                os.fsync(stream.fileno())

    def commit(self) -> None:
        while self._pending:
            temporary, destination = self._pending[-1]
            with writing_to(destination):
                os.replace(temporary, destination)
            self._pending.pop()


@contextmanager
def writing_to(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror or error}") from None


@contextmanager
def locked(path: str | None) -> Iterator[None]:
    """Makes others who would update the file at `path` wait their turn."""
    if not path or path.startswith(_OPEN_STREAMS) or not os.path.isfile(path):
        yield
        return
    from filelock import FileLock

    # The file itself cannot carry the lock, since it is replaced.
    folder, name = os.path.split(os.path.realpath(path))
    lock = FileLock(os.path.join(folder, f".mlfit-lock-{zlib.crc32(os.fsencode(name)):08x}"))
    with writing_to(path):
        lock.acquire()
    try:
        yield
    finally:
        # While it is still held: whoever has it open then finds it gone, and starts again.
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()
