"""How often `mlfit check` raises an alarm on a Gaussian model, as Markdown. Seeded.

Each trial is one run of `check`: both tests, then Holm's correction, at the default alpha.
"""

import sys

import numpy as np

from mlfit.core.analyses.check.choice import tested
from mlfit.core.analyses.check.p_values import Question, holm
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.variables import Schema, Variable
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.result import Result

ALPHA, TRIALS = 0.01, int(sys.argv[1]) if sys.argv[1:] else 20_000
SIZES = [(10, 10), (30, 30), (200, 200), (1000, 20)]
SCHEMA = Schema((Variable("x"),))


def gaussian(random, shape):
    return random.standard_normal(shape)


def lognormal(random, shape):
    return random.lognormal(size=shape)


def autocorrelated(random, shape):
    values = random.standard_normal(shape)
    for step in range(1, shape[1]):
        values[:, step] = 0.5 * values[:, step - 1] + 0.75**0.5 * values[:, step]
    return values


def between_machines(random, shape):
    return random.standard_normal(shape) + 0.5 * random.standard_normal((shape[0], 1))


STEADY = {
    "Gaussian": gaussian,
    "lognormal, σ = 1": lognormal,
    "t, 5 df": lambda random, shape: random.standard_t(5, shape),
}
CHANGES = {"mean up by one deviation": lambda x: x + 1, "deviation doubled": lambda x: 2 * x}
BEYOND_THE_PROMISE = [
    ("autocorrelation of 0.5", autocorrelated, (30, 30)),
    ("autocorrelation of 0.5", autocorrelated, (200, 200)),
    ("each run offset by half a deviation", between_machines, (30, 30)),
    ("one new value, lognormal", lognormal, (10, 1)),
    ("one new value, lognormal", lognormal, (30, 1)),
]


@quietly
def alarms(draw, sizes, change=lambda x: x):
    random, estimator = np.random.default_rng([1, *sizes]), build("gaussian", {})
    old, new = draw(random, (TRIALS, sizes[0])), change(draw(random, (TRIALS, sizes[1])))

    def results(values):
        rows = Block(Segments(np.full(TRIALS, values.shape[1])), (values.ravel(),))
        fits = estimator.fit(estimator.summarise(rows, SCHEMA), SCHEMA, None)
        return [
            Result(model="gaussian", n=values.shape[1], state=fits.state(at))
            for at in range(TRIALS)
        ]

    found = tested(estimator, list(zip(results(old), results(new), strict=True)), Question(), 0.95)
    return np.mean([holm(np.array(list(each.values())), ALPHA).any() for each in found[0]])


def main():
    print(
        "| False alarms | " + " | ".join(map(str, SIZES)) + " |\n|---" + "|--:" * len(SIZES) + "|"
    )
    for name, draw in STEADY.items():
        print(f"| {name} | " + " | ".join(f"{alarms(draw, sizes):.2%}" for sizes in SIZES) + " |")
    print("\n| Change in Gaussian data, (30, 30) | Caught |\n|---|--:|")
    for name, change in CHANGES.items():
        print(f"| {name} | {alarms(gaussian, (30, 30), change):.1%} |")
    print("\n| Beyond the promise | Sizes | False alarms |\n|---|---|--:|")
    for name, draw, sizes in BEYOND_THE_PROMISE:
        print(f"| {name} | {sizes} | {alarms(draw, sizes):.1%} |")


if __name__ == "__main__":
    main()
