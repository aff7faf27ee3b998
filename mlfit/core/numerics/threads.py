"""An ordered map over threads, whose results never depend on how many there are."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from mlfit.core.numerics.arrays import quietly

T = TypeVar("T")
R = TypeVar("R")


def in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map(work, items)`, running only a few items ahead so that memory stays flat.

    If `items` raises, the work before it is delivered first, so the earliest fault wins.
    """
    work = quietly(work)
    items = iter(items)
    if threads == 1:
        yield from map(work, items)
        return

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        while True:
            try:
                pending.extend(
                    pool.submit(work, item) for item in islice(items, threads + 2 - len(pending))
                )
            except Exception:
                yield from (future.result() for future in pending)
                raise
            if not pending:
                return
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
