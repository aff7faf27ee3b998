"""A parameter in a comparison has no slope to follow, so each place where it matters is tried."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.thinning import thinned
from mlfit.core.likelihood.likelihood import Likelihood
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.formula import Formula
from mlfit.core.search.climb import climb

_ROWS_IN_ROUND = 1_000_000
_PEAKS_REFINED = 4


class Scan(NamedTuple):
    """Of one dataset. Between two neighbouring `edges` the likelihood is level."""

    edges: Array
    heights: Array  # of the profile; NaN where it was not tried, far below the best
    best: Array  # the point


def stepped(parameters: ParameterMap) -> dict[int, list[Formula]]:
    """The coordinates that stand in comparisons, each with their gaps."""
    formulas = [
        each
        for each in (parameters.response, *parameters.formulas.values())
        if isinstance(each, Formula)
    ]
    gaps = {
        at: [gap for each in formulas for gap in each.gaps(parameters.coordinates[at])]
        for at in parameters.rough.tolist()
    }
    return {at: own for at, own in gaps.items() if own}


def scanned(likelihood: Likelihood, dataset: int, point: Array, at: int) -> Scan:
    """With too many places to try them all, it closes in on the best few."""
    parameters, rows = likelihood.map, likelihood.rows.dataset(dataset)
    edges = _edges(parameters, thinned(rows), point, at)
    middles = edges[:-1] / 2 + edges[1:] / 2
    heights, points = np.full(len(middles), np.nan), np.tile(point, (len(middles), 1))
    points[:, at], smooth = middles, np.setdiff1d(parameters.free, parameters.rough)
    count, spans = (
        max(_ROWS_IN_ROUND // max(len(rows), 1), 40),
        [(0, len(middles) - 1)] * bool(len(middles)),
    )
    while spans:
        due = np.unique([np.linspace(*each, count // len(spans)).round() for each in spans]).astype(
            int
        )
        due = due[np.isnan(heights[due])]
        peaks = climb(likelihood, np.full(len(due), dataset), points[due], smooth, steps=40)
        heights[due], points[due] = peaks.value, peaks.point
        tried = np.flatnonzero(~np.isnan(heights))
        best = np.argsort(-heights[tried])[:_PEAKS_REFINED]
        gaps = np.intersect1d([*best - 1, *best], np.flatnonzero(np.diff(tried) > 1))
        spans = list(zip(tried[gaps], tried[gaps + 1], strict=True))
    return Scan(
        edges, heights, points[np.nanargmax(heights)] if np.isfinite(heights).any() else point
    )


def _edges(parameters: ParameterMap, rows: Block, point: Array, at: int) -> Array:
    """Where some row's comparison turns, by Newton's method on its gap."""
    name, known, found = (
        parameters.coordinates[at],
        parameters.known(parameters.scalar_values(point), rows),
        [],
    )
    for gap in stepped(parameters)[at]:
        places = np.full(len(rows), point[at])
        for _ in range(20):
            value, slopes = gap.evaluate({**known, name: places}, [name])
            places = places - (step := value / slopes[name])
        found.append(places[np.abs(step) <= 1e-9 * (np.abs(places) + np.abs(point[at]))])
    edges = np.unique(np.concatenate(found))
    return np.asarray(edges[np.diff(edges, prepend=-np.inf) > 4 * np.spacing(np.abs(edges))])
