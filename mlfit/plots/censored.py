"""Fits to ranges, drawn over the Kaplan–Meier or Turnbull curve, as no histogram holds them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.numerics.arrays import appended
from mlfit.core.results.panels import Panel, Series
from mlfit.plots.common import CURVE_POINTS, Subject, averaged, spans_decades, with_note
from mlfit.plots.seen_rows import SeenRows

_MOST_MARKED = 200


def censored_panel(
    subject: Subject, fits: Sequence[tuple[str, SeenRows]], among: SeenRows | None = None
) -> Panel:
    """Lifetimes are drawn as survival, and other ranges as the share at or below.

    The rows may be drawn `among` others, which then settle that and the axis.
    """
    seen, name = fits[0][1], (subject.schema.y or subject.schema.x)[0].name
    every = among or seen
    curve, survivors = seen.curve(), (seen.low != seen.high) & (seen.high == np.inf)
    is_survival = bool(((every.high == np.inf) | (every.low == every.high)).all())
    ends = np.r_[every.low, every.high, curve.floor]
    ends = ends[np.isfinite(ends) & (ends >= curve.floor)]
    is_wide = spans_decades(ends, 2.5)
    least, most, support = ends.min(), ends.max(), seen.fitted.family.support
    if not is_wide:
        least = max(least - (most - least) / 10, support.low, curve.floor)
    x = (np.geomspace if is_wide else np.linspace)(least, most, CURVE_POINTS)
    # Across an interval that holds mass the curve is unknown, and is drawn straight.
    corners = np.column_stack([curve.low, curve.high]).ravel()
    shares = np.column_stack([curve.cumulative - curve.masses, curve.cumulative]).ravel()
    corners, shares = np.r_[least, corners, most], np.r_[0, shares, 1]
    first, last = int(np.isinf(corners[1])), len(corners) - int(np.isinf(corners[-2]))
    known = np.isfinite(corners)
    known[:first], known[last:] = False, False
    corners, shares = corners[known], shares[known]
    series = [Series("steps", corners, 1 - shares if is_survival else shares, curve.method)]
    marked = np.unique(seen.low[survivors & (seen.low >= least)])
    if is_survival and len(marked) <= _MOST_MARKED:
        passed = appended(0, curve.cumulative)[np.searchsorted(curve.high, marked, "right")]
        series.append(Series("ticks", marked, 1 - passed, "censored"))
    for colour, (label, each) in enumerate(fits):
        fitted = each.fitted.widest(curve.floor)
        below = averaged(fitted, each.weights, lambda own: np.exp(own.log_tails(x)[0]))
        series.append(Series("line", x, 1 - below if is_survival else below, label, colour))
    panel = Panel(
        subject.result.subject,
        name,
        "share surviving" if is_survival else "share at or below",
        series,
        log_x=is_wide,
        note=subject.note,
    )
    given = f"Given that {name} is at least {curve.floor:g}"
    return with_note(panel, given * bool(curve.floor > support.low))
