"""A progress bar on a terminal's stderr, for work that takes over a second."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0


class ProgressBar:
    def __init__(self, enabled: bool) -> None:
        self._enabled, self._started = enabled, time.monotonic()
        self._bar: Progress | None = None

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def update(self, done: int, noun: str, share: float | None) -> None:
        if not self._enabled or time.monotonic() - self._started < _PATIENCE:
            return
        if self._bar is None:
            self._bar = _started_bar(known_end=share is not None)
        self._bar.update(self._bar.task_ids[0], description=f"{done:,} {noun}", completed=share)


def _started_bar(known_end: bool) -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    bar = Progress(
        BarColumn(),
        *([TaskProgressColumn(), TimeRemainingColumn()] if known_end else []),
        "{task.description}",
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("", total=1 if known_end else None)
    bar.start()
    return bar
