"""Saved models whose booleans and timestamps are spelt unlike another's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mlfit.core.data.variables import Schema
from mlfit.core.results.parameter_names import split_name
from mlfit.pipeline.saved_models import Saved
from mlfit.reading.cells.label_values import PooledLabels, Spellings, index_values


def with_groups_alike(models: Iterable[Saved]) -> Iterator[Saved]:
    """Each with its groups spelt as the models before it spell them."""
    known: dict[str, Spellings] = defaultdict(Spellings)
    for saved in models:
        results = list(saved.report.results)
        for name in saved.group_by:
            own = list(dict.fromkeys(filter(None, (each.group[name] for each in results))))
            respelt = known[name].respelt(own)
            known[name].next_source(respelt)
            if respelt != own:
                spelt = dict(zip(own, respelt, strict=True))
                results = [
                    replace(each, group={**each.group, name: spelt.get(each.group[name] or "")})
                    for each in results
                ]
        yield replace(saved, report=replace(saved.report, results=results))


def with_groups_of(saved: Saved, earlier: Sequence[Saved]) -> Saved:
    return list(with_groups_alike([*earlier, saved]))[-1]


def with_names_of(values: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Parameters or statistics, under those of the `known` names that mean the same."""

    def meaning(name: str) -> object:
        stem, indices = split_name(name)
        return stem, index_values(indices)

    free = {meaning(name): name for name in known if name not in values}
    if not free:
        return dict(values)
    exact = set(known)
    return {
        name if name in exact else free.pop(meaning(name), name): value
        for name, value in values.items()
    }


def next_source(schema: Schema) -> Schema:
    """Lets the next model spell the booleans and timestamps in `Member.schema` its own way."""
    for variable in schema.variables:
        if isinstance(variable.labels, PooledLabels):
            variable.labels.next_source()
    return schema
