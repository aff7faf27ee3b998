"""How often each family's default 95% intervals hold the truth, as Markdown.

It goes through the core, since `mlfit simulate` censors nothing. Arguments choose families.
"""

import sys
from typing import NamedTuple

import numpy as np

from mlfit.catalogue import UNIVARIATE
from mlfit.core.data.block import HIGH, Block, Segments
from mlfit.core.data.variables import Schema, Variable
from mlfit.core.inference.infer import infer
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly

SETTINGS = {"n = 10": (10, False), "n = 30": (30, False), "n = 30, censored": (30, True)}
TRIALS = dict.fromkeys(UNIVARIATE, 10_000) | {
    "uniform": 4_000,
    "pareto": 4_000,
    "laplace": 4_000,
    "negative-binomial": 2_000,
    "student-t": 1_000,
    "gev": 1_000,
    "gpd": 1_000,
    "mixture": 1_000,
}
FIXED = {"binomial": {"trials": 20.0}}
REPEATS_ANOTHER = {"weight[2]", "mean[2]", "variance[2]"}
SHOWN_FROM = 0.0005
SCHEMA = Schema((Variable("x"),))


class Outcome(NamedTuple):
    failed: float
    covered: dict[str, float]  # of the intervals that were given
    absent: dict[str, float]  # of the fits, those that gave no interval

    def cell(self, parameter):
        absent = self.absent[parameter]
        return f"{self.covered[parameter]:.1%}" + f" ({absent:.1%})" * (absent >= SHOWN_FROM)


def truth_of(name):
    defaults = {each.name: each.default for each in build(name, {}).family.parameters}
    return defaults | FIXED.get(name, {})


@quietly
def measured(name, n, is_censored):
    estimator = build(name, {"fix": FIXED.get(name, {}), "ranges": is_censored})
    family, truth, trials = estimator.family, truth_of(name), TRIALS[name]
    x = family.draw(np.random.default_rng([1, n, is_censored]), n * trials, truth).astype(float)
    context = {}
    if is_censored:
        # A range of counts includes its ends.
        limit = family.quantile(np.array([2 / 3]), truth)[0]
        lowest = limit + family.support.discrete
        x, context = np.where(x > limit, lowest, x), {HIGH: np.where(x > limit, np.inf, x)}
    rows = Block(Segments(np.full(trials, n)), (x,), context=context)
    solution = estimator.solve(estimator.condensed(rows, SCHEMA), rows, SCHEMA)
    fitted, covered, absent = ~solution.failed, {}, {}
    for parameter, estimate in infer(solution, estimator.spec, 0.95).parameters.items():
        if estimate.interval and parameter not in REPEATS_ANOTHER:
            lower, upper, _ = estimate.interval
            true, given = truth[parameter], fitted & ~np.isnan(lower) & ~np.isnan(upper)
            covered[parameter] = ((lower <= true) & (true <= upper))[given].mean()
            absent[parameter] = float(1 - given[fitted].mean())
    return Outcome(1 - fitted.mean(), covered, absent)


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    print_row("Family", "Parameter", "Truth", *SETTINGS)
    print("|---|---|--:|" + "--:|" * len(SETTINGS))
    for name in sys.argv[1:] or UNIVARIATE:
        outcomes = [measured(name, *setting) for setting in SETTINGS.values()]
        for parameter in outcomes[0].covered:
            shares = (each.cell(parameter) for each in outcomes)
            print_row(name, f"`{parameter}`", f"{truth_of(name)[parameter]:g}", *shares)
        if any(each.failed >= SHOWN_FROM for each in outcomes):
            print_row(name, "failed fits", "", *(f"{each.failed:.1%}" for each in outcomes))


if __name__ == "__main__":
    main()
