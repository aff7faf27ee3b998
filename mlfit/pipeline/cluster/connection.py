"""A Dask client, with tasks that go out as pickles and faults that come back as mlfit's."""

from __future__ import annotations

import concurrent.futures
import logging
import os
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import islice
from threading import Thread
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4
from weakref import WeakSet

from mlfit.core.numerics.arrays import quietly
from mlfit.errors import InputError, UsageError, extra, quoted
from mlfit.pipeline.cluster.local import local_cluster
from mlfit.version import __version__

T = TypeVar("T")
R = TypeVar("R")
Future: TypeAlias = Any

_SECONDS_TO_ANSWER = 5
_SECONDS_WITH_NO_WORKER = 15
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_TASKS_AHEAD = 4  # for each of the workers' threads


class Cluster(ExitStack):
    """Leaving it cancels its tasks, and closes whatever it started."""

    def __init__(self, dask: Any, local_workers: int) -> None:
        """`dask` is an address, "local" or a client."""
        super().__init__()
        try:
            from distributed import Client
        except ImportError:
            raise UsageError(f"--dask needs {extra('dask')}") from None
        if not isinstance(dask, str | Client) or dask == "":
            raise UsageError(
                "--dask takes a scheduler's address, or local; in Python, a client too"
            )
        self._futures: WeakSet[Future] = WeakSet()
        self._checked: set[str] = set()  # the workers whose Python is known to match
        self._name = f"--dask {dask}" if isinstance(dask, str) else "the Dask client"
        with ExitStack() as opened:
            self._client: Any = dask
            if isinstance(dask, str):
                opened.enter_context(_without_logs())
                address = (
                    opened.enter_context(local_cluster(local_workers)) if dask == "local" else dask
                )
                self._client = self._connected(address)
                opened.callback(self._client.close)
            opened.callback(self._cancel)
            self.threads()
            self.push(opened.pop_all())

    def threads(self) -> list[int]:
        """Of each worker. Any that are new are checked."""
        with self._faults():
            threads = self._client.nthreads()
            if threads.keys() - self._checked:
                self._require_same_python()
                self._checked.update(threads)
        return list(threads.values())

    def _require_same_python(self) -> None:
        """Tasks travel as bytecode, which another Python misreads or crashes on."""
        found, own = self._client.get_versions(), "{}.{}".format(*sys.version_info)
        workers = [("a worker", each) for each in found["workers"].values()]
        for who, versions in [*workers, ("the scheduler", found["scheduler"])]:
            if (theirs := ".".join(versions["packages"]["python"].split(".")[:2])) != own:
                raise InputError(
                    f"{self._name}: {who} has Python {theirs}; run the whole cluster on {own}"
                )

    @staticmethod
    def packed(work: Callable[..., Any]) -> bytes:
        """`work` as it is now. Each task gets a copy of its own."""
        import cloudpickle

        return bytes(cloudpickle.dumps(partial(_on_worker, work)))

    def submit(self, work: bytes, *arguments: Any, urgent: bool = False) -> Future:
        """`work(*arguments)`, with each future among them replaced by its result."""
        import cloudpickle
        import distributed

        kind: type = distributed.Future
        inputs = {at: each for at, each in enumerate(arguments) if isinstance(each, kind)}
        plain = {at: each for at, each in enumerate(arguments) if at not in inputs}
        with self._faults():
            future = self._client.submit(
                _RUN,
                work,
                cloudpickle.dumps(plain),
                *inputs.values(),
                key=f"mlfit-{uuid4().hex}",
                priority=int(urgent),
            )
        self._futures.add(future)
        return future

    def submit_each(self, work: bytes, inputs: Sequence[Future]) -> list[Future]:
        """`work` on the result of each of `inputs`, in one message to the scheduler."""
        keys, count = [f"mlfit-{uuid4().hex}" for _ in inputs], len(inputs)
        with self._faults():
            futures = self._client.map(
                _RUN, [work] * count, [pickle.dumps({})] * count, inputs, key=keys
            )
        self._futures.update(futures)
        return list(futures)

    def result(self, future: Future) -> Any:
        return self.results([future])[0]

    def results(self, futures: list[Future]) -> list[Any]:
        """In one transfer from each worker."""
        for each in futures:
            self._wait_for(each)
        with self._faults():
            return list(self._client.gather(futures))

    def ahead(self, submitted: Iterable[T]) -> Iterator[T]:
        """Draws on `submitted` early enough to keep the workers busy, and no earlier."""
        rest, pending = iter(submitted), deque[T]()
        most, counted = 0, -float("inf")
        while True:
            if time.monotonic() - counted > 1:  # workers come and go
                most, counted = _TASKS_AHEAD * (sum(self.threads()) + 1), time.monotonic()
            pending.extend(islice(rest, max(most - len(pending), 0)))
            if not pending:
                return
            yield pending.popleft()

    def in_order(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        packed = self.packed(work)
        return map(self.result, self.ahead(self.submit(packed, item) for item in items))

    def _wait_for(self, future: Future) -> None:
        from distributed import TimeoutError, wait

        had_workers = time.monotonic()
        with self._faults():
            while not future.done():
                try:
                    wait(future, timeout=1)
                except TimeoutError:
                    if self.threads():
                        had_workers = time.monotonic()
                    elif time.monotonic() - had_workers > _SECONDS_WITH_NO_WORKER:
                        raise InputError(
                            f"{self._name}: the scheduler has no workers; `dask worker` starts one"
                        ) from None

    def _connected(self, address: Any) -> Any:
        from distributed import Client

        answer: concurrent.futures.Future[Any] = concurrent.futures.Future()

        def connect() -> None:
            try:
                answer.set_result(Client(address, timeout=_SECONDS_TO_ANSWER, set_as_default=False))
            except Exception as error:
                answer.set_exception(error)

        # Dask's own timeout ends once a port accepts, though nothing there may ever speak.
        Thread(target=connect, daemon=True).start()
        try:
            return answer.result(1.5 * _SECONDS_TO_ANSWER)
        except (OSError, concurrent.futures.TimeoutError):
            raise InputError(
                f"{self._name}: no scheduler answered there in {_SECONDS_TO_ANSWER} seconds. "
                "`dask scheduler` starts one, and --dask local needs none"
            ) from None
        except (ValueError, TypeError) as error:
            raise UsageError(
                f"--dask {quoted(address)} is no address such as tcp://host:8786 ({error})"
            ) from None

    def _cancel(self) -> None:
        """By release. Dask's `cancel` drops the client if a step in between is forgotten."""
        for each in list(self._futures):
            each.release()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            if self._client.status != "running":
                raise concurrent.futures.CancelledError
            with self._client.as_current():
                yield
        except ImportError as error:
            raise InputError(f"{self._name}: {error}") from None
        except KilledWorker:
            raise InputError(
                f"{self._name}: workers died, one after another, on the same task. "
                "Do they have enough memory?"
            ) from None
        except (concurrent.futures.CancelledError, OSError):
            raise InputError(
                f"{self._name}: the connection to the scheduler was lost, or the work was cancelled"
            ) from None


def _runner(version: str) -> Callable[..., Any]:
    """A nested function travels as code, so it runs even where mlfit is absent or differs."""

    def run(work: bytes, plain: bytes, *inputs: Any) -> Any:
        try:
            from mlfit.version import __version__ as theirs
        except ImportError:
            theirs = ""
        if theirs != version:
            found = f"mlfit {theirs}" if theirs else "no mlfit"
            raise ImportError(f"a worker has {found}; install mlfit {version} on every one")
        given, rest = pickle.loads(plain), iter(inputs)
        count = len(given) + len(inputs)
        return pickle.loads(work)(
            *(given[at] if at in given else next(rest) for at in range(count))
        )

    return run


_RUN = _runner(__version__)


def _on_worker(work: Callable[..., T], *arguments: Any) -> T:
    _reuse_memory()
    return quietly(work)(*arguments)


@cache
def _reuse_memory() -> None:
    """Under Dask's setting, glibc hands back every chunk's arrays and faults them in again.

    These are the thresholds that it reaches by itself without that.
    """
    if sys.platform == "linux" and "MALLOC_TRIM_THRESHOLD_" in os.environ:
        import ctypes

        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
            ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 64 << 20)


@contextmanager
def _without_logs() -> Iterator[None]:
    loggers = {each: each.level for each in map(logging.getLogger, ("distributed", "tornado"))}
    for each in loggers:
        each.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for each, level in loggers.items():
            each.setLevel(level)
