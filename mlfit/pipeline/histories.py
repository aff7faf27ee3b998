"""`diff --along`: from the rows of builds to a result for each step."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.analyses.diff.history import Histories, Steps
from mlfit.core.analyses.diff.verdicts import Question
from mlfit.core.data.block import RUN
from mlfit.core.data.variables import MISSING, Labels
from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.results.result import Notice, counts, label_text
from mlfit.core.results.table import ResultTable
from mlfit.errors import InputError, listed, quoted, require_option
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.measurements import Measurements
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.two_sides import Asked, chosen, one_column, recorded


def steps_along(
    data: Any, along: str, asked: Asked, question: Question, settings: Settings
) -> tuple[ResultTable, dict[str, Any], list[Notice], Steps, list[str]]:
    """With the options that were found, the notices, and the steps and titles of a picture."""
    labels = Labels()
    with Input(asked.reading, data, [*asked.columns, along], several=True) as source:
        source.dataset.name_benchmarks([along])
        build = one_column(source, along, "--along")
        columns, _ = chosen(source, replace(asked, run=along), None)
        require_option(
            build not in (*source.group_by, *columns),
            f"--along takes {quoted(build.name)}, so -c and -g cannot have it too",
        )
        read = Measurements.read(source, columns, build, labels, settings)
        options = recorded(source, None) | {"along": build.name}
    groups, names = source.groups.labels(), objects(each.name for each in columns)
    rows, missing = replace(read, runs=_first_rows(read)).samples(len(groups))
    datasets = np.add.outer(np.arange(len(names)) * len(groups), source.sorted_groups).ravel()
    datasets, empty = (datasets[(rows.segments.counts[datasets] > 0) == is_] for is_ in (1, 0))
    if not len(datasets):
        raise InputError(f"there are no values in {listed(list(names))}")
    histories = Histories.of(rows.picked(datasets), question.average)
    _require_builds(histories.builds.segments.counts.max(), build.name)
    steps = Steps.of(histories, question.alpha)
    column, group = np.divmod(datasets[steps.owners], len(groups))
    firsts = objects(labels.names)[read.runs[histories.builds.context[RUN][steps.places]]]
    keys = {each.name: groups[group, at] for at, each in enumerate(source.group_by)}
    table = ResultTable(
        steps.fits(question),
        np.full(len(group), "diff", object),
        objects([each] for each in names[column]),
        objects([()]).repeat(len(group)),
        counts(histories.rows_before[steps.ends] - histories.rows_before[steps.starts]),
        counts(missing[datasets[steps.owners]]),
        keys | {build.name: np.where(steps.is_step, firsts, np.array(None))},
    )

    def title(dataset: int) -> str:
        own = map(label_text, groups[dataset % len(groups)])
        return ", ".join(own) or str(names[dataset // len(groups)])

    notices = [*source.dataset.notices, *source.notices]
    if lacking := [title(each) for each in empty if missing[each]]:
        notices.append(Notice("no-values", f"there are no values for {listed(lacking)}"))
    return table, options, notices, steps, list(map(title, datasets))


def _first_rows(read: Measurements) -> Array:
    """For each row, the first of its group and build, which puts builds in the input's order."""
    keys = read.groups.astype(np.int64) << 32 | (read.runs - MISSING)
    _, firsts, builds = np.unique(keys, return_index=True, return_inverse=True)
    return np.where(read.runs == MISSING, MISSING, firsts[builds])


def _require_builds(most: int, name: str) -> None:
    if most < 2:
        raise InputError(f"no history has two labels of {quoted(name)}, and --along needs several")
    if most > limits.BUILDS:
        raise InputError(
            f"a history is past the limit of {limits.BUILDS:,} builds; --along 'hour(COL)' or"
            " 'floor(COL/100)' pools them"
        )
