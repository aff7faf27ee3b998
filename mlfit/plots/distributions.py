"""Pictures for `fit` and `compare`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.bounded import Bounded
from mlfit.core.models.categorical import Shares
from mlfit.core.models.distribution import Conditional, Distribution
from mlfit.core.models.markov import Chain
from mlfit.core.models.multivariate import Joint
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import Field, Panel, Series
from mlfit.core.results.result import as_float
from mlfit.plots.censored import censored_panel
from mlfit.plots.common import (
    CURVE_POINTS,
    Subject,
    averaged,
    beyond,
    heaviest,
    histogram,
    histogram_edges,
    with_note,
)
from mlfit.plots.quantiles import quantile_panels
from mlfit.plots.seen_rows import SeenRows, bounded

_MOST_PAIRS = 6


def fit_panels(subject: Subject) -> Iterator[Panel]:
    match subject.model:
        case Shares() as shares:
            yield _bars(subject, shares)
        case Chain() as chain:
            yield _heat_map(subject, chain)
        case Joint() as joint:
            yield from _pairs(subject, joint)
        case _:
            yield densities_panel([subject])
            yield from quantile_panels(subject)


def densities_panel(ranked: Sequence[Subject]) -> Panel:
    """One histogram under the densities of one or more fits to it."""
    first = ranked[0]
    fits = [
        (_label(each), SeenRows.of(each.model, each.rows))
        for each in ranked
        if isinstance(each.model, Distribution | Conditional)
    ]
    if fits and not fits[0][1].is_exact:
        return censored_panel(first, fits)
    edges = histogram_edges(first.rows)
    series = [histogram(first.rows, edges, first.rows.n[0])]
    if fits and not fits[0][1].fitted.family.support.discrete:
        window = fits[0][1].fitted.widest()
        # A bin that a bound cuts is as tall as the density in the part that could be seen.
        shares = np.diff(np.clip(edges, window.floor, window.ceiling)) / np.diff(edges)
        series = [replace(series[0], y=series[0].y / np.maximum(shares, 0.1))]
    for colour, (label, seen) in enumerate(fits):
        series.append(
            replace(
                _mean_density(seen.fitted, seen.weights, edges[0], edges[-1]),
                label=label,
                colour=colour,
            )
        )
    # A density may be infinite at the edge of its support.
    is_finite = series[-1].kind == "markers"
    top = 1.05 * min(
        max(each.y.max() for each in series), 1 if is_finite else 2 * series[0].y.max()
    )
    panel = Panel(
        first.result.subject,
        first.schema.x[0].name,
        "density",
        series,
        note=first.note,
        y_range=(0, top),
    )
    return with_note(panel, beyond(first.rows, edges))


def density_curve(model: Distribution, low: float, high: float) -> Series:
    return _mean_density(bounded(model), np.ones(1), low, high)


def _mean_density(fitted: Bounded, weights: Array, low: float, high: float) -> Series:
    low, high = max(low, np.min(fitted.floor)), min(high, np.max(fitted.ceiling))
    x = np.linspace(low, high, CURVE_POINTS)
    if fitted.family.support.discrete:
        x = np.unique(np.clip(np.rint(x), np.ceil(low), np.floor(high)))
    few_counts = len(x) < CURVE_POINTS // 5
    heights = averaged(fitted, weights, lambda own: own.density(x))
    return Series("markers" if few_counts else "line", x, heights)


def _label(subject: Subject) -> str:
    delta = subject.result.statistics.get("delta_aic")
    label = subject.result.model + (f" (ΔAIC {as_float(delta):.1f})" if delta else "")
    return label + ", averaged over the rows" * isinstance(subject.model, Conditional)


def _bars(subject: Subject, model: Shares) -> Panel:
    kept, note = heaviest(model.shares)
    entries = list(subject.result.parameters.values())
    lower, upper = (
        np.array([as_float(entries[at][end]) for at in kept]) for end in ("lower", "upper")
    )
    bars = Series(
        "bars", np.arange(len(kept)), model.shares[kept], colour=0, lower=lower, upper=upper
    )
    variable = subject.schema.x[0]
    measure = "probability, with its interval" if np.isfinite(lower).any() else "probability"
    return Panel(
        subject.result.subject,
        variable.name,
        measure,
        [bars],
        x_ticks=variable.dictionary.named(model.codes[kept]),
        note=note,
    )


def _heat_map(subject: Subject, chain: Chain) -> Panel:
    kept, note = heaviest(chain.frequencies)
    names, places = subject.schema.x[0].dictionary.named(chain.codes[kept]), np.arange(len(kept))
    field = Field("shades", places, places, chain.table[np.ix_(kept, kept)], "probability")
    return Panel(
        f"Transitions of {subject.result.subject}",
        "to",
        "from",
        field=field,
        x_ticks=names,
        y_ticks=names,
        note=note,
    )


def _pairs(subject: Subject, joint: Joint) -> Iterator[Panel]:
    """The data, with the ellipse that holds 95% of the fitted density."""
    rows, note = subject.for_points()
    names, gaussian = subject.schema.inputs, joint.gaussian
    if len(names) == 1:
        edges = histogram_edges(subject.rows)
        x = np.linspace(edges[0], edges[-1], CURVE_POINTS)
        curve = Series("line", x, np.exp(joint.log_likelihood(Block.single((x,)))), "gaussian", 0)
        bars = histogram(subject.rows, edges, subject.rows.n[0])
        yield Panel(subject.result.subject, names[0], "density", [bars, curve], note=subject.note)
    angles = np.linspace(0, 2 * np.pi, CURVE_POINTS)
    circle: Array = np.sqrt(-2 * np.log(0.05)) * np.array([np.cos(angles), np.sin(angles)])
    for a, b in islice(combinations(range(len(names)), 2), _MOST_PAIRS):
        x, y = gaussian.mean[[a, b], None] + np.linalg.qr(gaussian.root[:, [a, b]])[1].T @ circle
        series = [
            Series("points", rows.x[a], rows.x[b], "data"),
            Series("line", x, y, "95% of the fit", 0),
        ]
        title = replace(subject.result, columns=[names[a], names[b]]).subject
        yield Panel(title, names[a], names[b], series, note=note)
