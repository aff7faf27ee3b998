"""Maximum-likelihood estimates, each beside its unbiased form and its uncertainty.

Only the names in `__all__` are public. They load when first used, so importing this is quick.
"""

from typing import TYPE_CHECKING

from mlfit.errors import MlfitError
from mlfit.version import __version__ as __version__

__all__ = [
    "MlfitError",
    "check",
    "classify",
    "compare",
    "diff",
    "fit",
    "load",
    "loss",
    "merge",
    "predict",
    "regress",
    "sample",
    "score",
    "simulate",
]

if TYPE_CHECKING:
    from mlfit.api import (
        check,
        classify,
        compare,
        diff,
        fit,
        load,
        loss,
        merge,
        predict,
        regress,
        sample,
        score,
        simulate,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'mlfit' has no attribute {name!r}")
        from mlfit import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
