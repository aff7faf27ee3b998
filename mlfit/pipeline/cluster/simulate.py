"""A simulation's batches, drawn and fitted on the workers. Each has a seed of its own."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

from mlfit.core.analyses.simulation import Experiment, Trials
from mlfit.pipeline.cluster.connection import Cluster

_QUICK_BATCHES_IN_TASK = 16  # one that needs no search costs no more than its task does


def batches_on(cluster: Cluster, experiment: Experiment, level: float | None) -> Iterator[Trials]:
    starts, step = experiment.starts, 1 if experiment.is_searched else _QUICK_BATCHES_IN_TASK
    tasks = (starts[at : at + step] for at in range(0, len(starts), step))
    return chain.from_iterable(cluster.in_order(partial(_fitted, experiment, level), tasks))


def _fitted(experiment: Experiment, level: float | None, starts: range) -> list[Trials]:
    return [experiment.batch(level, start) for start in starts]
