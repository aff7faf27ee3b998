"""`mlfit simulate`: bias over repeated datasets."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.catalogue import FAMILIES, FOR_NUMBERS, REGRESSIONS, UNIVARIATE
from mlfit.core.analyses.simulation import Experiment, Trials
from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.registry import family_named
from mlfit.core.inference.infer import method_of
from mlfit.core.models.protocols import OnInputs, Simulated, Truth
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result, rows_behind
from mlfit.core.results.row_stream import Stream, StreamColumn
from mlfit.core.spec.option import declared
from mlfit.core.spec.spec import SEEN_OPTIONS, Spec
from mlfit.errors import UsageError, require_option
from mlfit.options import Draws
from mlfit.pipeline.arguments import (
    Reading,
    if_set,
    require_taken,
    seed_or_fresh,
    spec_options,
    values,
    without,
)
from mlfit.pipeline.collect import report
from mlfit.pipeline.parsers import choice, whole, words
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_inputs import bare_series, inputs_of
from mlfit.pipeline.saved_models import Saved
from mlfit.records import dataclass

_INHERITED = ("fix", "bound", "let", "start", "prior", "derive", "components", "group_by")
_DRAWS_UNASKED = 10**9  # a large saved fit gets fewer trials, unless --trials says otherwise
_CELLS_UNASKED = 10**7  # the same for a regression, in rows times parameters


@dataclass(frozen=True)
class Plan:
    """An experiment for each size."""

    experiments: Sequence[Experiment]
    origins: Sequence[Result]  # the saved fit, if any, behind each
    options: dict[str, Any]
    level: float
    threads: int
    settings: Settings
    dask: Any = None
    notices: Sequence[Notice] = ()

    def batches(self) -> Generator[Iterator[Trials]]:
        """Those of each experiment in turn."""
        level, done = self.level if self.settings.intervals else None, 0
        draws = sum(each.n * each.trials for each in self.experiments)

        def counted(batches: Iterator[Trials], size: int) -> Iterator[Trials]:
            nonlocal done
            for trials in batches:
                yield trials
                done += len(trials.failed) * size
                self.settings.progress(done, "draws", done / draws)

        if self.dask is None:
            for each in self.experiments:
                yield counted(each.batches(self.threads, level), each.n)
            return
        from mlfit.pipeline.cluster.connection import Cluster
        from mlfit.pipeline.cluster.simulate import batches_on

        with Cluster(self.dask, self.threads) as cluster:
            for each in self.experiments:
                yield counted(batches_on(cluster, each, level), each.n)


@quietly
def plan(settings: Settings, /, data: Any = None, *, n: Any = None, **given: Any) -> Plan:
    """Draw many datasets of each size from a known truth, fit each, and measure the bias."""
    options, asked = spec_options(without(given, *declared(Draws))), values(Draws, given)
    method = Spec.of(options).asked
    require_option(
        method_of(method).needs != "refit",
        f"simulate takes no --interval {method.interval}, which refits each dataset many times",
    )
    model, from_ = given.get("model"), asked.from_
    chosen = [whole(each, "-n", 1, limits.DATASET_SIZE) for each in (*asked.sizes, *words(n, "-n"))]
    seed, reading = seed_or_fresh(asked.seed), Reading.of(given)
    require_option(
        model is None or from_ is None, "--from takes its family from the model, so it takes no -m"
    )
    saved, notices = None if from_ is None else Saved.load(from_), list[Notice]()
    if saved and _takes_inputs(saved):
        (member, *others), kind = (
            saved.members,
            "a regression" if saved.report.results[0].targets else "this model",
        )
        require_option(
            not others, f"{saved.name} has several columns; fit one alone, to simulate it"
        )
        if member.first.targets or member.estimator.context:
            require_option(
                data is not None,
                f"{kind} is simulated on given inputs, so name a FILE that has them",
            )
            require_option(not chosen, f"{kind}'s size is that of its FILE, so it takes no -n")
            inputs = inputs_of(saved, data, given, settings, notices)
        else:
            inputs = bare_series(member, chosen)
        options = _with_inherited(
            options,
            saved,
            {},
            saved.model_options.keys() - {"interval", "trials", "seed"} | {"group_by"},
        )
        experiments = list(_of_regression(saved, inputs, options, asked, seed))
    else:
        require_option(data is None, "a FILE is for the inputs of a regression that --from names")
        experiments, options = _of_family(saved, model, options, asked, chosen, seed)
    if (
        draws := sum(
            each.n * each.trials * max(len(each.truth.schema.x), 1) for each, _ in experiments
        )
    ) > limits.DRAWS:
        raise UsageError(
            f"{draws:,} draws is past the limit of {limits.DRAWS:,}; lower -n or --trials"
        )
    return Plan(
        [
            replace(each, estimator=replace(each.estimator, corrects=settings.corrections))
            for each, _ in experiments
        ],
        [each for _, each in experiments],
        options,
        reading.level,
        reading.threads,
        settings,
        reading.dask,
        notices,
    )


def _takes_inputs(saved: Saved) -> bool:
    first = saved.report.results[0]
    is_dependent = Spec.of(saved.report.options).model.is_dependent
    return is_dependent or bool(first.targets and first.model in (*REGRESSIONS, *UNIVARIATE))


def _of_family(
    saved: Saved | None,
    model: str | None,
    options: dict[str, Any],
    asked: Draws,
    chosen: Sequence[int],
    seed: int,
) -> tuple[list[tuple[Experiment, Result]], dict[str, Any]]:
    true = asked.parameters
    if saved is None:
        origins = [Result(model=choice(model or FOR_NUMBERS, "-m", *FAMILIES))]
    else:
        origins = _origins(saved)
        options = _with_inherited(
            options, saved, _never_estimated(origins[0].model, true), _INHERITED
        )
    require_taken(
        without(options, "fix", "components", "group_by") if saved else options,
        {each.model for each in origins},
    )

    experiments = []
    for origin in origins:
        estimator = _estimator(origin.model, options, true)
        truth = (
            estimator.truth(true) if saved is None else _saved_truth(saved, origin, estimator, true)
        )
        own = (
            [whole(max(round(rows_behind(origin)), 1), "the model's n", 1, limits.DATASET_SIZE)]
            if origin.n and not chosen
            else []
        )
        sizes, trials = estimator.effort()
        for size in dict.fromkeys(chosen or own or sizes):
            affordable = max(_DRAWS_UNASKED // size, 100) if own else trials
            count = asked.trials or min(trials, affordable)
            experiments.append((Experiment(estimator, truth, size, count, seed), origin))
    return experiments, options


def _of_regression(
    saved: Saved,
    inputs: Iterable[tuple[Result, Schema, Block]],
    options: Mapping[str, Any],
    asked: Draws,
    seed: int,
) -> Iterator[tuple[Experiment, Result]]:
    _require_plain_rows(saved, "")
    for origin, schema, rows in inputs:
        estimator = build(origin.model, options)
        assert isinstance(estimator, OnInputs)
        try:
            truth = estimator.truth_on(origin, asked.parameters, schema, rows)
        except UsageError as error:
            raise (
                error if asked.parameters else saved.refusal(f"{origin.subject}: {error}")
            ) from None
        affordable = max(_CELLS_UNASKED // (len(rows) * len(truth.values)), 100)
        yield (
            Experiment(
                estimator,
                truth,
                len(rows),
                asked.trials or min(estimator.effort()[1], affordable),
                seed,
            ),
            origin,
        )


def _require_plain_rows(saved: Saved, remedy: str) -> None:
    if saved.report.options.keys() & {*SEEN_OPTIONS, "run"}:
        raise saved.refusal(
            f"its rows were ranges, truncated or in runs, which simulate cannot repeat{remedy}"
        )


def _origins(saved: Saved) -> list[Result]:
    origins = [each for member in saved.members for each in member.fitted.values()]
    if not origins or origins[0].model not in FAMILIES or origins[0].targets:
        raise saved.refusal("only a regression, or a fit of a built-in family, can be simulated")
    _require_plain_rows(saved, "; for plain rows, give its estimates with -m and -p")
    return origins


def _with_inherited(
    asked: Mapping[str, Any], saved: Saved, known: Mapping[str, float], inherited: Collection[str]
) -> dict[str, Any]:
    """Name by name, so that one more --fix does not undo the saved fit's own."""
    options = {name: value for name, value in saved.report.options.items() if name in inherited}
    for name, value in (*if_set(fix=known).items(), *asked.items()):
        options[name] = {**options.get(name, {}), **value} if isinstance(value, Mapping) else value
    return options


