"""What every estimator in the registry must do."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mlfit import catalogue
from mlfit.catalogue import LOSSES
from mlfit.core.models.discriminant import Discriminant
from mlfit.core.models.model import Sampling
from mlfit.core.models.one_column import OneColumn
from mlfit.core.models.protocols import Restorable, linker_of
from mlfit.core.models.registry import build
from mlfit.core.results.result import Fit

COLOURS = np.array(["red", "green", "blue", "a,b"])
SEEDS = st.integers(0, 2**32 - 1)
# Shrinking a seed makes no example simpler.
FEW_EXAMPLES = settings(max_examples=5, phases=[Phase.generate])


@dataclass(frozen=True)
class Case:
    name: str
    draw: Callable  # (random, n) -> the inputs, and perhaps the targets
    options: dict = field(default_factory=dict)

    @property
    def estimator(self):
        return build(self.name, self.options)

    def __str__(self):
        return "-".join([self.name, *self.options, self.draw.__name__.strip("<>")])


def plane(random, n):
    x = random.normal(size=(n, 2)) * [1, 30] + [5, 200]
    return x, 3 + x @ [2, -0.1] + random.normal(size=n)


def plane_with_text(random, n):
    x, y = plane(random, n)
    # Labels come in runs, so that a shard lacks some, the reference among them.
    colours = COLOURS[np.sort(random.integers(4, size=n))]
    inputs = {"u": x[:, 0].round(2), "colour": colours, "v": x[:, 1]}
    return inputs, {"y": y + (colours == "red"), "z": y * 2 + random.normal(size=n)}


def decay(random, n):
    x = random.uniform(0, 5, n)
    return x, 4 * np.exp(-0.7 * x) + random.normal(0, 0.1, n)


def classes(random, n):
    which = np.sort(random.integers(3, size=n))
    return random.normal(size=(n, 2)) + which[:, None] * [0.4, 0.2] + 10, COLOURS[which]


def soft_classes(random, n):
    x = {"u": random.normal(size=n), "colour": random.choice(COLOURS, n)}
    return x, random.dirichlet([1, 2, 3], n)


def colours(random, n):
    return (COLOURS[np.minimum(random.integers(4, size=n), np.arange(n) * 4 // max(n, 1) + 1)],)


def chains(random, n):
    return ({"x": random.choice([*COLOURS, ""], n), "run": random.choice(["p", "q", "r"], n)},)


CASES = [
    Case("gaussian", lambda r, n: (r.normal(50, 3, n),)),
    Case("gaussian", lambda r, n: (r.normal(1e6, 3, n).round(2),), {"fix": {"mean": 1e6 + 0.1}}),
    Case("categorical", colours),
    Case("categorical", colours, {"smoothing": 0.5}),
    Case("multivariate", lambda r, n: (np.column_stack(plane(r, n)),)),
    Case("markov", colours),
    Case("markov", chains, {"sequence": "run"}),
    Case("lognormal", lambda r, n: (r.lognormal(1, 0.5, n),)),
    Case("exponential", lambda r, n: (r.exponential(3, n),)),
    Case("gamma", lambda r, n: (r.gamma(2.5, 3, n),)),
    Case("weibull", lambda r, n: (4 * r.weibull(1.5, n),)),
    Case("student-t", lambda r, n: (7 + r.standard_t(2, n),)),
    Case("beta", lambda r, n: (r.beta(2, 5, n),)),
    Case("poisson", lambda r, n: (r.poisson(4, n),)),
    Case("negative-binomial", lambda r, n: (r.negative_binomial(2, 0.2, n),)),
    Case("binomial", lambda r, n: (r.binomial(9, 0.3, n),), {"fix": {"trials": 9.0}}),
    Case("uniform", lambda r, n: (r.uniform(2, 7, n),)),
    Case("pareto", lambda r, n: (3 + 3 * r.pareto(2, n),)),
    Case("laplace", lambda r, n: (r.laplace(5, 2, n),)),
    Case("logistic", lambda r, n: (r.logistic(5, 2, n),)),
    Case("loglogistic", lambda r, n: (np.exp(r.logistic(1, 0.3, n)),)),
    Case("zi-poisson", lambda r, n: (r.poisson(4, n) * (r.random(n) < 0.7),)),
    Case(
        "zi-negative-binomial", lambda r, n: (r.negative_binomial(3, 0.2, n) * (r.random(n) < 0.7),)
    ),
    Case("gumbel", lambda r, n: (r.gumbel(5, 2, n),)),
    Case("gev", lambda r, n: (np.exp(r.gumbel(5, 0.2, n)),)),
    Case("gpd", lambda r, n: (r.pareto(4, n),)),
    Case("mixture", lambda r, n: (r.normal(size=n) + 6 * (r.random(n) < 0.4),)),
    Case("linear", plane),
    Case("linear", plane_with_text, {"degree": 2}),
    Case("linear", plane, {"no_intercept": True}),
    Case("linear", plane_with_text, {"ridge": 2.0}),
    Case("formula", decay, {"formula": "a*exp(-b*x)", "start": {"a": 1.0, "b": 1.0}}),
    Case("qda", classes),
    Case("qda", classes, {"shrinkage": 0.3}),
    Case("lda", classes),
    Case("naive", classes),
    Case("softmax", classes),
    Case("softmax", soft_classes),
    Case("softmax", classes, {"ridge": 1.0}),
    Case("squared", lambda r, n: (r.normal(size=n), r.normal(size=n))),
    Case("cross-entropy", lambda r, n: (r.uniform(0.1, 0.9, n), r.integers(2, size=n))),
    Case("density", lambda r, n: (r.exponential(size=n),)),
]
MODELS = [case for case in CASES if case.name not in LOSSES]


def every(cases, holds=lambda estimator: True):
    return pytest.mark.parametrize("case", [c for c in cases if holds(c.estimator)], ids=str)


def streams(estimator):
    return isinstance(estimator, Discriminant) or not estimator.needs_rows


def drawn(core, case, seed, n=150, groups=0):
    random = np.random.default_rng(seed)
    return core.table(
        *case.draw(random, n), groups=random.integers(groups, size=n) if groups else None
    )


def fits_of(core, case, table, **more):
    return [each.fit for each in core.fit_groups(case.name, table, **case.options, **more)]


def through_json(fit):
    saved = {name: dict(getattr(fit, name)) for name in ("parameters", "statistics", "state")}
    return Fit(**json.loads(json.dumps(saved, allow_nan=False)))


def assert_same(found, wanted, digits, but=()):
    """A number that may pass through zero is judged beside its standard error, or beside 1."""
    assert (found.error, list(found.warnings)) == (wanted.error, list(wanted.warnings))
    assert list(found.parameters) == list(wanted.parameters)
    assert list(found.statistics) == list(wanted.statistics)

    def agree(a, b, scale, digits=digits):
        share = 10.0**-digits
        if isinstance(a, float) and isinstance(b, float):
            return abs(a - b) <= share * max(abs(b), scale)
        return a == b

    for name, entry in wanted.parameters.items():
        for part, value in entry.items():
            # What comes from differences has fewer digits than its estimate.
            most = {"std_error": 8, "unbiased": 5} if entry["interval"] == "adjusted" else {}
            own = min(digits, most.get(part, digits))
            assert agree(found.parameters[name][part], value, entry["std_error"] or 1, own), (
                name,
                part,
            )
    for name in wanted.statistics.keys() - set(but):
        assert agree(found.statistics[name], wanted.statistics[name], 1), name


def test_every_estimator_has_a_case():
    assert {case.name for case in CASES} == set(catalogue.MODELS)
    assert all(case.estimator.name == case.name for case in CASES)


@every(CASES)
@FEW_EXAMPLES
@given(seed=SEEDS, cuts=st.lists(st.integers(0, 150), max_size=5), groups=st.sampled_from([0, 2]))
def test_any_split_merged_equals_one_pass(core, case, seed, cuts, groups):
    table, estimator = drawn(core, case, seed, groups=groups), case.estimator
    schema, edges = (
        table.schema(estimator),
        [0, 0, 1, *sorted(max(cut, 1) for cut in cuts), 150, 150],
    )
    parts = [table.take(slice(*span)).block(schema) for span in pairwise(edges)]
    merged = reduce(lambda a, b: a.merge(b), (estimator.summarise(p, schema) for p in parts))
    found = estimator.fit(merged, schema, 0.95)
    for each, wanted in zip(found, fits_of(core, case, table), strict=True):
        assert_same(each, wanted, 11)


@every(CASES)
def test_merging_changes_neither_side(core, case):
    table, estimator = drawn(core, case, 1), case.estimator
    schema = table.schema(estimator)
    halves = [
        estimator.summarise(table.take(slice(at, None, 2)).block(schema), schema) for at in (0, 1)
    ]
    before = [list(estimator.fit(half, schema, 0.95)) for half in halves]
    halves[0].merge(halves[1])
    assert [list(estimator.fit(half, schema, 0.95)) for half in halves] == before


@every(CASES, lambda estimator: not estimator.sequential)
@pytest.mark.parametrize("groups", [0, 2])
def test_weights_equal_repeated_rows(core, case, groups):
    table = drawn(core, case, 2, groups=groups)
    weights = np.random.default_rng(2).integers(1, 5, len(table))
    weighted = fits_of(core, case, replace(table, weights=weights))
    copies = np.random.default_rng(2).permutation(np.repeat(np.arange(len(table)), weights))
    repeated = fits_of(core, case, table.take(copies))
    for found, wanted in zip(weighted, repeated, strict=True):
        assert_same(found, wanted, 8, but=["lag1"])
        assert found.statistics.get("lag1") is None


@every(CASES)
def test_a_batch_equals_separate_fits_though_groups_are_empty_or_fail(core, case):
    table = drawn(core, case, 3, n=300)
    groups = np.random.default_rng(3).choice([1, 3, 6], 300, p=[0.2, 0.3, 0.5])
    # Group 2 has one row, group 4 one row three times, and 0, 5 and 7 have none.
    table = replace(table.take([*range(300), 0, 9, 9, 9]), groups=np.r_[groups, 2, 4, 4, 4])
    batch = fits_of(core, case, table, size=8)
    assert len(batch) == 8
    for group in (1, 2, 3, 4, 6):
        (alone,) = fits_of(core, case, replace(table.take(table.groups == group), groups=None))
        assert_same(batch[group], alone, 9)
    assert not any(batch[group].error for group in (1, 3, 6))
    assert not any(batch[group].parameters for group in (0, 5, 7))


@every(CASES)
@pytest.mark.parametrize("groups", [None, []], ids=["one-dataset", "no-datasets"])
def test_no_rows_give_no_estimates(core, case, groups):
    table = replace(drawn(core, case, 4).take(slice(0)), groups=groups)
    assert not any(fit.parameters for fit in fits_of(core, case, table))


@every(MODELS)
def test_the_model_sums_to_the_reported_likelihood(core, case):
    table = drawn(core, case, 5)
    fitted = core.fit(case.name, table, level=None, **case.options)
    block, model = fitted.block(table), fitted.model
    rows = model.log_likelihood(block)[model.covers(block)]
    assert rows.sum() == core.near(fitted["log_likelihood"], 1e-11)


@every(MODELS)
def test_a_fit_survives_json_and_gives_the_same_model(core, case):
    table, new = drawn(core, case, 6), drawn(core, case, 7, n=20)
    fitted = core.fit(case.name, table, **case.options)
    # A new schema gives the labels other codes, as reading another file does.
    schema = new.schema(case.estimator)
    block = linker_of(case.estimator)(new.block(schema))
    loaded = case.estimator.model(through_json(fitted.fit), schema)
    np.testing.assert_array_equal(
        loaded.log_likelihood(block), fitted.model.log_likelihood(fitted.block(new))
    )


def nudged_likelihoods(fitted, block, random):
    """Of models near the fit. For Bayes' rule it is the joint likelihood that is at its peak."""
    model, estimator = fitted.model, fitted.estimator

    def nudged(values):
        return values * (1 + 1e-4 * random.normal(size=np.shape(values)))

    def shares(values):
        moved = nudged(values)
        return moved / moved.sum(axis=-1, keepdims=True)

    def likelihood(**changes):
        return replace(model, **changes).log_likelihood(block)[model.covers(block)].sum()

    def joint(**changes):
        scores = replace(model, **changes).scores_of(block)
        return scores[model.classes.truth(block), np.arange(len(block))].sum()

    if isinstance(estimator, OneColumn):
        fixed = estimator.spec.model.fix
        at = {name: nudged(value) for name, value in model.at.items()} | fixed
        weights = [name for name in at if name.startswith("weight")]
        at |= dict(zip(weights, shares(np.array([at[name] for name in weights])), strict=True))
        return likelihood(), likelihood(at=at)
    if hasattr(model, "densities"):
        stretch = nudged(np.ones(len(block.x)))
        moved = [replace(d, mean=nudged(d.mean), root=d.root * stretch) for d in model.densities]
        return joint(), joint(densities=moved, priors=shares(model.priors))
    ways = {
        "shares": shares,
        "table": shares,
        "coefficients": nudged,
        "point": nudged,
        "sd_ml": nudged,
        "gaussian": lambda each: replace(each, mean=nudged(each.mean), root=nudged(each.root)),
    }
    changes = {
        name: way(getattr(model, name)) for name, way in ways.items() if hasattr(model, name)
    }
    return likelihood(), likelihood(**changes)


