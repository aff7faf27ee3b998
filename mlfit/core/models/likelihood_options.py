"""The options that every family of one column takes, in `fit` and in `regress`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field

from mlfit.errors import require_option
from mlfit.records import dataclass


@dataclass(frozen=True, kw_only=True)
class LikelihoodOptions:
    fix: Mapping[str, float] = field(default_factory=dict)
    let: Mapping[str, str] = field(default_factory=dict)
    start: Mapping[str, float] = field(default_factory=dict)
    prior: Mapping[str, tuple[str, Mapping[str, float]]] = field(default_factory=dict)
    derive: Mapping[str, str] = field(default_factory=dict)
    ranges: bool = False
    censored: Sequence[str] = ()
    left_censored: Sequence[str] = ()
    truncated: Sequence[float | str | None] = ()  # each end is a number, a column or open
    interval: str = "auto"
    run: str = ""
    trials: int = 2_000
    seed: int = 0

    @property
    def is_ranged(self) -> bool:
        return bool(self.ranges or self.censored or self.left_censored)

    @property
    def has_plain_rows(self) -> bool:
        return not self.is_ranged and not self.truncated

    @property
    def method(self) -> str:
        return "robust" if self.run and self.interval == "auto" else self.interval

    @property
    def resamples_rows(self) -> bool:
        """Whether the intervals need the rows themselves."""
        return self.method in ("robust", "bootstrap")

    @property
    def needs_rows_together(self) -> bool:
        """Whether sums over shards would not give the intervals."""
        return bool(self.run) or self.method == "bootstrap"

    @property
    def penalty(self) -> str | None:
        return "--prior" if self.prior else None

    def require_meaning(self) -> None:
        require_option(
            not self.run or self.resamples_rows,
            f"--interval {self.interval} supposes independent rows, so it cannot go with --run",
        )
        require_option(
            not self.prior or self.method == "auto",
            "a fit under --prior has no intervals, so it takes no --interval or --run",
        )
