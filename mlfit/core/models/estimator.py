"""What every kind of model provides, so that no other code needs to know which kind it has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, cast, runtime_checkable

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.shards import Shards
from mlfit.core.data.variables import Cells, Coded, Extra, Schema
from mlfit.core.inference.estimates import Estimate
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import from_upper_rows
from mlfit.core.results.fits import Fits
from mlfit.core.results.result import Fit, Notice
from mlfit.core.summaries.all_rows import Held, HeldElsewhere
from mlfit.errors import FitError
from mlfit.records import dataclass

if TYPE_CHECKING:
    from typing_extensions import Self

NO_VALUES = Notice("no-values", "there are no values to fit")

SAME_NAME = Notice("same-name", "two terms have one name; rename a column")


class Summary(Protocol):
    """What a model needs from the rows, for each dataset of a batch.

    The summary of no rows is the identity. Batches of different sizes merge to the larger size.
    """

    def merge(self, later: Self) -> Self: ...


S = TypeVar("S", bound=Summary)


@dataclass(frozen=True)
class Rejection:
    """Rows that a model cannot take."""

    rows: Array  # a mask
    column: int  # the place, in x + y, of the cell to quote
    reason: str  # completes "the value ..."


class Model(ABC):
    """One dataset's fitted parameters, ready to be applied to other rows."""

    @abstractmethod
    def log_likelihood(self, block: Block) -> Array:
        """log p of each row."""

    def predict(self, block: Block, level: float) -> Mapping[str, Array | Coded]:
        return {"log_density": self.log_likelihood(block)}

    def covers(self, block: Block) -> Array:
        """Which rows the model has an answer for."""
        return np.ones(len(block), bool)

    def losses(self, block: Block) -> Sequence[Array]:
        """For each row, −log p and perhaps one more measure of error."""
        return [-self.log_likelihood(block)]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        """From the totals of `losses`."""
        return {"loss": totals[0], "mean_loss": totals[0] / n}


@runtime_checkable
class Sampling(Protocol):
    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        """A function that draws the next so many rows, as a block's `x`."""


class Estimator(ABC, Generic[S]):
    """A kind of model with its options bound.

    Subclasses are frozen dataclasses whose fields are named after the long options.
    """

    name: ClassVar[str]
    inputs: ClassVar[Cells] = "numbers"
    holds_rows: ClassVar[bool] = False  # whether its summary grows with the data
    sequential: ClassVar[bool] = False  # whether a row's meaning depends on the rows before it
    open_stem: ClassVar[str] = ""  # under it, any label names a parameter, seen or not

    @abstractmethod
    def summarise(self, block: Block, schema: Schema) -> S: ...

    @abstractmethod
    def fit(self, summary: S, schema: Schema, level: float | None) -> Fits:
        """A fit for each dataset. With no `level`, intervals may be left null."""

    def fit_with_rows(self, summary: S, rows: Block, schema: Schema, level: float | None) -> Fits:
        """Where the rows were kept for statistics that no summary gives."""
        return self.fit(summary, schema, level)

    def recoded(self, summary: Any, recoding: Recoding) -> Any:
        """A fixed-size summary of rows that were read with dictionaries of their own."""
        return summary.recoded(recoding)

    @property
    def takes_shards(self) -> bool:
        """Whether it holds rows, but can fit them from sums that are taken where they are."""
        return False

    def fit_shards(self, rows: Shards, schema: Schema, level: float | None) -> Fits:
        """`summarise` and `fit`, for one dataset. This serves where the summary is `Held`."""
        seen = rows.mapped(lambda shard: cast(Held, self.summarise(shard, schema)).gather())
        return self.fit(cast(S, HeldElsewhere.at(seen)), schema, level)

    def model(self, fit: Fit, schema: Schema) -> Model:
        raise FitError("no-model", f"{self.name} has no model to apply")

    def covariance(self, fit: Fit) -> Array | None:
        """Of a fit's parameters, in their order, unless it has too many or is penalised."""
        rows = fit.state.get("covariance")
        return from_upper_rows(rows, symmetric=True) if rows else None

    def unseen(self, n: Array) -> Estimate:
        """For a label under `open_stem` that none of `n` rows had."""
        raise NotImplementedError

    def target_cells(self, count: int) -> Cells:
        """What each of `count` target columns must hold."""
        return "numbers"

    def input_cells(self, fit: Fit, count: int) -> Sequence[Cells]:
        """What each of a saved fit's `count` inputs held."""
        return [self.inputs] * count

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        yield from ()

    def linker(self) -> Callable[[Block], Block]:
        """For a sequential model, a function that adds to each block what came before it."""
        return lambda block: block

    def linked(self, summary: S) -> Block:
        """For a sequential model, the linked rows that a summary counts, with weights."""
        raise NotImplementedError

    @property
    def context(self) -> Sequence[Extra]:
        return ()

    @property
    def penalty(self) -> str | None:
        """The option, if any, that pulls the estimates away from the maximum."""
        return None

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        """What each variance's sum of squares is divided by: for ML, and to be unbiased."""
        return {}

    def remarks(self, fit: Fit, n: float) -> Sequence[str]:
        """What a reader should know before trusting the fit."""
        return ()


@runtime_checkable
class Restorable(Protocol):
    """An estimator whose saved fits hold a whole summary, so that shards can be merged."""

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Summary:
        """The summary behind `fits`, with None for a dataset that has no rows."""


def fit_each(
    size: int,
    fit_one: Callable[[int], Fits],
    state: Callable[[int], Mapping[str, Any]] = lambda index: {},
) -> Fits:
    """Fit datasets one by one, so that one that fails leaves the rest standing, and its `state`."""

    def attempt(index: int) -> Fits:
        try:
            return fit_one(index)
        except FitError as error:
            return replace(
                Fits.blank(1, Notice(error.code, str(error))), state=lambda _: state(index)
            )

    return Fits.joined(size, [(np.array([index]), attempt(index)) for index in range(size)])
