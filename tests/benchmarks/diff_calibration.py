"""How often `mlfit diff` says higher or lower, as Markdown. Seeded.

python tests/benchmarks/diff_calibration.py [TRIALS]

Each trial is one comparison at the default alpha, with no tolerance. Noise is drawn for the
logarithms of the timings, unless its name says that it is for the timings themselves.
"""

import sys

import numpy as np

from mlfit.core.analyses.diff.design import Pairing, Side
from mlfit.core.analyses.diff.verdicts import Question, changes
from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.numerics.arrays import quietly

ALPHA, TRIALS, ROWS_IN_RUN = 0.01, 20_000, 10


def gaussian(random, shape):
    return random.standard_normal(shape)


def skewed(random, shape):
    return np.log(1 + random.lognormal(size=shape))


def heavy(random, shape):
    return random.standard_t(3, shape)


def spiked(random, shape):
    return random.standard_normal(shape) + 20 * (random.random(shape) < 0.05)


def ticks(random, shape):
    return 10 * np.log(np.round(random.normal(10.5, 0.4, shape)))


def flags(random, shape):
    return np.where(random.random(shape) < 0.2, 0.0, -np.inf)


def autocorrelated(random, shape):
    values = random.standard_normal(shape)
    for step in range(1, shape[-1]):
        values[..., step] = 0.5 * values[..., step - 1] + 0.75**0.5 * values[..., step]
    return values


def lognormal_offsets(random, shape):
    return gaussian(random, shape) + gaussian(random, (*shape[:2], 1))


def heavy_offsets(random, shape):
    return gaussian(random, shape) + heavy(random, (*shape[:2], 1))


ROWS = {
    "lognormal": gaussian,
    "skewed: timings of 1 + lognormal": skewed,
    "heavy-tailed: t, 3 df": heavy,
    "5% of rows 20 deviations slow": spiked,
    "a coarse timer: 10.5 ± 0.4, rounded": ticks,
    "0 or 1, with a fifth of ones": flags,
    "autocorrelation of 0.5": autocorrelated,
}
OFFSETS = {"lognormal": lognormal_offsets, "heavy-tailed: t, 3 df": heavy_offsets}
RUNS = {
    "5 a side": {"runs": (5, 5)},
    "5 pairs": {"runs": (5, 5), "paired": True},
    "30 pairs": {"runs": (30, 30), "paired": True},
    "history of 12, 1 new": {"runs": (12, 1)},
}


@quietly
def alarms(draw, trials, rows=ROWS_IN_RUN, runs=(1, 1), paired=False, shift=0.0, quantile=None):
    random, sides = np.random.default_rng([1, rows, *runs]), []
    for is_new, count in enumerate(runs):
        values = np.exp(0.1 * (draw(random, (trials, count, rows)) + shift * is_new))
        labels = np.arange(count).repeat(rows) + runs[0] * (is_new and not paired)
        segments, context = Segments(np.full(trials, count * rows)), {RUN: np.tile(labels, trials)}
        sides.append(Side(Block(segments, (values.ravel(),), context=context)))
    shares = [quantile] if quantile else []
    # The trials share out the alpha that they are asked at.
    asked = Question(ALPHA * trials * (1 + len(shares)), quantiles=shares)
    found = changes(Pairing(*sides), asked, ordered=True)
    return np.isin(
        found.found("change", list(map(str, shares)), "verdict"), ["higher", "lower"]
    ).mean()


def table(title, draws, designs, trials):
    print(f"| {title} | {' | '.join(designs)} |\n|---{'|--:' * len(designs)}|")
    for name, draw in draws.items():
        rates = (f"{alarms(draw, trials, **design):.1%}" for design in designs.values())
        print(f"| {name} | {' | '.join(rates)} |")
    print()


def main(trials=TRIALS):
    sizes = {f"{rows} a side": {"rows": rows} for rows in (5, 10, 30, 200)}
    tail = {"p95, 200 a side": {"rows": 200, "quantile": 0.95}}
    table("False alarms: rows of one run", ROWS, sizes | tail, trials)
    table("False alarms: offsets of runs", OFFSETS, RUNS, trials)
    shifted = {name: {**sizes[name], "shift": 1} for name in ("10 a side", "30 a side")}
    table("Caught: a shift of one deviation", {"lognormal": gaussian}, shifted, trials)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
