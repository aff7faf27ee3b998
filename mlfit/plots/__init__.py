"""The series behind each command's picture. The report draws them, and computes nothing."""

from __future__ import annotations

from collections.abc import Sequence

from mlfit.core.results.panels import Panel
from mlfit.core.results.table import ResultTable
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.outcome import Outcome
from mlfit.pipeline.run_settings import Settings


def panels_of(
    settings: Settings,
    command: str,
    source: Input,
    outcomes: Sequence[Outcome],
    tables: Sequence[ResultTable],
) -> list[Panel]:
    """The pictures know every kind of model, so they are imported only when one is asked for."""
    if not settings.panels:
        return []
    from mlfit.plots.views import view_panels

    return view_panels(settings.view, command, source, outcomes, tables)