@every(MODELS, lambda estimator: not estimator.spec.model.penalty)
def test_the_estimate_is_a_maximum_of_the_likelihood(core, case, random):
    table = drawn(core, case, 8)
    fitted = core.fit(case.name, table, level=None, **case.options)
    for _ in range(30):
        peak, nearby = nudged_likelihoods(fitted, fitted.block(table), random)
        assert nearby < peak


@every(MODELS, lambda estimator: estimator.spec.model.penalty)
def test_a_penalty_voids_corrections_intervals_and_information_criteria(core, case):
    fitted = core.fit(case.name, drawn(core, case, 9), **case.options)
    for part in ("unbiased", "std_error", "lower", "upper"):
        assert np.isnan(fitted.each(part=part)).all()
    assert np.isnan([fitted["aic"], fitted["bic"]]).all()


@every(MODELS, lambda estimator: not estimator.spec.model.penalty)
def test_a_higher_level_gives_a_wider_interval_around_the_estimate(core, case):
    table = drawn(core, case, 10)
    narrow, wide = (core.fit(case.name, table, level=each, **case.options) for each in (0.9, 0.99))
    ends = [wide.each(part="lower"), narrow.each(part="lower"), narrow.each()]
    ends += [narrow.each(part="upper"), wide.each(part="upper")]
    steps = np.diff(ends, axis=0)
    assert not (steps < 0).any()
    assert (steps.sum(axis=0) > 0).any()


