"""Regular expressions on cells, by Arrow's RE2, whose time is linear in the text."""

from __future__ import annotations

from contextlib import suppress

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array
from mlfit.errors import UsageError, quoted


class Pattern:
    def __init__(self, text: str, place: str) -> None:
        """`place` is where it was typed."""
        self._text, self._whole, self._part = text, rf"\A(?s:.*?)({text})(?s:.*)", r"\1"
        trial = arrow.from_strings(["a"])
        try:
            self.parts(trial)
        except ValueError as error:
            fault = str(error).removeprefix("Invalid regular expression: ")
            raise UsageError(
                f"{place}: {quoted(text)} is no regular expression in RE2's syntax, which has no"
                f" look-around or back-reference: {quoted(fault)}"
            ) from None
        with suppress(ValueError):  # unless it has no group
            arrow.compute().replace_substring_regex(trial, self._whole, r"\2")
            self._part = r"\2"

    def matches(self, cells: Arrow) -> Array:
        return arrow.to_mask(arrow.compute().match_substring_regex(cells, self._text))

    def parts(self, cells: Arrow) -> Arrow:
        """The first group, or else the match; empty where there is none."""
        compute, matches = arrow.compute(), arrow.from_mask(self.matches(cells))
        found = compute.replace_substring_regex(cells, self._whole, self._part)
        return compute.if_else(matches, found, arrow.blanks(1)[0])
