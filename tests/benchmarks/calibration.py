"""How often `mlfit check` raises an alarm on a Gaussian model, as Markdown. Seeded.

Each trial is one run of `check`: both tests, then Holm's correction, at the default alpha.
"""

import numpy as np

from mlfit.core.analyses.check.p_values import (
    Question,
    Sample,
    holm,
    mean_p_value,
    ratio_p_value,
    variance_ratio,
)
from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import quietly
from mlfit.core.summaries.moments import Moments

ALPHA, TRIALS = 0.01, 20_000
SIZES = [(10, 10), (30, 30), (200, 200), (1000, 20)]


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
    ("each run offset by half a deviation", between_machines, (30, 30)),
    ("one new value, lognormal", lognormal, (10, 1)),
    ("one new value, lognormal", lognormal, (30, 1)),
]


@quietly
def alarms(draw, sizes, change=lambda x: x):
    random, question = np.random.default_rng([1, *sizes]), Question()
    old, new = draw(random, (TRIALS, sizes[0])), change(draw(random, (TRIALS, sizes[1])))
    blocks = (
        Block(Segments(np.full(TRIALS, each.shape[1])), (each.ravel(),)) for each in (old, new)
    )
    a, b = Sample.pair(*map(Moments.of, blocks))
    p_values = [
        mean_p_value(a, a, b, question),
        ratio_p_value(*variance_ratio(a, b), question),
    ]
    return np.mean([holm(each, ALPHA).any() for each in np.transpose(p_values)])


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
