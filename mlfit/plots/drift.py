"""The picture for `check`: baseline against new, with intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.analyses.check.verdicts import Comparison
from mlfit.core.results.panels import Panel, Series
from mlfit.core.results.parameter_names import split_name
from mlfit.core.results.result import Entry, Result, as_float, label_text
from mlfit.plots.common import MOST_CATEGORIES, MOST_SUBJECTS, with_note
from mlfit.records import dataclass

_UNSEEN: Entry = {"estimate": 0.0, "lower": None, "upper": None}


@dataclass(frozen=True)
class _Tested:
    tick: str
    drifted: bool
    sides: tuple[Entry, Entry]


def check_panels(
    comparisons: Sequence[Comparison], results: Sequence[Result], level: float
) -> list[Panel]:
    """A panel for each column and kind of parameter. What drifted comes first."""
    kinds: dict[tuple[str, str], list[_Tested]] = {}
    for comparison, result in zip(comparisons, results, strict=True):
        group = list(map(label_text, result.group.values()))
        for name, entry in result.parameters.items():
            stem, indices = split_name(name)
            before, after = (
                each.parameters.get(name, _UNSEEN) for each in (comparison.baseline, comparison.new)
            )
            tested = _Tested(", ".join([*group, *indices]), entry["drifted"], (before, after))
            kinds.setdefault((replace(result, group={}).subject, stem), []).append(tested)
    ordered = sorted(kinds, key=lambda kind: not any(each.drifted for each in kinds[kind]))
    axis = ", ".join(results[0].group)
    panels = [_panel(*kind, kinds[kind], axis, level) for kind in ordered[:MOST_SUBJECTS]]
    if ordered[MOST_SUBJECTS:]:
        panels[-1] = with_note(
            panels[-1], f"{len(ordered) - MOST_SUBJECTS:,} more panels are left out"
        )
    return panels


def _panel(subject: str, stem: str, every: list[_Tested], axis: str, level: float) -> Panel:
    shown = sorted(every, key=lambda each: not each.drifted)[:MOST_CATEGORIES]
    alone = len(shown) == 1 and not shown[0].tick
    series = []
    for side, label in enumerate(("baseline", "new")):
        estimate, lower, upper = (
            np.array([as_float(each.sides[side][field]) for each in shown])
            for field in ("estimate", "lower", "upper")
        )
        x = np.array([side]) if alone else np.arange(len(shown)) + 0.3 * side - 0.15
        series.append(Series("markers", x, estimate, "" if alone else label, side, lower, upper))
    ticks = (
        ["baseline", "new"]
        if alone
        else [each.tick + " (drifted)" * each.drifted for each in shown]
    )
    verdict = "drifted" if shown[0].drifted else "no drift"
    note = f"{len(shown)} of {len(every):,} are drawn" if len(shown) < len(every) else ""
    x_label = "data" if alone else axis or subject
    return Panel(
        f"{stem} of {subject}: {verdict}",
        x_label,
        f"{stem}, with its {100 * level:g}% interval",
        series,
        x_ticks=ticks,
        note=note,
    )
