"""A command's whole answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.panels import Panel
from mlfit.core.results.result import Notice, Result
from mlfit.core.results.table import ResultTable

# What `check --fail-on` takes, and the codes of the notices that each fails on.
DATA_GATES = {
    "new-label": ("new-label", "new-group"),
    "missing": ("more-missing",),
    "range": ("out-of-range",),
    "rows": ("row-count",),
}


@dataclass(frozen=True, kw_only=True)
class Report:
    """A command's whole answer. Without its panels, this is the JSON document."""

    command: str
    level: float
    options: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[Notice] = ()  # with the notes among them
    results: Sequence[Result]
    panels: Sequence[Panel] = ()

    @lazy
    def table(self) -> ResultTable:
        return ResultTable.of(self.results)

    @property
    def failed_data_gates(self) -> list[str]:
        codes = {each.code for each in self.warnings}
        return [name for name in self.options.get("fail_on", ()) if codes & {*DATA_GATES[name]}]

    @property
    def drifted(self) -> bool:
        return bool((self.table.fits.numbers("drifted") > 0).any())
