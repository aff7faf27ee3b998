"""The values at a path, including those of labels that a model has but its rows never had."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import Array, objects, quietly
from mlfit.core.results.parameter_names import indexed, split_name
from mlfit.core.results.report import Report
from mlfit.core.results.result import ABSENT, Notice, numbers
from mlfit.core.results.select import Path
from mlfit.errors import quoted
from mlfit.reading.cells.label_values import index_values, label_value

_UNTESTED = {"baseline": 0.0, "estimate": 0.0, "change": None, "p_value": None, "drifted": False}
_UNTESTED |= {"change_lower": None, "change_upper": None}


def look_up(path: Path, report: Report) -> tuple[Array, list[Notice]]:
    """The value in each result, `ABSENT` where it has none, and any warnings."""
    table, found, warnings = report.table, path.values(report.table), []
    for spelling in _other_spellings(path, report) if (found == ABSENT).any() else ():
        found = np.where(found == ABSENT, spelling.values(table), found)
    is_of_fits = report.command not in ("simulate", "diff") and "winners" not in report.options
    if len(path.indices) == 1 and is_of_fits:
        unlisted = table.fits.fitted & (found == ABSENT)
        unlisted &= table.fits.found(path.stem, path.indices) == ABSENT
        for model in set(table.model[unlisted]):
            own = unlisted & (table.model == model)
            found[own] = _unseen(path, report, model, table.n[own].astype(float))
        is_nowhere = (unlisted == table.fits.fitted).all()  # so it may be misspelt
        if is_nowhere and len(unseen := np.flatnonzero(unlisted & (found != ABSENT))):
            more = f" and {len(unseen) - 1:,} more" * (len(unseen) > 1)
            message = (
                f"{table.bare(unseen[0]).subject}{more}: the label {quoted(path.indices[0])} never"
                f" occurs, so {indexed(path.stem, *path.indices)} is 0"
            )
            warnings.append(Notice("unseen-label", message))
    path.require_found(found, report)
    return found, warnings


def _other_spellings(path: Path, report: Report) -> Iterator[Path]:
    """The paths in the results that differ only in how they spell a boolean or a timestamp."""
    if not any(label_value(index.rpartition("=")[2]) for index in path.indices):
        return
    wanted, fits = index_values(path.indices), report.table.fits
    for entries in (*fits.parameters, *fits.statistics):
        for name in replace(entries.names, codes=np.unique(entries.names.codes)):
            stem, indices = split_name(name)
            if stem == path.stem and index_values(indices) == wanted:
                yield replace(path, indices=indices)


@quietly
def _unseen(path: Path, report: Report, model: str, n: Array) -> Any:
    from mlfit.core.models.categorical import Categorical

    estimator, field = build(model, report.options), path.field or "estimate"
    if not (isinstance(estimator, Categorical) and path.stem == "p"):
        return ABSENT
    if report.command == "check":
        return _UNTESTED.get(field, ABSENT)
    fields = estimator.unseen(n, report.level)
    return objects(numbers(fields[field])) if field in fields else ABSENT
