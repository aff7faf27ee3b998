"""Files behind URLs, through fsspec. A URL may hold secrets, which no message repeats."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, cast

from mlfit.errors import InputError, extra
from mlfit.regex import regex

_URL = regex(r"(?:\w+::)*[a-z][a-z\d+.-]+://", re.IGNORECASE)
_WEB = regex(r"https?://", re.IGNORECASE)
# The second form is for a password that holds a / or a ?, unescaped.
_LOGIN = regex(r"(?<=://)(?:[^/?]*@(?![^/?]*@)|[^/:\[]*:(?!:|\d*(?:/|\Z)).*@)")
_PARAMETERS = regex(r"\?[^/]*=.*")  # elsewhere than on the web, ? is a pattern's wildcard
COLUMNAR = (b"PAR1", b"ARROW1")
CHANGED = "the file changed while it was read; try again once it is written"
_BUFFER_BYTES = 4 << 20


def is_url(source: object) -> bool:
    return isinstance(source, Url) or (
        isinstance(source, str) and bool(_URL.match(source)) and not os.path.lexists(source)
    )


def is_web(source: Any) -> bool:
    return is_url(source) and bool(_WEB.match(source))


def without_file_scheme(source: Any) -> Any:
    if not (is_url(source) and (scheme := re.match("(?i)file://(localhost(?=/))?", source))):
        return source
    from urllib.parse import unquote

    path = source[scheme.end() :]
    plain = unquote(path, errors="surrogateescape")
    return path if os.path.lexists(path) and not os.path.lexists(plain) else plain


def without_secrets(url: str) -> str:
    url = _LOGIN.sub("", url)
    return re.split("[?#]", url)[0] if _WEB.search(url) else _PARAMETERS.sub("", url)


class Url(str):
    """One remote file, which pickles. As text it is the file's name, with no secrets."""

    typed: str  # the URL that led to it, from which its file system is built
    path: str  # in that file system
    size: int  # 0 if it is not known
    tag: str | None  # the store's mark of this version

    @staticmethod
    def of(name: str, typed: str, path: str, entry: dict[str, Any]) -> Url:
        url = Url(name)
        url.typed, url.path, url.size, url.tag = typed, path, entry.get("size") or 0, _tag(entry)
        return url

    def store_has(self, path: str) -> bool:
        """False too where the credentials do not reach that far."""
        with suppress(InputError), worded():
            return not _WEB.search(self.typed) and bool(_located(self.typed)[0].exists(path))
        return False


def _tag(entry: dict[str, Any]) -> str | None:
    return str(entry.get("ETag") or entry.get("etag") or "").strip('"') or None


def find(typed: str) -> tuple[str, Url | list[Url]]:
    """The path that a URL names, and the file there, or all those of its folder or pattern."""
    name = without_secrets(typed)
    with worded():
        system, path = (None, name) if is_web(typed) else _located(typed)
        if system is None or _WEB.search(typed):  # which has no folders
            return path, Url.of(name, typed, path, {})
        system.invalidate_cache()  # an earlier call's listing may be out of date
        try:
            entries = {path: system.info(path)}
        except FileNotFoundError:
            if not re.search(r"[*?\[]", path):
                raise
            entries = system.glob(path, detail=True)
        if path in entries and entries[path]["type"] != "directory":
            return path, Url.of(name, typed, path, entries[path])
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
        Url.of(before + each.lstrip("/") + after.lstrip("/"), typed, each, entry)
        for each, entry in files.items()
        if not each.endswith(("/", "_$folder$"))  # the marks that some tools leave for folders
    ]


def open_url(source: str, closing: ExitStack) -> IO[bytes]:
    """Of Parquet and Feather only the bytes in use are fetched. The rest is read ahead."""
    if not isinstance(url := source if isinstance(source, Url) else find(source)[1], Url):
        raise InputError("this is a folder or a pattern, where one file is needed")
    with worded():
        system, _ = _located(url.typed)
        closing.callback(lambda: system)  # an archive closes its files once nothing refers to it
        file = closing.enter_context(system.open(url.path, "rb", cache_type="none"))
        if url.tag and _tag(getattr(file, "details", {})) not in (url.tag, None):
            raise InputError(CHANGED)
        is_columnar, size = file.read(6).startswith(COLUMNAR), url.size or file.seek(0, os.SEEK_END)

    def fetch(start: int, count: int) -> bytes:
        file.seek(start)
        return bytes(file.read(count))

    remote = Ranged(fetch, size)
    return cast(IO[bytes], remote) if is_columnar else io.BufferedReader(remote, _BUFFER_BYTES)


def _located(url: str) -> tuple[Any, str]:
    try:
        import fsspec
    except ImportError:
        raise InputError(f"a URL needs {extra('cloud')}") from None
    for protocol in (link.partition("://")[0] for link in url.split("::") if _URL.match(link)):
        try:
            fsspec.get_filesystem_class(protocol)
        except ValueError:
            raise InputError(f"{protocol}:// is no kind of URL that fsspec knows") from None
        except ImportError as error:
            is_ours = protocol in ("s3", "s3a", "http", "https")
            remedy = extra("cloud") if is_ours else f"a package. {error}"
            raise InputError(f"{protocol}:// needs {remedy}") from None
    # For an archive on the web. Escaping a signed URL anew would break its signature.
    web = {"encoded": "%" in url, "client_kwargs": {"trust_env": True}}
    system, path = fsspec.core.url_to_fs(url, **{each[:-3]: web for each in _WEB.findall(url)})
    return system, path


class Ranged(io.RawIOBase):
    """A remote file, of which `fetch(start, count)` brings any part."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch, self._size, self._at = fetch, size, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        with worded():
            data = self._fetch(self._at, len(buffer))
        if len(data) < min(len(buffer), self._size - self._at):
            raise InputError(CHANGED)
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


@contextmanager
def worded() -> Iterator[None]:
    """Each library has its own exceptions, and their text may repeat a URL or a key."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(_reason(error)) from None


def refusal(status: int) -> str:
    if status in (401, 403):
        return "access was denied; check the credentials"
    if status == 404:
        return "there is no such file or folder"
    return f"the server answered with status {status}" + ", for only a part" * (status == 206)


def _reason(error: BaseException) -> str:
    # Both fsspec and urllib wrap the true fault in a vaguer one.
    cause = error.__cause__ if isinstance(error, FileNotFoundError) else None
    cause = cause or (error.__context__ if type(error).__name__ == "URLError" else None) or error
    status, kind = getattr(cause, "status", None), type(cause).__name__
    if isinstance(error, PermissionError) or isinstance(status, int):
        return refusal(status or 403)
    if "Credential" in kind:
        return f"no usable credentials were found ({kind}); set them as for the store's own tools"
    if isinstance(error, FileNotFoundError) and not re.search("Connect|Timeout|URL", kind):
        return refusal(404)
    known = {"FileExpired": CHANGED, "IncompleteRead": "the download was cut short; try again"}
    return known.get(kind, f"it could not be fetched ({kind})")
