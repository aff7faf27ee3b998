"""The families that the catalogue lists, each loaded when it is first used."""

from mlfit.catalogue import MODELS, loaded
from mlfit.core.distributions.family import Family


def family_named(name: str, components: int | None = None) -> Family:
    kind = loaded(f"distributions.{MODELS[name].family}")
    family: Family = kind(int(components)) if components else kind()
    return family
