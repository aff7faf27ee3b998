"""Standard output and standard error."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any

from mlfit.errors import InputError
from mlfit.report.atomic_files import writing_to
from mlfit.report.text import shown

_COLOURS = {"error": "1;31", "failed": "1;31", "warning": "33"}


def is_terminal(stream: IO[Any] | None) -> bool:
    return stream is not None and stream.isatty()


def has_colour(stream: IO[Any] | None) -> bool:
    return (
        is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def say(kind: str, message: str) -> None:
    label = f"{kind}:"
    if kind in _COLOURS and has_colour(sys.stderr):
        label = f"\x1b[{_COLOURS[kind]}m{label}\x1b[0m"
    to_stderr(f"mlfit: {label} {shown(message)}\n")


def to_stderr(text: str) -> None:
    with suppress(OSError, AttributeError):  # a closed stderr must not change the exit code
        sys.stderr.buffer.write(text.encode())
        sys.stderr.buffer.flush()


def to_stdout(pieces: Iterable[bytes]) -> None:
    """Always UTF-8, whatever the locale, so that equal input gives equal bytes."""
    if sys.stdout is None:
        raise InputError("cannot write the output: it is closed")
    with writing_to("the output"):
        for piece in pieces:
            unwritten = memoryview(piece)
            while unwritten:  # a pipe that closes midway takes only part, and fails on the rest
                unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
            sys.stdout.buffer.flush()
