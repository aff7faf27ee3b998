"""The options of any likelihood, from text or Python objects to what a document records."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from mlfit.catalogue import INTERVAL_METHODS, UNIVARIATE
from mlfit.core.models.estimator import require_option
from mlfit.core.models.likelihood_options import SEEN_OPTIONS
from mlfit.errors import UsageError, quoted
from mlfit.pipeline.arguments import (
    NAME,
    Assignments,
    assignments,
    choice,
    finite,
    flag,
    given,
    parameter_name,
    texts,
    whole,
)
from mlfit.pipeline.data_options import DataOptions
from mlfit.reading.columns.row_filter import Condition

Formulas: TypeAlias = str | Sequence[str] | Mapping[str, str] | None
Bounds: TypeAlias = str | tuple[float | str | None, float | str | None] | None

_NAMED = re.compile(rf"\s*({NAME})\s*=(?!=)(.+)", re.DOTALL)
_PRIOR = re.compile(r"\s*([\w-]+)\s*\((.*)\)\s*", re.DOTALL)
# Two points that are not part of a number's own spelling, nor inside backticks.
_BOUNDS = re.compile(r"\s*(`[^`]*`|.*?)\s*\.\.\s*(.*?)\s*", re.DOTALL)
_FEWEST_RESAMPLES, _MOST_RESAMPLES = 20, 1_000_000


class RowOptions(DataOptions, total=False):
    """`DataOptions`, with those that say how each row was seen."""

    ranges: bool
    censored: str | Sequence[str] | None
    left_censored: str | Sequence[str] | None
    truncated: Bounds


def row_options(shared: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that say how rows were seen, as they are recorded; and the others."""
    conditions = {
        name: [str(Condition.parse(text, flag(name))) for text in texts(shared.get(name)) if text]
        for name in ("censored", "left_censored")
    }
    found = given(
        ranges=bool(shared.get("ranges")), **conditions, truncated=_bounds(shared.get("truncated"))
    )
    return found, {name: value for name, value in shared.items() if name not in SEEN_OPTIONS}


def parameter_options(
    fix: Assignments = None,
    let: Formulas = None,
    start: Assignments = None,
    prior: Formulas = None,
    derive: Formulas = None,
) -> dict[str, Any]:
    return given(
        fix=assignments(fix, "--fix"),
        let=_formulas(let, "--let"),
        start=assignments(start, "--start"),
        prior={name: _prior(name, text) for name, text in _formulas(prior, "--prior").items()},
        derive=_formulas(derive, "--derive"),
    )


def interval_options(
    interval: str | None,
    run: str | int | None = None,
    trials: int | None = None,
    seed: int | None = None,
) -> dict[str, Any]:
    method = choice(interval or "auto", INTERVAL_METHODS, "--interval")
    require_option(trials is None or method == "bootstrap", "--trials needs --interval bootstrap")
    require_option(len(texts(run)) < 2, "--run takes one column")
    return given(
        interval=method != "auto" and method,
        run=next(iter(texts(run)), None),
        trials=trials is not None and whole(trials, "--trials", _FEWEST_RESAMPLES, _MOST_RESAMPLES),
        seed=method == "bootstrap" and seed is not None and whole(seed, "--seed", 0),
    )


def _formulas(value: Formulas, option: str) -> dict[str, str]:
    typed = (
        [f"{name}={text}" for name, text in value.items()]
        if isinstance(value, Mapping)
        else texts(value)
    )
    found: dict[str, str] = {}
    for text in typed:
        if not (parts := _NAMED.fullmatch(text)):
            raise UsageError(f"{option} takes NAME=FORMULA, not {quoted(text)}")
        name = parameter_name(parts[1], option)
        require_option(name not in found, f"{option} gives {quoted(name)} twice")
        found[name] = parts[2].strip()
    return found


def _prior(name: str, text: str) -> list[Any]:
    if not (parts := _PRIOR.fullmatch(text)):
        raise UsageError(
            f"--prior takes a form like '{name}=gaussian(mean=0,variance=1)', not {quoted(text)}"
        )
    family = choice(parts[1], UNIVARIATE, f"--prior {name}")
    return [family, assignments(parts[2].strip() or None, f"--prior {name}")]


def _bounds(value: Bounds) -> list[float | str | None]:
    """Each end is a number, a column's name, or None where it is open."""
    if value is None or value == "":
        return []
    parts = _BOUNDS.fullmatch(value) if isinstance(value, str) else None
    ends = parts.groups() if parts else value
    if isinstance(ends, str) or not isinstance(ends, Sequence) or len(ends) != 2:
        raise UsageError(
            f"--truncated takes LOW..HIGH, such as 10.. or entry.., not {quoted(str(value))}"
        )

    def end(typed: float | str | None) -> float | str | None:
        try:
            return (
                None
                if typed in (None, "") or math.isinf(float(typed or 0))
                else finite(typed, "--truncated")
            )
        except ValueError:
            return str(typed).strip("`")

    low, high = map(end, ends)
    if isinstance(low, float) and isinstance(high, float):
        require_option(
            low < high, f"--truncated {low:g}..{high:g}: the lower bound must come first"
        )
    return [] if low is None and high is None else [low, high]
