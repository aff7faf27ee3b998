"""The array type of the core, and the rule for its floating-point warnings."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

P = ParamSpec("P")
R = TypeVar("R")


def quietly(function: Callable[P, R]) -> Callable[P, R]:
    """Run without numpy's warnings: in a batch, NaN and infinity mark the undefined entries.

    The setting belongs to a thread, so work handed to a pool needs this too.
    """

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return wrapper


def appended(first: Any, second: Any) -> Array:
    """`np.append`, whose newer versions warn of a Python number beside a narrower array."""
    return np.concatenate([np.ravel(first), np.ravel(second)])


def grown(values: Array, size: int) -> Array:
    """`values` with zeros added along the first axis, up to `size`."""
    if len(values) >= size:
        return values
    return np.concatenate([values, np.zeros((size - len(values), *values.shape[1:]), values.dtype)])


def representable(squares: Array, roots: Array) -> Array:
    """`squares`, or NaN where squaring `roots` left the range of a double."""
    return np.where(
        (roots != 0) & ((np.abs(squares) < np.finfo(float).tiny) | np.isinf(squares)),
        np.nan,
        squares,
    )


def log_sum_exp(values: Array) -> Array:
    """log Σ exp over the last axis, without overflow."""
    peak = values.max(axis=-1)
    peak = np.where(np.isfinite(peak), peak, 0.0)
    total: Array = np.log(np.exp(values - peak[..., None]).sum(axis=-1)) + peak
    return total


def log_softmax(scores: Array) -> Array:
    """Log probabilities over the first axis, from logarithms that lack a constant."""
    shifted = scores - scores.max(axis=0)
    # Summing all but the largest keeps the digits of a probability that is nearly 1.
    largest = shifted == 0
    others = (np.exp(shifted) - largest).sum(axis=0) + (largest.sum(axis=0) - 1)
    return np.asarray(shifted - np.log1p(others))


def times_log(factor: Array, values: Array) -> Array:
    """factor · log(values), taking 0 · log 0 as 0."""
    return np.where(factor == 0, 0.0, factor * np.log(values))


def objects(items: Iterable[Any]) -> Array:
    """A flat array of Python objects, even where they are sequences."""
    return np.fromiter(items, object)


def equal_runs(arrays: Iterable[Any], size: int) -> tuple[Array, Array]:
    """Where each run begins along which none of the `arrays` changes, and each place's run."""
    begins = np.arange(size) == 0
    for each in arrays:
        if np.shape(each)[-1:] == (size,):
            begins[1:] |= (each[..., 1:] != each[..., :-1]).any(axis=tuple(range(each.ndim - 1)))
    return np.flatnonzero(begins), np.cumsum(begins) - 1


def by_pattern(masks: Array) -> Iterator[tuple[Array, Array]]:
    """The places of the rows of `masks` that are alike, each with that row."""
    members: dict[bytes, list[int]] = {}
    if len(masks) and (masks == masks[0]).all():
        return iter([(np.arange(len(masks)), masks[0])])
    for at, pattern in enumerate(masks):
        members.setdefault(pattern.tobytes(), []).append(at)
    return ((np.array(each), masks[each[0]]) for each in members.values())
