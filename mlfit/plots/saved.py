"""What can be drawn of a model without its rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.models.distribution import Distribution
from mlfit.core.results.panels import Panel
from mlfit.pipeline.saved_models import Saved
from mlfit.plots.common import first_few
from mlfit.plots.distributions import density_curve
from mlfit.plots.seen_rows import bounded


def saved_panels(saved: Saved) -> list[Panel]:
    """The density of each fitted distribution of one column."""
    found = [
        (member.results[key], model)
        for member in saved.members
        for key, model in member.models(member.schema()).items()
        if isinstance(model, Distribution)
    ]

    def draw(at: int) -> list[Panel]:
        result, model = found[at]
        low, high = bounded(model).quantile(np.array([0.002, 0.998]))
        curve = replace(density_curve(model, low, high), label=result.model, colour=0)
        return [Panel(result.subject, result.columns[0], "density", [curve])]

    return first_few(range(len(found)), len(found), draw)
