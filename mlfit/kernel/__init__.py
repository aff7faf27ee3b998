"""The compiled fast path for clean text, which an install without a compiler does not have."""

import os
from functools import cache
from importlib import import_module
from types import ModuleType


def kernel() -> ModuleType | None:
    """`module.c` says what its functions take and give."""
    return None if os.environ.get("MLFIT_NO_KERNEL") else _imported()


@cache
def _imported() -> ModuleType | None:
    try:
        return import_module("mlfit.kernel._compiled")
    except ImportError:
        return None