def _never_estimated(name: str, true: Mapping[str, float]) -> dict[str, float]:
    """The true values that the fits must be told."""
    parameters = family_named(name).parameters if name in UNIVARIATE else ()
    return {
        each.name: true[each.name]
        for each in parameters
        if each.kind == "given" and each.name in true
    }


def _estimator(name: str, options: Mapping[str, Any], true: Mapping[str, float]) -> Any:
    fix = {**_never_estimated(name, true), **options.get("fix", {})}
    estimator = build(name, {**options, **if_set(fix=fix)})
    require_option(isinstance(estimator, Simulated), f"the {name} model cannot be simulated")
    return estimator


def _saved_truth(
    saved: Saved, origin: Result, estimator: Simulated, changed: Mapping[str, float]
) -> Truth:
    estimates = {
        name: origin.estimate(name)
        for name in origin.parameters
        if name not in saved.report.options.get("derive", ())
    }
    try:
        return estimator.truth(estimates | dict(changed))
    except UsageError as error:
        raise error if changed else saved.refusal(f"{origin.subject}: {error}") from None


@quietly
def measure(planned: Plan) -> Report:
    with closing(planned.batches()) as every:
        results = [
            replace(
                experiment.measure(batches),
                columns=origin.columns,
                targets=origin.targets,
                group=origin.group,
            )
            for batches, experiment, origin in zip(
                every, planned.experiments, planned.origins, strict=True
            )
        ]
    panels = []
    if planned.settings.panels:
        from mlfit.plots.simulation import simulation_panels

        first = [
            each
            for each, origin in zip(results, planned.origins, strict=True)
            if origin is planned.origins[0]
        ]
        panels = simulation_panels(planned.experiments[0], first)
    return report("simulate", planned.level, planned.options, planned.notices, results, panels)


