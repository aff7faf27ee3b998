"""What a pass over the input leaves, on threads or on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.fits import Fits
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.pipeline.summarise import Job, Part, Refusal
from mlfit.records import dataclass


@dataclass(frozen=True)
class Outcome:
    """What a job has gathered."""

    job: Job
    part: Part
    errors: Sequence[Mapping[int, Notice]]  # the part's refusals, in words

    def fits(self, which: int, level: float | None) -> Fits:
        """Those of one of the job's estimators."""
        estimator, summary = self.job.estimators[which], self.part.summaries[which]
        return estimator.fit(summary, self.job.binding.schema, level)

    def from_rows(self, work: Callable[[Block, Array], Array], width: int) -> Array:
        """(datasets, width): what `work` makes of the rows that were kept, and their datasets."""
        assert self.part.rows
        return work(self.part.rows.gather(), np.arange(len(self.part.n)))


def too_many_held(whose: str = "", remedy: str = "Fit") -> InputError:
    return InputError(
        f"this needs every value in memory, and they are past the limit of "
        f"{limits.HELD_VALUES:,}{whose}. {remedy} a sample, or counts with -w"
    )


def worded(refusal: Refusal, place: str, source: str) -> Notice:
    _, column, value, reason = refusal
    text = quoted(value) if isinstance(value, str) else f"{value:.15g}"
    return Notice("outside-support", f"{place}, column {quoted(column)}: {text} {reason}", source)
