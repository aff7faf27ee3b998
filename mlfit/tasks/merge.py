"""`mlfit merge`: one model from the models of shards."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import MISSING, Schema
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.protocols import Restorable
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import appended, quietly
from mlfit.core.results.report import Report
from mlfit.core.results.result import Fit, Notice, Result, count
from mlfit.core.spec.option import flag
from mlfit.errors import InputError, listed, quoted, require_option
from mlfit.modelfile.checksum import spell
from mlfit.options import Running
from mlfit.pipeline.arguments import if_set, require_taken, spec_options, values
from mlfit.pipeline.collect import report
from mlfit.pipeline.respell import next_source, with_groups_alike, with_names_of
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import GroupKey, Member, ModelSource, Saved
from mlfit.reading.columns.label_codes import group_order

_REMEDY = "Fit the shards' files together instead"
_WINNER_ONLY = Notice(
    "winner-only",
    "only the family that came first in the shards was merged; "
    "another may fit all their rows better",
)


@quietly
def merge(
    settings: Settings, /, *models: ModelSource | Sequence[ModelSource], **given: Any
) -> Report:
    """What one fit over all the shards' rows, in this order, would have given."""
    sources: list[Any] = [
        each for model in models for each in (model if isinstance(model, list | tuple) else [model])
    ]
    require_option(bool(sources), "name the models to merge")
    require_option(sources.count("-") < 2, "standard input can be read only once")
    level = values(Running, given).level
    shards = list(map(Saved.load, sources))
    notices = list(_repeats(shards))
    shards = list(with_groups_alike(shards))
    first = shards[0]
    level = level or first.report.level
    aligned = [_aligned(shard, first) for shard in shards]
    derive = {**first.report.options.get("derive", {}), **spec_options(given).get("derive", {})}
    asked = [*(each.report.options for each in shards), settings.implying(spec_options(given))]
    quantiles = list(dict.fromkeys(share for each in asked for share in each.get("quantiles", ())))
    options = {**first.report.options, **if_set(derive=derive, quantiles=quantiles)}
    require_taken(
        if_set(derive=derive, quantiles=spec_options(given).get("quantiles")),
        {members[0].first.model for members in zip(*aligned, strict=True)},
    )
    results = [
        each
        for members in zip(*aligned, strict=True)
        for each in _merged(members, options, level if settings.intervals else None)
    ]
    ranked = any(shard.report.command == "compare" for shard in shards)
    return report("merge", level, options, notices + [_WINNER_ONLY] * ranked, results)


def _repeats(shards: Sequence[Saved]) -> Iterator[Notice]:
    """Two shards may hold the same few values, so this is no error."""
    seen: dict[int, Saved] = {}
    for shard in (each for each in shards if any(result.n for result in each.report.results)):
        content = hash(tuple(map(_content, shard.report.results)))
        if (first := seen.setdefault(content, shard)) is not shard:
            names = dict.fromkeys([first.name, shard.name])
            message = "the same shard was given twice, so its rows are counted twice"
            yield Notice("repeated-shard", message, " and ".join(names))


def _content(result: Result) -> object:
    """Whatever its --level, and however a JSON tool has rewritten it."""
    state = {name: value for name, value in result.state.items() if name != "checksum"}
    estimates = {name: entry["estimate"] for name, entry in result.parameters.items()}
    return result.subject, spell([result.n, result.missing, estimates, state])[1]


