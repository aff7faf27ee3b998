"""Saved models: loading one, and binding it to the columns of new data."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

from mlfit.catalogue import UNIVARIATE
from mlfit.core.data.variables import Cells, Schema, Variable
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.model import Model
from mlfit.core.models.registry import build
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result
from mlfit.core.spec.option import flag
from mlfit.core.spec.spec import SEEN_OPTIONS, Seen
from mlfit.errors import (
    FitError,
    InputError,
    UsageError,
    counted,
    listed,
    quoted,
    require_option,
    typed_as,
)
from mlfit.modelfile.checksum import ROW_OPTIONS
from mlfit.modelfile.read import load, require_model
from mlfit.pipeline.arguments import Reading, checked, require_taken, without
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.parsers import texts
from mlfit.reading.cells.label_values import PooledLabels
from mlfit.reading.cells.units import ratio, units_for
from mlfit.reading.columns.column import Column
from mlfit.reading.text.streams import Files, blaming, is_path, source_name
from mlfit.records import dataclass


class HasReport(Protocol):
    _report: Report


ModelSource: TypeAlias = str | os.PathLike[str] | HasReport
GroupKey: TypeAlias = tuple[str | None, ...]


@dataclass(frozen=True)
class Member:
    """What a file holds for one column, or one set of columns: a result for each group."""

    results: Mapping[GroupKey, Result]
    options: Mapping[str, Any]

    @lazy
    def fitted(self) -> dict[GroupKey, Result]:
        return {key: each for key, each in self.results.items() if each.parameters}

    @lazy
    def summarised(self) -> dict[GroupKey, Result]:
        """Also those that could not be fitted, but kept a summary of all their rows."""
        return {key: each for key, each in self.results.items() if each.parameters or each.state}

    @lazy
    def first(self) -> Result:
        return next(iter((self.fitted or self.summarised or self.results).values()))

    @lazy
    def estimators(self) -> dict[str, Estimator]:
        """By name. After `compare`, groups may differ in their family."""
        names = dict.fromkeys(each.model for each in (self.first, *self.fitted.values()))
        return {name: build(name, self.options) for name in names}

    @property
    def estimator(self) -> Estimator:
        return self.estimators[self.first.model]

    @property
    def name(self) -> str:
        return ",".join(self.first.targets or self.first.columns)

    @lazy
    def cells(self) -> list[Cells]:
        """What each input holds."""
        count, estimator = len(self.first.columns), self.estimator
        return list(
            estimator.input_cells(self.first, count)
            if self.summarised
            else [estimator.inputs] * count
        )

    def schema(self) -> Schema:
        """With dictionaries of its own, for use without data."""

        def variable(name: str, cells: Cells) -> Variable:
            return Variable(name, PooledLabels() if cells == "labels" else None)

        targets = self.estimator.target_cells(len(self.first.targets))
        return Schema(
            tuple(map(variable, self.first.columns, self.cells)),
            tuple(variable(name, targets) for name in self.first.targets),
            {role: variable(*each[:2]) for role, each in self.estimator.context.items()},
        )

    def inputs(self, targets: bool) -> Sequence[str]:
        """A column whose rows depend on each other is predicted, as a target is."""
        is_target = self.estimator.spec.model.is_dependent and not self.first.targets
        return () if is_target and not targets else self.first.columns

    def bind(self, source: Input, *, targets: bool = True) -> Binding:
        estimator, find = self.estimator, source.dataset.find
        inputs = self.inputs(targets)
        x, y = map(find, inputs), map(find, self.first.targets if targets else ())
        binding = Binding.of(source, estimator, list(x), list(y), cells=self.cells[: len(inputs)])
        for column, variable in zip(binding.sources, binding.schema.variables, strict=True):
            if variable.labels is None:
                for part in column.parts:
                    self._compare_units(source, part)
        return binding

    def _compare_units(self, source: Input, column: Column) -> None:
        """New numbers mean nothing to the model unless they are in its unit."""
        saved, _ = units_for(column.name, self.options.get("unit", ()))
        written, subject = source.profile(column).format, f"column {quoted(column.name)}"
        if len(written.units) != 1 or any(ratio(written.units[0], each) == 1 for each in saved):
            return
        unit = written.units[0]
        if saved and written.unit_inferred and source.reading.options.unit:
            raise InputError(
                f"{source.dataset.source}: {subject} is in {quoted(unit)}, which cannot be "
                f"converted to the model's --unit, {listed(saved)}"
            )
        if saved:
            message = f"{subject} was read in {quoted(unit)}, but the model is in {listed(saved)}"
        elif written.unit_inferred:
            message = (
                f"{subject} is in {quoted(unit)}, but the model has no unit. "
                f"--unit {typed_as(unit)} confirms that it is the same, and another converts to it"
            )
        else:
            return
        source.dataset.notices.append(Notice("unit-differs", message))

    def models(self, schema: Schema) -> dict[GroupKey, Model | FitError]:
        def model(result: Result) -> Model | FitError:
            try:
                if not result.parameters:
                    raise FitError("no-model", "the saved fit has no estimates")
                return self.estimators[result.model].model(result, schema)
            except FitError as error:
                return error

        return {key: model(result) for key, result in self.results.items()}


@dataclass(frozen=True)
class Saved:
    report: Report
    name: str

    @staticmethod
    def load(model: ModelSource, given: Mapping[str, Any] = {}) -> Saved:
        """The `given` options are checked first, as wrong usage comes before a bad file."""
        Reading.of({name: value for name, value in given.items() if texts(value) != ("",)})
        checked(given, Seen)
        if not is_path(model):
            if not isinstance(report := getattr(model, "_report", None), Report):
                raise UsageError("a model is a path, or what a fit or `load` returned")
            require_model(report.command)
            return Saved(report, "the model")
        with blaming(source_name(model)), Files() as files:
            return Saved(load(files.open(model)), source_name(model))

    @property
    def group_by(self) -> list[str]:
        return list(self.report.options.get("group_by", ()))

    @property
    def model_options(self) -> dict[str, Any]:
        return without(self.report.options, *ROW_OPTIONS)

    @property
    def row_options(self) -> dict[str, Any]:
        return without(self.report.options, *self.model_options)

    @lazy
    def members(self) -> list[Member]:
        """Where there are several results for one column and group, the first is the model."""
        if self.report.options.get("winners") == "unlike":
            raise self.refusal("its groups have unlike winners, so use the models that it ranks")
        results: dict[Any, dict[GroupKey, Result]] = {}
        for result in self.report.results:
            own = results.setdefault(tuple(result.targets or result.columns), {})
            own.setdefault(tuple(result.group[name] for name in self.group_by), result)
        return [Member(each, self.report.options) for each in results.values()]

    def seen_as(self, given: Mapping[str, Any], dropped: Collection[str] = ()) -> Saved:
        """With the ranges and truncation that are given again. An empty one means none."""
        again = {
            name: given[name]
            for name in SEEN_OPTIONS
            if texts(given.get(name) or None) or given.get(name) == ""
        }
        changed = checked(again, Seen)
        try:
            models = {each.model for each in self.report.results}
            require_taken(changed, (models - {"density"}) or UNIVARIATE)
            is_plain_only = (
                "ridge" in self.report.options or len(self.report.results[0].targets) > 1
            )
            for name in changed if is_plain_only else ():
                raise UsageError(f"{flag(name)} does not apply to the linear model")
        except UsageError as error:
            raise UsageError(f"{self.name}: {error}") from None
        options = {
            k: v for k, v in self.report.options.items() if k not in (*again, *dropped)
        } | dict(changed)
        if again and not self.report.options.keys().isdisjoint(SEEN_OPTIONS):
            options["ranges"] = True  # its fits are the engine's, whatever the new rows are like
        return replace(self, report=replace(self.report, options=options))

    def for_new_rows(self, given: Mapping[str, Any]) -> Saved:
        """Of how the fitted rows were seen, only bounds that are numbers hold for these."""
        typed = checked({"truncated": given.get("truncated") or None}, Seen).get("truncated", ())
        require_option(
            not any(isinstance(each, str) for each in typed), "--truncated takes only numbers here"
        )
        own = self.seen_as(given, ["censored", "left_censored", "run", "interval"])
        ends = [
            None if isinstance(each, str) else each
            for each in own.report.options.get("truncated", ())
        ]
        options = {**own.report.options, **({"truncated": ends} if ends else {})}
        if self.report.results[0].targets:
            options.pop("ranges", None)
        return replace(own, report=replace(own.report, options=options))

    def reading(self, given: Mapping[str, Any], reused: Sequence[str] = ROW_OPTIONS) -> Reading:
        """The `reused` options come from the model unless given again. An empty one means none."""
        options = dict(given)
        for name in reused:
            if not (again := texts(given.get(name))):
                options[name] = self.report.options.get(name)
            elif again == ("",):
                options[name] = None
        if options.get("level") is None:
            options["level"] = self.report.level
        return Reading.of(options | {"ranges": self.report.options.get("ranges")})

    def open(self, reading: Reading, data: Any, *, targets: bool = True) -> Input:
        needed = [
            name
            for member in self.members
            for name in (
                *member.inputs(targets),
                *(each.name for each in member.estimator.context.values() if each.name),
                *(member.first.targets if targets else ()),
            )
        ]
        with ExitStack() as on_failure:
            source = on_failure.enter_context(Input(reading, data, needed, several=len(needed) > 1))
            source.dataset.name_by_position(
                needed, reading.group_by, self.report.options.get("computed", ())
            )
            try:
                source.dataset.select(reading.weights)
            except InputError as error:
                raise InputError(f"{error} It is for the weights; -w '' does without") from None
            on_failure.pop_all()
        return source

    def group_ids(self, source: Input, member: Member) -> dict[GroupKey, int] | None:
        """Each saved group's id in the new data, or None if one model serves every group."""
        if not self.group_by:
            return None
        if len(source.group_by) != len(self.group_by):
            raise UsageError(
                f"-g must name {counted(len(self.group_by), 'column')}, to match the model's"
                f" {', '.join(self.group_by)}"
            )
        return {key: source.groups.id_of(key) for key in member.results}

    def refusal(self, message: str) -> InputError:
        return InputError(f"{self.name}: {message}")
