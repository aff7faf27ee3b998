"""Builds the estimators that the catalogue lists."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from mlfit.catalogue import FOR_LABELS, FOR_NUMBERS, MODELS, loaded
from mlfit.core.distributions.registry import family_named
from mlfit.core.models.estimator import Estimator
from mlfit.core.spec.option import declared
from mlfit.core.spec.spec import SPEC_PARTS, Spec

SHARES_FIX = "shares_fix"  # recorded by `compare`: each family holds only what it has


def build(name: str, options: Mapping[str, Any]) -> Estimator:
    """The estimator called `name`, bound to those of `options` that it takes."""
    kind = "linear" if "model" in options else FOR_NUMBERS if "density" in options else name
    if options.get("random") or options.get("serial"):
        which = "Dependent" + "Regression" * (MODELS[kind].command == "regress")
        return cast(
            Estimator,
            loaded(f"models.dependent.estimator.{which}")(
                options.get("model", name), Spec.of(options)
            ),
        )
    own = taken_by(kind, options) if MODELS[kind].command == "fit" else options
    estimator: Estimator = loaded(MODELS[kind].estimator)(options.get("model", name), Spec.of(own))
    return estimator


def taken_by(name: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """One `fit` may have a model for numbers and one for labels, which share the options out."""
    others = {
        key for key, each in declared(*SPEC_PARTS).items() if name not in (each.models or [name])
    }
    own = {key: value for key, value in options.items() if key not in others}
    if own.get(SHARES_FIX):
        known = {each.name for each in family_named(name, own.get("components")).parameters}
        own["fix"] = {key: each for key, each in own["fix"].items() if key in known}
    if "derive" in own and name in (FOR_NUMBERS, FOR_LABELS):
        from mlfit.core.inference.derivations import names_behind

        def is_own(read: set[str]) -> bool:
            return not read or all(each.startswith("p[") for each in read) == (name == FOR_LABELS)

        behind = names_behind(own["derive"])
        own["derive"] = {key: text for key, text in own["derive"].items() if is_own(behind[key])}
    return own
