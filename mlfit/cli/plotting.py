"""`--plot`: checking it before any data is read, and drawing it after."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec

from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.panels import Panel
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, extra
from mlfit.report.pages.terminal import Terminal

_KINDS = ("png", "svg", "pdf")


def require_drawable(plot: str | None) -> None:
    if plot is None or plot == "-":
        return
    if _kind(plot) not in _KINDS:
        raise UsageError(
            f"--plot {plot}: the name must end in .png, .svg or .pdf, or be - for the terminal"
        )
    if find_spec("matplotlib") is None:
        raise InputError(
            f"--plot {plot} needs matplotlib, which is in {extra('plot')}."
            " --plot - works without it"
        )


@quietly
def drawn(panels: Sequence[Panel], plot: str, terminal: Terminal) -> tuple[bytes, list[Notice]]:
    if not panels:
        return b"", []
    if plot == "-":
        from mlfit.report.drawing.terminal import charts_text

        return charts_text(panels, terminal).encode(), []
    from mlfit.report.drawing.image import figure_bytes

    return figure_bytes(panels, _kind(plot))


def _kind(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()
