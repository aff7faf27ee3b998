"""Puts plain columns through the core, with no reader and no task in between."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

from mlfit.core.analyses.check.choice import tested
from mlfit.core.analyses.check.p_values import Question
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.variables import MISSING, Labels, Schema, Variable
from mlfit.core.models.protocols import linker_of
from mlfit.core.models.registry import build
from mlfit.core.results.result import Result, as_float


def is_text(column):
    return np.asarray(column).dtype.kind in "UO"


@dataclass(frozen=True)
class Table:
    """Named columns of numbers or of text, where "" is missing. `groups` numbers the datasets."""

    x: dict
    y: dict = field(default_factory=dict)
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __len__(self):
        return len(next(iter({**self.x, **self.y}.values())))

    def take(self, rows):
        def taken(column):
            return None if column is None else np.asarray(column)[rows]

        x, y = ({name: taken(each) for name, each in side.items()} for side in (self.x, self.y))
        return Table(x, y, taken(self.weights), taken(self.groups))

    def schema(self, estimator=None):
        """The last columns of `x` take the roles that the estimator asks for, as a binding's do."""
        x, y = (
            [Variable(name, Labels() if is_text(c) else None) for name, c in side.items()]
            for side in (self.x, self.y)
        )
        roles = list(estimator.context) if estimator else []
        inputs = len(x) - len(roles)
        return Schema(tuple(x[:inputs]), tuple(y), dict(zip(roles, x[inputs:], strict=True)))

    def block(self, schema, size=None):
        """Without a `size`, the batch ends at the last group that has a row, as the reader's do."""

        def cells(variable, column):
            if variable.labels is None:
                return np.array(column, float)
            codes = [variable.labels.code(str(each)) if each else MISSING for each in column]
            return np.array(codes, np.int32)

        x = list(map(cells, (*schema.x, *schema.context.values()), self.x.values()))
        block = Block(
            Segments(np.array([len(self)])),
            tuple(x[: len(schema.x)]),
            tuple(map(cells, schema.y, self.y.values())),
            None if self.weights is None else np.array(self.weights, float),
            dict(zip(schema.context, x[len(schema.x) :], strict=True)),
        )
        if self.groups is None:
            return block
        groups = np.asarray(self.groups, np.intp)
        return block.take(*Segments.sorting(groups, size or int(groups.max(initial=-1)) + 1))


def as_table(x, y=None, weights=None, groups=None):
    """A bare column is called `x` or `y`, and a matrix's columns `x0`, `x1` and so on."""

    def named(side, stem):
        if side is None or isinstance(side, dict):
            return side or {}
        side = np.asarray(side)
        return {stem: side} if side.ndim == 1 else {f"{stem}{i}": c for i, c in enumerate(side.T)}

    return x if isinstance(x, Table) else Table(named(x, "x"), named(y, "y"), weights, groups)


class Fitted:
    """One dataset's fit. `fitted["mean.upper"]` and `fitted["aic"]` give floats, NaN for null."""

    def __init__(self, fit, estimator, schema):
        self.fit, self.estimator, self.schema = fit, estimator, schema
        self.error = fit.error and fit.error.code
        self.warnings = [each.code for each in fit.warnings if not each.is_note]

    def __getitem__(self, path):
        assert not self.error, self.fit.error
        if path in self.fit.statistics:
            return as_float(self.fit.statistics[path])
        if path in self.fit.parameters:
            return self.fit.estimate(path)
        name, _, part = path.rpartition(".")
        return as_float(self.fit.parameters[name][part])

    def each(self, stem="", part="estimate"):
        """One field of every parameter whose name starts with `stem`."""
        assert not self.error, self.fit.error
        entries = self.fit.parameters.items()
        return np.array([as_float(entry[part]) for name, entry in entries if name.startswith(stem)])

    @property
    def model(self):
        assert not self.error, self.fit.error
        return self.estimator.model(self.fit, self.schema)

    def block(self, x, y=None):
        return linker_of(self.estimator)(as_table(x, y).block(self.schema))

    def predict(self, x, level=0.95):
        return self.model.predict(self.block(x), level)


def fit_groups(name, x, y=None, *, weights=None, groups=None, size=None, level=0.95, **options):
    table, estimator = as_table(x, y, weights, groups), build(name, options)
    schema = table.schema(estimator)
    summary = estimator.summarise(table.block(schema, size), schema)
    return [Fitted(each, estimator, schema) for each in estimator.fit(summary, schema, level)]


def fit_one(name, x, y=None, **options):
    (only,) = fit_groups(name, x, y, **options)
    return only


def drift_p_values(name, baselines, new, tolerance=0.0, direction="both", **options):
    """A dict of p-values for each pair of samples that both have a fit."""

    def results(samples):
        groups = np.repeat(np.arange(len(samples)), [len(each) for each in samples])
        fits = fit_groups(name, np.concatenate(list(samples)), groups=groups, level=None, **options)
        pairs = zip(fits, samples, strict=True)
        return [Result(**vars(fitted.fit), model=name, n=len(each)) for fitted, each in pairs]

    pairs = zip(results(baselines), results(new), strict=True)
    fitted = [(a, b) for a, b in pairs if not (a.error or b.error)]
    return tested(build(name, options), fitted, Question(tolerance, direction), 0.95)[0]


def numerical_hessian(function, point, steps):
    """Central differences, with one round of Richardson's extrapolation."""

    def differences(moves):
        return np.array(
            [
                [
                    sum(s * t * function(point + s * a + t * b) for s in (1, -1) for t in (1, -1))
                    / (4 * a.sum() * b.sum())
                    for b in moves
                ]
                for a in moves
            ]
        )

    return (4 * differences(np.diag(steps) / 2) - differences(np.diag(steps))) / 3


def relatively(expected, rel=1e-9, absolute=0.0):
    """`pytest.approx` without its absolute floor, which would pass any tiny number."""
    return pytest.approx(expected, rel=rel, abs=absolute, nan_ok=True)


@pytest.fixture(autouse=True, scope="module")
def _undefined_entries_are_quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(scope="session")
def core():
    return SimpleNamespace(
        table=as_table,
        fit=fit_one,
        fit_groups=fit_groups,
        drift=drift_p_values,
        hessian=numerical_hessian,
        near=relatively,
    )


@pytest.fixture
def random():
    return np.random.default_rng(20)
