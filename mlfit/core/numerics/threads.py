"""An ordered map over threads, whose results never depend on how many there are."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice, takewhile
from typing import NamedTuple, TypeVar

from mlfit.core.numerics.arrays import quietly

T = TypeVar("T")
R = TypeVar("R")


class Pace(NamedTuple):
    """How a long search is run."""

    threads: int = 1
    watch: Callable[[int], object] = abs  # told of each further so many values of the likelihood


def in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`map(work, items)`, running only a few items ahead so that memory stays flat.

    If `items` raises, the work before it is delivered first, so the earliest fault wins.
    """
    work, items, first = quietly(work), iter(items), list[T]()
    try:
        first.extend(islice(items, 2 * (threads > 1)))
    except Exception:
        yield from map(work, first)
        raise
    if len(first) < 2:  # a lone item is not worth the import of a pool
        yield from map(work, chain(first, items))
    else:
        yield from _pooled(work, chain((first.pop(0) for _ in range(2)), items), threads)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, made a few in advance on a thread of their own."""
    yield from islice(items, 2)
    yield from chain.from_iterable(
        takewhile(bool, _pooled(lambda _: list(islice(items, 1)), count(), 1))
    )


def _pooled(work: Callable[[T], R], items: Iterator[T], threads: int) -> Iterator[R]:
    from concurrent.futures import Future, ThreadPoolExecutor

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
