"""What every solver hands to `infer()`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.shards import AnyRows
from mlfit.core.distributions.family import REALS, Family, Support, Values
from mlfit.core.inference.laws import Known, Law
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.linearised import Linearised
    from mlfit.core.search.maximum import Maximum
    from mlfit.core.summaries.moments import Moments
    from mlfit.core.summaries.sketch import Sketch

State = Callable[[int], Mapping[str, Any]]  # what a saved fit keeps of each dataset


class OneDistribution(NamedTuple):
    """A fit's family, and that family's parameters from the fit's own, where no row matters."""

    family: Family
    at: Callable[[Values], Values] = dict
    window: tuple[float, float] = (-np.inf, np.inf)  # within which its rows could be seen
    names: Sequence[str] | None = None  # the parameters that it may depend on, if not all
    means: Support = REALS  # where its mean can lie


class Restricted(NamedTuple):
    """What goes with a solution whose laws are REML's."""

    maximum: Solution  # of the likelihood itself
    # (2, functions, datasets): of the variances, their extremes within a cut-off of the deviance.
    ends: Callable[[Sequence[Callable[[Array, Values], Array]], float], Array] | None = None
    df: Callable[[Array], Array] | None = None  # of (datasets, sums, terms) of the coefficients


@dataclass(frozen=True, eq=False)
class Solution:
    """The maximum of a batch of datasets that have the same parameters.

    A key of `parameters` or `statistics` is a name, or `Names` for many at once.
    """

    parameters: Mapping[Any, Law]
    n: Array
    log_likelihood: Any
    errors: Flags = ()
    warnings: Flags = ()
    statistics: Mapping[Any, Any] = field(default_factory=dict)
    # The rest of the information: one dataset's matrix, unless the estimates are independent.
    # Unlike a covariance, it cannot overflow.
    correlation: Callable[[int], Any] | None = None
    free: Any = None  # what AIC counts, where that is not every parameter but the `Known`
    tested: Collection[Any] = ()  # the keys of the coefficients, which get a p-value
    state: State = lambda index: {}
    saves_covariance: bool = True  # or else the rest of a saved fit gives it
    owners: Array | None = None  # where datasets differ in their names: that of each flat cell
    constants: Values = field(default_factory=dict)  # what else a function of them may need
    family: Family | None = None
    distribution: OneDistribution | None = None

    # Of a regression.
    design: Design | None = None
    # By the indices of its name: each whole term's coefficients, and those of its products.
    terms: Mapping[tuple[str, ...], tuple[Sequence[str], Sequence[str]]] = field(
        default_factory=dict
    )
    has_ratios: bool = False  # whether the coefficients are logarithms of ratios
    unit_root: Array | None = None  # (datasets, ways, terms): of their covariance, but for a factor
    misfits: Callable[[], Mapping[str, Array]] = dict  # statistics that cost a pass over the rows

    # The objective: the likelihood around the estimates, which a profile can refit.
    objective: Callable[[], Maximum] | None = None
    restricted: Restricted | None = None
    has_peak: Any = True  # for each dataset; a perfect fit has none to profile
    is_searched: bool = False  # whether a step was put where it fits best, which voids the tests
    unbounded: Flags = ()  # the datasets whose coefficients have no honest interval

    # The units: the rows, where they were kept, and what each one does to the estimates.
    rows: AnyRows | None = None
    # (parameters, rows), for some datasets' rows. Without it, the objective has their scores.
    influences: Callable[[Array, Block], Array] | None = None
    # (resamples, parameters), for a batch of resamples of one dataset; NaN where a fit fails.
    refit: Callable[[int, Block], Array] | None = None

    linearised: Callable[[], Linearised | None] = lambda: None
    # From a point, a frame and some rows, the sums behind the bias, where they have a closed form.
    skew: Callable[[Array, Array, Block], Any] | None = None

    # What shows whether the model's assumptions hold: moments, or else some rows to linearise.
    moments: tuple[Moments, Sequence[str | None]] | None = None  # with the names of the first two
    excerpt: Callable[[], Block] | None = None
    sketch: Sketch | None = None  # of the values, where their quantiles are asked for
    shards: Sequence[Sequence[Mapping[str, Any]]] = ()  # the saved states behind each dataset

    @staticmethod
    def failure(error: Notice, size: int = 1, state: State = lambda index: {}) -> Solution:
        return Solution({}, np.zeros(size), np.nan, [(np.ones(size, bool), error)], state=state)

    @property
    def size(self) -> int:
        return len(self.n)

    @lazy
    def failed(self) -> Array:
        masks = np.broadcast_arrays(np.zeros(self.size, bool), *(mask for mask, _ in self.errors))
        return np.asarray(np.any(masks, axis=0))

    @lazy
    def degrees_of_freedom(self) -> Any:
        own = (each for each in self.parameters.values() if not isinstance(each, Known))
        return sum(each.value[:1].size for each in own) if self.free is None else self.free

    @lazy
    def columns(self) -> dict[Any, int | slice]:
        """Where each key's parameters stand among them all."""
        ends = np.cumsum([1 if isinstance(key, str) else len(key) for key in self.parameters])
        return {
            key: end - 1 if isinstance(key, str) else slice(end - len(key), end)
            for key, end in zip(self.parameters, ends.tolist(), strict=True)
        }

    @lazy
    def places(self) -> dict[str, int]:
        """The same for each name."""
        names = (
            name for key in self.parameters for name in ([key] if isinstance(key, str) else key)
        )
        return {name: place for place, name in enumerate(names)}

    def key_of(self, name: str) -> Any:
        if name in self.parameters:
            return name
        groups = ((key, own) for key, own in self.columns.items() if isinstance(own, slice))
        return next(key for key, own in groups if self.places[name] < own.stop)

    def picked(self, name: str, values: Any) -> Array:
        """One parameter's part of an array that is about all those under its key."""
        values = np.broadcast_to(values, self.parameters[key := self.key_of(name)].value.shape)
        own = self.columns[key]
        return np.asarray(
            values[:, self.places[name] - own.start] if isinstance(own, slice) else values
        )

    def values(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """Some estimates or all, with the constants."""
        own = (name for name in names or self.places if name in self.places)
        found = {name: self.picked(name, self.parameters[self.key_of(name)].value) for name in own}
        return {**found, **self.constants}

    def of_dataset(self, index: int) -> Solution:
        """One dataset's laws alone, where there are `owners`."""
        ((names, law),), own = self.parameters.items(), self.owners == index
        return Solution(
            {names[own]: law.mapped(lambda each: each[None, own])}, self.n[[index]], np.nan
        )

    def table(self) -> Array:
        """(datasets, parameters), with NaN for a dataset that failed."""
        values = np.column_stack([each.value for each in self.parameters.values()])
        return np.where(self.failed[:, None], np.nan, values)
