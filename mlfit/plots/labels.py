"""Pictures of a regression on labels: each label's values, or its survival curve."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.models.model import MEAN_ENDS, Model
from mlfit.core.models.regressed import Regressed
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import PALETTE_SIZE, Panel, Series
from mlfit.core.results.parameter_names import indexed
from mlfit.core.summaries.cells import joint_codes
from mlfit.core.summaries.row_sample import SAMPLE_SEED
from mlfit.plots.censored import censored_panel
from mlfit.plots.common import MOST_CATEGORIES, Subject, heaviest, spans_decades, with_note
from mlfit.plots.seen_rows import SeenRows, row_marks


class Labelled:
    """Some rows, by the commonest combinations of their text inputs, with the baseline first."""

    def __init__(self, subject: Subject, rows: Block, most: int = MOST_CATEGORIES) -> None:
        schema = subject.schema.with_baselines(subject.estimator.spec.model.baseline)
        texts = [(each, rows.x[at]) for at, each in enumerate(schema.x) if each.labels is not None]
        ranks = (
            np.argsort(own := each.present(codes))[np.searchsorted(np.sort(own), codes)]
            for each, codes in texts
        )
        cells = joint_codes([np.zeros(len(rows)), *ranks])
        kept, self.note = heaviest(np.bincount(cells, rows.weights), most)
        self.title, self.places = (
            ", ".join(each.name for each, _ in texts),
            np.full(len(rows), np.nan),
        )
        self.members = np.array([int((cells == each).argmax()) for each in kept])
        for place, cell in enumerate(kept):
            self.places[cells == cell] = place
        parts = (each.dictionary.named(codes[self.members]) for each, codes in texts)
        self.names = list(map(", ".join, zip(*parts, strict=True)))


def label_panel(
    subject: Subject, model: Model, target: int, level: float, ends: Sequence[Array], units: Array
) -> Panel:
    """`ends` are of each drawn row's value, and `units` what that is shown as a share of."""
    (rows, note), targets = subject.for_points(), subject.schema.targets
    own, index = Labelled(subject, rows), [targets[target]] * (len(targets) > 1)
    found = model.predict(rows.take(own.members, Segments(np.array([len(own.members)]))), level)
    means, lower, upper = (
        np.asarray(found[indexed(e, *index)]) / units[own.members]
        for e in ("predicted", *MEAN_ENDS)
    )
    x = own.places + np.random.default_rng(SAMPLE_SEED).uniform(-0.3, -0.08, len(rows))
    shown, label = ~np.isnan(x), f"fitted mean, with its {100 * level:g}% interval"
    low, high = ((each / units)[shown] for each in ends)
    marks = row_marks(x[shown], low, high, "data")
    marks.append(Series("markers", np.arange(len(means)) + 0.1, means, label, 0, lower, upper))
    is_wide = spans_decades(np.concatenate([each.y for each in marks])) and not (lower <= 0).any()
    y_label = targets[target] + ", as a share of the trials" * bool(np.any(units != 1))
    panel = Panel(
        subject.result.subject,
        own.title,
        y_label,
        marks,
        x_ticks=own.names,
        log_y=is_wide,
        note=note,
    )
    return with_note(panel, own.note)


def survival_panels(subject: Subject, model: Regressed) -> Iterator[Panel]:
    """Each label's fitted curve is averaged over its rows' other inputs."""
    own, series, panel = Labelled(subject, subject.rows, PALETTE_SIZE), [], None
    reach = SeenRows.of(model, subject.rows)
    for colour, name in enumerate(own.names):
        seen = SeenRows.of(model, subject.rows.where(own.places == colour))
        panel = censored_panel(subject, [(name, seen)], reach)
        series += [
            replace(e, colour=colour, label=e.label * (e.kind == "line")) for e in panel.series
        ]
    if panel:
        words = f"Lines are the fit for each {own.title}, and steps its {seen.curve().method} curve"
        yield with_note(with_note(replace(panel, series=series), words), own.note)
