"""Values with two indices, such as covariances, transitions and confusion, set as matrices."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from mlfit.core.results.parameter_names import split_name
from mlfit.core.results.result import Entry
from mlfit.report.pages.parts import Grid
from mlfit.report.text import exact, rounded

_STEMS = ("covariance", "mean", "variance", "p")
_CORNERS = {"confusion": "true ↓  predicted →", "p": "from ↓  to →"}


def apart_from_matrices(
    parameters: Mapping[str, Entry],
) -> tuple[dict[str, Entry], dict[str, Entry]]:
    """The parameters that are listed, and those that belong in a matrix."""
    sides: tuple[dict[str, Entry], dict[str, Entry]] = ({}, {})
    for name, entry in parameters.items():
        stem, indices = split_name(name)
        is_of_effects = entry.get("correction") == "reml"
        sides[stem in _STEMS and len(indices) > 1 and not is_of_effects][name] = entry
    return sides


def parameter_matrices(
    parameters: Mapping[str, Entry], digits: int, is_brief: bool, is_penalised: bool
) -> Iterator[Grid]:
    """The estimates and, unless `is_brief`, their unbiased forms and counts where they have any."""
    words = {
        "estimate": "penalised" if is_penalised else "ML",
        "unbiased": "unbiased",
        "count": "count",
    }
    for field, word in words.items():
        if field == "estimate" or (
            not is_brief and any(entry.get(field) is not None for entry in parameters.values())
        ):
            cells = (
                (name, exact(entry[field]) if field == "count" else rounded(entry[field], digits))
                for name, entry in parameters.items()
            )
            yield from _matrices(cells, word)


def statistic_matrices(pairs: Iterable[tuple[str, str]]) -> Iterator[Grid]:
    return _matrices(pairs, "")


def _matrices(pairs: Iterable[tuple[str, str]], word: str) -> Iterator[Grid]:
    """One for each stem and each value of the indices before the last two."""
    matrices: dict[tuple[str, ...], dict[tuple[str, ...], str]] = {}
    for name, value in pairs:
        stem, indices = split_name(name)
        if len(indices) > 1:
            matrices.setdefault((stem, *indices[:-2]), {})[indices[-2:]] = value
    for (stem, *outer), matrix in matrices.items():
        rows, columns = (list(dict.fromkeys(each)) for each in zip(*matrix, strict=True))
        if stem == "p":
            title = f"{'count' if word == 'count' else f'{word} p'}\n{_CORNERS[stem]}"
        else:
            title = _CORNERS.get(stem) or "\n".join(
                filter(None, [" ".join(outer), f"{word} {stem}".strip()])
            )
        yield Grid(
            [title, *columns],
            [[row, *(matrix.get((row, column), "") for column in columns)] for row in rows],
        )
