"""What is asked of a regression's inputs: their baselines, whole terms, and `--at`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Support, Values
from mlfit.core.inference.solution import OneDistribution, Solution
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.likelihood.parameter_map import Predictor
from mlfit.core.results.parameter_names import coefficient_names
from mlfit.core.results.result import Notice
from mlfit.errors import FitError

Point = Mapping[str, Any]


def with_terms(
    found: Solution, design: Design, schema: Schema, owners: Sequence[Sequence[str]] = ((),)
) -> Solution:
    """`owners` are the targets or classes that have coefficients. Classes are tested as one."""
    names, spans = design.names(schema), design.spans(schema)
    every = [(each, coefficient_names(names, *each)) for each in owners]
    terms: dict[tuple[str, ...], tuple[list[str], list[str]]] = {}
    for term, span in spans.items():
        related = [own for other, own in spans.items() if {*term.split(":")} < {*other.split(":")}]
        for owner, coefficients in every:
            own = terms.setdefault(
                (*owner, term) if "variance" in found.places else (term,), ([], [])
            )
            own[0].extend(coefficients[span])
            own[1].extend(name for each in related for name in coefficients[each])
    errors = list(found.errors)
    for place, codes in design.levels.items():
        try:
            if (variable := schema.x[place]).baseline is not None:
                variable.place_of(variable.baseline, codes, "--baseline")
        except FitError as error:
            errors.insert(0, (np.ones(found.size, bool), Notice(error.code, str(error))))
    return replace(found, terms=terms if found.parameters else {}, errors=errors)


def terms_at(design: Design, schema: Schema, point: Point) -> dict[str, float]:
    """What each coefficient multiplies there, unless that is 0."""
    inputs = [
        design.levels[at][[each.place_of(point[each.name], design.levels[at], "--at")]]
        if at in design.levels
        else np.array([point[each.name]], float)
        for at, each in enumerate(schema.x)
    ]
    plain = replace(design, centres=dict.fromkeys(design.centres, 0.0))
    values = plain.matrix(Block(Segments(np.ones(1, int)), tuple(inputs)))[:, 0].tolist()
    return {
        name: each
        for name, each in zip(coefficient_names(design.names(schema)), values, strict=True)
        if each
    }


def distribution_at(
    formulation: Formulation, terms: Mapping[str, float], point: Point
) -> OneDistribution:
    cells: Any = {name: np.float64(point[name]) for name in formulation.columns}
    row = Block(Segments(np.ones(1, int)), tuple(map(cells.pop, formulation.inputs)), context=cells)
    linear = Predictor((), lambda rows: np.zeros(0), np.zeros(0), np.zeros(0), formulation.offset)
    parameters = replace(formulation.unbound_map, response=formulation.response or linear)
    defaults = {
        each.name: formulation.fixed.get(each.name, each.default) for each in formulation.scalars
    }

    def at(values: Values) -> Values:
        predicted = np.asarray(sum(values.get(name, 0.0) * each for name, each in terms.items()))
        return parameters.at(
            {n: values.get(n, each) for n, each in defaults.items()}, row, predicted
        )

    low, high = map(float, formulation.family.ends(formulation.known(row)))
    own = [*terms, *defaults], Support(low, high, "")
    return OneDistribution(formulation.family, at, formulation.seen.window, *own)
