"""`mlfit score`: a saved model's loss on new data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.analyses.losses import INFINITE_LOSS
from mlfit.core.data.block import Block
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import Rejection, Schema
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.model import Model
from mlfit.core.models.posterior import Posterior
from mlfit.core.models.protocols import Linked
from mlfit.core.numerics.arrays import Array, quietly
from mlfit.core.results.fits import Fits
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result, count
from mlfit.core.spec.spec import Spec
from mlfit.core.summaries.base import Sums
from mlfit.core.summaries.label_counts import Counts
from mlfit.errors import FitError, counted, listed
from mlfit.pipeline.apply_models import Applied
from mlfit.pipeline.collect import fitted, report_on
from mlfit.pipeline.execute import scan
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import ModelSource, Saved
from mlfit.pipeline.summarise import Job
from mlfit.records import dataclass

_NO_SPEC = Spec.of({})
_NEW_GROUP = FitError("new-group", "the model has no such group")


@quietly
def score(settings: Settings, /, model: ModelSource, data: Any, **given: Any) -> Report:
    """The negative log-likelihood of new data under a saved model, with its error or accuracy."""
    saved = Saved.load(model, given).seen_as(given, ("run", "interval"))
    with saved.open(saved.reading(given), data) as source:
        scorers = [
            _Scorer("score", _NO_SPEC, applied=Applied(saved, member, source, targets=True))
            for member in saved.members
        ]
        jobs = [
            Job(scorer.applied.binding, [scorer, _ClassCounter("classes", _NO_SPEC)])
            for scorer in scorers
        ]
        results = []
        for scorer, outcome in zip(scorers, scan(source, jobs, settings), strict=True):
            every, covered = (
                list(fitted(source, outcome, settings)),
                scorer.sums(outcome.part.summaries[0]).n,
            )
            for group in source.sorted_groups.tolist():
                if (result := every[group]).n or result.missing:
                    result = scorer.naming_new_classes(result, group, outcome.part.summaries[1])
                    results.append(scorer.completed(result, group, covered[group]))
                else:
                    source.notices.append(
                        Notice("group-absent", f"{result.subject}: there are no new rows to score")
                    )
        return report_on(source, "score", saved.model_options, results)


class _ClassCounter(Estimator):
    """Counts the labels of the target, where it has any."""

    def condensed(self, block: Block, schema: Schema) -> Counts:
        if schema.y and schema.y[0].labels is not None:
            return Counts.of(Block(block.segments, block.y))
        return Counts.from_cells(0, [np.zeros(0, np.int64)] * 2, np.zeros(0))

    def recoded(self, summary: Counts, recoding: Recoding) -> Counts:
        if not len(summary.keys):
            return summary
        return summary.recoded(replace(recoding, codes=recoding.codes[-1:]))


@dataclass(frozen=True, kw_only=True)
class _Scorer(Estimator):
    """Adds up a model's losses in the way that an estimator adds up its summary."""

    applied: Applied

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        # A density answers for a value outside its support, with 0. A bad target has no answer,
        # and nor has a row that could not have been seen.
        estimator = self.applied.member.estimator
        is_strict = block.y or estimator.spec.seen.truncated
        return estimator.rejections(block, schema) if is_strict else iter(())

    def condensed(self, block: Block, schema: Schema) -> Any:
        """A sequence's losses wait for its own summary, which joins one chunk to the next."""
        estimator = self.applied.member.estimator
        return estimator.summarise(block, schema) if estimator.sequential else self._sums(block)

    def sums(self, summary: Any) -> Sums:
        estimator = self.applied.member.estimator
        return self._sums(estimator.linked(summary)) if isinstance(estimator, Linked) else summary

    def _sums(self, block: Block) -> Sums:
        n, totals = np.zeros(len(block.segments)), np.zeros((len(block.segments), 2))
        for part in self.applied.parts(block):
            n[part.group] = part.block.n[0]
            for place, losses in enumerate(part.model.losses(part.block)):
                totals[part.group, place] = part.block.weighted(losses).sum()
        return Sums(n, totals)

    def fit(self, summary: Any, schema: Schema, level: float | None) -> Fits:
        sums = self.sums(summary)
        errors = np.full(len(sums.n), None)
        scores: dict[str, Array] = defaultdict(lambda: np.zeros(len(sums.n)))
        for group, (n, totals) in enumerate(zip(sums.n, sums.totals, strict=True)):
            key = self.applied.key(group)
            model = _NEW_GROUP if key is None else self.applied.models[key]
            if not isinstance(model, Model):
                errors[group] = Notice(model.code, str(model))
            elif not n:
                errors[group] = Notice("no-values", "the model has an answer for none of the rows")
            else:
                for name, value in model.scores(totals, n).items():
                    scores[name][group] = value
        fits = Fits(errors).with_statistics(scores)
        return fits.flagged(warnings=[(~np.isfinite(scores["loss"]), INFINITE_LOSS)])

    def naming_new_classes(self, result: Result, group: int, seen: Counts) -> Result:
        key = self.applied.key(group)
        model = None if key is None else self.applied.models[key]
        if not isinstance(model, Posterior) or model.classes.soft:
            return result
        new = np.setdiff1d(seen.field(1)[seen.segments.span(group)], model.classes.codes)
        if not len(new):
            return result
        target = self.applied.binding.schema.y[0]
        message = (
            f"the model never saw the class{'es' * (len(new) > 1)} "
            f"{listed(target.dictionary.named(target.present(new)))}, so it gets those rows wrong. "
            f"Its classes are {listed(model.classes.names)}"
        )
        return replace(result, warnings=[Notice("new-class", message), *result.warnings])

    def completed(self, result: Result, group: int, covered: float) -> Result:
        """Under the saved model's name, with the rows that it had no answer for as missing."""
        member, key = self.applied.member, self.applied.key(group)
        result = replace(result, model=(member.first if key is None else member.results[key]).model)
        uncovered = result.n - covered
        if result.error or member.estimator.sequential or uncovered <= 1e-9 * result.n:
            return result
        message = (
            f"{counted(count(uncovered), 'row')} with a label that the model never saw "
            "counted as missing"
        )
        warnings = [*result.warnings, Notice("new-label", message)]
        return replace(
            result, n=count(covered), missing=count(result.missing + uncovered), warnings=warnings
        )
