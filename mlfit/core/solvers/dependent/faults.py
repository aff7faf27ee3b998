"""Why a dataset has no fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, dependences, diagonal, first_dependent
from mlfit.core.results.notices import NOT_CONVERGED
from mlfit.core.results.result import Notice
from mlfit.core.solvers.dependent.effects import Effects
from mlfit.core.solvers.dependent.peak import Peak
from mlfit.core.solvers.dependent.system import System
from mlfit.errors import listed, quoted

Faults = Iterator[tuple[Any, Notice]]

_RESCALE = Notice("out-of-range", "a variance is beyond the range of a double; rescale the data")
_PERFECT = Notice("no-spread", "the values have no noise, so the likelihood has no maximum")


def of_design(system: System, terms: Sequence[str]) -> Faults:
    """Those that need no search."""
    r, n, design = system.r, system.pooled.n, system.design
    least, is_vast = design.size + 1 + system.is_serial, ~np.isfinite(r).all(axis=(1, 2))
    yield n < least, Notice("too-few-rows", f"the model needs at least {least} complete rows")
    yield is_vast, _RESCALE
    magnitudes = np.abs(design.to_plain[0]) * np.sqrt(n)[:, None] * (design.degree == 1)
    dependent = first_dependent(np.nan_to_num(r[:, :-1, :-1]), magnitudes)
    for mask, _, cause in dependences(
        r[:, :-1, :-1], np.where((n < least) | is_vast, -1, dependent), terms
    ):
        yield mask, Notice("collinear", f"{cause}, so no one fit is best. Leave it out with -x")
    for each in system.effects:
        yield from ((mask, _not_identified(cause)) for mask, cause in _of_term(each))
    left = np.abs(diagonal(r)[:, -1])
    yield left <= 2e-15 * column_norms(r)[:, -1], _PERFECT
    yield np.abs(np.log10(left)) > 130, _RESCALE


def of_search(ml: Peak, reml: Peak) -> Faults:
    deviance, converged = reml.deviance, ml.low.converged & reml.low.converged
    names = [each.name for each in deviance.system.terms]
    owners = np.array([*(term for term, _, _ in deviance.cells), -1, -1][: reml.low.point.shape[1]])
    reach = np.maximum(np.abs(ml.low.point), np.abs(reml.low.point))
    for at, name in enumerate(map(quoted, names)):
        cause = f"the inputs already give each label of {name} its own value"
        yield reml.low.is_level[:, owners == at][:, 0], _not_identified(cause)
        message = f"the values vary too little within the labels of {name} to show any noise"
        yield (reach[:, owners == at] > 12).any(axis=1) & ~converged, Notice("no-spread", message)
    yield (np.abs(ml.low.point[:, -2]) > 10) & deviance.system.is_serial, _PERFECT
    yield ~converged, NOT_CONVERGED
    moved = reml.is_on_ridge
    for pattern in np.unique(moved[moved.any(axis=1)], axis=0) if moved.any() else ():
        own = listed(np.array(names)[pattern].tolist())
        message = f"the data cannot tell the variances of {own} apart. Simplify --random"
        yield (moved == pattern).all(axis=1), Notice("not-identified", message)


def _of_term(effects: Effects) -> Iterator[tuple[Array, str]]:
    rows, labels, term, name = (
        effects.sides[0],
        effects.labels,
        effects.term,
        quoted(effects.term.name),
    )
    yield labels.counts < 2, f"{name} has only one label, which shows no variance"
    largest = labels.max(np.bincount(effects.codes[0], rows.weights))
    is_thin = (largest <= term.size) | (labels.counts > rows.n - 0.5)
    few = f"at most {term.size} rows" if term.slopes else "one row"
    yield is_thin, f"each label of {name} has {few}, so its effects cannot be told from the noise"
    codes, (ones, *columns) = effects.codes[0], np.nan_to_num(effects.columns(rows))
    for slope, column in zip(map(quoted, term.slopes), columns, strict=True):
        means = np.bincount(codes, ones * column) / np.bincount(codes, ones**2)
        within = rows.segments.sum((column - means[codes] * ones) ** 2) / labels.counts
        yield (
            within < 1e-20,
            f"{slope} does not vary within the labels of {name}, so none has a slope",
        )


def _not_identified(cause: str) -> Notice:
    return Notice("not-identified", f"{cause}. Leave it out of --random")
