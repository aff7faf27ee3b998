"""A URL that stands in the wrong place is quoted like any other text, secrets and all."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from mlfit.errors import quoted
from mlfit.reading.text.urls import without_secrets
from mlfit.regex import regex

_SCHEME = regex(r"(?<=\w\w):/+")  # pathlib leaves one slash of the two


def hidden(message: str, arguments: Iterable[object]) -> str:
    """The message, less the secrets of any URL among the `arguments`, even one that it cut off."""
    pairs = dict(_with_and_without_secrets(arguments))
    if message.startswith("-"):  # an option that takes NAME=VALUE quotes the value apart
        for value in (url[at.end() :] for url in pairs for at in re.finditer("=", url)):
            message = message.replace(quoted(value), "'…'")
    pieces, done = [], 0
    for start in (scheme.start() for scheme in _SCHEME.finditer(message) if pairs):
        repeated = {url: _shared_start(url, message[start:]) for url in pairs}
        url = max(pairs, key=lambda each: len(repeated[each]))
        if start >= done and not pairs[url].startswith(repeated[url]):
            pieces += [message[done:start], pairs[url]]
            done = start + len(repeated[url])
    return "".join([*pieces, message[done:]])


def _shared_start(one: str, other: str) -> str:
    return one[: sum(takewhile(bool, map(str.__eq__, one, other)))]


def _with_and_without_secrets(arguments: Iterable[object]) -> Iterator[tuple[str, str]]:
    """Each URL from its scheme's colon on, as typed and as `repr` spells it."""
    for each in arguments:
        if isinstance(each, list | tuple):
            yield from _with_and_without_secrets(each)
        elif isinstance(each, dict):
            yield from _with_and_without_secrets(each.items())
        elif isinstance(each, str | os.PathLike) and (scheme := _SCHEME.search(text := str(each))):
            url = text[scheme.start() :]
            name = without_secrets(f"http://{text[scheme.end() :]}").removeprefix("http://")
            if scheme[0] + name != url and not os.path.lexists(text):
                yield from ((spelt, scheme[0] + name) for spelt in (url, repr(url)[1:-1]))
