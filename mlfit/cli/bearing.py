"""Which remarks bear on a few values, where only those are printed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.report import Report
from mlfit.core.results.result import ABSENT
from mlfit.core.results.select import Path

# Each says why some value is null or 0, and leaves the others as they are.
_OF_GAPS = {
    *("one-value", "constant", "saturated", "exact-fit", "infinite-limit", "undefined"),
    *("no-correction", "correction-too-large", "open-interval", "no-interval", "no-sketch"),
    *("out-of-range", "folds-failed", "untested-fits"),
}


def beside_the_point(report: Report, found: Mapping[Path, Array]) -> set[str]:
    """The codes of the remarks that say nothing of these values."""
    codes = {each.code for each in report.warnings} & {"widened", *_OF_GAPS}
    if report.command in ("diff", "check"):  # whose exit code is an answer too
        return set()
    if codes and not all(each.all() for each in found.values()):
        codes -= _OF_GAPS
    if "widened" in codes and any(_is_widened(path, report) for path in found):
        codes.remove("widened")
    return codes


def _is_widened(path: Path, report: Report) -> bool:
    if not path.needs_intervals:
        return False
    factors = set(replace(path, fields=("widening",)).values(report.table).tolist())
    return path.stem in ("term_p_value", "fitted_quantile") or bool(factors - {1, ABSENT})
