"""What a caller wants of a task beyond its options. Not part of the Python API."""

from collections.abc import Callable
from typing import Any

from mlfit.records import dataclass


@dataclass(frozen=True)
class Settings:
    intervals: bool = True  # they need scipy, which takes longer to load than a small fit to run
    panels: bool = False
    view: str = "fit"
    # The stems of the only paths that will be looked at, so that a costly statistic can be spared.
    stems: frozenset[str] | None = None
    # Told a count of what is done, its noun, and the share of the whole where that is known.
    progress: Callable[[int, str, float | None], None] = lambda done, noun, share: None
    corrections: bool = True  # the unbiased forms that are not closed ones
    quantiles: tuple[float, ...] = ()  # those that the paths name

    def implying(self, options: dict[str, Any]) -> dict[str, Any]:
        shares = list(dict.fromkeys([*options.get("quantiles", ()), *self.quantiles]))
        return options | {"quantiles": shares} if self.quantiles else options
