"""The linear predictor of a regression on the engine: its terms, their faults, and a start."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.shards import AnyRows, occurring
from mlfit.core.data.thinning import thinned
from mlfit.core.data.variables import Schema, places
from mlfit.core.likelihood.parameter_map import Predictor
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.linear_algebra import dependences, first_dependent, inverse, stacked
from mlfit.core.results.fits import Flags
from mlfit.core.results.notices import SAME_NAME, TOO_LARGE
from mlfit.core.results.parameter_names import coefficient_names
from mlfit.core.results.result import Notice
from mlfit.core.spec.spec import ModelSpec
from mlfit.core.summaries.qr_factor import extend, require_few_terms
from mlfit.errors import InputError, quoted
from mlfit.records import dataclass


@dataclass(frozen=True)
class Terms:
    """For a batch of datasets whose text inputs have the same labels."""

    design: Design
    schema: Schema
    rows: AnyRows
    offset: Formula | None

    @lazy
    def names(self) -> list[str]:
        return self.design.names(self.schema)

    @lazy
    def predictor(self) -> Predictor:
        """A term's scale is the geometric mean of its sizes, which one far row cannot set."""
        pieces = (
            np.abs(self.design.matrix(piece))
            for _, piece in thinned(self.rows).pieces(self._piece_rows)
        )
        logs, used = np.sum(
            [
                (np.log(np.where(each > 0, each, 1)).sum(axis=1), (each > 0).sum(axis=1))
                for each in pieces
            ],
            axis=0,
        )
        scales = np.exp(logs / used)
        return Predictor(
            coefficient_names(self.names),
            self.design.matrix,
            np.where(scales > 0, scales, 1.0),
            self.design.to_plain,
            self.offset,
            self.design.sparse if self.design.is_sparse else None,
        )

    def least_squares(self, free: Array, target: Callable[[Block], Array]) -> tuple[Array, Flags]:
        """The `free` terms' working coefficients for a rough target, and where they are collinear.

        A sample of many rows settles both, unless it seems collinear.
        """
        sample = thinned(self.rows)
        tried: list[AnyRows] = [sample, self.rows]
        for rows in tried[: 1 + (sample is not self.rows)]:
            r = rows.reduced(lambda own: self.factor(own, free, target), stacked)
            magnitudes = (
                np.abs(self.design.to_plain[0, free])
                * np.sqrt(rows.n)[:, None]
                * (self.design.degree == 1)
            )
            dependent = (
                first_dependent(r[:, :-1, :-1], magnitudes) if len(free) else np.full(len(r), -1)
            )
            if (dependent < 0).all():
                break
        names, few = [self.names[at] for at in free], self.rows.n < len(free)
        faults: list[tuple[Any, Notice]] = [
            (few, Notice("too-few-rows", f"{len(free)} terms need at least as many complete rows"))
        ]
        faults.append((~np.isfinite(r).all(axis=(1, 2)), TOO_LARGE))
        for mask, _, cause in dependences(
            r[:, :-1, :-1], np.where(faults[0][0] | faults[1][0], -1, dependent), names
        ):
            faults.append(
                (
                    mask,
                    Notice(
                        "collinear",
                        f"{cause}, so no one fit is best. Leave it out with -x, or hold its "
                        "coefficient with --fix",
                    ),
                )
            )
        usable = (dependent < 0) & ~faults[1][0]
        return (inverse(r[:, :-1, :-1], usable) @ r[:, :-1, -1:])[:, :, 0], faults

    def factor(self, rows: Block, free: Array, target: Callable[[Block], Array]) -> Array:
        """Each dataset's triangular factor of the `free` terms and then the target."""
        r = np.zeros((len(rows.segments), len(free) + 1, len(free) + 1))
        for touched, piece in rows.pieces(max(self._piece_rows, 4 * len(free))):
            extend(r[touched], piece, np.vstack([self.design.matrix(piece)[free], target(piece)]))
        return r

    def labels_where(self, holds: Callable[[Block], Array], what: str, prior: str) -> Flags:
        """The labels for which something `holds` in every row, so that no coefficient is best."""

        def exceptions(place: int, rows: Block) -> Array:
            codes = self.design.levels[place]
            cells = rows.segments.ids() * len(codes) + places(codes, rows.x[place])
            return np.bincount(cells[~holds(rows)], minlength=len(rows.segments) * len(codes))

        flags = []
        for place, codes in self.design.levels.items():
            variable, others = self.schema.x[place], self.rows.reduced(partial(exceptions, place))
            for at, mask in enumerate((others == 0).reshape(-1, len(codes)).T):
                if mask.any() and [place] in map(list, self.design.effects or [[place]]):
                    term = f"{variable.name}={variable.dictionary.names[codes[at]]}"
                    message = (
                        f"{what} for {quoted(term)}, so the likelihood has no maximum. Join that "
                        f"label to another, leave it out with --where, or add {prior}"
                    )
                    flags.append((mask, Notice("no-maximum", message)))
        return flags

    @property
    def _piece_rows(self) -> int:
        return max((1 << 18) // (self.design.size + 1), 256)


def design_of(
    model: ModelSpec, rows: AnyRows, schema: Schema, levels: Mapping[int, Array]
) -> Design:
    """Centred, unless that would hide a coefficient that is fixed."""
    centres = {
        at: float(np.median(each)) for at, each in enumerate(thinned(rows).x) if at not in levels
    }
    every_label = model.no_intercept and bool(levels)
    design = Design(
        centres, levels, int(model.degree), not model.no_intercept, every_label, model.effects
    )
    require_few_terms(design.size)
    names = coefficient_names(design.names(schema))
    if len(set(names)) < len(names) or not names:
        raise InputError(
            SAME_NAME.message if names else "there is no term to fit; drop --no-intercept"
        )
    hidden = np.isin(names, list(model.fix)) & (np.count_nonzero(design.to_plain, axis=1) > 1)
    is_uncentred = model.no_intercept or hidden.any()
    return replace(design, centres=dict.fromkeys(centres, 0.0)) if is_uncentred else design


def with_same_labels(rows: AnyRows, schema: Schema) -> Iterator[tuple[Array, dict[int, Array]]]:
    """The datasets that have rows, in batches, each with its text inputs' sorted codes by place."""
    texts = {at: each for at, each in enumerate(schema.x) if each.labels is not None}

    def codes(dataset: int) -> dict[int, Array]:
        own = rows.dataset(dataset) if texts else rows
        return {place: occurring(own, place) for place in texts}

    batches: dict[tuple[bytes, ...], list[int]] = {}
    for at in rows.segments.filled.tolist():
        batches.setdefault(tuple(each.tobytes() for each in codes(at).values()), []).append(at)
    for members in batches.values():
        found = codes(members[0])
        yield np.array(members), {at: labels.present(found[at]) for at, labels in texts.items()}
