"""Pictures for `regress`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.models.regression.gaussian_noise import Regression
from mlfit.core.results.panels import Panel, Series
from mlfit.core.results.parameter_names import indexed
from mlfit.plots.common import CURVE_POINTS, Subject, padded_grid

_MOST_TARGETS = 4


def regression_panels(subject: Subject, level: float) -> Iterator[Panel]:
    model, variables = subject.model, subject.schema.x
    assert isinstance(model, Regression)
    has_curve = len(variables) == 1 and variables[0].labels is None
    rows, note = subject.for_points()
    fitted, targets = model.function(rows), subject.schema.targets
    along = Block.single((padded_grid(rows.x[0], CURVE_POINTS, 0),)) if has_curve else rows
    predictions = model.predict(along, level)
    for place, target in enumerate(targets[:_MOST_TARGETS]):
        index = [target] if len(targets) > 1 else []
        centre, lower, upper = (
            predictions[indexed(name, *index)] for name in ("predicted", "lower", "upper")
        )
        x, x_label = (
            (along.x[0], subject.schema.inputs[0]) if has_curve else (centre, f"fitted {target}")
        )
        order, observed = np.argsort(x), rows.y[place]
        label = (
            f"fit, with its {100 * level:g}% prediction band" if np.isfinite(lower).any() else "fit"
        )
        curve = Series("line", x[order], centre[order], label, 0, lower[order], upper[order])
        points = Series("points", rows.x[0] if has_curve else fitted[place], observed, "data")
        yield Panel(subject.result.subject, x_label, target, [points, curve], note=note)
        zero = Series("dashed", x[order[[0, -1]]], np.zeros(2), colour=0)
        residuals = Series("points", points.x, observed - fitted[place])
        yield Panel(
            f"Residuals of {subject.result.subject}",
            x_label,
            f"{target} − fitted",
            [residuals, zero],
            note=note,
        )
