"""The three losses that maximum likelihood gives, for predictions made elsewhere.

A block's `x` holds the predictions, and its `y` what happened.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Cells, Rejection, Schema
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.probability_columns import improper
from mlfit.core.numerics.arrays import Array, times_log
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import split_name
from mlfit.core.results.result import Notice
from mlfit.core.summaries.base import Sums
from mlfit.errors import require_option
from mlfit.records import dataclass

INFINITE_LOSS = Notice(
    "infinite-loss",
    "the loss is not finite, so it is null: some row was given a probability of 0, or overflows",
)


@dataclass(frozen=True)
class Loss(Estimator, ABC):
    predictions: int = 1  # how many columns of them

    @abstractmethod
    def per_row(self, block: Block, schema: Schema) -> Array: ...

    @abstractmethod
    def require_targets(self, count: int) -> None:
        """Raise unless so many `-y` columns suit the predictions."""

    def condensed(self, block: Block, schema: Schema) -> Sums:
        return Sums.of(block, self.per_row(block, schema))

    def fit(self, summary: Sums, schema: Schema, level: float | None) -> Fits:
        loss = summary.totals[:, 0]
        fits = Fits.blank(len(loss)).with_statistics({"loss": loss, "mean_loss": loss / summary.n})
        return fits.flagged(warnings=[(~np.isfinite(loss), INFINITE_LOSS)])


class Squared(Loss):
    """Σ ‖y − f‖²"""

    def require_targets(self, count: int) -> None:
        require_option(
            count == self.predictions, "the squared loss needs as many -y columns as --predicted"
        )

    def per_row(self, block: Block, schema: Schema) -> Array:
        return np.asarray(((np.array(block.y) - _matched(block, schema)) ** 2).sum(axis=0))


class Entropic(Loss):
    """−Σ log f"""

    def require_targets(self, count: int) -> None:
        require_option(
            not count and self.predictions == 1,
            "the density loss takes one --predicted column and no -y",
        )

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        yield Rejection(block.x[0] < 0, 0, "is negative, so it is no density. Is it a logarithm?")

    def per_row(self, block: Block, schema: Schema) -> Array:
        return np.negative(np.log(block.x[0]))


class CrossEntropy(Loss):
    """−Σ yᵀ log f, never clipped."""

    def require_targets(self, count: int) -> None:
        require_option(
            count in (1, self.predictions),
            "cross-entropy needs one -y column of labels, or as many -y columns as --predicted",
        )

    def target_cells(self, count: int) -> Cells:
        return "labels" if count < self.predictions else "numbers"

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        yield from improper(block.x, 0)
        if schema.y[0].labels is None:
            yield from improper(block.y, len(block.x))
        else:
            reason = "has no --predicted column named LABEL or p[LABEL]"
            yield Rejection(_column_of_label(block, schema) < 0, len(block.x), reason)

    def per_row(self, block: Block, schema: Schema) -> Array:
        if schema.y[0].labels is not None:
            given = np.array(block.x)[_column_of_label(block, schema), np.arange(len(block))]
            return np.asarray(np.negative(np.log(given)))
        if len(block.x) > 1:
            return np.asarray(
                np.negative(times_log(np.array(block.y), _matched(block, schema)).sum(axis=0))
            )
        y, p = block.y[0], block.x[0]
        if schema.inputs[0] == "p[0]" and schema.targets[0] != "0":
            y = 1 - y  # `predict` gives this name to the probability of a 0
        return np.asarray(
            np.negative(times_log(y, p) + np.where(y == 1, 0.0, (1 - y) * np.log1p(-p)))
        )


def _subjects(names: Sequence[str]) -> list[str]:
    """What each prediction is of: `red` for a column called `red` or `p[red]`."""

    def subject(name: str) -> str:
        with suppress(ValueError):
            stem, indices = split_name(name)
            if stem in ("p", "predicted") and len(indices) == 1:
                return indices[0]
        return name

    return list(map(subject, names))


def _matched(block: Block, schema: Schema) -> Array:
    """The predictions in the order of the targets: by name, and the rest as given."""
    subjects = _subjects(schema.inputs)
    free = {name: at for at, name in enumerate(subjects) if subjects.count(name) == 1}
    named = [
        free.pop(target if target in free else subject, None)
        for target, subject in zip(schema.targets, _subjects(schema.targets), strict=True)
    ]
    rest = iter(sorted({*range(len(subjects))} - {*named}))
    return np.array([block.x[next(rest) if at is None else at] for at in named])


def _column_of_label(block: Block, schema: Schema) -> Array:
    spellings = schema.inputs, _subjects(schema.inputs)
    place = {name: at for names in spellings for at, name in enumerate(names)}
    labels = schema.y[0].dictionary.names[: block.y[0].max(initial=0) + 1]
    return np.array([place.get(label, -1) for label in labels], int).take(block.y[0])
