"""How every page names its results: their columns, groups, model and size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlfit.core.results.report import Report
from mlfit.core.results.result import Result, label_text
from mlfit.errors import counted
from mlfit.report.pages.parts import Heading, Part
from mlfit.report.text import exact


def has_answer(result: Result) -> bool:
    return bool(result.parameters or result.statistics) and not result.error


def unanswered(report: Report) -> Iterator[Part]:
    """Marks the gaps among results that were fitted. The reasons go to stderr."""
    for result in report.results if any(map(has_answer, report.results)) else ():
        if not has_answer(result):
            yield Heading(result.subject, f"{result.model} · {sizes(result)} · no result")


def sizes(result: Result) -> str:
    return f"n = {exact(result.n)}" + (
        f", {exact(result.missing)} missing" if result.missing else ""
    )


def row_keys(results: Sequence[Result]) -> tuple[str, list[str], list[list[str]]]:
    """A title for what the results share, and a header and cells for what tells them apart."""
    names = [", ".join(result.targets or result.columns) for result in results]
    groups = list(results[0].group)
    labels = [[label_text(each.group[name]) for name in groups] for each in results]
    by = f" by {', '.join(groups)}" if groups else ""
    if len(set(names)) == 1 and groups:
        return names[0] + by, groups, labels
    keys = [[name, *each] for name, each in zip(names, labels, strict=True)]
    return counted(len(set(names)), "column") + by, ["column", *groups], keys


def described(result: Result) -> str:
    shown_inputs = ", ".join(result.columns[:6]) + ", …" * (len(result.columns) > 6)
    return (
        f"{result.model} on {shown_inputs}" if result.targets and result.columns else result.model
    )
