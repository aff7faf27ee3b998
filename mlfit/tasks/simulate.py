"""`mlfit simulate`: bias over repeated datasets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.arrays import quietly
from mlfit.core.estimates import Estimates
from mlfit.core.registry import FAMILIES, FOR_NUMBERS
from mlfit.core.result import Notice, Report
from mlfit.core.simulation import Experiment
from mlfit.core.stream import Stream, StreamColumn
from mlfit.errors import UsageError
from mlfit.tasks.arguments import (
    Assignments,
    Numbers,
    assignments,
    choice,
    comma_separated,
    given,
    require_taken,
    seed_or_fresh,
    share,
    threads,
    whole,
)
from mlfit.tasks.fit import family
from mlfit.tasks.results import report
from mlfit.tasks.wishes import wishes


@dataclass(frozen=True)
class Plan:
    """An experiment for each size."""

    experiments: Sequence[Experiment]
    options: dict[str, Any]
    level: float
    threads: int

    def batches(self, place: int) -> Iterator[Estimates]:
        draws = [each.n * each.trials for each in self.experiments]
        experiment, done = self.experiments[place], sum(draws[:place])
        progress = wishes().progress
        for estimates in experiment.batches(self.threads):
            yield estimates
            done += len(estimates.failed()) * experiment.n
            progress(done, "draws", done / sum(draws))


def plan(
    *,
    model: str | None = None,
    parameters: Assignments = None,
    sizes: Numbers = None,
    trials: int | None = None,
    fix: Assignments = None,
    seed: int | None = None,
    level: float | None = None,
    jobs: int | None = None,
) -> Plan:
    name = choice(model or FOR_NUMBERS, FAMILIES, "-m")
    options = given(fix=assignments(fix, "--fix"))
    require_taken(options, [name])
    estimator = family(name, options)
    truth = estimator.truth(assignments(parameters, "-p"))
    chosen = [whole(each, "-n", 1, limits.DATASET_SIZE) for each in comma_separated(sizes)]
    chosen = list(dict.fromkeys(chosen or estimator.default_sizes))
    trials = estimator.default_trials if trials is None else whole(trials, "--trials", 1)
    if sum(chosen) * trials > limits.DRAWS:
        raise UsageError(
            f"{sum(chosen) * trials:,} draws is past the limit of {limits.DRAWS:,}; lower -n or --trials"
        )
    seed = seed_or_fresh(seed)
    return Plan(
        [Experiment(estimator, truth, size, trials, seed) for size in chosen],
        options,
        share(0.95 if level is None else level, "--level"),
        threads(jobs),
    )


@quietly
def measure(planned: Plan) -> Report:
    level = planned.level if wishes().intervals else None
    results = [
        experiment.measure(planned.batches(place), level)
        for place, experiment in enumerate(planned.experiments)
    ]
    return report("simulate", planned.level, planned.options, [], results)


def each_dataset(planned: Plan) -> Stream:
    """A row of estimates for each dataset. A fit that failed leaves its cells empty."""
    first = planned.experiments[0]
    corrected = first.corrected()
    paths = [
        (name, unbiased)
        for name in first.truth.values
        for unbiased in (False, True)
        if not unbiased or name in corrected
    ]
    notices: list[Notice] = []

    def blocks() -> Iterator[Sequence[StreamColumn]]:
        for place, experiment in enumerate(planned.experiments):
            done = failures = 0
            for estimates in planned.batches(place):
                failed = estimates.failed()
                columns = [np.full(len(failed), experiment.n), done + 1 + np.arange(len(failed))]
                for name, unbiased in paths:
                    estimate = estimates.parameters[name]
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
