"""What solves a family of one column: a closed form, a search of its own, or the engine."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import binned, in_order
from mlfit.core.data.shards import AnyRows, joined
from mlfit.core.distributions.family import Family, Parameter, Values
from mlfit.core.inference.correlations import of_last_pair
from mlfit.core.inference.laws import Law
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.notices import NO_SPREAD, NO_VALUES, NOT_CONVERGED
from mlfit.core.results.result import Fit, as_float
from mlfit.core.spec.spec import Spec
from mlfit.core.summaries.pair import Pair
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.formulation import Formulation
    from mlfit.core.likelihood.parameter_map import ParameterMap

_BINS = 4_000  # so narrow that their means stand for any number of values
Theory = Mapping[str, tuple[float, float]]  # the averages of the ML and of the unbiased estimate
# The sizes and the number of datasets that `simulate` tries unasked.
QUICK, QUICK_FROM_TEN, SEARCHED = (
    ((2, 5, 10, 30, 100), 100_000),
    ((10, 30, 100), 100_000),
    ((10, 30, 100), 2_000),
)


@dataclass(frozen=True)
class FamilySolver:
    summaries: ClassVar[Sequence[Any]] = ()  # the one class or the pair; with none, it takes rows
    fixable: ClassVar[Collection[str]] = ()
    takes_shards: ClassVar[bool] = True
    describes_values: ClassVar[bool] = False  # whether it has statistics besides the likelihood's
    has_many_peaks: ClassVar[bool] = False
    effort: ClassVar[tuple[tuple[int, ...], int]] = SEARCHED

    family: Family
    spec: Spec
    brief: bool = False  # whether only the estimates are wanted
    has_shape: bool = field(default=True, kw_only=True)  # whether higher moments are

    def suits(self) -> bool:
        """Whether it can solve the spec. What is asked of the fit has no say."""
        return self.spec.has_only("fix") and set(self.spec.model.fix) <= set(self.fixable)

    def summarise(self, block: Block) -> Any:
        return self.summaries[0].of(block) if self.summaries else None

    def solve(self, summary: Any, /) -> Solution:
        raise NotImplementedError

    def restore(self, fits: Sequence[Fit | None]) -> Any:
        if len(self.summaries) == 1:
            return self.summaries[0].restore([fit and fit.state for fit in fits])
        halves = zip(self.summaries, ("first", "second"), strict=True)
        return Pair(
            *(kind.restore([fit and fit.state[half] for fit in fits]) for kind, half in halves)
        )

    def collapsed(self, summary: Any, /) -> AnyRows:
        """As few weighted rows as give the same likelihood, but for a constant, under `terms`."""
        rows: AnyRows = summary
        if rows.segments.counts.max(initial=0) <= 10 * _BINS:
            return rows
        return rows.reduced(lambda own: binned(in_order(own), _BINS), joined)

    def terms(self, rows: Block, at: Values) -> Array:
        return self.family.log_density(rows.modelled, at)

    def expected(self, true: Values, n: int) -> Theory:
        """Over repeated datasets of `n` values, where that is known exactly."""
        return {}

    def extremes(self, state: Mapping[str, Any]) -> Sequence[float] | None:
        """Of the values behind a saved fit. None where no value can be far from the others."""
        # A pair's first summary is of the values themselves. Moments have a `first` value instead.
        own = state["first"] if "second" in state else state
        return as_float(own.get("low")), as_float(own.get("high"))

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {}

    @property
    def moment_names(self) -> Sequence[str | None]:
        """Where its summary is `Moments`: the free parameters that the first two decide."""
        return ()

    @property
    def fix(self) -> Mapping[str, float]:
        return self.spec.model.fix

    @lazy
    def formulation(self) -> Formulation:
        """A plain fit waits for none of its imports."""
        from mlfit.core.likelihood.formulation import Formulation

        return Formulation(self.spec.model, self.spec.seen, self.family)

    @lazy
    def map(self) -> ParameterMap:
        return self.formulation.map()

    @lazy
    def is_plain(self) -> bool:
        """Whether the likelihood is the family's own, over plain rows."""
        return self.spec.has_only() and all(each.kind != "given" for each in self.family.parameters)

    @property
    def scalars(self) -> Sequence[Parameter]:
        return self.family.parameters if self.is_plain else self.formulation.scalars


def searched(
    parameters: Mapping[str, Law],
    n: Array,
    log_likelihood: Array,
    constant: Array,
    correlation: Any = 0.0,
) -> Solution:
    """Of a family that has no maximum for equal values. NaN marks a failed search.

    `correlation` is between the last two parameters.
    """
    errors = [
        (n == 0, NO_VALUES),
        (constant, NO_SPREAD),
        (~np.isfinite(log_likelihood), NOT_CONVERGED),
    ]
    return Solution(
        parameters,
        n,
        log_likelihood,
        errors,
        correlation=of_last_pair(correlation, len(parameters)),
    )
