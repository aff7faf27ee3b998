"""How often `diff --along` finds a step, as the manual's table."""

import numpy as np
from scipy.signal import lfilter

from mlfit.core.analyses.diff.steps import steps_in

TRIALS, BUILDS = 2_000, (15, 60, 300)
HISTORIES = {
    "no step": (0, 0),
    "no step, autocorrelation of 0.5": (0.5, 0),
    "a step of one deviation, half way": (0, 1),
    "a step of two": (0, 2),
}

print("| A step is found |", *(f"{n} builds |" for n in BUILDS), "\n|---|--:|--:|--:|")
for title, (rho, step) in HISTORIES.items():
    cells = []
    for n in BUILDS:
        noise = np.random.default_rng(n).normal(size=(TRIALS, n + 50))
        values = lfilter([1], [1, -rho], noise)[:, 50:] + step * (np.arange(n) >= n // 2)
        cells.append(f"{np.mean([steps_in(each, 0.01)[2] for each in values]):.1%} |")
    print(f"| {title} |", *cells)
