"""`--dask local`: a scheduler and workers of our own, on loopback."""

from __future__ import annotations

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from types import ModuleType
from typing import Any

_LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(workers: int) -> Iterator[Any]:
    from distributed import LocalCluster

    with ExitStack() as running:
        with _spawning():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,
                dashboard_address=f"{_LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL + 1,
            )
            running.enter_context(cluster)
        yield cluster


@contextmanager
def _spawning() -> Iterator[None]:
    """What new workers inherit, for only as long as it takes to start them."""
    variables = set(os.environ)  # to which Dask adds those that it means for them
    with ExitStack() as undo:
        if sys.platform != "win32":  # Ctrl-C reaches them too, and each would print a traceback
            resource_tracker.ensure_running()  # first, as starting it clears the mask
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        # Each would run the caller's script again, and needs nothing from it.
        undo.callback(sys.modules.__setitem__, "__main__", sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
        undo.callback(lambda: [os.environ.pop(name) for name in os.environ.keys() - variables])
        yield
