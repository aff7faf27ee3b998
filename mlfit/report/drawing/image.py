"""Drawing panels as a PNG, SVG or PDF picture, with matplotlib."""

from __future__ import annotations

import io
import logging
import math
import textwrap
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit.core.results.panels import LINES, Field, Panel, Series
from mlfit.core.results.result import Notice
from mlfit.report.drawing.ticks import log_ticks
from mlfit.report.text import clipped, shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes and dashes differ too.
_PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
_GREY = "#555555"
_MARKERS = "os^DvPX*"
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))
_PANEL_INCHES = (5.4, 4.1)
_STYLE = {
    "text.parse_math": False,  # a $ in a label is only a dollar
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "legend.fontsize": 9,
    "legend.edgecolor": "white",
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.12,
    "svg.hashsalt": "mlfit",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MISSING_GLYPHS = Notice(
    "missing-glyphs", "the picture's font lacks some of the labels' characters"
)


def figure_bytes(panels: Sequence[Panel], kind: str) -> tuple[bytes, list[Notice]]:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it announces its font cache
    with _styled(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        stream = io.BytesIO()
        figure_of(panels).savefig(stream, format=kind, dpi=150, metadata=_UNDATED.get(kind))
    return stream.getvalue(), [_MISSING_GLYPHS] * any(
        "Glyph" in str(each.message) for each in caught
    )


def figure_of(panels: Sequence[Panel]) -> Figure:
    from mlfit.report.drawing.notebook_figure import NotebookFigure

    stacked = [panel for panel in panels if panel.stacked]
    cells = ([stacked] if stacked else []) + [[panel] for panel in panels if not panel.stacked]
    across = len(cells) if len(cells) < 4 and not stacked else 2 if len(cells) < 9 else 4
    across = min(across, len(cells))
    down = math.ceil(len(cells) / across)
    with _styled():
        scale = 1.25 if len(cells) == 1 else 1.12 if stacked else 1
        figure = NotebookFigure(
            (across * _PANEL_INCHES[0] * scale, down * _PANEL_INCHES[1] * scale),
            layout="constrained",
        )
        places = figure.subfigures(down, across, squeeze=False).flat
        for cell, place in zip(cells, places, strict=False):
            for at, axes in enumerate(place.subplots(len(cell), sharex=True, squeeze=False).flat):
                _draw(axes, cell[at], is_first=at == 0, is_last=at == len(cell) - 1)
            if note := cell[-1].note:
                place.supxlabel(textwrap.fill(shown(note), 84), fontsize=8, color=_GREY)
    return figure


def _styled() -> AbstractContextManager[None]:
    import matplotlib

    return matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def _draw(axes: Any, panel: Panel, is_first: bool, is_last: bool) -> None:
    if panel.field:
        _draw_field(axes, panel.field)
    marks = [(_draw_series(axes, each, panel), each.label) for each in panel.series]
    if panel.log_x:
        axes.set_xscale("log")
    if panel.log_y:
        axes.set_yscale("log")
        axes.set_yticks(*log_ticks(*axes.get_ylim()))
    if panel.x_marks:
        axes.set_xticks(panel.x_marks, [f"{each:.0f}" for each in panel.x_marks])
    elif panel.log_x:
        axes.set_xticks(*log_ticks(*axes.get_xlim()))
    elif not panel.x_ticks:
        low, high = axes.get_xlim()
        if max(abs(low), abs(high)) > min(1e5, 100 * (high - low)) or high - low < 0.01:
            axes.locator_params(axis="x", nbins=4)  # long labels would run together
    axes.minorticks_off()
    if panel.x_ticks:
        ticks = [clipped(each, 28) for each in panel.x_ticks]
        crowded = len(ticks) * max(map(len, ticks)) > 48
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(range(len(ticks)), ticks, **slant)
        axes.set_xlim(-0.5, len(ticks) - 0.5)
    if panel.y_ticks:
        axes.set_yticks(range(len(panel.y_ticks)), [clipped(each, 24) for each in panel.y_ticks])
    if panel.y_range:
        axes.set_ylim(panel.y_range)
    axes.set_ylabel(clipped(panel.y_label, 48))
    if is_last:
        axes.set_xlabel(clipped(panel.x_label, 60))
    if is_first:
        axes.set_title(textwrap.fill(clipped(panel.title, 96), 50))
        if named := {clipped(label, 48): mark for mark, label in marks if label}:
            # Given outright, or a label like _x would be hidden.
            axes.legend(list(named.values()), list(named))


def _draw_series(axes: Any, series: Series, panel: Panel) -> Any:
    x, y, place = series.x, series.y, series.colour or 0
    colour = _GREY if series.colour is None else _PALETTE[place % len(_PALETTE)]
    marker = _MARKERS[place % len(_MARKERS)]
    if series.lower is not None and series.upper is not None:
        if series.kind in LINES:
            axes.fill_between(x, series.lower, series.upper, color=colour, alpha=0.15, linewidth=0)
        else:
            middle, reach = (
                (series.lower + series.upper) / 2,
                np.abs(series.upper - series.lower) / 2,
            )
            bar_colour = "black" if series.kind == "bars" else colour
            style = {"capsize": 4} if series.kind in ("bars", "markers") else {"alpha": 0.5}
            bars = axes.errorbar(
                x, middle, reach, fmt="none", ecolor=bar_colour, elinewidth=1.2, **style
            )
            if series.kind == "ranges":
                return bars
    if series.kind == "rules":
        return [axes.axvline(each, color=colour, linestyle=":", linewidth=1.6) for each in x][-1]
    if series.kind == "ticks":
        return axes.scatter(x, y, 50, colour, marker="|", linewidths=1)
    if series.kind in ("above", "below"):
        arrowhead, size = "^" if series.kind == "above" else "v", 36 if len(x) < 200 else 12
        return axes.scatter(x, y, size, "none", marker=arrowhead, edgecolors=colour, linewidths=0.9)
    if series.kind == "bars":
        width = 0.7 if panel.x_ticks else x[1] - x[0] if len(x) > 1 else 1 / (y[0] or 1)
        return axes.bar(
            x,
            y,
            width,
            color=colour,
            alpha=0.7 if panel.x_ticks else 0.28,
            edgecolor="white",
            linewidth=0.5,
        )
    if series.kind == "points":
        size, alpha = (20, 0.75) if len(x) < 500 else (7, 0.4)
        return axes.scatter(x, y, size, colour, marker=marker, alpha=alpha, linewidths=0)
    if series.kind == "markers":
        return axes.scatter(x, y, 36, colour, marker=marker, zorder=3)
    dashes = "--" if series.kind == "dashed" else _DASHES[place % len(_DASHES)]
    return axes.plot(
        x, y, color=colour, linestyle=dashes, linewidth=2 if series.kind == "line" else 1.2
    )[0]


def _draw_field(axes: Any, field: Field) -> None:
    from matplotlib.colors import ListedColormap

    if field.kind == "regions":
        extent = (field.x[0], field.x[-1], field.y[0], field.y[-1])
        colours = {"cmap": ListedColormap(_PALETTE), "vmin": -0.5, "vmax": len(_PALETTE) - 0.5}
        axes.imshow(
            field.values,
            extent=extent,
            origin="lower",
            aspect="auto",
            alpha=0.16,
            interpolation="nearest",
            **colours,
        )
        return
    image = axes.imshow(field.values, cmap="Blues", vmin=0, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label=field.label)
    if len(field.x) <= 12:
        dark = np.nanmax(field.values) * 0.6
        for (row, column), value in np.ndenumerate(field.values):
            text = (
                "NA"
                if np.isnan(value)
                else f"{value:.0f}"
                if value == round(value)
                else f"{value:.2f}"
            )
            axes.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                color="white" if value > dark else "black",
            )
