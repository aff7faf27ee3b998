"""A first-order Markov chain: p[from,to] = steps from→to / steps from, given the first states."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mlfit.core.data.block import SEQUENCE, Block
from mlfit.core.data.variables import MISSING, Cells, Extra, Schema, places
from mlfit.core.distributions.family import PROBABILITY, Parameter
from mlfit.core.inference.correlations import OfShares
from mlfit.core.inference.laws import Share
from mlfit.core.inference.methods.wald import Need
from mlfit.core.inference.solution import Solution
from mlfit.core.inference.term_tests import ratio_p_value
from mlfit.core.models.categorical import restored_counts, shares_covariance
from mlfit.core.models.estimator import Batch, Estimator, one_by_one
from mlfit.core.models.model import Model
from mlfit.core.numerics.arrays import Array, appended, times_log
from mlfit.core.results.parameter_names import Names, indexed
from mlfit.core.results.result import Fit, Notice, count, counts
from mlfit.core.summaries.label_counts import Counts, pack, unpack
from mlfit.core.summaries.qr_factor import require_few_terms
from mlfit.core.summaries.transitions import Ends, Transitions, previous_states
from mlfit.errors import listed
from mlfit.records import dataclass

_SMALL_EXPECTED = 5
_NO_STEPS = Notice("no-transitions", "no state is followed by another, so there are no transitions")


class Markov(Estimator):
    sequential = True

    @property
    def inputs(self) -> Cells:
        return "labels"

    @property
    def context(self) -> Mapping[str, Extra]:
        sequence = self.spec.seen.sequence
        return {SEQUENCE: Extra(sequence, "labels")} if sequence else {}

    def lacks(self) -> Mapping[Need, str]:
        return dict.fromkeys(("objective", "scores", "refit"), "-m markov, whose rows are in order")

    def condensed(self, block: Block, schema: Schema) -> Transitions:
        return Transitions.of(block)

    def batches(self, summary: Transitions, rows: Any, schema: Schema) -> Iterator[Batch]:
        labels, states, steps = schema.x[0].dictionary, summary.states, summary.steps
        require_few_terms(int(states.segments.counts.max(initial=0)), "states")
        seen, sources, targets = states.field(1), steps.field(1), steps.field(2)

        def state(index: int) -> dict[str, Any]:
            own = states.segments.span(index)
            order = labels.order(seen[own])
            visits = zip(labels.named(seen[own][order]), states.counts[own][order], strict=True)
            return {
                "states": [[name, count(times)] for name, times in visits],
                "chains": _saved_ends(summary.ends, index, schema),
            }

        def solve(index: int) -> Solution:
            own, moves = states.segments.span(index), steps.segments.span(index)
            if moves.start == moves.stop:
                return Solution.failure(_NO_STEPS, state=lambda _: state(index))
            order = labels.order(seen[own])
            codes = seen[own][order]
            names = labels.named(codes)
            table = np.zeros((len(codes), len(codes)))
            cells = places(codes, sources[moves]), places(codes, targets[moves])
            table[cells] = steps.counts[moves]
            leaving = table.sum(axis=1)
            flat = table.reshape(1, -1)
            law = Share(flat, leaving.repeat(len(table))[None], flat, is_unbiased=False)
            stuck = [name for name, total in zip(names, leaving, strict=True) if not total]
            message = f"no step leaves {listed(stuck)}, so the probabilities from there are null"

            return Solution(
                {Names.every("p", names, names): law},
                flat.sum(axis=1),
                times_log(table, table / leaving[:, None]).sum(),
                warnings=[(bool(stuck), Notice("state-never-left", message))],
                statistics=_statistics(table),
                correlation=lambda _: OfShares(law.value[0], len(table)),
                free=np.count_nonzero(leaving) * (len(table) - 1),
                state=lambda _: state(index),
                saves_covariance=not self.spec.asked.is_plain,
            )

        return one_by_one(states.size, solve)

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Transitions:
        labels = schema.x[0].dictionary
        states, chains = [], []
        for index, fit in enumerate(fits):
            for label, times in fit.state["states"] if fit else ():
                states.append((index, labels.code(label), times))
            for sequence, *ends in fit.state["chains"] if fit else ():
                codes = (MISSING if each is None else labels.code(each) for each in ends)
                chains.append(
                    (
                        index,
                        schema.context[SEQUENCE].dictionary.code(sequence) if schema.context else 0,
                        *codes,
                    )
                )
        *cells, visits = np.array(states, np.int64).reshape(-1, 3).T
        *keys, first, last = np.array(sorted(chains), np.int64).reshape(-1, 4).T
        return Transitions(
            Counts.from_cells(len(fits), cells, visits.astype(float)),
            restored_counts(fits, labels, 2),
            Ends(pack(keys), first, last),
        )

    def model(self, fit: Fit, schema: Schema) -> Chain:
        names, visits = zip(*fit.state["states"], strict=True)
        table = [[fit.estimate(indexed("p", a, b)) for b in names] for a in names]
        return Chain(schema.x[0].dictionary.codes(names), np.array(table), np.array(visits, float))

    def linker(self) -> Callable[[Block], Block]:
        """A function that gives each state of the next block the one before it as its input."""
        ends: Ends | None = None

        def link(block: Block) -> Block:
            nonlocal ends
            previous, ends = previous_states(block, ends)
            return Block(block.segments, (previous,), block.x)

        return link

    def linked(self, summary: Transitions) -> Block:
        """The linked rows that a summary counts, with weights."""
        steps = summary.steps
        return Block(steps.segments, (steps.field(1),), (steps.field(2),), steps.counts)

    def covariance(self, fit: Fit) -> Array | None:
        if "covariance" in fit.state:
            return super().covariance(fit)
        return shares_covariance(fit, len(fit.state["states"]))

    def parameter(self, name: str) -> Parameter:
        return Parameter(name, PROBABILITY, 0.0)


@dataclass(frozen=True)
class Chain(Model):
    """Applies to linked blocks, whose target is each state and whose input is the one before."""

    codes: Array
    table: Array
    frequencies: Array

    def covers(self, block: Block) -> Array:
        return np.logical_and(block.x[0] >= 0, block.y[0] >= 0)

    def log_likelihood(self, block: Block) -> Array:
        before, after = places(self.codes, block.x[0]), places(self.codes, block.y[0])
        known = np.where(before < 0, np.nan, np.log(self.table[before, after]))
        return np.where(after < 0, -np.inf, known)

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        """After a state that was never left comes a gap, and then a new chain."""
        gap = len(self.codes)
        shares = np.pad(np.vstack([self.table, self.frequencies]), ((0, 0), (0, 1)))
        shares[np.isnan(shares).any(axis=1)] = np.eye(gap + 1)[gap]
        totals = np.cumsum(shares, axis=1)
        bounds, state = (totals / totals[:, -1:]).tolist(), gap

        def draw(size: int) -> tuple[Array, ...]:
            nonlocal state
            path = [state := bisect(bounds[state], each) for each in random.random(size).tolist()]
            return (appended(self.codes, MISSING)[np.array(path, int)],)

        return draw


def _statistics(table: Array) -> dict[str, Any]:
    total, leaving, arriving = table.sum(), table.sum(axis=1), table.sum(axis=0)
    expected = np.outer(leaving, arriving) / total
    g2 = max(2 * times_log(table, table / expected).sum(), 0.0)
    df = int((np.count_nonzero(leaving) - 1) * (np.count_nonzero(arriving) - 1))
    trusted = df > 0 and np.mean(expected[expected > 0] < _SMALL_EXPECTED) <= 0.2
    return {
        "transitions": counts([total]),
        "iid_g2": g2,
        "iid_df": df,
        "iid_p_value": ratio_p_value(g2, df) if trusted else np.nan,
    }


def _saved_ends(ends: Ends, index: int, schema: Schema) -> list[list[Any]]:
    own = slice(
        *np.searchsorted(ends.chains, pack([np.array([index, index + 1]), np.zeros(2, int)]))
    )
    sequences = (
        schema.context[SEQUENCE].dictionary.named(unpack(ends.chains[own], 2)[1])
        if schema.context
        else [""]
    )
    names = schema.x[0].dictionary.names
    first, last = (
        [None if code < 0 else names[code] for code in each[own].tolist()]
        for each in (ends.first, ends.last)
    )
    return sorted(
        map(list, zip(sequences, first, last, strict=True)), key=lambda chain: str(chain[0])
    )
