"""One pass over the input on a cluster.

Chunks merge in order within a share, and shares merge in order here. Both depend on the input
alone, so neither the number of workers nor the loss of one changes a digit.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from operator import attrgetter

import numpy as np

from mlfit import limits
from mlfit.core.data.recoding import Recoding
from mlfit.core.numerics.arrays import Array, grown
from mlfit.core.results.result import Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import InputError, UsageError
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.cluster.connection import Cluster, Future
from mlfit.pipeline.cluster.copies import Stamp, digest_of_copy, require_same, stamp_of
from mlfit.pipeline.cluster.kept_rows import KeptOutcome, Shard
from mlfit.pipeline.outcome import Outcome, too_many_held, worded
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job, Part, summarise
from mlfit.reading.shares import Account, Settled, Share, ShareReader, Shares
from mlfit.records import dataclass


@dataclass
class _Reply:
    """What comes back from a share. A refusal's `row` is its line."""

    account: Account = field(default_factory=Account)
    parts: list[Part] = field(default_factory=list)  # by job; none if there were no rows
    counts: list[Array] = field(default_factory=list)  # of the rows kept, by job and dataset
    rows: int = 0
    row_word: str = "line"
    digest: bytes | None = None  # of the file, if the worker has a copy


@dataclass(frozen=True)
class _Read:
    """What stays on the worker."""

    reply: _Reply
    held: Sequence[Held | None]  # by job

    def __getitem__(self, job: int) -> Held | None:
        return self.held[job]

    def __sizeof__(self) -> int:
        """By this, Dask brings tasks to the rows, and knows when to spill them."""
        return sum(sys.getsizeof(block) for each in self.held if each for _, block in each.pieces)


def scan_on(
    cluster: Cluster, source: Input, plan: Sequence[Job], settings: Settings
) -> list[Outcome]:
    remote = [replace(job, keeps_rows=True, defers=True) if job.holds_rows else job for job in plan]
    if settings.view == "likelihood" and any(job.defers for job in remote):
        raise UsageError(
            "--view likelihood needs this fit's rows, which --dask leaves on the workers"
        )
    shares = Shares(source.dataset, source.request())
    errors: list[list[dict[int, Notice]]] = [[{} for _ in job.estimators] for job in plan]
    shards: list[list[Shard]] = [[] for _ in plan]
    counts = [np.zeros(0, np.int64) for _ in plan]
    merged: list[Part] = []
    rows = done = 0
    size, most_held = sum(len(each.offsets) for each in shares.every), limits.HELD_VALUES
    for share, kept, reply, settled in _settled(cluster, shares, remote):
        parts = []
        for at, part in enumerate(reply.parts):
            recoding = _recoding(plan[at], settled, len(source.groups))
            parts.append(part := part.recoded(remote[at], recoding))
            for told, refusals in zip(errors[at], part.refusals, strict=True):
                for dataset in refusals.keys() - told.keys():
                    place = f"{reply.row_word} {refusals[dataset].row + settled.lines}"
                    told[dataset] = worded(refusals[dataset], place, share.source.name)
            if remote[at].defers:
                own = recoding.placed(reply.counts[at])
                counts[at] = grown(counts[at], len(own)) + own
                shards[at] += [Shard.of(kept, at, recoding, own)] if own.any() else []
        merged = list(map(Part.merge, merged, parts)) or parts or merged
        if (held := sum(part.held_values for part in merged)) > most_held:
            most_held = limits.HELD_VALUES * max(len(cluster.threads()), 1)
            if held > most_held:
                raise too_many_held(" for each worker", "Add workers, or fit")
        rows, done = rows + reply.rows, done + len(share.offsets)
        settings.progress(rows, "rows", done / max(size, 1))
    shares.conclude()
    return [
        KeptOutcome(
            job,
            replace(part, summaries=[None] * len(told)),
            told,
            cluster,
            own,
            grown(count, len(part.n)),
        )
        if job.holds_rows
        else Outcome(job, part, told)
        for job, part, told, own, count in zip(plan, merged, errors, shards, counts, strict=True)
    ]


def _settled(
    cluster: Cluster, shares: Shares, plan: Sequence[Job]
) -> Iterator[tuple[Share, Future, _Reply, Settled]]:
    """Each share in turn, with the future that has its rows."""
    holds, reply_of = any(job.defers for job in plan), cluster.packed(attrgetter("reply"))
    stamps = {share.position: stamp_of(share) for share in shares.every}

    def packed() -> bytes:
        return cluster.packed(partial(_read if holds else _reply, plan, shares.reader))

    def submitted(work: bytes, share: Share, urgent: bool = False) -> tuple[Share, Future, Future]:
        kept = cluster.submit(work, share, stamps[share.position], urgent=urgent)
        return share, kept, cluster.submit(reply_of, kept, urgent=True) if holds else kept

    def received(share: Share, sent: Future) -> _Reply:
        reply: _Reply = cluster.result(sent)
        require_same(share, stamps[share.position], reply.digest)
        return reply

    for share, kept, sent in cluster.ahead(map(partial(submitted, packed()), shares.every)):
        while not (settled := shares.settle(share, (reply := received(share, sent)).account)):
            share, kept, sent = submitted(packed(), shares.informed(share), urgent=True)
        yield share, kept, reply, settled


def _reply(plan: Sequence[Job], reader: ShareReader, share: Share, stamp: Stamp | None) -> _Reply:
    return _read(plan, reader, share, stamp).reply


def _read(plan: Sequence[Job], reader: ShareReader, share: Share, stamp: Stamp | None) -> _Read:
    reply = _Reply(digest=digest_of_copy(share, stamp))
    try:
        for rows in reader.rows(share, reply.account):
            parts = summarise(plan, rows)
            for at, part in enumerate(parts):
                earlier = reply.parts[at].refusals if reply.parts else [{}] * len(part.refusals)
                placed = [
                    {k: own[k]._replace(row=rows.place.line(own[k].row)) for k in own.keys() - told}
                    for own, told in zip(part.refusals, earlier, strict=True)
                ]
                parts[at] = replace(part, refusals=placed)
            reply.parts = list(map(Part.merge, reply.parts, parts)) or parts
            reply.rows, reply.row_word = reply.rows + rows.size, rows.place.word
            if sum(part.held_values for part in reply.parts) > limits.HELD_VALUES:
                raise too_many_held(" for each worker", "Split the file, or fit")
    except InputError as fault:
        return _Read(_Reply(Account(fault=fault), digest=reply.digest), ())
    held = [part.rows for part in reply.parts]
    reply.counts = [each.counts if each else np.zeros(0, np.int64) for each in held]
    reply.parts = [replace(part, rows=None) for part in reply.parts]
    return _Read(reply, held)


def _recoding(job: Job, settled: Settled, groups: int) -> Recoding:
    width, variables = job.binding.width, job.binding.schema.variables
    return Recoding(
        (settled.groups[:, None] * width + np.arange(width)).ravel(),
        groups * width,
        [None if each.labels is None else settled.labels[each.labels] for each in variables],
    )
