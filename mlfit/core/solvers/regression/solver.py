"""Regression for any family: the inputs, or a formula, give one of its parameters."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Family, Values
from mlfit.core.inference.laws import Asymptotic, Variance
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.likelihood.linearised import of_family
from mlfit.core.numerics.arrays import Array
from mlfit.core.solvers.engine import Search, settled
from mlfit.core.solvers.noise import Noise, total_norm
from mlfit.core.solvers.objective import with_objective
from mlfit.core.solvers.regression.nonlinear import Nonlinear
from mlfit.core.solvers.regression.plane import Plane, centre_state
from mlfit.core.solvers.regression.terms import Terms, design_of
from mlfit.errors import InputError

_RUNAWAY = ". The inputs separate the outcomes, or a term has too few rows; leave it out, or add "
_NOT_LOGISTIC_REGRESSION = (
    "the target is all 0 or 1, and -m logistic is a distribution of any numbers. Logistic "
    "regression is -m binomial"
)


def solved(
    formulation: Formulation, rows: AnyRows, schema: Schema, levels: Mapping[int, Array]
) -> Solution:
    """For datasets whose text inputs have these same `levels`."""
    if formulation.family.name == "logistic" and rows.reduced(
        lambda own: np.isin(own.y[0], (0, 1)).all(), np.logical_and
    ):
        raise InputError(_NOT_LOGISTIC_REGRESSION)
    if formulation.response:
        return settled(partial(_curve, formulation, rows, schema), formulation.model)
    design = design_of(formulation.model, rows, schema, levels)
    plane = Plane(formulation, Terms(design, schema, rows, formulation.offset))
    if formulation.has_plain_noise:
        return replace(plane.least_squares(), design=design)
    found = (
        plane.least_absolute()
        if formulation.has_corners
        else settled(plane.searched, formulation.model)
    )
    return replace(
        _described(found, formulation, plane.parameters.coefficients, rows), design=design
    )


def _total_at(found: Solution, terms: Callable[[Block, Values], Array]) -> Array:
    """Each dataset's sum of something at the estimates; NaN where it is not finite."""
    assert found.objective
    maximum = found.objective()
    totals = replace(maximum.likelihood.unpenalised, terms=terms).values(
        np.arange(found.size), maximum.peak.point
    )
    return np.asarray(np.where(np.isfinite(totals), totals, np.nan))


def _curve(
    formulation: Formulation, rows: AnyRows, schema: Schema, start: Array | None
) -> Solution:
    assert formulation.response
    search = Search(
        formulation, formulation.map(), rows, lambda typical: [formulation.family.start(typical)]
    )
    own, fixed = formulation.scalars[:-1], formulation.model.fix
    free = {each.name: each.default for each in own if each.name not in fixed}
    if not (formulation.has_plain_noise and free) or any(each.kind != "smooth" for each in own):
        found = search.solve(start)
        found = replace(found, state=partial(centre_state, found))
        return _described(found, formulation, formulation.response.names, rows)
    solver = Nonlinear(formulation.response, free, fixed, [each.name for each in own])
    found = solver.solve(rows, schema.targets, None if start is None else start[:, :-1])
    point = search.parameters.point(found.values(), found.size)
    found = replace(
        found,
        family=formulation.family,
        linearised=partial(of_family, formulation, search.parameters, point),
    )
    return with_objective(found, lambda: search.likelihood)


def _described(
    found: Solution, formulation: Formulation, coefficients: Collection[str], rows: AnyRows
) -> Solution:
    """With its coefficients marked and, for a Gaussian, what least squares would say."""
    laws = dict[str, Any](found.parameters)
    tested = [name for name in coefficients if isinstance(laws.get(name), Asymptotic)]
    statistics = dict(found.statistics)
    if formulation.family.name == "gaussian":
        sse = _total_at(found, lambda piece, at: (piece.y[0] - at["mean"]) ** 2)
        sse = np.where(formulation.seen.is_ranged, np.nan, sse)
        total = total_norm(rows, not formulation.model.no_intercept)
        statistics |= {"sse": sse, "r_squared": 1 - sse / total**2}
    if formulation.has_plain_noise:
        noise = Noise(np.sqrt(sse), total, rows.n, len(tested))
        laws["variance"] = noise.variance("first-order")
        for name in tested:
            error = laws[name].error * np.sqrt(noise.n / noise.df)
            laws[name] = replace(laws[name], error=error, df=noise.df)
    model, parameters = formulation.model, formulation.unbound_map
    is_plain = formulation.seen.is_plain and not (
        model.let or model.prior or model.formula or model.bound
    )
    if formulation.family.is_gaussian and is_plain:  # least squares, on the family's own scale
        laws |= {name: replace(laws[name], bias=0) for name in tested}
        for name in parameters.spreads:
            value, df = (
                laws[name].value,
                np.where(rows.n > len(tested), rows.n - len(tested), np.nan),
            )
            laws[name] = Variance(value, rows.n, value * rows.n / df, df)
    remedy = _RUNAWAY + formulation.remedy_for_separation
    errors = [
        (mask, replace(each, message=each.message + remedy) if each.code == "separated" else each)
        for mask, each in found.errors
    ]
    misfits = partial(_misfits, found, formulation, len(tested))
    return replace(
        found, parameters=laws, statistics=statistics, errors=errors, tested=tested, misfits=misfits
    )


def _misfits(found: Solution, formulation: Formulation, terms: int) -> dict[str, Array]:
    """As R's glm has them, which knows only exact rows."""
    family = formulation.family
    if type(family).misfits is Family.misfits or not formulation.seen.is_plain:
        return {}
    deviance, squares = (
        _total_at(found, lambda rows, at, which=which: family.misfits(rows.y[0], at)[which])  # type: ignore[misc]
        for which in (0, 1)
    )
    return {
        "deviance": deviance,
        "dispersion": squares / np.where(found.n > terms, found.n - terms, np.nan),
    }