@every(MODELS, lambda estimator: isinstance(estimator, Restorable) and streams(estimator))
@FEW_EXAMPLES
@given(seed=SEEDS, cuts=st.tuples(st.integers(150, 170), st.integers(290, 310)))
def test_saved_shards_merge_to_twelve_digits(core, case, seed, cuts):
    # Widening is judged from rows, which no shard keeps.
    case = (
        case
        if case.estimator.spec.model.penalty
        else replace(case, options={**case.options, "interval": "model"})
    )
    table, estimator = drawn(core, case, seed, n=450), case.estimator
    # Group 0 is in every shard, and groups 1 and 2 only in the first and the last.
    rows = np.arange(450)
    groups = np.where(rows % 2, 0, np.select([rows < cuts[0], rows >= cuts[1]], [1, 2], 0))
    if table.y and table.schema().y[0].labels is not None:
        # A classifier's shard needs two classes, but may lack the third.
        order = np.random.default_rng(seed).permutation(450)
        first = order[table.y["y"][order] != "red"][: cuts[0]]
        table = table.take(np.r_[first, order[~np.isin(order, first)]])
    table = replace(table, groups=groups)
    schema, summaries = table.schema(estimator), []
    for span in pairwise([0, *cuts, 450]):
        shard = table.take(slice(*span))
        fits = fits_of(core, case, shard, size=3)
        assert [bool(fit.parameters) for fit in fits] == [g in shard.groups for g in range(3)]
        saved = [through_json(fit) if fit.parameters else None for fit in fits]
        summaries.append(estimator.restore(saved, schema))
    merged = estimator.fit(reduce(lambda a, b: a.merge(b), summaries), schema, 0.95)
    for found, wanted in zip(merged, fits_of(core, case, table), strict=True):
        needs_rows = list(wanted.statistics) if estimator.holds_rows else []
        assert_same(found, wanted, 12, but=needs_rows)
        assert all(found.statistics[name] is None for name in needs_rows)


