"""Pictures for `classify`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.models.discriminant import BayesRule
from mlfit.core.models.posterior import Posterior
from mlfit.core.results.panels import PALETTE_SIZE, Field, Panel, Series
from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.result import as_float
from mlfit.plots.common import (
    CURVE_POINTS,
    Subject,
    heaviest,
    histogram,
    histogram_edges,
    padded_grid,
)

_REGION_POINTS = 400


def classification_panels(subject: Subject) -> Iterator[Panel]:
    model, variables = subject.model, subject.schema.x
    assert isinstance(model, Posterior)
    numeric = all(variable.labels is None for variable in variables)
    if not numeric or len(variables) > 2 or len(model.classes.names) > PALETTE_SIZE:
        yield _confusion(subject, model)
    elif len(variables) == 2:
        yield _regions(subject, model)
    else:
        yield from _one_input(subject, model)


def _one_input(subject: Subject, model: Posterior) -> Iterator[Panel]:
    rows, name, classes = subject.rows, subject.schema.inputs[0], model.classes
    edges, truth = histogram_edges(rows), classes.truth(rows)
    x = np.linspace(edges[0], edges[-1], CURVE_POINTS)
    grid, has_densities = Block.single((x,)), isinstance(model, BayesRule)
    series = [
        histogram(rows.where(truth == at), edges, rows.n[0], "" if has_densities else label, at)
        for at, label in enumerate(classes.names)
    ]
    if has_densities:
        series += [
            Series("line", x, np.exp(each), classes.names[at], at)
            for at, each in enumerate(model.scores_of(grid))
        ]
    yield Panel(
        f"Class densities of {subject.result.subject}",
        name,
        "density × prior",
        series,
        note=subject.note,
    )
    curves = [
        Series("line", x, np.exp(each), classes.names[at], at)
        for at, each in enumerate(model.log_posteriors(grid))
    ]
    yield Panel(f"Posteriors of {subject.result.subject}", name, "probability of the class", curves)


def _regions(subject: Subject, model: Posterior) -> Panel:
    rows, note = subject.for_points()
    x, y = (padded_grid(column, _REGION_POINTS) for column in rows.x)
    grid = Block.single(tuple(each.ravel() for each in np.meshgrid(x, y)))
    field = Field("regions", x, y, model.scores_of(grid).argmax(axis=0).reshape(len(y), len(x)))
    truth = model.classes.truth(rows)
    series = [
        Series("points", rows.x[0][truth == at], rows.x[1][truth == at], name, at)
        for at, name in enumerate(model.classes.names)
    ]
    x_label, y_label = subject.schema.inputs
    return Panel(
        f"Decision regions of {subject.result.subject}", x_label, y_label, series, field, note=note
    )


def _confusion(subject: Subject, model: Posterior) -> Panel:
    names, statistics = model.classes.names, subject.result.statistics
    counts = np.array(
        [[as_float(statistics[indexed("confusion", a, b)]) for b in names] for a in names]
    )
    kept, note = heaviest(counts.sum(axis=1))
    places, ticks = np.arange(len(kept)), [names[at] for at in kept.tolist()]
    field = Field("shades", places, places, counts[np.ix_(kept, kept)], "rows")
    title = f"{subject.result.subject}: accuracy {as_float(statistics['accuracy']):.1%}"
    return Panel(
        title, "predicted class", "true class", field=field, x_ticks=ticks, y_ticks=ticks, note=note
    )
