"""The coordinates that a softmax is searched in, chosen so that units and outliers do no harm."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, product

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.shards import AnyRows, at_hand, occurring
from mlfit.core.data.variables import Schema
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import dependence, first_dependent, inverse, stacked
from mlfit.core.results.notices import TOO_LARGE
from mlfit.core.summaries.classes import piece_rows
from mlfit.core.summaries.qr_factor import require_few_terms
from mlfit.errors import FitError
from mlfit.records import dataclass

_ROWS_FOR_MEDIANS = 10_000
_FAR = 1e4  # in typical distances from the median


@dataclass(frozen=True)
class Basis:
    """The search sees the terms `mixing`ᵀ × the design's.

    As a rule that makes them uncorrelated. A far outlier would then squeeze all the other rows
    into one point, so where there is one the terms are only rescaled.
    """

    design: Design
    mixing: Array

    @staticmethod
    def of(
        rows: AnyRows, schema: Schema, classes: int, ridge: float, effects: Sequence[Sequence[int]]
    ) -> Basis:
        centres, levels, own, has_outlier = {}, {}, {}, False
        for place, (variable, column) in enumerate(zip(schema.x, at_hand(rows).x, strict=False)):
            if variable.labels is None:
                centres[place], scale = _middle_and_scale(column)
                has_outlier |= rows.reduced(partial(_reach, place), np.maximum).sum() > _FAR * scale
                own[place] = [max(scale, np.sqrt(ridge / rows.n[0]))]
            else:
                levels[place] = variable.present(occurring(rows, place))
                own[place] = [1.0] * (len(levels[place]) - 1)
        design = Design(centres, levels, effects=effects)
        require_few_terms(design.size * (classes - 1))
        products = (
            product(*map(own.__getitem__, each)) for each in effects or [[at] for at in own]
        )
        scales = [1.0, *map(math.prod, chain.from_iterable(products))]
        rescaling = np.diag(1 / np.array(scales))

        def factor(block: Block) -> Array:
            r = np.zeros((0, len(scales)))
            for _, piece in block.pieces(max(piece_rows(len(scales)), 4 * len(scales))):
                terms = design.matrix(piece)
                if has_outlier:
                    terms /= np.abs(rescaling @ terms).max(axis=0)
                r = stacked(r, (terms * np.sqrt(piece.row_weights)).T)
            return r

        r = rows.reduced(factor, stacked)
        r = stacked(np.sqrt(ridge) * np.eye(len(scales))[1:], r) if ridge else r
        if not np.isfinite(r).all():
            raise FitError(TOO_LARGE.code, TOO_LARGE.message)
        magnitudes = (
            0.0 if ridge else np.abs((design.to_plain[0] - np.eye(len(scales))[0]) * r[0, 0])
        )
        if (term := int(first_dependent(r, magnitudes))) >= 0:
            raise FitError(
                "collinear",
                f"{dependence(r, term, design.names(schema))}, so no one fit is best."
                f" Leave it out with -x, or {'raise' if ridge else 'add'} --ridge",
            )
        return Basis(design, rescaling if has_outlier else inverse(r) * np.sqrt(rows.n[0]))

    def pieces(self, rows: Block, classes: int) -> Iterator[tuple[Block, Array]]:
        """Runs of rows, each with its (terms, rows) coordinates."""
        for _, piece in rows.pieces(piece_rows(classes + len(self.mixing))):
            yield piece, self.mixing.T @ self.design.matrix(piece)


def _reach(place: int, rows: Block) -> Array:
    return np.array([-rows.x[place].min(), rows.x[place].max()])


def _middle_and_scale(column: Array) -> tuple[float, float]:
    """A median, and a typical distance from it of the values that differ."""

    def median(values: Array) -> float:
        some = values[:: max(len(values) // _ROWS_FOR_MEDIANS, 1)]
        return float(np.quantile(some, 0.5, method="lower"))

    middle = median(column)
    distances = np.abs(column[column != middle] - middle)
    return middle, median(distances) if len(distances) else 1.0
