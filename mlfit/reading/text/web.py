"""Files on the web, through urllib, which sends a URL's bytes as they are."""

from __future__ import annotations

import ssl
import string
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from http.client import HTTPResponse, IncompleteRead
from itertools import chain
from typing import IO, cast
from urllib import request
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit

from mlfit.errors import InputError
from mlfit.reading.text.pipes import as_pipe, inflated
from mlfit.reading.text.urls import CHANGED, COLUMNAR, Ranged, refusal, worded

_SILENT_SECONDS, _TRIAL_SECONDS, _MOST_REDIRECTS = 60, 5, 20
_PIECE_BYTES, _SMALL_BYTES = 1 << 16, 4 << 20


class WebFile:
    def __init__(self, url: str) -> None:
        self._url, self._logins = url, dict[tuple[str, str], str]()
        self._opener = request.OpenerDirector()
        for handler in (
            request.ProxyHandler(),
            request.HTTPCookieProcessor(),
            request.HTTPHandler(),
            request.HTTPSHandler(context=ssl.create_default_context()),
            request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def open(self, closing: ExitStack) -> IO[bytes]:
        """A link may work only once, so the first reply is kept unless ranges prove to work."""
        self._first = reply = closing.enter_context(self._ask("GET", {}, _SILENT_SECONDS))
        if reply.status not in (200, 203):
            raise InputError(refusal(reply.status))
        self._size, body = reply.length or 0, self._body(reply)
        if reply.getheader("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
            return as_pipe(inflated(body, "gzip"))
        start = next(body, b"")
        takes_ranges = reply.getheader("Accept-Ranges") == "bytes"
        if start.startswith(COLUMNAR) and self._size > _SMALL_BYTES and takes_ranges:
            with suppress(InputError):
                self._range(self._size - 1, 1, _TRIAL_SECONDS)
                reply.close()
                return cast(IO[bytes], Ranged(self._range, self._size))
        return as_pipe(chain([start], body))

    def _body(self, reply: HTTPResponse) -> Iterator[bytes]:
        size, received = reply.length, 0
        with worded():
            while piece := reply.read(_PIECE_BYTES):
                received += len(piece)
                yield piece
            if size is None:  # then a lost connection looks like the end
                with suppress(InputError), self._ask("HEAD", {}, _TRIAL_SECONDS) as head:
                    is_alike = head.headers["Content-Encoding"] == reply.headers["Content-Encoding"]
                    if head.status == 200 and is_alike:
                        size = int(head.getheader("Content-Length", 0))
            if received < (size or 0):
                raise IncompleteRead(b"")

    def _range(self, start: int, count: int, seconds: float = _SILENT_SECONDS) -> bytes:
        if (count := min(count, self._size - start)) <= 0:
            return b""
        span = f"{start}-{start + count - 1}"
        with worded(), self._ask("GET", {"Range": f"bytes={span}"}, seconds) as reply:
            if reply.status not in (200, 206, 416):
                raise InputError(refusal(reply.status))
            sent, _, size = reply.getheader("Content-Range", "").partition("/")
            marks = ("ETag", "Last-Modified", "Content-Encoding")
            is_same = all(reply.headers[each] == self._first.headers[each] for each in marks)
            if not is_same or size not in (str(self._size), "*", ""):
                raise InputError(CHANGED)
            if sent != f"bytes {span}" or len(data := reply.read(count + 1)) != count:
                raise InputError("a range came back wrong or cut short; download the file first")
        return data

    def _ask(self, method: str, headers: dict[str, str], seconds: float) -> HTTPResponse:
        """Follows redirects. A login goes only to the host that it was written for."""
        url, encoding = self._url, "utf-8"
        with worded():
            for _hop in range(_MOST_REDIRECTS):
                parts, own = urlsplit(url), {"User-Agent": "mlfit", **headers}
                login, _, host = parts.netloc.rpartition("@")
                if login := self._logins.get(origin := (parts.scheme, host), login):
                    self._logins[origin] = login
                    pair = unquote_to_bytes(login if ":" in login else f"{login}:")
                    own["Authorization"] = f"Basic {b64encode(pair).decode()}"
                target = quote(url.partition(f"//{parts.netloc}")[2], string.punctuation, encoding)
                asked = request.Request(
                    f"{parts.scheme}://{host}{target}", None, own, method=method
                )
                reply: HTTPResponse = self._opener.open(asked, timeout=seconds)
                if reply.status not in (301, 302, 303, 307, 308):
                    return reply
                reply.close()
                url, encoding = urljoin(url, reply.headers["Location"]), "latin-1"
        raise InputError("it could not be fetched, as its redirects never end")
