"""One fit, ready for other rows. It is always built from a result, whether fresh or loaded."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Coded
from mlfit.core.numerics.arrays import Array

MEAN_ENDS = "mean_lower", "mean_upper"  # among a regression's predictions


class Model(ABC):
    """One dataset's fitted parameters, ready to be applied to other rows."""

    @abstractmethod
    def log_likelihood(self, block: Block) -> Array:
        """log p of each row."""

    def predict(self, block: Block, level: float) -> Mapping[str, Array | Coded]:
        return {"log_density": self.log_likelihood(block)}

    def covers(self, block: Block) -> Array:
        """Which rows the model has an answer for."""
        return np.ones(len(block), bool)

    def losses(self, block: Block) -> Sequence[Array]:
        """For each row, −log p and perhaps one more measure of error."""
        return [-self.log_likelihood(block)]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        """From the totals of `losses`."""
        return {"loss": totals[0], "mean_loss": totals[0] / n}


@runtime_checkable
class Sampling(Protocol):
    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        """A function that draws the next so many rows, as a block's `x`."""
