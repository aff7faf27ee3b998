"""Paths such as `variance.unbiased` and `p[red].upper`, which pick one value from a result."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.results.parameter_names import split_name
from mlfit.core.results.report import Report
from mlfit.core.results.result import ABSENT, Result, flattened
from mlfit.core.results.table import ResultTable
from mlfit.errors import UsageError, quoted, suggestion
from mlfit.records import dataclass
from mlfit.regex import regex

_PATH = regex(r"([^.\[]+(?:\[.*\])?)((?:\.\w+)*)", re.DOTALL)
_INTERVAL_FIELDS = {"lower", "upper", "interval", "coverage", "p_value", "widening"}
_INTERVAL_FIELDS |= {"ratio_lower", "ratio_upper"}
_NEWER_FIELDS = {"interval", "widening"}  # null in a model that was saved without them
_SHARE = regex(r"\d*\.?\d+(?:[eE]-?\d+)?")
_BY_SHARE = ("quantile", "old", "new", "change", "runs_needed")
_USUAL_NAMES = {
    **dict.fromkeys(("sd", "std", "stdev", "stddev", "sigma"), "sd_sample"),
    **dict.fromkeys(("avg", "average", "mu"), "mean"),
    **dict.fromkeys(("se", "sem"), "mean.std_error"),
    **dict.fromkeys(("count", "rows"), "n"),
    "var": "variance",
    "kurtosis": "excess_kurtosis",
    "r2": "r_squared",
}
_IMPLY_QUANTILES = ("fit", "compare", "merge")
_SYMMETRIC = {"covariance", "correlation"}


@dataclass(frozen=True)
class Path:
    text: str
    stem: str
    indices: tuple[str, ...]
    fields: tuple[str, ...]

    @staticmethod
    def parse(text: str) -> Path:
        try:
            if not (found := _PATH.fullmatch(text.strip())):
                raise ValueError(text)
            stem, indices = split_name(found[1])
        except ValueError:
            raise UsageError(
                f"{quoted(text)} is not a path. Write one like mean, variance.unbiased or"
                " p[red].upper"
            ) from None
        indices = tuple(unicodedata.normalize("NFC", index.strip()) for index in indices)
        return Path(text.strip(), stem, indices, tuple(found[2].split(".")[1:]))

    @property
    def needs_intervals(self) -> bool:
        return self.stem == "term_p_value" or not _INTERVAL_FIELDS.isdisjoint(self.fields)

    @property
    def needs_corrections(self) -> bool:
        return not {"unbiased", "correction"}.isdisjoint(self.fields)

    @property
    def field(self) -> str:
        return ".".join(self.fields)

    def values(self, table: ResultTable) -> Array:
        """The value in each result, as an object; `ABSENT` where it has none.

        A result that failed has null for everything but its counts and model.
        """
        if self.stem in ("n", "missing", "model") and not self.indices and not self.fields:
            return objects(getattr(table, self.stem).tolist())
        found = np.where(table.fits.failed & ~table.fits.fitted, np.array(None), ABSENT)
        for indices in self._spellings():
            found = np.where(
                found == ABSENT, table.fits.found(self.stem, indices, self.field), found
            )
            if self.field in _NEWER_FIELDS:
                is_older = table.fits.found(self.stem, indices, "std_error") != ABSENT
                found = np.where((found == ABSENT) & is_older, np.array(None), found)
        return found

    def require_found(self, values: Array, report: Report) -> None:
        """A failed result is taken to have the path, unless a fit of its kind shows otherwise."""
        table, failed = report.table, report.table.fits.failed & ~report.table.fits.fitted
        if len(values) and not failed[0] and values[0] is not ABSENT:
            return
        kinds = set() if self.indices else set(table.model[~failed])
        if (values[~failed] == ABSENT).all() and all(
            value is None and model in kinds
            for value, model in zip(values[failed], table.model[failed], strict=True)
        ):
            raise UsageError(f"no result has {quoted(self.text)}.{self._suggestion(report)}")

    @property
    def share(self) -> float | None:
        """That of `quantile[P]` or `fitted_quantile[P]`."""
        text = ",".join(self.indices)
        is_one = self.stem in ("quantile", "fitted_quantile") and _SHARE.fullmatch(text)
        return float(text) if is_one and 0 < float(text) < 1 else None

    def _spellings(self) -> Iterator[Sequence[str]]:
        yield self.indices
        if self.stem in _SYMMETRIC:
            yield (*self.indices[:-2], *self.indices[:-3:-1])
        if self.stem.endswith(_BY_SHARE) and _SHARE.fullmatch(",".join(self.indices)):
            yield [f"{float(self.indices[0]):.15g}"]

    def _suggestion(self, report: Report) -> str:
        results = report.results
        known = dict.fromkeys(path for result in islice(results, 50) for path in _paths_of(result))
        if deeper := [path for path in known if path.startswith(f"{self.text}.")]:
            return f" Name one of its fields: {', '.join(deeper)}."
        if share := _share_meant(self.stem, self.indices):
            stem = "fitted_quantile" if self.stem == "fitted_quantile" else "quantile"
            if (path := f"{stem}[{share}]") in known or report.command in _IMPLY_QUANTILES:
                return f" Did you mean {quoted(path)}?"
            if report.command == "diff":
                return f" --quantiles {share} adds 'change[{share}]'"
            return f" mlfit fit gives it, as {quoted(path)}"
        if (usual := _USUAL_NAMES.get(self.text.lower())) in known:
            return f" Did you mean {quoted(str(usual))}?"
        return suggestion(self.text, known)


def _share_meant(stem: str, indices: Sequence[str]) -> str | None:
    """Of the quantile that a name such as `median`, `p99` or `q25` asks for."""
    if stem.endswith("quantile"):
        return indices[0] if indices else "0.5"
    if found := re.fullmatch(r"(?:p|q|pct|percentile)_?(\d\d)(\d*)", stem.lower()):
        return (
            f"0.{found[1]}{found[2]}".rstrip("0")
            if float(found[1]) and stem[-3:] != "100"
            else None
        )
    return {"median": "0.5", "q1": "0.25", "q3": "0.75"}.get(stem.lower())


def _paths_of(result: Result) -> Iterator[str]:
    some = list(result.parameters.items())[:200]
    yield from (name for name, entry in some if "estimate" in entry)
    yield from (*result.statistics, "n", "missing", "model")
    some += result.intervals.items()
    yield from (path for name, entry in some for path, _ in flattened(entry, f"{name}."))
