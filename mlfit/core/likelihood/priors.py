"""A distribution on one parameter, which makes the estimate a posterior mode."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mlfit.core.distributions.family import Family, Values
from mlfit.core.distributions.registry import family_named
from mlfit.core.numerics.arrays import Array
from mlfit.errors import require_known, require_option
from mlfit.records import dataclass


@dataclass(frozen=True)
class Prior:
    name: str
    family: Family
    at: Values

    def log_density(self, named: Values) -> Array:
        value = named[self.name]
        return np.where(
            self.family.support.holds(value), self.family.log_density(value, self.at), -np.inf
        )


def prior_on(name: str, family_name: str, values: Mapping[str, float]) -> Prior:
    family = family_named(family_name)
    own = {each.name: each for each in family.parameters}
    require_option(
        not family.support.discrete and family_name != "mixture",
        f"--prior takes a continuous family of one component, not {family_name}",
    )
    require_known(values, own, f"--prior {name}: the {family_name} family")
    at = {each.name: each.default for each in own.values() if each.kind == "given"} | dict(values)
    for each in own.values():
        require_option(each.name in at, f"--prior {name} needs the {family_name}'s {each.name}")
        require_option(
            bool(each.domain.holds(at[each.name])),
            f"--prior {name}: {each.name} takes {each.domain.wording}",
        )
    return Prior(name, family, at)
