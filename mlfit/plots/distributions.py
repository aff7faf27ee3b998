"""Pictures for `fit` and `compare`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.models.categorical import Shares
from mlfit.core.models.distribution import Distribution
from mlfit.core.models.markov import Chain
from mlfit.core.models.multivariate import Joint
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import Field, Panel, Series
from mlfit.core.results.result import as_float
from mlfit.plots.common import (
    CURVE_POINTS,
    Subject,
    beyond,
    first_few,
    heaviest,
    histogram,
    histogram_edges,
    with_note,
)

_QQ_POINTS = 300
_MOST_PAIRS = 6
_BEST_FEW = 3


def fit_panels(subject: Subject) -> Iterator[Panel]:
    match subject.model:
        case Shares() as shares:
            yield _bars(subject, shares)
        case Chain() as chain:
            yield _heat_map(subject, chain)
        case Joint() as joint:
            yield from _pairs(subject, joint)
        case Distribution() as distribution:
            yield densities_panel([subject])
            yield _quantile_panel(subject, distribution)
        case None:
            yield densities_panel([subject])


def ranking_panels(rankings: Iterable[Sequence[Subject]], total: int) -> list[Panel]:
    """Each ranking has the fits to one dataset, best first."""
    return first_few(filter(None, rankings), total, lambda few: [densities_panel(few[:_BEST_FEW])])


def densities_panel(ranked: Sequence[Subject]) -> Panel:
    """One histogram under the densities of one or more fits to it."""
    first = ranked[0]
    edges = histogram_edges(first.rows)
    series = [histogram(first.rows, edges, first.rows.n[0])]
    for colour, subject in enumerate(ranked):
        if isinstance(subject.model, Distribution):
            delta = subject.result.statistics.get("delta_aic")
            label = subject.result.model + (f" (ΔAIC {as_float(delta):.1f})" if delta else "")
            series.append(
                replace(
                    density_curve(subject.model, edges[0], edges[-1]), label=label, colour=colour
                )
            )
    # A density may be infinite at the edge of its support.
    top = 1.05 * min(max(each.y.max() for each in series), 2 * series[0].y.max())
    panel = Panel(
        first.result.subject,
        first.schema.x[0].name,
        "density",
        series,
        note=first.note,
        y_range=(0, top),
    )
    return with_note(panel, beyond(first.rows, edges))


def density_curve(distribution: Distribution, low: float, high: float) -> Series:
    x = np.linspace(low, high, CURVE_POINTS)
    if distribution.family.support.discrete:
        x = np.unique(np.clip(np.rint(x), np.ceil(low), np.floor(high)))
    few_counts = len(x) < CURVE_POINTS // 5
    return Series(
        "markers" if few_counts else "line", x, np.nan_to_num(np.exp(distribution.log_density(x)))
    )


def _quantile_panel(subject: Subject, distribution: Distribution) -> Panel:
    n = max(round(subject.rows.n[0]), 2)
    # Every value at the ends, where a misfit shows, and fewer in the middle.
    ranks = (
        np.unique(
            np.rint(np.r_[np.geomspace(1, n, _QQ_POINTS // 3), np.linspace(1, n, _QQ_POINTS)])
        )
        - 1
    )
    ranks = np.union1d(ranks, n - 1 - ranks)
    modelled = distribution.quantile((ranks + 0.5) / n)
    observed = quantiles_of(distinct(subject.rows), ranks / (n - 1))[0]
    ends = modelled[[0, -1]]
    series = [
        Series("dashed", ends, ends, "perfect fit"),
        Series("points", modelled, observed, "data", 0),
    ]
    labels = (
        f"quantile of the fitted {subject.result.model}",
        f"quantile of {subject.schema.x[0].name}",
    )
    return Panel(f"Q-Q plot of {subject.result.subject}", *labels, series, note=subject.note)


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
