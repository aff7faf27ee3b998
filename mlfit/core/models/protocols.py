"""What some kinds of model can do besides being fitted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Parameter, Values
from mlfit.core.inference.solution import OneDistribution
from mlfit.core.models.model import Sampling
from mlfit.core.results.result import Fit


class Truth(NamedTuple):
    """The distribution that a simulation draws from."""

    values: Mapping[str, float]
    schema: Schema
    model: Sampling
    inputs: Block | None = None  # of a regression: the rows whose targets the model draws
    distribution: OneDistribution | None = None  # where the estimator has none of its own


@runtime_checkable
class Restorable(Protocol):
    """Its shards can be merged."""

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Any:
        """The summary behind `fits`, with None for a dataset that has no rows."""


@runtime_checkable
class Simulated(Protocol):
    def truth(self, given: Mapping[str, float]) -> Truth:
        """Complete and validate the true parameters."""

    def expected(self, true: Values, n: int) -> Mapping[str, tuple[float, float]]:
        """The exact averages of the ML and the unbiased estimate, where they are known."""

    def effort(self) -> tuple[Sequence[int], int]:
        """The sizes, and the number of datasets of each, to try unasked."""


@runtime_checkable
class OnInputs(Protocol):
    """It is simulated by new targets for given rows."""

    def truth_on(
        self, fit: Fit, changed: Mapping[str, float], schema: Schema, rows: Block
    ) -> Truth: ...

    def effort(self) -> tuple[Sequence[int], int]: ...


@runtime_checkable
class Checked(Protocol):
    """New data can be tested for drift from it."""

    def parameter(self, name: str) -> Parameter:
        """How to treat one that a result has."""


@runtime_checkable
class Linked(Protocol):
    """Its model applies to rows that have been given what came before them."""

    def linker(self) -> Callable[[Block], Block]: ...

    def linked(self, summary: Any) -> Block: ...


def linker_of(estimator: object) -> Callable[[Block], Block]:
    return estimator.linker() if isinstance(estimator, Linked) else lambda block: block
