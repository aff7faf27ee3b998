"""The picture for `diff`: each change and its interval, against the tolerance."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import appended
from mlfit.core.results.changes import Changes
from mlfit.core.results.panels import Panel, Spans
from mlfit.core.results.table import ResultTable

_MOST_ROWS = 24
_COLOURS = {"higher": 1, "lower": 0, "same": 2, "unclear": None}
_MARGIN = 0.06


def change_panels(table: ResultTable, options: Mapping[str, Any]) -> list[Panel]:
    every = Changes.of(table, options).worst_first(options["direction"])
    if not len(shown := every[:_MOST_ROWS]):
        return []
    middle, lower, upper = 100 * np.array([shown.change, shown.lower, shown.upper])
    tolerance, is_tested = 100 * options.get("tolerance", 0.0), ~np.isnan(shown.p_value)
    # One absurd interval must not squeeze all the others: it runs off the edge instead.
    reaches = np.abs([lower - middle, upper - middle])
    usual = np.median(reaches[np.isfinite(reaches)]) if np.isfinite(reaches).any() else 0.0
    seen = np.concatenate(
        [middle, *np.clip([lower, upper], middle - 4 * usual, middle + 4 * usual)]
    )
    seen = appended(seen[np.isfinite(seen)], [-tolerance, tolerance])
    margin = _MARGIN * np.ptp(seen) or 1.0
    titles, keys = shown.labels(table)
    spans = Spans(
        middle,
        np.where(is_tested & np.isnan(lower), -np.inf, lower),
        np.where(is_tested & np.isnan(upper), np.inf, upper),
        (shown.verdict + np.where(shown.average == "mean", " (mean)", "").astype(object)).tolist(),
        [_COLOURS[each] for each in shown.verdict],
        tolerance,
        (seen.min() - margin, seen.max() + margin),
    )
    notes = [f"The band is the tolerance, ±{tolerance:g}%."] * bool(tolerance)
    notes += [f"The worst {len(shown)} of {len(every):,} are drawn."] * (len(shown) < len(every))
    notes += ["A change from 0 has no size to draw."] * bool(np.isnan(middle).any())
    columns = {each[0] for each in table.columns}
    return [
        Panel(
            "Change"
            + f" in {min(columns)}" * (len(columns) == 1 and not min(columns).isdigit())
            + (f" against {options['baseline']}" if "by" in options else ""),
            f"new against old; the intervals hold together at {100 * (1 - options['alpha']):g}%",
            ", ".join(titles),
            spans=spans,
            y_ticks=list(map(", ".join, zip(*keys, strict=True))),
            note=" ".join(notes),
        )
    ]
