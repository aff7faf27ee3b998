"""An ordered map over threads, whose results never depend on how many there are."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from mlfit.core.arrays import quietly

T = TypeVar("T")
R = TypeVar("R")


def in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map(work, items)`, running only a few items ahead so that memory stays flat.

    If `items` raises, the work before it is delivered first, so the earliest fault wins.
    """
    work = quietly(work)
    items = iter(items)
    head = list(islice(items, 1))
    if head:
        yield work(head[0])  # a small input then never pays for a pool
    head = list(islice(items, 1))
    if threads == 1 or not head:
        yield from map(work, chain(head, items))
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque([pool.submit(work, head.pop())])
    try:
        while pending:
            try:
                pending.extend(
                    pool.submit(work, item) for item in islice(items, threads + 2 - len(pending))
                )
            except Exception:
                yield from (future.result() for future in pending)
                raise
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
