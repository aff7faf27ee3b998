"""A regression as the truth, which draws targets for given inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Family, Values
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.models.protocols import Truth
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.parameter_names import coefficient_names
from mlfit.errors import require_option
from mlfit.records import dataclass


@dataclass(frozen=True)
class NewTargets:
    family: Family
    at: Sequence[Values]  # for each target, the parameters of each row

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        """The rows come round again for each dataset."""

        def drawn(size: int, at: Values) -> Array:
            own = {
                name: np.resize(each, size) if np.ndim(each) else each for name, each in at.items()
            }
            return np.asarray(self.family.draw(random, size, own), float)

        return lambda size: tuple(drawn(size, each) for each in self.at)


def truth_on(
    formulation: Formulation,
    design: Design | None,
    values: Mapping[str, float],
    schema: Schema,
    rows: Block,
) -> Truth:
    if design:
        design.require_labels_of(rows, schema)
    for each in formulation.scalars:
        each.require_true(values[each.name])
    scalars, found = {each.name: values[each.name] for each in formulation.scalars}, []
    for target in schema.targets:
        if design:
            names = coefficient_names(design.names(schema), *[target] * (len(schema.y) > 1))
            parameters = formulation.map_of(design, names)
            working = np.linalg.solve(design.to_plain, [values[name] for name in names])
            predicted = np.concatenate(
                [working @ design.matrix(piece) for _, piece in rows.pieces(4096)]
            )
        else:
            parameters, predicted = formulation.map(), None
        found.append(at := parameters.at(scalars, rows, predicted))
        require_option(
            not any(np.isnan(each).any() for each in at.values()),
            f"the model gives no {formulation.family.name} distribution for some of the rows",
        )
    return Truth(values, schema, NewTargets(formulation.family, found), rows)
