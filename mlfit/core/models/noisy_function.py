"""A fitted function with Gaussian noise of one variance around it, ready for other rows."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.inference.prediction import Doubt, gaussian_prediction, mean_interval
from mlfit.core.models.model import MEAN_ENDS, Model
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.parameter_names import indexed
from mlfit.core.solvers.regression.nonlinear import Function
from mlfit.records import dataclass

_LINE = -np.inf, np.inf


@dataclass(frozen=True)
class NoisyFunction(Model):
    targets: Sequence[str]
    sd_ml: float
    sd: float  # NaN where there is no prediction interval
    df: float
    root: Array  # of the coefficients' covariance, in units of the noise's
    doubts: Sequence[Doubt]  # by target

    @abstractmethod
    def function(self, block: Block) -> Array:
        """(targets, rows)"""

    @abstractmethod
    def slopes(self, block: Block) -> Array:
        """(coefficients, rows)"""

    def log_likelihood(self, block: Block) -> Array:
        return -self.losses(block)[0]

    def losses(self, block: Block) -> Sequence[Array]:
        residuals = np.array(block.y) - self.function(block)
        constant = len(self.targets) * (LOG_ROOT_TWO_PI + np.log(self.sd_ml))
        loss = 0.5 * ((residuals / self.sd_ml) ** 2).sum(axis=0) + constant
        return [loss, (residuals**2).sum(axis=0)]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        rmse = (totals[1] / (n * len(self.targets))) ** 0.5
        return super().scores(totals, n) | {"sse": totals[1], "rmse": rmse}

    def predict(self, block: Block, level: float) -> Mapping[str, Array]:
        white = self.root @ (slopes := self.slopes(block))
        leverage = np.einsum("ij,ij->j", white, white)
        columns, later = dict[str, Array](), dict[str, Array]()
        for target, centre, doubt in zip(
            self.targets, self.function(block), self.doubts, strict=True
        ):
            index = [target] if len(self.targets) > 1 else []
            lower, upper = gaussian_prediction(
                centre, self.sd, self.df, leverage, level, doubt, slopes
            )
            parts = {"predicted": centre, "lower": lower, "upper": upper}
            columns |= {indexed(name, *index): values for name, values in parts.items()}
            ends = mean_interval(centre, self.sd * np.sqrt(leverage), _LINE, self.df, level, doubt)
            later |= {
                indexed(name, *index): each for name, each in zip(MEAN_ENDS, ends, strict=True)
            }
        return columns | later


@dataclass(frozen=True)
class Hyperplane(NoisyFunction):
    design: Design
    coefficients: Array  # (terms, targets), about the design's centres
    centres: Array  # of the targets
    offset: Formula | None

    def covers(self, block: Block) -> Array:
        return self.design.covers(block)

    def function(self, block: Block) -> Array:
        own = self.coefficients.T @ self.slopes(block) + self.centres[:, None]
        return np.asarray(own + self.offset.value(block.context) if self.offset else own)

    def slopes(self, block: Block) -> Array:
        return self.design.matrix(block)


@dataclass(frozen=True)
class Curve(NoisyFunction):
    curve: Function
    point: Array

    def function(self, block: Block) -> Array:
        return self.curve.at(self.point, block)[None]

    def slopes(self, block: Block) -> Array:
        return self.curve.jacobian(self.point, block).T
