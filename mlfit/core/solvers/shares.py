"""The shares of labels, with all that looks at them together: for a batch with the same labels."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.distributions.family import UNIT_INTERVAL, Parameter, Values
from mlfit.core.inference.correlations import OfShares
from mlfit.core.inference.derivations import names_behind
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.numerics.arrays import Array, times_log
from mlfit.core.results.result import Notice
from mlfit.core.solvers.objective import collapsed_likelihood, one_row_each, with_objective
from mlfit.core.spec.spec import Asked
from mlfit.core.summaries.label_counts import Counts

if TYPE_CHECKING:
    from mlfit.core.likelihood.likelihood import Likelihood


def with_joint_laws(found: Solution, codes: Array, asked: Asked) -> Solution:
    """A label that --derive names and no row has is a constant 0."""
    ((names, law),), n = found.parameters.items(), found.n
    read = {*chain(*names_behind(asked.derive).values())} - found.places.keys()
    constants = {name: np.zeros(len(n)) for name in sorted(read) if name.startswith("p[")}

    def influences(datasets: Array, rows: Block) -> Array:
        shares, sizes = (rows.segments.spread(each[datasets]).T for each in (law.value, n))
        return np.asarray(((rows.x[0] == codes[:, None]) - shares) / sizes)

    def refit(index: int, resamples: Block) -> Array:
        return np.asarray(Counts.of(resamples).table(codes) / resamples.n[:, None])

    def terms(rows: Block, at: Values) -> Array:
        return np.asarray(sum(map(times_log, rows.y, map(at.__getitem__, names))))

    def likelihood() -> Likelihood:
        own = ParameterMap([Parameter(name, UNIT_INTERVAL, 0.0, kind="share") for name in names])
        return collapsed_likelihood(own, one_row_each(n, *law.value.T), terms, constants)

    notices = (Notice("unseen-label", f"{name} never occurs, so it is 0") for name in constants)
    found = replace(
        found,
        warnings=[(True, each) for each in notices],
        correlation=lambda index: OfShares(law.value[index], len(codes)),
        constants=constants,
        has_peak=len(codes) > 1,
        influences=influences,
        refit=refit,
    )
    return with_objective(found, likelihood) if len(codes) <= limits.SEARCHED_PARAMETERS else found
