"""`--view likelihood`: each parameter's profile, with its maximum, cut-off and interval."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from mlfit.core.inference.closed_profiles import closed_curve, closed_law
from mlfit.core.inference.infer import quantities_of
from mlfit.core.inference.profile_curve import DEPTH, ProfileCurve, profile_curve
from mlfit.core.models.estimator import Batch
from mlfit.core.results.panels import Panel, Series, is_one_value
from mlfit.core.results.result import as_float
from mlfit.errors import listed
from mlfit.plots.common import Subject, with_note

_MOST_PARAMETERS = 12

Tracers = dict[str, Callable[[], ProfileCurve | None]]


class LikelihoodPanels:
    """Groups are fitted as a batch, so the search around one serves the others too."""

    def __init__(self, level: float) -> None:
        self._level = level
        self._solutions: dict[tuple[int, str], list[Batch]] = {}

    def __call__(self, subject: Subject) -> list[Panel]:
        tracers, derived = self._tracers(subject), subject.estimator.spec.asked.derived
        # What the user derived is what they most want to see.
        wanted = sorted(tracers, key=lambda name: name not in derived)[:_MOST_PARAMETERS]
        curves = {name: trace() for name, trace in tracers.items() if name in wanted}
        panels = [self._panel(subject, name, each) for name, each in curves.items() if each]
        if panels and (lost := [name for name, each in curves.items() if not each]):
            panels[-1] = with_note(panels[-1], f"No profile can be traced for {listed(lost)}")
        if panels and len(tracers) > len(wanted):
            note = f"Only {len(wanted)} of {len(tracers):,} parameters are drawn"
            panels[-1] = with_note(panels[-1], note)
        return panels

    def _tracers(self, subject: Subject) -> Tracers:
        estimator, key = subject.estimator, (id(subject.summary), subject.estimator.name)
        if key not in self._solutions:
            batches = estimator.solutions(subject.summary, subject.schema)
            self._solutions[key] = [(datasets, cache(solve)) for datasets, solve in batches]
        datasets, solve = next(each for each in self._solutions[key] if subject.dataset in each[0])
        place, is_adjusted = (
            int((datasets == subject.dataset).argmax()),
            estimator.spec.asked.method != "profile",
        )
        solution = solve()
        if solution.owners is not None:
            solution, place = solution.of_dataset(place), 0
        derived = quantities_of(solution, estimator.spec.asked.changed(quantiles=()))

        def trace(name: str) -> ProfileCurve | None:
            if law := closed_law(solution, place, name):
                return closed_curve(law, self._level, is_adjusted)
            return profile_curve(solution, derived, place, name, self._level, is_adjusted)

        entries = subject.result.parameters.items()
        names = (
            name for name, entry in entries if name not in estimator.fixed and entry.get("count", 1)
        )
        return {name: partial(trace, name) for name in names}

    def _panel(self, subject: Subject, name: str, curve: ProfileCurve) -> Panel:
        result, entry = subject.result, subject.result.parameters[name]
        has_prior, estimate = bool(subject.estimator.spec.model.penalty), result.estimate(name)
        top = 0.0 if has_prior else as_float(result.statistics["log_likelihood"])
        depth, x, measure = DEPTH * curve.cutoff, curve.values, "profile log-likelihood"
        if is_one_value(top - depth / 100, top):
            top, measure = 0.0, "log-likelihood, from its maximum"
        heights = top - np.minimum(curve.falls, 3 * depth)
        ends = np.array([as_float(entry.get(each)) for each in ("lower", "upper")])
        finite, series = ends[np.isfinite(ends)], []
        span = np.array([finite.min(initial=x[0]), finite.max(initial=x[-1])])
        if not has_prior:
            cutoff = np.full(2, top - curve.cutoff)
            series.append(Series("dashed", span, cutoff, f"cut-off, {curve.cutoff:.3g} below"))
        if len(finite):
            shown = (_brief(each, np.ptp(span)) if np.isfinite(each) else "open" for each in ends)
            label = f"{100 * self._level:g}% {entry['interval']}: {' to '.join(shown)}"
            series.append(Series("rules", finite, np.full(len(finite), top), label, 2))
        peak = f"{'mode' if has_prior else 'maximum'} at {_brief(estimate, np.ptp(span))}"
        series += [
            Series("line", x, heights, colour=0),
            Series("markers", np.array([estimate]), np.array([top]), peak, 1),
        ]
        is_read_off = not len(finite) or entry["interval"] in ("profile", "adjusted")
        crosses = is_read_off or np.allclose(
            np.interp(finite[finite != estimate], x, curve.falls), curve.cutoff, 0.02
        )
        return Panel(
            f"{name}: {result.model} fit of {result.subject}",
            name,
            "log posterior, from its mode" if has_prior else measure,
            series,
            log_x=bool(0 < 50 * span[0] < span[1] and estimate < min(span[1] / 6, 1e3 * span[0])),
            y_range=(top - depth, max(top, heights.max()) + depth / 20),
            note="" if crosses else f"The {entry['interval']} interval does not use the cut-off",
        )


def _brief(value: float, span: float) -> str:
    """With the digits that tell it from its neighbours on the axis."""
    digits = np.nan_to_num(np.ceil(np.log10(abs(value) / span)) + 3, neginf=0)
    return f"{value:.{int(np.clip(digits, 4 + (1e4 <= abs(value) < 1e6) * 2, 15))}g}"
