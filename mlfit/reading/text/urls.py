"""Files behind URLs, through fsspec. A URL may hold secrets, which no message repeats."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from mlfit.errors import InputError

_URL = re.compile(r"(?:\w+::)*[a-z][a-z\d+.-]+://", re.IGNORECASE)
_WEB = re.compile(r"https?://", re.IGNORECASE)
# The second form is for a password that holds a / or a ?, unescaped.
_LOGIN = re.compile(r"(?<=://)(?:[^/?]*@(?![^/?]*@)|[^/:\[]*:(?!:|\d*(?:/|\Z)).*@)")
_PARAMETERS = re.compile(r"\?[^/]*=.*")  # elsewhere than on the web, ? is a pattern's wildcard
_COLUMNAR = (b"PAR1", b"ARROW1")
_SMALL_BYTES, _BUFFER_BYTES = 64 << 10, 4 << 20


def is_url(source: object) -> bool:
    return isinstance(source, Url) or (
        isinstance(source, str) and bool(_URL.match(source)) and not os.path.lexists(source)
    )


def without_secrets(url: str) -> str:
    url = _LOGIN.sub("", url)
    return re.split("[?#]", url)[0] if _WEB.search(url) else _PARAMETERS.sub("", url)


class Url(str):
    """One remote file, which pickles. As text it is the file's name, with no secrets."""

    typed: str  # the URL that led to it, from which its file system is built
    path: str  # in that file system
    size: int  # 0 if it is not known

    @staticmethod
    def of(name: str, typed: str, path: str, size: int | None = None) -> Url:
        url = Url(name)
        url.typed, url.path, url.size = typed, path, size or 0
        return url


def find(typed: str) -> tuple[str, Url | list[Url]]:
    """The path that a URL names, and the file there, or all those of its folder or pattern."""
    name = without_secrets(typed)
    with _worded():
        system, path = _located(typed)
        if _WEB.search(typed):  # which has no folders
            return path, Url.of(name, typed, path)
        system.invalidate_cache()  # an earlier call's listing may be out of date
        try:
            entries = {path: system.info(path)}
        except FileNotFoundError:
            if not re.search(r"[*?\[]", path):
                raise
            entries = system.glob(path, detail=True)
        if path in entries and entries[path]["type"] != "directory":
            return path, Url.of(name, typed, path, entries[path]["size"])
        files, folder = {}, None
        for each, entry in sorted(entries.items()):
            if entry["type"] != "directory":
                files[each] = entry
            elif folder is None or not each.startswith(folder):  # `**` matches those inside too
                files |= system.find(each, detail=True)
                folder = each.rstrip("/") + "/"
    before, found, after = name.rpartition(path.strip("/") or path or "/")
    if not (found and path.strip("/")):
        root, *outer = name.partition("::")
        before, after = root if root.endswith("/") else f"{root}/", "".join(outer)
    return path, [
        Url.of(before + each.lstrip("/") + after.lstrip("/"), typed, each, entry["size"])
        for each, entry in files.items()
        if not each.endswith(("/", "_$folder$"))  # the marks that some tools leave for folders
    ]


def open_url(source: str, closing: ExitStack) -> IO[bytes]:
    """Of Parquet and Feather only the bytes in use are fetched. The rest is read ahead."""
    if not isinstance(url := source if isinstance(source, Url) else find(source)[1], Url):
        raise InputError("this is a folder or a pattern, where one file is needed")
    with _worded():
        system, _ = _located(url.typed)
        closing.callback(lambda: system)  # an archive closes its files once nothing refers to it
        file = closing.enter_context(system.open(url.path, "rb", cache_type="none"))
        size = getattr(file, "size", None) or url.size
        is_columnar = size > _SMALL_BYTES and file.read(6).startswith(_COLUMNAR)
        if _WEB.match(url.typed) and not (is_columnar and _takes_ranges(file)):
            whole = closing.enter_context(system.open(url.path, "rb", block_size=0))
            return io.BufferedReader(_Remote(whole, can_seek=False), _BUFFER_BYTES)
        file.seek(0)
    remote = _Remote(file, can_seek=True)
    return cast(IO[bytes], remote) if is_columnar else io.BufferedReader(remote, _BUFFER_BYTES)


def _located(url: str) -> tuple[Any, str]:
    try:
        import fsspec
    except ImportError:
        raise InputError("a URL needs the extra 'cloud': pip install 'mlfit[cloud]'") from None
    for protocol in (link.partition("://")[0] for link in url.split("::") if _URL.match(link)):
        try:
            fsspec.get_filesystem_class(protocol)
        except ValueError:
            raise InputError(f"{protocol}:// is no kind of URL that fsspec knows") from None
        except ImportError as error:
            is_ours = protocol in ("s3", "s3a", "http", "https")
            remedy = "the extra 'cloud': pip install 'mlfit[cloud]'" if is_ours else None
            raise InputError(f"{protocol}:// needs {remedy or f'a package. {error}'}") from None
    # Escaping a signed URL anew would break its signature.
    options = {"encoded": True} if _WEB.match(url) and "%" in url else {}
    system, path = fsspec.core.url_to_fs(url, **options)
    return system, path


def _takes_ranges(file: Any) -> bool:
    """A web server need not, and need not say so."""
    try:
        file.seek(-1, os.SEEK_END)
        return len(file.read(1)) == 1
    except ValueError:
        return False


class _Remote(io.RawIOBase):
    """A file of fsspec's, whose faults are put in our own words."""

    def __init__(self, file: Any, can_seek: bool) -> None:
        self._file, self._can_seek, self._at = file, can_seek, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._can_seek

    def tell(self) -> int:
        return self._at

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with _worded():
            self._file.seek(offset, whence)
            self._at = int(self._file.tell())
        return self._at

    def readinto(self, buffer: Any) -> int:
        with _worded():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


@contextmanager
def _worded() -> Iterator[None]:
    """Each library has its own exceptions, and their text may repeat a URL or a key."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(_reason(error)) from None


def _reason(error: BaseException) -> str:
    # fsspec reports any fault of the web's as a missing file, and keeps the true one as its cause.
    cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
    status, kind = getattr(cause or error, "status", None), type(cause or error).__name__
    if isinstance(error, PermissionError) or status in (401, 403):
        return "access was denied; check the credentials"
    if isinstance(status, int) and status != 404:
        return f"the server answered with status {status}"
    if "Credential" in kind:
        return f"no usable credentials were found ({kind}); set them as for the store's own tools"
    if isinstance(error, FileNotFoundError) and not re.search("Connect|Timeout|URL", kind):
        return "there is no such file or folder"
    return f"it could not be fetched ({kind})"
