"""What the command line wants of a task beyond its options. Not part of the Python API."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Wishes:
    intervals: bool = True  # they need scipy, which takes longer to load than a small fit to run
    panels: bool = False
    # Told a count of what is done, its noun, and the share of the whole where that is known.
    progress: Callable[[int, str, float | None], None] = lambda done, noun, share: None


_CURRENT: ContextVar[Wishes | None] = ContextVar("wishes", default=None)


def wishes() -> Wishes:
    return _CURRENT.get() or Wishes()


@contextmanager
def wishing(wanted: Wishes) -> Iterator[None]:
    token = _CURRENT.set(wanted)
    try:
        yield
    finally:
        _CURRENT.reset(token)
