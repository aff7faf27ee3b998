"""`mlfit check`: has new data drifted from a saved model?"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mlfit.core.analyses.check.bounds import Bounds
from mlfit.core.analyses.check.choice import tested
from mlfit.core.analyses.check.data_faults import far_values, missing_rises, odd_row_count
from mlfit.core.analyses.check.p_values import Pairs, Question
from mlfit.core.analyses.check.stuck import extremes, usual_extremes, with_stuck_test
from mlfit.core.analyses.check.verdicts import Comparison, judged, new_labels
from mlfit.core.models.categorical import Categorical
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.one_column import OneColumn
from mlfit.core.models.protocols import Checked
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import DATA_GATES, Report
from mlfit.core.results.result import Notice, Result
from mlfit.core.spec.option import declared, flag
from mlfit.core.spec.spec import SEEN_OPTIONS
from mlfit.errors import InputError, UsageError, quoted, require_option, suggestion
from mlfit.options import Gate
from mlfit.pipeline.arguments import Reading, if_set, values, without
from mlfit.pipeline.collect import fitted, report
from mlfit.pipeline.execute import scan
from mlfit.pipeline.parsers import choice
from mlfit.pipeline.respell import with_groups_of, with_names_of
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import Member, ModelSource, Saved
from mlfit.pipeline.summarise import Job
from mlfit.plots.drift import check_panels
from mlfit.reading.cells.units import ratio, units_for
from mlfit.records import dataclass
from mlfit.regex import regex

_NO_NEW_DATA = Notice("no-new-data", "the baseline has this, but the new data has no values for it")
_TIMING_NAME = regex(
    r"(?<![a-z])(seconds?|secs?|[mnuµ]s|millis|nanos|elapsed|duration|latency|(run)?time)(?![a-z])"
)
_DIFF_FOR_TIMINGS = Notice(
    "timings",
    "check takes the noise between benchmark runs for drift; for timings, use mlfit diff",
    is_note=True,
)


@dataclass(frozen=True)
class _NewFits:
    pairs: list[list[tuple[Result | None, Result]]]  # for each member: (baseline or None, new)
    options: Mapping[str, Any]
    notices: list[Notice]


@quietly
def check(settings: Settings, /, model: ModelSource, data: Any = None, **given: Any) -> Report:
    """Test new data, or the saved model `from_`, against a baseline; see `drifted`."""
    from_, gate = given.get("from_"), values(Gate, given)
    require_option(
        (data is None) != (from_ is None), "check takes either new data or --from, and not both"
    )
    of_data = without(given, *declared(Gate), "from_", "level", "jobs")
    for name in if_set(**of_data) if from_ is not None else ():
        raise UsageError(f"{flag(name)} applies to new data, so it cannot go with --from")
    alpha, question = gate.alpha, Question(gate.tolerance, gate.direction)
    gates = [choice(each, "--fail-on", *DATA_GATES) for each in gate.fail_on]
    saved = Saved.load(model, given).seen_as(given)
    other = None if from_ is None else with_groups_of(Saved.load(from_), [saved])
    unalike = other.model_options.keys() ^ saved.model_options.keys() if other else set()
    is_alike = unalike.isdisjoint([*SEEN_OPTIONS, "run", "interval"])
    if "prior" in saved.report.options:
        raise saved.refusal("a fit under --prior has no standard errors, which check needs")
    for member in saved.members:
        for name, estimator in member.estimators.items():
            if not isinstance(estimator, Checked) or _has_components(estimator):
                kind = "regression" if "model" in member.options else "model"
                kind += " of dependent rows" * estimator.spec.model.is_dependent
                raise saved.refusal(
                    f"check has no test for a {name} {kind}; gate it with `mlfit score --require`"
                )
    names = gate.only
    _require_parameters(names, saved)
    reading = saved.reading(given)
    fitting = replace(settings, intervals=settings.panels, panels=False, corrections=True)
    new = _refitted(saved, reading, data, fitting) if other is None else _loaded(saved, other)
    unseen = _unseen_labels(names, new)
    comparisons = [
        each
        for member, pairs in zip(saved.members, new.pairs, strict=True)
        for each in _compared(
            member,
            pairs,
            partial(tested, question=question, level=reading.level, is_exact=is_alike),
            question,
            names,
            unseen,
            new.notices,
        )
    ]
    if not comparisons:
        raise saved.refusal(
            "there is nothing to test: no fitted parameter is among those asked for"
        )
    results = judged(comparisons, alpha)
    new.notices.extend(_data_faults(saved, new, comparisons, alpha, gates))
    if any(_holds_timings(member) for member in saved.members):
        new.notices.append(_DIFF_FOR_TIMINGS)
    asked = if_set(
        alpha=alpha,
        tolerance=question.tolerance,
        direction=question.direction,
        only=names,
        fail_on=[name for name in DATA_GATES if name in gates],
    )
    options = {**new.options, **saved.model_options, **asked}
    panels = check_panels(comparisons, results, reading.level) if settings.panels else []
    answer = report("check", reading.level, options, new.notices, results, panels)
    if not gates:
        return answer
    failed = {"failed_gates": len(answer.failed_data_gates)}  # for callers with no exit code
    counted = [
        each if each.error else replace(each, statistics={**each.statistics, **failed})
        for each in results
    ]
    return replace(answer, results=counted)


def _require_parameters(names: Sequence[str], saved: Saved) -> None:
    known = {name: None for result in saved.report.results for name in result.parameters}
    stems = {name.partition("[")[0] for name in known}
    for name in names:
        # A label may be new, so any p[...] is allowed where there are some.
        if name not in known and name not in stems and not (name.startswith("p[") and "p" in stems):
            raise UsageError(
                f"--only: the model has no parameter {quoted(name)}.{suggestion(name, known)}"
            )


def _unseen_labels(names: Sequence[str], new: _NewFits) -> list[str]:
    """Shares that are 0 on both sides, as that of errors is in two healthy runs."""
    results = [each for pairs in new.pairs for pair in pairs for each in pair if each]
    unseen = [
        name
        for name in names
        if name.startswith("p[") and not any(name in each.parameters for each in results)
    ]
    for name in unseen:
        new.notices.append(Notice("unseen-label", f"neither side has {name}, so it is 0 in both"))
    return unseen


def _refitted(saved: Saved, reading: Reading, data: Any, settings: Settings) -> _NewFits:
    with saved.open(reading, data) as source:
        jobs = [
            Job(member.bind(source), list(member.estimators.values())) for member in saved.members
        ]
        for member, job in zip(saved.members, jobs, strict=True):
            if "labels" in member.cells:
                member.models(job.binding.schema)  # tells the reader the baseline's labels
        ids = [saved.group_ids(source, member) for member in saved.members]
        pairs = []
        for member, known, outcome in zip(
            saved.members, ids, scan(source, jobs, settings), strict=True
        ):
            by_family = {
                name: list(fitted(source, outcome, settings, at))
                for at, name in enumerate(member.estimators)
            }
            baselines = {group: member.fitted.get(key) for key, group in (known or {}).items()}
            own = []
            for group in source.sorted_groups.tolist():
                baseline = member.fitted.get(()) if known is None else baselines.get(group)
                own.append((baseline, by_family[(baseline or member.first).model][group]))
            pairs.append(own)
        return _NewFits(pairs, source.recorded(), list(source.dataset.notices))


def _loaded(saved: Saved, other: Saved) -> _NewFits:
    for name in ("group_by", "fix", "let", "density", "prior", "unit"):
        if other.report.options.get(name) != saved.report.options.get(name):
            option = "-g or --fix" if name in ("group_by", "fix") else flag(name)
            raise other.refusal(f"its {option} differs from that of {saved.name}")
    formulas = other.report.options.get("derive", {})
    for name, formula in saved.report.options.get("derive", {}).items():
        if "".join(formulas.get(name, formula).split()) != "".join(formula.split()):
            raise other.refusal(f"its --derive {name} differs from that of {saved.name}")
    found = {
        (*each.columns, each.model, *map(each.group.get, other.group_by)): each
        for each in other.report.results
    }
    theirs = {tuple(member.first.columns): member for member in other.members}
    pairs = []
    for member in saved.members:
        present = theirs.pop(tuple(member.first.columns), Member({}, {})).results
        own: list[tuple[Result | None, Result]] = []
        for key, baseline in member.fitted.items():
            new = found.get((*baseline.columns, baseline.model, *key))
            if new is None and key in present:
                raise other.refusal(
                    f"{baseline.subject} is {present[key].model}, but the baseline is"
                    f" {baseline.model}"
                )
            new = new and replace(
                new, parameters=with_names_of(new.parameters, baseline.parameters)
            )
            own.append((baseline, new or replace(baseline, n=0, missing=0)))
        pairs.append(
            own + [(None, each) for key, each in present.items() if key not in member.fitted]
        )
    notices = [
        Notice(
            "new-column",
            f"{each.name}: the baseline does not have this column, so it was not tested",
        )
        for each in theirs.values()
    ]
    options = other.row_options
    return _NewFits(pairs, options, notices)


def _compared(
    member: Member,
    pairs: Sequence[tuple[Result | None, Result]],
    test: Callable[[Estimator, Pairs], tuple[list[dict[str, float]], list[Bounds]]],
    question: Question,
    only: Sequence[str],
    unseen: Sequence[str],
    notices: list[Notice],
) -> Iterator[Comparison]:
    p_values: dict[int, dict[str, float]] = {}
    bounds: dict[int, Bounds] = {}
    for name, estimator in member.estimators.items():
        testable = {
            at: (old, new)
            for at, (old, new) in enumerate(pairs)
            if old and old.model == name and new.n and not new.error
        }
        if testable:
            own, ends = test(estimator, list(testable.values()))
            p_values |= zip(testable, own, strict=True)
            bounds |= zip(testable, ends, strict=True)
    for at, (baseline, new) in enumerate(pairs):
        if baseline is None:
            message = f"{new.subject}: the baseline has no fit for this group, so it was not tested"
            notices += [Notice("new-group", message)] * bool(new.n)
            continue
        estimator = member.estimators[baseline.model]
        every = p_values.get(at, {})
        every |= dict.fromkeys(unseen if every and isinstance(estimator, Categorical) else (), 1.0)
        found = Comparison(
            baseline,
            new if new.n else replace(new, error=_NO_NEW_DATA),
            {name: p for name, p in every.items() if name not in estimator.fixed},
            _logarithms(estimator, baseline),
            bounds.get(at, {}),
        )
        may_fall = question.direction != "up" and question.tolerance < 1
        if may_fall and new.n > 1 and (every or not only):
            found = with_stuck_test(estimator, found)
        tests = {
            name: p
            for name, p in found.p_values.items()
            if not only or {name, name.partition("[")[0]} & {*only}
        }
        if tests or not every:
            yield replace(found, p_values=tests)


def _data_faults(
    saved: Saved, fits: _NewFits, compared: Sequence[Comparison], alpha: float, gates: Sequence[str]
) -> Iterator[Notice]:
    """Of every column and group that both sides have, whatever --only leaves to be tested."""
    shared = [
        (member, baseline, new)
        for member, pairs in zip(saved.members, fits.pairs, strict=True)
        for baseline, new in pairs
        if baseline and new.n + new.missing
    ]
    yield from missing_rises([(baseline, new) for _, baseline, new in shared], alpha)
    seen = {id(each.baseline) for each in compared}
    for member, baseline, new in shared:
        yield from odd_row_count(baseline, new)
        if new.error or not new.n:
            continue
        yield from _far_values(member, baseline, new, "range" in gates)
        for each in new_labels(baseline, new) if id(baseline) not in seen else ():
            yield replace(each, message=f"{new.subject}: {each.message}", is_note=True)


def _far_values(member: Member, baseline: Result, new: Result, is_gate: bool) -> Iterator[Notice]:
    estimator = member.estimators[baseline.model]
    known, found = usual_extremes(estimator, baseline), extremes(estimator, new)
    if known is None or found is None:
        return
    if is_gate and math.isnan(known.low + found.low):
        remedy = "fit its columns apart" if estimator.joint else "fit it again"
        raise InputError(
            f"{new.subject}: --fail-on range needs the least and greatest value, which the saved "
            f"{baseline.model} fit does not hold; {remedy}"
        )
    yield from far_values(baseline, known, found, bool(_logarithms(estimator, baseline)))


def _has_components(estimator: Estimator) -> bool:
    """A mixture's may swap or split from one fit to the next."""
    return isinstance(estimator, OneColumn) and any(
        each.kind == "share" for each in estimator.family.parameters
    )


def _logarithms(estimator: Any, fit: Result) -> list[str]:
    is_plain = isinstance(estimator, OneColumn) and not estimator.spec.model.let
    return (
        [name for name in fit.parameters if estimator.parameter(name).is_logarithm]
        if is_plain
        else []
    )


def _holds_timings(member: Member) -> bool:
    units, _ = units_for(member.name, member.options.get("unit", ()))
    is_time = _TIMING_NAME.search(member.name.lower()) or any(ratio(each, "s") for each in units)
    return bool(is_time) and member.estimator.inputs == "numbers"