@every(MODELS, lambda estimator: not estimator.spec.model.penalty and not estimator.context)
def test_fitting_a_sample_of_the_model_gives_the_model_back(core, case, random):
    fitted = core.fit(case.name, drawn(core, case, 11), level=None, **case.options)
    if not isinstance(fitted.model, Sampling):
        assert fitted.schema.y, "every distribution can be sampled"
        return
    columns = fitted.model.sampler(random)(20_000)
    labels = fitted.schema.x[0].labels
    names = fitted.schema.inputs
    sample = {"x": labels.named(columns[0])} if labels else dict(zip(names, columns, strict=True))
    again = core.fit(case.name, sample, **case.options)
    assert not (np.abs(again.each() - fitted.each()) > 4.5 * again.each(part="std_error")).any()


def resampled(case, fitted, table, random):
    """New rows from the fitted model, with a regression's inputs as they were."""
    model, block = fitted.model, fitted.block(table)
    if isinstance(model, Sampling):
        columns, labels = model.sampler(random)(len(table)), fitted.schema.x[0].labels
        columns = [labels.named(columns[0])] if labels else columns
        return replace(table, x=dict(zip(table.x, map(np.array, columns), strict=True)))
    if hasattr(model, "function"):
        noisy = random.normal(model.function(block), model.sd_ml)
        return replace(table, y=dict(zip(table.y, noisy, strict=True)))
    return table.take(random.integers(len(table), size=len(table)))