def _aligned(shard: Saved, first: Saved) -> list[Member]:
    """The shard's members in the order of the first's, if they are the same models."""
    mine, theirs = shard.report.options, first.report.options
    for name in sorted((mine.keys() | theirs.keys()) - {"quantiles"}):
        if mine.get(name) != theirs.get(name):
            raise shard.refusal(
                f"its options differ from those of {first.name}: {flag(name)} is "
                f"{mine.get(name, 'not given')}, against {theirs.get(name, 'not given')}"
            )
    by_columns, wanted = (
        {(*each.first.targets, *each.first.columns): each for each in saved.members}
        for saved in (shard, first)
    )
    if by_columns.keys() != wanted.keys():
        own, other = (
            listed([name for key in each for name in key]) for each in (by_columns, wanted)
        )
        reordered = sorted(map(sorted, by_columns)) == sorted(map(sorted, wanted))
        remedy = ". Name them with -x or -c, so that every shard has one order" * reordered
        raise shard.refusal(f"its columns are {own}, but those of {first.name} are {other}{remedy}")
    for key, member in by_columns.items():
        kind, other_member = wanted[key].first.model, wanted[key]
        for result in member.results.values():
            if result.n and result.error and not result.state:
                raise shard.refusal(
                    f"{result.subject} was not fitted, so its rows cannot be merged"
                )
            if result.n and result.model != kind:
                raise shard.refusal(
                    f"{result.subject} is {result.model}, but in {first.name} it is {kind}"
                )
        if member.summarised and other_member.summarised and member.cells != other_member.cells:
            raise shard.refusal(
                f"an input is numbers here and labels in {first.name}, or the reverse"
            )
        is_whole = all(map(member.estimator.has_summary, member.summarised.values()))
        if not (is_whole and isinstance(member.estimator, Restorable)):
            raise shard.refusal(
                f"a {quoted(kind)} model has no fixed-size summary, so it cannot be merged. "
                + _REMEDY
            )
        if member.estimator.reads_rows:
            raise shard.refusal(f"its intervals need its rows, so it cannot be merged. {_REMEDY}")
    return [by_columns[key] for key in wanted]


def _merged(
    members: Sequence[Member], options: Mapping[str, Any], level: float | None
) -> Iterator[Result]:
    group_by, by_group = options.get("group_by", ()), dict[GroupKey, list[Result]]()
    for member in members:
        for key, result in member.results.items():
            by_group.setdefault(key, []).append(result)
    keys = list(by_group)
    if len(keys) > limits.GROUPS:
        raise InputError(f"the shards have more groups than the limit of {limits.GROUPS:,}")
    lead = next((member for member in members if member.summarised), members[0])
    estimator, schema = build(lead.first.model, options), lead.schema()
    fits: dict[GroupKey, Fit] = {}
    if lead.summarised:
        groups, summary = _pooled([each for each in members if each.summarised], estimator, schema)
        states = [[each.state for each in by_group[key]] for key in groups]
        fits = dict(zip(groups, estimator.fit_merged(summary, schema, level, states), strict=True))
    for place in group_order(np.array(keys, object)):
        parts = by_group[keys[place]]
        n, missing = (
            count(sum(sizes))
            for sizes in zip(*((each.n, each.missing) for each in parts), strict=True)
        )
        result = replace(
            parts[0],
            model=estimator.name,
            n=n,
            missing=missing,
            group=dict(zip(group_by, keys[place], strict=True)),
        )
        if n:
            result = replace(result, **vars(fits[keys[place]]))
            # Whatever else the shards measured, they measured on their rows.
            lost = {
                name: None
                for each in parts
                for name in with_names_of(each.statistics, parts[0].statistics)
                if name not in result.statistics
            }
            result = (
                result
                if result.error
                else replace(result, statistics={**result.statistics, **lost})
            )
        yield result


def _pooled(
    members: Sequence[Member], kind: Estimator, schema: Schema
) -> tuple[list[GroupKey], Any]:
    """The groups, and their summary. By halves, so that no shard pays for every other's groups."""
    if len(members) == 1:
        own = members[0].summarised
        return list(own), kind.restored(list(own.values()), next_source(schema))
    half = (len(members) + 1) // 2
    groups, summary = _pooled(members[:half], kind, schema)
    later_groups, later = _pooled(members[half:], kind, schema)
    places = {key: at for at, key in enumerate(dict.fromkeys(groups + later_groups))}
    same_codes = [
        None if each.labels is None else appended(np.arange(len(each.labels)), MISSING)
        for each in schema.variables
    ]
    moved = Recoding(np.array([places[key] for key in later_groups]), len(places), same_codes)
    return list(places), summary.merge(later.recoded(moved))