def each_dataset(planned: Plan) -> Stream:
    """A row of estimates for each dataset. A fit that failed leaves its cells empty."""
    planned = replace(planned, settings=replace(planned.settings, intervals=False))
    first = planned.experiments[0]
    require_option(
        planned.origins[0] is planned.origins[-1], "--each needs a model with one result"
    )
    corrected = first.corrected()
    paths = [
        (name, unbiased)
        for name in first.true
        for unbiased in (False, True)
        if not unbiased or name in corrected
    ]
    notices: list[Notice] = []

    def blocks() -> Iterator[Sequence[StreamColumn]]:
        for batches, experiment in zip(planned.batches(), planned.experiments, strict=True):
            done = failures = 0
            for trials in batches:
                failed = trials.failed
                columns = [np.full(len(failed), experiment.n), done + 1 + np.arange(len(failed))]
                for name, unbiased in paths:
                    estimate = trials.estimates[name]
                    values = estimate.unbiased if unbiased else estimate.value
                    columns.append(np.where(failed, np.nan, np.nan if values is None else values))
                yield columns
                done, failures = done + len(failed), failures + int(failed.sum())
            if failures:
                notices.append(
                    Notice("failed-fits", f"n = {experiment.n}: {failures:,} fits failed")
                )

    names = [name + ".unbiased" * unbiased for name, unbiased in paths]
    return Stream(["n", "trial", *names], blocks(), notices, first.seed)
