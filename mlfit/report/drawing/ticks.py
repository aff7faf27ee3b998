"""Round numbers for an axis, with their labels."""

import numpy as np

from mlfit.report.text import rounded


def plain_ticks(low: float, high: float) -> tuple[list[float], list[str]]:
    """Three to six of them."""
    unit = 10.0 ** np.floor(np.log10((high - low) / 5))
    step = next(each * unit for each in (1, 2, 5, 10) if (high - low) / (each * unit) <= 6)
    ticks = (step * (np.ceil(low / step) + np.arange(7)) + 0.0).tolist()
    ticks = [each for each in ticks if each <= high]
    return ticks, [rounded(each, 10) for each in ticks]


def log_ticks(low: float, high: float) -> tuple[list[float], list[str]]:
    decades = np.log10(high) - np.log10(low)
    powers = np.arange(np.floor(np.log10(low)), np.log10(high) + 1, np.ceil(decades / 7))
    every = np.outer(10.0**powers, (1, 2, 5) if decades < 2.5 else (1, 3) if decades < 4 else 1)
    ticks = every[(every >= low) & (every <= high)].tolist()
    return ticks, [f"{each:g}" for each in ticks]
