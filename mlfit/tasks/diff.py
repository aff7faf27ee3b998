"""`mlfit diff`: how much did the values change?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.analyses.diff import design
from mlfit.core.analyses.diff.verdicts import ONE_VALUE, Question, changes
from mlfit.core.numerics.arrays import Array, objects, quietly
from mlfit.core.results.fits import Fits
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result, counts
from mlfit.core.results.table import ResultTable
from mlfit.core.spec.option import flag
from mlfit.errors import InputError, require_option
from mlfit.options import Gate
from mlfit.pipeline.arguments import Reading, if_set, spec_options, values, without
from mlfit.pipeline.collect import report
from mlfit.pipeline.measurements import require_room
from mlfit.pipeline.parsers import texts
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.two_sides import Asked, Side, Sides, of_labels, of_two_inputs
from mlfit.reading.formats.benchmarks.measurements import CUT

_MOST_LISTED = 200
_ONE_RUN = Notice(
    "one-run",
    "with one run a side, the noise between runs cannot be seen, and may pass for a change."
    " Repeat both sides, and give a folder of runs for each, or --run COL",
)
_NO_NEW_DATA = Notice("no-new-data", "the old side has this, but the new side has no values for it")
_GONE = Notice(_NO_NEW_DATA.code, "the new side lacks this. --allow-missing lets that pass")
_NEW_GROUP = Notice("new-group", "the old side has no values for this, so it was not compared")
_NO_VALUES = Notice("no-values", "neither side has values for this, so it was not compared")
_NO_GATE = Notice(
    ONE_VALUE.code,
    "one value a side cannot be tested. Give more, or if the values are exact, gate the change"
    " itself with --require 'change<0.05'",
)


@quietly
def diff(settings: Settings, /, old: Any, new: Any = None, **given: Any) -> Report:
    """Compare `new` with `old`; or with `by`, each label in the data `old` with the baseline."""
    gate, wanted = values(Gate, given), spec_options(without(given, "baseline"))
    require_option(
        (new is None) != (gate.by is None and gate.along is None),
        "diff takes either old and new data, or one dataset and --by or --along",
    )
    for name in ("by", "baseline", "run", "quantiles", "allow_missing") if gate.along else ():
        require_option(not given.get(name), f"--along cannot go with {flag(name)}")
    require_option(
        gate.by is not None or gate.baseline is None, "--baseline names a label of --by COL"
    )
    require_option(given.get("level") is None, "diff has no --level; --alpha sets its intervals")
    question = Question(
        gate.alpha, gate.tolerance, gate.direction, wanted.get("quantiles", ()), gate.average
    )
    asked = Asked(Reading.of(given), texts(given.get("columns")), wanted.get("run"))
    if gate.along:
        from mlfit.pipeline.histories import steps_along

        results, options, notices, steps, titles = steps_along(
            old, gate.along, asked, question, settings
        )
        _refuse_cut(notices)
        options, drawn = if_set(**options, **vars(question)), []
        if settings.panels:
            from mlfit.plots.history import history_panels

            drawn = history_panels(steps, results, titles, options["along"])
        return report("diff", 1 - question.alpha, options, notices, results, drawn)
    if gate.by is None:
        sides = of_two_inputs(old, new, asked, settings)
    else:
        sides = of_labels(old, gate.by, gate.baseline, asked, settings)
    _refuse_cut(sides.notices)
    results, notices = _compared(sides, question, gate.allow_missing)
    options = {**sides.options, **if_set(**vars(question), allow_missing=gate.allow_missing)}
    panels = []
    if settings.panels:
        from mlfit.plots.changes import change_panels

        panels = change_panels(results, options)
    return report("diff", 1 - question.alpha, options, [*sides.notices, *notices], results, panels)


def _refuse_cut(notices: Sequence[Notice]) -> None:
    for each in (each for each in notices if each.code == CUT):
        raise InputError(f"{each.source}: {each.message}")


def failing_untested(found: Report) -> Report:
    """For a gate that rests on the verdicts: an untested change keeps its numbers, but fails."""
    fits = found.table.fits
    errors = fits.errors.copy()
    for about, notice in fits.warnings:
        errors[about if notice == ONE_VALUE else []] = _NO_GATE
    return replace(
        found,
        results=replace(found.table, fits=replace(fits, errors=errors)),
        warnings=[each for each in found.warnings if each.code != ONE_VALUE.code],
    )


def _compared(
    sides: Sides, question: Question, allow_missing: bool
) -> tuple[ResultTable, list[Notice]]:
    """A result for all that the old side has, but for what is allowed to be missing."""
    width, size = len(sides.columns), len(sides.columns) * len(sides.labels)
    both = [(side, _datasets(side, width)) for side in (sides.old, sides.new)]
    n_old, n_new = (side.rows.segments.counts[datasets] for side, datasets in both)
    if not n_old.any():
        raise InputError(f"the old side has no values in {', '.join(sides.columns)}")
    tested, notices = (n_old > 0) & (n_new > 0), []
    require_room((n_old + n_new)[tested].sum())
    fits = Fits.blank(size)
    if tested.any():
        old, new = (design.Side(side.rows.picked(datasets[tested])) for side, datasets in both)
        pairing = design.Pairing(old, new)
        found = changes(pairing, question, ordered="weights" not in sides.options)
        fits = Fits.joined(size, [(np.flatnonzero(tested), found)])
        notices += [_ONE_RUN] * bool(((pairing.most == 1) & ((n_old + n_new)[tested] > 2)).any())
    labels = np.tile(sides.labels, (width, 1))
    old_missing, new_missing = (side.missing[datasets] for side, datasets in both)
    missing, lost = old_missing + new_missing, (n_old > 0) & (n_new == 0)
    # What failed was not removed, and a gate that tests nothing is no gate.
    gone = lost & (new_missing == 0) & tested.any() & sides.all_ran
    allowed = gone & allow_missing
    is_named = labels.astype(bool).any(axis=1) | (not sides.group_names)
    table = ResultTable(
        fits.flagged(
            errors=[(gone & ~allowed, _GONE), (lost & ~gone, _NO_NEW_DATA)],
            warnings=[
                ((n_old == 0) & (n_new > 0), _NEW_GROUP),
                ((n_old + n_new == 0) & (missing > 0) & is_named, _NO_VALUES),
            ],
        ),
        np.full(size, "diff", object),
        objects([name] for name in sides.columns).repeat(len(sides.labels)),
        objects([()]).repeat(size),
        counts(n_old + n_new),
        counts(missing),
        {name: labels[:, at] for at, name in enumerate(sides.group_names)},
    )
    if (kept := (n_old > 0) & ~allowed).all():
        return table, notices
    if allowed.any():
        notices.append(_allowed([table.bare(at) for at in np.flatnonzero(allowed).tolist()]))
    left_out = ResultTable.joined([table], np.flatnonzero(~kept))
    return ResultTable.joined([table], np.flatnonzero(kept)), [*notices, *left_out.warnings()]


def _allowed(lacking: Sequence[Result]) -> Notice:
    names = [each.subject for each in lacking[:_MOST_LISTED]]
    names += [f"and {len(lacking) - len(names):,} more"] * (len(lacking) > len(names))
    message = f"missing from the new side, and so not compared: {'; '.join(names)}"
    return Notice("missing-group", message, is_note=True)


def _datasets(side: Side, columns: int) -> Array:
    """The dataset that stands on this side of each comparison, column by column."""
    starts = np.arange(columns) * (len(side.missing) // columns)
    return np.add.outer(starts, side.groups).ravel()
