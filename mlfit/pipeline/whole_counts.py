"""Counts that were worked out from shares or rates, and what to say of those that are not whole."""

from __future__ import annotations

import numpy as np

from mlfit.core.distributions.family import Family
from mlfit.core.numerics.arrays import Array
from mlfit.errors import typed_as
from mlfit.reading.columns.column import Column

_ROUNDING = 1e-14  # relative, which covers a double that was written with 15 digits
_PRINTED = 0.005  # what four decimals can lose over 100 trials
_CANCELLED = 1e-9  # what is left of a difference that should be 0


def made_whole(values: Array, column: Column) -> Array:
    """Those that are whole to rounding. A formula of several columns magnifies their rounding."""
    nearest = np.rint(values)
    if (nearest == values).all():
        return values
    slack = _ROUNDING * np.abs(nearest)
    if len(column.parts) > 1:
        slack += np.where(nearest == 0, _CANCELLED, _PRINTED)
    return np.where(np.abs(values - nearest) <= slack, nearest + 0.0, values)


def remedy_for_fractions(
    family: Family, column: Column, weights: Column | None, is_regression: bool
) -> str:
    """The words that follow the refusal of a value that is not whole."""
    if len(column.parts) > 1 and not weights:
        return ". If rounding is the cause, give the counts themselves, or more digits"
    if not family.response:
        return ""
    is_share = family.name == "binomial"
    kind, base = ("a share", "trials") if is_share else ("a rate", "exposure")
    size = in_formula(weights) if weights else base.upper()
    if is_share:
        option = f"--let {typed_as(f'trials={size}')}"
    elif is_regression:
        option = f"--offset {typed_as(f'log({size})')}"
    else:
        given = typed_as(f"{family.response.parameter}=per_unit*{size}")
        option = f"--let {given} --start per_unit=1"
    counts = f"{'-y' if is_regression else '-c'} {typed_as(f'{in_formula(column)}*{size}')}"
    if weights:
        return f". If it is {kind}, and -w its {base}, drop -w and give {counts} {option}"
    return f". For {kind}, give {counts} {option}"


def in_formula(column: Column) -> str:
    if column.recipe:
        return f"({column.name})"
    return column.name if column.name.isidentifier() and column.name != "pi" else f"`{column.name}`"
