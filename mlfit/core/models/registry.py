"""Builds the estimators and families that the catalogue lists."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from functools import cache
from importlib import import_module
from typing import Any

from mlfit.catalogue import MODELS
from mlfit.core.distributions.family import Family
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.likelihood_options import LikelihoodOptions

_REGRESSION = MODELS["formula"].estimator
_ENGINE, _TYPED = "any_likelihood.AnyLikelihood", "typed_density_fit.DensityFit"


def _loaded(path: str) -> type[Any]:
    """On first use, so that a Gaussian fit does not wait for the others' imports."""
    module, _, attribute = path.rpartition(".")
    found: type[Any] = getattr(import_module(f"mlfit.core.{module}"), attribute)
    return found


@cache
def family_named(name: str) -> Family:
    family: Family = _loaded(f"distributions.{MODELS[name].family}")()
    return family


def estimator_class(name: str) -> type[Any]:
    """The model's own estimator, or else the engine's."""
    return _loaded(f"models.{MODELS[name].estimator or _ENGINE}")


def option_names(name: str) -> list[str]:
    """The options that a model takes."""
    names = _option_names(estimator_class(name))
    return [each for each in names if each != "components" or name == "mixture"]


def build(name: str, options: Mapping[str, Any]) -> Estimator[Any]:
    """The estimator called `name`, bound to those of `options` that it takes."""
    if "model" in options or (
        MODELS[name].command == "regress" and not _is_least_squares(name, options)
    ):
        return _bound(
            _loaded(f"models.{_REGRESSION}"), options, family_name=options.get("model", "gaussian")
        )
    if "density" in options:
        return _bound(_loaded(f"models.{_TYPED}"), options, model_name=name)
    return fast_path(name, options) or _bound(
        _loaded(f"models.{_ENGINE}"), options, model_name=name
    )


def fast_path(name: str, options: Mapping[str, Any]) -> Estimator[Any] | None:
    """The model's own estimator, if it has one that can meet the options."""
    if not MODELS[name].estimator:
        return None
    kind = estimator_class(name)
    if MODELS[name].family:
        asked = LikelihoodOptions(
            **{each: options[each] for each in _option_names(LikelihoodOptions) if each in options}
        )
        if asked.resamples_rows or not kind.suits(asked):
            return None
    return _bound(kind, options)


def _option_names(kind: type[Any]) -> list[str]:
    return [each.name for each in fields(kind) if each.metadata.get("option", True)]


def _bound(kind: type[Any], options: Mapping[str, Any], **more: Any) -> Estimator[Any]:
    estimator: Estimator[Any] = kind(
        **{each: options[each] for each in _option_names(kind) if each in options}, **more
    )
    return estimator


def _is_least_squares(name: str, options: Mapping[str, Any]) -> bool:
    """Whether a Gaussian regression needs nothing that the streaming solver lacks."""
    return name == "linear" and options.keys().isdisjoint(
        [*_option_names(LikelihoodOptions), "offset", "effects"]
    )
