"""The compiled fast path for clean text, which an install without a compiler does not have."""

import os
from importlib import import_module
from types import ModuleType


def kernel() -> ModuleType | None:
    if os.environ.get("MLFIT_NO_KERNEL"):
        return None
    try:
        return import_module("mlfit._kernel")
    except ImportError:
        return None
