"""Which panels each `--view` gives a fit, and the fits for which a view has no meaning."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain

from mlfit.core.models.dependent.fitted import Fitted
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.one_column import OneColumn
from mlfit.core.results.panels import Panel
from mlfit.core.results.table import ResultTable
from mlfit.errors import UsageError
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.outcome import Outcome
from mlfit.plots.classification import classification_panels
from mlfit.plots.common import Subject, first_few, subjects
from mlfit.plots.dependent import dependent_panels
from mlfit.plots.distributions import densities_panel, fit_panels
from mlfit.plots.likelihood import LikelihoodPanels
from mlfit.plots.quantiles import quantile_panels
from mlfit.plots.regression import regression_panels

_BEST_FEW = 3

Draw = Callable[[Subject], Iterable[Panel]]


def view_panels(
    view: str,
    command: str,
    source: Input,
    outcomes: Sequence[Outcome],
    tables: Sequence[ResultTable],
) -> list[Panel]:
    """Columns for which the view has no meaning are passed over, if it has one for others."""
    faults = [_fault(view, command, each.job.estimators[0]) for each in outcomes]
    if all(faults):
        raise UsageError(f"--view {view} {faults[0]}")
    kept = [at for at, fault in enumerate(faults) if not fault]
    every = chain.from_iterable(subjects(source, outcomes[at], tables[at]) for at in kept)
    draw = _drawer(view, command, source.reading.level)
    panels = first_few(every, sum(len(tables[at]) for at in kept), draw)
    if not panels and any(each.fits.fitted.any() for each in tables):
        raise UsageError(
            f"--view {view} has nothing to draw, as "
            + ("no parameter is free or " if view == "likelihood" else "")
            + "the fit has no spread; --view fit shows the data"
        )
    return panels


def ranking_panels(
    view: str, level: float, rankings: Iterable[Sequence[Subject]], total: int
) -> list[Panel]:
    """Each ranking has the fits to one dataset, best first."""
    each = _drawer(view, "fit", level)

    def draw(ranked: Sequence[Subject]) -> Iterable[Panel]:
        if view == "fit":
            return [densities_panel(ranked[:_BEST_FEW])]
        return chain.from_iterable(map(each, ranked[: _BEST_FEW if view == "qq" else 1]))

    return first_few(filter(None, rankings), total, draw)


def _drawer(view: str, command: str, level: float) -> Draw:
    if view == "likelihood":
        return LikelihoodPanels(level)
    if view == "qq":
        return partial(quantile_panels, level=level)

    def draw(subject: Subject) -> Iterable[Panel]:
        if isinstance(subject.model, Fitted):
            return dependent_panels(subject, subject.model, level)
        if command == "regress":
            return regression_panels(subject, level)
        return (fit_panels if command == "fit" else classification_panels)(subject)

    return draw


def _fault(view: str, command: str, estimator: Estimator) -> str | None:
    name = estimator.name
    if estimator.spec.model.is_dependent:
        return "cannot go with --random or --serial" if view == "likelihood" else None
    if view == "qq" and not (isinstance(estimator, OneColumn) or command == "regress"):
        return f"is for one column of numbers or a regression, which a {name} fit is not"
    if view != "likelihood":
        return None
    if (penalty := estimator.spec.model.penalty) not in (None, "--prior"):
        return f"has no meaning under {penalty}, whose estimates are not the maximum"
    culprit = estimator.lacks().get("objective") if not estimator.sequential else None
    return culprit and f"cannot go with {culprit}"
