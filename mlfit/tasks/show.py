"""`mlfit show`: a saved model, as the command that made it reported it."""

from __future__ import annotations

from mlfit.core.results.report import Report
from mlfit.pipeline.saved_models import ModelSource, Saved


def show(model: ModelSource) -> Report:
    return Saved.load(model).report
