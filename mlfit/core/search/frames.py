"""Keeping each problem's frame matched to the curvature of its likelihood."""

from __future__ import annotations

import numpy as np

from mlfit.core.likelihood.likelihood import Likelihood, Measure
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import diagonal, triangular

_LINKED_STEP = 0.05  # the longest, on the scale of a logarithm
_PLAIN_STEP = 0.01  # the longest otherwise, as a share of the parameter or the data


def wanted_bend(size: Array) -> Array:
    """How far a step should bend the log-likelihood: far above its rounding, far below 1."""
    return np.asarray(5e-5 + 1e-7 * size)


def longest_steps(likelihood: Likelihood, datasets: Array, point: Array) -> Array:
    """For each slot of a whole frame."""
    parameters, first = likelihood.map, len(likelihood.map.coefficients)
    response, own = parameters.link, {each.name for each in parameters.declared}
    linked = [
        bool(response and response.domain.is_bounded),
        *(each.is_bounded for each in parameters.links[first:]),
    ]
    least = [0.0, *(float(each.name not in own) for each in parameters.searched)]
    sizes = np.maximum(_sizes(likelihood, point), least)
    plain = _PLAIN_STEP * np.maximum(sizes, likelihood.magnitudes[datasets, None])
    return np.where(linked, _LINKED_STEP, plain)


def first_frames(likelihood: Likelihood, datasets: Array, point: Array) -> Array:
    longest = longest_steps(likelihood, datasets, point)
    sizes = _sizes(likelihood, point)
    is_plain = (longest != _LINKED_STEP) & (sizes > 0)
    steps = np.where(is_plain, 1e-4 * sizes, longest / 50)
    return np.asarray(np.nan_to_num(steps, posinf=0)[:, None, :] * np.eye(steps.shape[1]))


def _sizes(likelihood: Likelihood, point: Array) -> Array:
    """Of each slot. The predictor's is 0."""
    own = point[:, len(likelihood.map.coefficients) :]
    return np.concatenate([np.zeros((len(point), 1)), np.abs(own)], axis=1)


def exact_steps(frame: Array, point: Array) -> Array:
    """The frame rounded so that adding its steps to the slots' `point` loses nothing."""
    grid = (
        4 * np.spacing(np.maximum(np.abs(point), np.abs(frame).max(axis=2, initial=0)))[:, :, None]
    )
    steps = np.rint(frame / grid)
    return np.asarray(
        np.where(np.eye(frame.shape[-1], dtype=bool), np.maximum(steps, 1), steps) * grid
    )


def refitted(
    frame: Array, measure: Measure, longest: Array, has_predictor: bool, growth: float
) -> tuple[Array, Array]:
    """A frame with the wanted curvature along it, and how far each step changed in size."""
    eye, finite = (
        np.eye(frame.shape[-1]),
        np.asarray(np.isfinite(measure.along_frame).all(axis=(1, 2))),
    )
    bends = (
        np.where(finite[:, None, None], measure.along_frame, eye)
        / wanted_bend(np.where(finite, measure.size, 0))[:, None, None]
    )
    if has_predictor:  # its step stays apart from the others
        bends[:, 0, 1:] = bends[:, 1:, 0] = 0
    # Scaled, so that a vast curvature in one direction does not swamp the others'.
    scale = np.sqrt(np.maximum(np.abs(diagonal(bends)), growth**-2))
    # A step that is far too long can make two directions seem joined beyond any rounding.
    scaled = np.clip(np.nan_to_num(bends / scale[:, None, :] / scale[:, :, None]), -1e3, 1e3)
    curvatures, axes = np.linalg.eigh(scaled)
    curvatures = np.maximum(np.abs(curvatures), max(growth**-2, 1e-4))
    faint = (np.abs(diagonal(bends)) < growth**-2)[:, None, :] * eye
    root = triangular(
        np.concatenate([np.sqrt(curvatures)[:, :, None] * axes.swapaxes(1, 2), faint], axis=1)
    )
    root = root * np.sign(diagonal(root))[:, :, None] * np.minimum(scale, 1e4)[:, None, :]
    fitted = np.where(finite[:, None, None], frame @ np.linalg.inv(root), frame / 30)
    fitted /= np.maximum(
        np.abs(fitted / longest[:, :, None]).max(axis=1, keepdims=True, initial=0), 1
    )
    return fitted, np.asarray(diagonal(fitted) / diagonal(frame))
