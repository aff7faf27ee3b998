"""The picture for `diff --along`: each history, with its level between the steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.analyses.diff.history import Steps
from mlfit.core.numerics.arrays import appended
from mlfit.core.results.changes import Changes
from mlfit.core.results.panels import Panel, Series
from mlfit.core.results.table import ResultTable

_MOST_HISTORIES, _MOST_NAMED, _MOST_POINTS = 12, 6, 3_000


def history_panels(
    steps: Steps, table: ResultTable, titles: Sequence[str], along: str
) -> list[Panel]:
    """`table` has a result for each of `steps`. Histories that have a step come first."""
    changes, builds = Changes.of(table, {}), steps.histories.builds
    ranked = dict.fromkeys(steps.owners[np.argsort(~steps.is_step, kind="stable")].tolist())
    panels = []
    for owner in list(ranked)[:_MOST_HISTORIES]:
        span, own = (
            builds.segments.span(owner),
            np.flatnonzero(steps.is_step & (steps.owners == owner)),
        )
        values, places = builds.x[0][span], steps.places[own] - span.start + 0.5
        shown = np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).astype(int))
        levels = appended(changes.old[own], changes.new[own[-1]]) if len(own) else np.median(values)
        edges = np.concatenate([[1], places.repeat(2), [len(values)]])
        series = [
            Series("points", shown + 1.0, values[shown]),
            Series("line", edges, np.repeat(levels, 2), "", 0),
        ]
        for at, (step, place) in enumerate(zip(own, places, strict=True)):
            label = f"{table.groups[along][step]}: {100 * changes.change[step]:+.3g}%"
            named = (label, at + 1) if at < _MOST_NAMED else ("", None)
            series.append(Series("rules", np.array([place]), values[:1], *named))
        note = "No step was found." * (not len(own))
        note += f" {len(shown):,} of its builds are drawn." * (len(shown) < len(values))
        column = table.columns[np.flatnonzero(steps.owners == owner)[0]][0]
        panels.append(
            Panel(titles[owner], f"builds, in the order of {along}", column, series, note=note)
        )
    if len(ranked) > len(panels):
        note = f"{panels[-1].note} {len(panels)} of {len(ranked):,} histories are drawn."
        panels[-1] = replace(panels[-1], note=note.strip())
    return panels
