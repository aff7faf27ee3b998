"""`go test -json`, whose events hold the usual text in pieces."""

from __future__ import annotations

import json
from collections.abc import Iterable

from mlfit.errors import InputError
from mlfit.reading.text.lines import Span


def printed(spans: Iterable[Span]) -> list[Span]:
    """Each package's text in turn, as lines that are numbered by the event that ended them."""
    lines: dict[str, list[Span]] = {}
    begun: dict[str, str] = {}
    number = 0
    for span in spans:
        for number, line in enumerate(span.data.split(b"\n")[:-1], span.line):
            try:  # build errors may come as plain text
                event = json.loads(line) if line[:1] == b"{" else {"Output": line.decode() + "\n"}
                package = event.get("Package", "")
                *whole, begun[package] = (begun.get(package, "") + event.get("Output", "")).split(
                    "\n"
                )
            except (ValueError, TypeError, RecursionError):
                raise InputError(f"line {number}: this event is cut short or damaged") from None
            lines.setdefault(package, []).extend(_line(each, number) for each in whole)
    rest = [_line(each, number) for each in begun.values() if each]
    return [*(each for own in lines.values() for each in own), *rest]


def _line(text: str, number: int) -> Span:
    return Span(text.encode(errors="replace") + b"\n", number, 1)
