"""What every kind of model provides, and the one way from its rows to its results."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from mlfit.core.data.block import RUN, Block
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.shards import AnyRows, Shards, merged
from mlfit.core.data.variables import Cells, Extra, Rejection, Schema, saved_cells
from mlfit.core.inference.infer import infer, method_of
from mlfit.core.inference.methods.wald import Need
from mlfit.core.inference.solution import OneDistribution, Solution
from mlfit.core.models.model import Model
from mlfit.core.models.protocols import Restorable
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import from_upper_rows
from mlfit.core.numerics.threads import Pace
from mlfit.core.results.fits import Fits
from mlfit.core.results.notices import NO_VALUES
from mlfit.core.results.result import Fit, Notice, Result
from mlfit.core.spec.spec import Spec
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.excerpt import Excerpt
from mlfit.core.summaries.sketch import Sketch
from mlfit.errors import FitError, UsageError, require_option
from mlfit.records import dataclass

Batch = tuple[Array, Callable[[], Solution]]  # datasets with the same parameters, and their solver

_TOTALS = ("sse", "censored")  # the statistics that grow with the weights
_NO_TERM = Notice(
    "no-term",
    "its labels do not give a parameter that --fix, --prior or --derive names; --where can "
    "leave the group out",
)


@dataclass(frozen=True)
class Estimator:
    """A kind of model with its spec bound. Building one refuses options that cannot go together.

    A summary is immutable and has a `size` and a `merge`, whose identity is that of no rows.
    """

    joint: ClassVar[bool] = False  # one fit over all the columns, not one for each
    is_conditional: ClassVar[bool] = False  # whether it is of targets given inputs
    sequential: ClassVar[bool] = False  # whether a row's meaning depends on the rows before it

    name: str
    spec: Spec
    brief: bool = False  # whether only the estimates are wanted, as of a resample
    corrects: bool = field(default=True, kw_only=True)  # whether a costly bias is wanted
    stems: frozenset[str] | None = field(default=None, kw_only=True)  # of the paths wanted, or all
    has_shape: bool = field(default=True, kw_only=True)  # whether anything reads higher moments
    pace: Pace = field(default=Pace(), kw_only=True, compare=False)

    def __post_init__(self) -> None:
        asked, penalty, method = (
            self.spec.asked,
            self.spec.model.penalty,
            method_of(self.spec.asked),
        )
        require_option(
            not asked.run or method.reads_rows,
            f"--interval {asked.interval} supposes independent rows, so it cannot go with --run",
        )
        require_option(
            not self.spec.model.voids_intervals or asked.method == "auto",
            f"a fit under {penalty} has no intervals, so it takes no --interval or --run",
        )
        if method.needs != "information" and method.needs in (lacks := self.lacks()):
            given = "--run" if asked.interval == "auto" else f"--interval {asked.interval}"
            remedy = "" if "refit" in lacks else "; give --interval bootstrap"
            raise UsageError(f"{given} cannot go with {lacks[method.needs]}{remedy}")

    # What each kind defines.

    def condensed(self, block: Block, schema: Schema) -> Any:
        """The solver's summary of fixed size, or None if it takes the rows."""
        return None

    def solve(self, summary: Any, rows: Any, schema: Schema) -> Solution:
        """Of all the datasets at once. There are `rows` only where it `holds_rows`."""
        raise NotImplementedError

    def batches(self, summary: Any, rows: Any, schema: Schema) -> Iterable[Batch]:
        """For a kind whose datasets may differ in their parameters."""
        size = len(rows.segments) if summary is None else summary.size
        return [(np.arange(size), partial(self.solve, summary, rows, schema))]

    def model(self, fit: Fit, schema: Schema) -> Model:
        raise FitError("no-model", f"{self.name} has no model to apply")

    def saved_distribution(self, fit: Fit) -> OneDistribution | None:
        """Of a regression at its `--at`, or of one column's rows with new labels."""
        return None

    def lacks(self) -> Mapping[Need, str]:
        """What an interval method may need and cannot have, each with the option to blame."""
        return {}

    @property
    def needs_rows(self) -> bool:
        """Whether the model itself does, whatever is asked."""
        return False

    @property
    def solves_shards(self) -> bool:
        """Whether it can work from sums that are taken where the rows are."""
        return True

    @property
    def keeps_gaps(self) -> bool:
        """Whether a row with a missing cell still takes its place among the others."""
        return self.sequential

    @property
    def inputs(self) -> Cells:
        return "numbers"

    def target_cells(self, count: int) -> Cells:
        """What each of `count` target columns must hold."""
        return "numbers"

    def input_cells(self, fit: Fit, count: int) -> Sequence[Cells]:
        """What each of a saved fit's `count` inputs held."""
        return saved_cells(fit.state["inputs"]) if "inputs" in fit.state else [self.inputs] * count

    @property
    def context(self) -> Mapping[str, Extra]:
        """The further columns that the rows must bring, by role."""
        return {RUN: Extra(self.spec.asked.run, "labels")} if self.spec.asked.run else {}

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        yield from ()

    def recoded(self, summary: Any, recoding: Recoding) -> Any:
        """A fixed-size summary of rows that were read with dictionaries of their own."""
        return summary.recoded(recoding)

    def has_summary(self, fit: Fit) -> bool:
        """For a kind that is `Restorable`: whether this saved fit is."""
        return True

    def covariance(self, fit: Fit) -> Array | None:
        """Of a fit's parameters, in their order, unless it has too many or is penalised."""
        rows = fit.state.get("covariance")
        return from_upper_rows(rows, symmetric=True) if rows else None

    @property
    def fixed(self) -> Collection[str]:
        """The parameters that are not estimated."""
        return self.spec.model.fix

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        """What each variance's sum of squares is divided by: for ML, and to be unbiased."""
        return {}

    @property
    def estimates_noise(self) -> bool:
        """If so, weights that are precisions count only against each other."""
        return False

    @property
    def needs_excerpt(self) -> bool:
        """Whether its assumptions are judged from some of its rows."""
        return False

    # The same for all.

    @property
    def reads_rows(self) -> bool:
        """Whether the intervals that are asked for do."""
        return method_of(self.spec.asked).reads_rows

    @property
    def fits_rows(self) -> bool:
        """Whether the fit or its intervals take the rows, so that it cannot be merged."""
        return self.needs_rows or self.reads_rows

    @property
    def holds_rows(self) -> bool:
        return self.fits_rows or bool(self.spec.asked.quantiles)

    @property
    def takes_shards(self) -> bool:
        asked = self.spec.asked
        together = asked.run or asked.quantiles or asked.folds or method_of(asked).needs == "refit"
        return self.solves_shards and not together

    def summarise(self, block: Block, schema: Schema) -> Any:
        summary = self.condensed(block, schema)
        if self.fits_rows:
            return Held.of(block, summary)
        is_judged = self.needs_excerpt and self._is_widened
        if is_judged or (self.estimates_noise and block.weights is not None):
            summary = Excerpt.of(block, summary, is_judged)
        return Held.of(block, summary) if self.holds_rows else summary

    def restored(self, fits: Sequence[Result], schema: Schema) -> Any:
        """For a kind that is `Restorable`: the summary as `summarise` gave it."""
        summary = cast(Restorable, self).restore(fits, schema)
        if not self._takes_precisions:
            return summary
        own = Excerpt.restore(
            summary, [each.state for each in fits], np.array([each.n for each in fits], float)
        )
        return (
            replace(own, summary=summary.scaled(1 / own.shares)) if np.any(own.shares != 1) else own
        )

    def fit(self, summary: Any, schema: Schema, level: float | None) -> Fits:
        """A fit for each dataset. With no `level`, intervals are left null."""
        return self._fits(self.solutions(summary, schema), summary.size, level)

    def fit_merged(
        self,
        summary: Any,
        schema: Schema,
        level: float | None,
        shards: Sequence[Sequence[Mapping[str, Any]]],
    ) -> Fits:
        """With the states of each dataset's shards, whose widening it keeps."""

        is_widened = self._is_widened and any("widening" in s for each in shards for s in each)

        def states(datasets: Array) -> list[Sequence[Mapping[str, Any]]]:
            return [shards[at] for at in datasets.tolist()]

        def solved(datasets: Array, solve: Callable[[], Solution]) -> Solution:
            return replace(solve(), shards=states(datasets))

        batches = self.solutions(summary, schema)
        if is_widened:
            batches = ((each[0], partial(solved, *each)) for each in batches)
        if self.spec.asked.quantiles:
            batches = self._sketched(batches, summary, lambda own: Sketch.pooled(states(own)))
        return self._fits(batches, summary.size, level)

    def fit_shards(self, rows: Shards, schema: Schema, level: float | None) -> Fits:
        """`summarise` and `fit`, for one dataset."""
        counts = rows.segments.counts

        def summarised(own: Block) -> Excerpt:
            return Excerpt.of(own, self.condensed(own, schema), True).thinned(counts)

        return self._fits(self._with_rows(rows.reduced(summarised, merged), rows, schema), 1, level)

    def solutions(self, summary: Any, schema: Schema) -> Iterable[Batch]:
        held, rows = summary if isinstance(summary, Held) else None, None
        if held and self.fits_rows:
            summary = Excerpt.of(rows := held.gather(), held.summary, True)
        elif held:
            summary = held.summary
        if isinstance(summary, Excerpt):
            batches: Iterable[Batch] = self._with_rows(summary, rows, schema)
        else:
            batches = self.batches(summary, None, schema)
        if not (held and self.spec.asked.quantiles):
            return batches
        ordered = held.ordered()
        return self._sketched(batches, summary, lambda own: Sketch.of(ordered.only(own)))

    @property
    def _is_widened(self) -> bool:
        return self.spec.asked.method == "auto" and not (
            self.spec.model.voids_intervals or self.brief
        )

    @property
    def _takes_precisions(self) -> bool:
        return self.estimates_noise and not self.spec.model.penalty

    def _fits(self, batches: Iterable[Batch], size: int, level: float | None) -> Fits:
        """A batch that fails leaves the others standing."""
        parts, refusals = [], []
        for datasets, solve in batches:
            try:
                fits = infer(
                    solve(), self.spec, level, corrects=self.corrects, stems=self.stems
                ).fits()
            except FitError as error:
                fits = Fits.blank(len(datasets), Notice(error.code, str(error)))
            except UsageError as error:  # another group may have the label that was named
                refusals.append(error)
                fits = Fits.blank(len(datasets), _NO_TERM)
            parts.append((datasets, fits))
        if refusals and not any(fits.fitted.any() for _, fits in parts):
            raise refusals[0]
        if len(parts) == 1 and np.array_equal(parts[0][0], np.arange(size)):
            return parts[0][1]
        fits = Fits.joined(size, parts)
        return fits.flagged([(~fits.fitted, NO_VALUES)])

    def _with_rows(self, own: Excerpt, rows: AnyRows | None, schema: Schema) -> Iterator[Batch]:
        """Precisions are scaled to add up to the rows, and then every solver counts right."""
        summary, shares = own.summary, own.shares if self._takes_precisions else np.ones(own.size)
        if np.any(shares != 1):
            summary = summary and summary.scaled(shares)
            rows = None if rows is None else rows.mapped(lambda each: each.scaled(shares))

        def solved(datasets: Array, solve: Callable[[], Solution]) -> Solution:
            found = solve()
            totals = found.statistics.keys() & _TOTALS if np.any(shares != 1) else ()
            is_judged = own.held and self.needs_excerpt and self._is_widened
            return replace(
                found,
                log_likelihood=found.log_likelihood / shares[datasets],
                statistics={
                    **found.statistics,
                    **{
                        name: np.asarray(found.statistics[name], float) / shares[datasets]
                        for name in totals
                    },
                },
                misfits=lambda: {k: each / shares[datasets] for k, each in found.misfits().items()},
                state=(lambda at: {**found.state(at), **own.state(datasets[at])})
                if self._takes_precisions
                else found.state,
                rows=None if rows is None else rows.only(datasets),
                refit=found.refit or partial(self._refit, found, schema),
                excerpt=(lambda: own.rows.only(datasets)) if is_judged else None,
            )

        for datasets, solve in self.batches(summary, rows, schema):
            yield datasets, partial(solved, datasets, solve)

    def _sketched(
        self, batches: Iterable[Batch], summary: Any, sketch_of: Callable[[Array], Sketch]
    ) -> Iterator[Batch]:
        """A sketch is saved with its weights as given, and only by a fit that can be merged."""
        is_scaled = isinstance(summary, Excerpt) and self._takes_precisions

        def solved(datasets: Array, solve: Callable[[], Solution]) -> Solution:
            found, own = solve(), (sketch := sketch_of(datasets))
            if is_scaled and np.any(summary.shares != 1):
                own = replace(sketch, rows=sketch.rows.scaled(summary.shares[datasets]))
            if self.fits_rows:
                return replace(found, sketch=own)
            return replace(
                found, sketch=own, state=lambda at: {**found.state(at), **sketch.state(at)}
            )

        return ((each[0], partial(solved, *each)) for each in batches)

    def _refit(self, whole: Solution, schema: Schema, index: int, resamples: Block) -> Array:
        """A resample that lacks a label has other parameters, and so is left out."""
        own, table = (
            replace(self, brief=True),
            np.full((len(resamples.segments), len(whole.places)), np.nan),
        )
        for datasets, solve in own.batches(own.condensed(resamples, schema), resamples, schema):
            with suppress(FitError):
                if (found := solve()).places == whole.places:
                    table[datasets] = found.table()
        return table


def one_by_one(size: int, solve: Callable[[int], Solution]) -> Iterator[Batch]:
    return ((np.array([index]), partial(solve, index)) for index in range(size))
