"""The options of any likelihood, from text or Python objects to what a document records."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from mlfit import limits
from mlfit.catalogue import INTERVAL_METHODS, UNIVARIATE
from mlfit.core.models.estimator import require_option
from mlfit.errors import UsageError, quoted
from mlfit.pipeline.arguments import (
    NAME,
    Assignments,
    assignments,
    choice,
    given,
    parameter_name,
    texts,
    whole,
)

Formulas: TypeAlias = str | Sequence[str] | Mapping[str, str] | None

_NAMED = re.compile(rf"\s*({NAME})\s*=(?!=)(.+)", re.DOTALL)
_PRIOR = re.compile(r"\s*([\w-]+)\s*\((.*)\)\s*", re.DOTALL)
_FEWEST_RESAMPLES = 20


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
        trials=trials is not None and whole(trials, "--trials", _FEWEST_RESAMPLES, limits.TRIALS),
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
