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
    return _loaded(f"models.{MODELS[name].estimator}")


def option_names(name: str) -> list[str]:
    """The options that a model takes."""
    return [
        each.name for each in fields(estimator_class(name)) if each.metadata.get("option", True)
    ]


def build(name: str, options: Mapping[str, Any]) -> Estimator[Any]:
    """The estimator called `name`, bound to those of `options` that it takes."""
    taken = {option: options[option] for option in option_names(name) if option in options}
    estimator: Estimator[Any] = estimator_class(name)(**taken)
    return estimator