@every(
    [case for case in MODELS if case.draw is not soft_classes],
    lambda estimator: not estimator.spec.model.penalty and not estimator.context,
)
def test_the_saved_covariance_is_that_of_estimates_over_repeated_datasets(core, case, random):
    table = drawn(core, case, 12, n=600)
    fitted = core.fit(case.name, table, **case.options)
    covariance = case.estimator.covariance(through_json(fitted.fit))
    errors = np.sqrt(np.diag(covariance))
    assert errors == core.near(np.nan_to_num(fitted.each(part="std_error")), 1e-12)
    tables = [resampled(case, fitted, table, random) for _ in range(250)]
    x, y = (
        {
            name: np.concatenate([getattr(each, side)[name] for each in tables])
            for name in getattr(table, side)
        }
        for side in "xy"
    )
    groups = np.repeat(np.arange(250), 600)
    fits = core.fit_groups(case.name, x, y, groups=groups, level=None, **case.options)
    varies = errors > 0
    estimates = [each.each()[varies] for each in fits if len(each.each()) == len(errors)]
    wanted = (covariance / errors / errors[:, None])[np.ix_(varies, varies)]
    # Fisher's z has a standard error of 0.064 here.
    gaps = np.arctanh(0.999 * np.corrcoef(estimates, rowvar=False)) - np.arctanh(0.999 * wanted)
    assert np.abs(gaps).max() < 0.27


def test_past_200_parameters_no_covariance_is_saved(core, random):
    for columns, parameters in (18, 189), (19, 209):
        fitted = core.fit("multivariate", random.normal(size=(40, columns)))
        assert len(fitted.fit.parameters) == parameters
        assert ("covariance" in fitted.fit.state) == (parameters <= 200)
