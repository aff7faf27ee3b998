"""From the point that a search moves to the named parameters, and on to each row's."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import POSITIVE, REALS, Parameter, Response, Support, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.records import dataclass


@dataclass(frozen=True)
class Predictor:
    """A linear predictor. The search sees working terms, such as centred ones."""

    names: Sequence[str]
    terms: Callable[[Block], Array]  # (terms, rows)
    scales: Array  # each working term's typical size
    to_plain: Array  # the matrix from the working terms' coefficients to the named ones
    offset: Formula | None = None
    sparse: Callable[[Block], Any] | None = None  # the same terms, where most are 0

    def packed(self, rows: Block) -> Any:
        """The terms, sparse if they can be: a batch of datasets takes them in stacks."""
        return (self.sparse if self.sparse and len(rows.segments) == 1 else self.terms)(rows)


@dataclass(frozen=True)
class ParameterMap:
    """A point is the predictor's working coefficients, and then the free `scalars`, unbounded.

    Points are on their last axis.
    """

    scalars: Sequence[Parameter]  # the family's that nothing else sets, and the formulas' names
    fixed: Mapping[str, float] = field(default_factory=dict)
    response: Predictor | Formula | None = None
    formulas: Mapping[str, Formula] = field(default_factory=dict)  # by the family's parameter
    inputs: Sequence[str] = ()  # the names that a response's formula has for a block's `x`
    declared: Sequence[Parameter] = ()  # the family's own parameters
    link: Response | None = None

    @property
    def predictor(self) -> Predictor | None:
        return self.response if isinstance(self.response, Predictor) else None

    @property
    def coefficients(self) -> Sequence[str]:
        return self.predictor.names if self.predictor else ()

    @property
    def has_shares(self) -> bool:
        """As a mixture of several parts has."""
        return sum(each.kind == "share" for each in self.scalars) > 1

    @lazy
    def names(self) -> list[str]:
        return [*self.coefficients, *(each.name for each in self.scalars)]

    @lazy
    def searched(self) -> list[Parameter]:
        """The scalars that have a coordinate. The first free share is what the others leave."""
        free = [each for each in self.scalars if each.name not in self.fixed]
        return [each for each in free if each not in self._shares[:1]]

    @lazy
    def coordinates(self) -> list[str]:
        return [*self.coefficients, *(each.name for each in self.searched)]

    @lazy
    def free(self) -> Array:
        return np.flatnonzero([name not in self.fixed for name in self.coordinates])

    @lazy
    def rough(self) -> Array:
        """The coordinates along which the likelihood may have no slope."""
        is_rough = [each.kind in ("edge", "corner") for each in self.searched]
        return len(self.coefficients) + np.flatnonzero(is_rough)

    @lazy
    def links(self) -> list[Support]:
        """For each coordinate. A rough one is the value itself, so as to meet the data exactly."""
        own = {"smooth": None, "share": POSITIVE}
        scalars = [own.get(each.kind, REALS) or each.domain for each in self.searched]
        return [REALS] * len(self.coefficients) + scalars

    @lazy
    def bounded(self) -> dict[int, Parameter]:
        """By coordinate, those that may lie on an end of their range."""
        own = enumerate(self.searched, len(self.coefficients))
        return {at: each for at, each in own if each.bounds and each.kind == "smooth"}

    def coordinates_of(self, name: str) -> Array:
        """Those that a named parameter moves with."""
        if self.predictor and name in self.coefficients:
            own = np.flatnonzero(self.predictor.to_plain[self.coefficients.index(name)])
        else:
            shares = [each.name for each in self._shares]
            own = np.flatnonzero(np.isin(self.coordinates, shares if name in shares else [name]))
        return np.intersect1d(own, self.free)

    @lazy
    def estimated(self) -> list[Parameter]:
        """The named parameters that are not fixed."""
        every = (*(Parameter(name, REALS, 0.0) for name in self.coefficients), *self.scalars)
        return [each for each in every if each.name not in self.fixed]

    @lazy
    def spreads(self) -> list[str]:
        """The free parameters that set the scatter, by themselves or through a formula."""
        own = [each.name for each in self.declared if each.is_spread]
        own += [name for each in own if each in self.formulas for name in self.formulas[each].names]
        return [each.name for each in self.estimated if each.name in own]

    @lazy
    def centre_names(self) -> list[str]:
        """The free parameters that move the linked response smoothly."""
        own = self.coefficients or (self._centre.names if self._centre else ())
        smooth = (each for each in self.estimated if each.kind != "edge")
        return [each.name for each in smooth if each.name in own]

    @property
    def has_linear_centre(self) -> bool:
        return bool(self.predictor or (self._centre and isinstance(self._centre.tree, str)))

    def centre_slopes(self, scalars: Values, rows: Block) -> Array:
        """(`centre_names`, rows): how far. A predictor's are for its working coefficients."""
        if self.predictor:
            terms, free = self.predictor.terms(rows), self.free[: len(self.centre_names)]
            return terms if len(free) == len(terms) else terms[free]
        assert self._centre and self.link
        value, slopes = self._centre.evaluate(self.known(scalars, rows), self.centre_names)
        own = [np.broadcast_to(slopes[name], len(rows)) for name in self.centre_names]
        return np.asarray(np.reshape(own, (len(own), len(rows))) / self.link.domain.stretch(value))

    def coordinate_of(self, name: str) -> int | None:
        """The one that is this parameter, but for its link."""
        if name not in self.coordinates or any(each.name == name for each in self._shares):
            return None
        at = self.coordinates.index(name)
        if self.predictor and name in self.coefficients:
            return at if np.count_nonzero(self.predictor.to_plain[at]) == 1 else None
        return at

    def scalar_values(self, points: Array) -> dict[str, Any]:
        first = len(self.coefficients)
        values: dict[str, Any] = {}
        for at, each in enumerate(self.searched, first):
            values[each.name] = own = self.links[at].bounded(points[..., at])
            if each.bounds and each.kind != "smooth":
                values[each.name] = np.clip(own, each.domain.low, each.domain.high)
            elif each.kind in ("edge", "corner"):  # which no link keeps within its domain
                values[each.name] = np.where(each.allows(own), own, np.nan)
        if self._shares:
            values[self._shares[0].name] = 1.0
            unit = self._share_left / sum(values[each.name] for each in self._shares)
            values |= {each.name: values[each.name] * unit for each in self._shares}
        return {**self.fixed, **values}

    def named(self, points: Array) -> dict[str, Array]:
        values = self.scalar_values(points)
        if self.predictor:
            plain = points[..., : len(self.coefficients)] @ self.predictor.to_plain.T
            values = dict(zip(self.coefficients, np.moveaxis(plain, -1, 0), strict=True)) | values
        return {name: np.broadcast_to(values[name], points.shape[:-1]) for name in self.names}

    def table(self, points: Array) -> Array:
        """(points, names)"""
        return np.column_stack(list(self.named(points).values()))

    def point(self, named: Values, size: int) -> Array:
        """The inverse of `named`, for a batch."""
        named, point = {**named, **self.fixed}, np.zeros((size, len(self.coordinates)))
        for at, name in enumerate(self.coordinates):
            is_share = any(each.name == name for each in self._shares)
            value = named[name] / named[self._shares[0].name] if is_share else named[name]
            point[:, at] = self.links[at].unbounded(value)
        if self.predictor:
            own = slice(len(self.coefficients))
            point[:, own] = point[:, own] @ np.linalg.inv(self.predictor.to_plain).T
        return point

    def slopes(self, point: Array) -> Array:
        """(batch, names, coordinates): how each named parameter moves with the point."""
        named, first = self.named(point), len(self.coefficients)
        slopes = np.zeros((len(point), len(self.names), len(self.coordinates)))
        if self.predictor:
            slopes[:, :first, :first] = self.predictor.to_plain
        for at, each in enumerate(self.searched, first):
            own = self.links[at].stretch(named[each.name])
            slopes[:, self.names.index(each.name), at] = np.where(np.isfinite(own), own, 0.0)
            for other in self._shares if each.kind == "share" else ():
                slopes[:, self.names.index(other.name), at] -= (
                    named[other.name] * own / self._share_left
                )
        return slopes

    def at(self, scalars: Values, rows: Block, predicted: Array | None = None) -> Values:
        """The family's parameters, NaN where a formula leaves its domain.

        `scalars` broadcast against the rows, and `predicted` is the linear predictor.
        """
        if not self.formulas and self.response is None:
            return scalars
        known = self.known(scalars, rows)
        found = {name: formula.value(known) for name, formula in self.formulas.items()}
        if self.response is not None and (response := self.link):
            if isinstance(self.response, Formula):
                quantity = self.response.value(known)
            else:
                offset = self.response.offset
                quantity = response.domain.bounded(
                    predicted + offset.value(known) if offset else predicted
                )
            found[response.parameter] = (
                response.setting(quantity, {**scalars, **found}) if response.setting else quantity
            )
        for each in self.declared:
            if each.name in found and each.domain != REALS:
                value = found[each.name]
                if not (allowed := each.allows(value)).all():
                    found[each.name] = np.where(allowed, value, np.nan)
        return {**scalars, **found}

    def known(self, scalars: Values, rows: Block) -> Values:
        """What a formula can read."""
        return {**scalars, **rows.context, **dict(zip(self.inputs, rows.x, strict=False))}

    @property
    def _centre(self) -> Formula | None:
        if isinstance(self.response, Formula) or not self.link:
            return self.response if isinstance(self.response, Formula) else None
        return self.formulas.get(self.link.parameter, Formula(self.link.parameter, {}))

    @lazy
    def _shares(self) -> list[Parameter]:
        return [
            each for each in self.scalars if each.kind == "share" and each.name not in self.fixed
        ]

    @lazy
    def _share_left(self) -> float:
        return 1 - sum(
            self.fixed.get(each.name, 0) for each in self.scalars if each.kind == "share"
        )
