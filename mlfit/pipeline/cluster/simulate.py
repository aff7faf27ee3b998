"""A simulation's batches, drawn and fitted on the workers. Each has a seed of its own."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

from mlfit.core.inference.estimates import Estimate, Estimates
from mlfit.core.inference.intervals import Interval
from mlfit.core.models.simulation import Experiment
from mlfit.pipeline.cluster.connection import Cluster

_QUICK_BATCHES_IN_TASK = 16  # one that needs no search costs no more than its task does


def batches_on(
    cluster: Cluster, experiment: Experiment, level: float | None
) -> Iterator[Estimates]:
    starts, step = experiment.starts, 1 if experiment.is_searched else _QUICK_BATCHES_IN_TASK
    tasks = (starts[at : at + step] for at in range(0, len(starts), step))
    return chain.from_iterable(cluster.in_order(partial(_fitted, experiment, level), tasks))


def _fitted(experiment: Experiment, level: float | None, starts: range) -> list[Estimates]:
    def worked_out(each: Estimate) -> Estimate:
        """An interval is a function that may still have the draws."""
        ends = {level: each.interval(level)} if level and each.interval else {}
        interval = Interval(None, ends.__getitem__) if ends else None
        return Estimate(each.value, each.unbiased, interval=interval)

    return [
        Estimates(
            {name: worked_out(each) for name, each in found.by_name.items()}, {}, found.errors
        )
        for found in map(partial(experiment.batch, level), starts)
    ]
