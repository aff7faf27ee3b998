"""Saved models among the files of a command that also takes data, known by their content."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import Any

from mlfit.errors import UsageError
from mlfit.modelfile.read import load
from mlfit.pipeline.saved_models import Saved
from mlfit.reading.text.streams import blaming, is_path, source_name
from mlfit.regex import regex

_MODEL = regex(
    r'\s*\{\s*("command"\s*:\s*"\w+"\s*,\s*)?"format_version"\s*:\s*[\d.]+\s*,\s*"(command|level)"'
)
_MARKS = b"\0\xef\xbb\xbf\xff\xfe"  # of any encoding that JSON may have


def models_or_data(data: Any, files: ExitStack) -> tuple[list[Saved], Any]:
    """The models, or else the data. A pipe that was looked into stays open in `files`."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not any(is_path(each) or hasattr(each, "_report") for each in given[:1]):
        return [], data
    models, others = list[Saved](), list[Any]()
    for each in given:
        if hasattr(each, "_report"):
            models.append(Saved.load(each))
            continue
        if is_path(each) and os.path.exists(each) and not os.path.isdir(each) and not others:
            with blaming(source_name(each)):
                stream = files.enter_context(open(each, "rb"))  # noqa: SIM115
                if _MODEL.match(stream.peek(256)[:256].translate(None, _MARKS).decode("latin-1")):
                    models.append(Saved(load(stream), source_name(each)))
                    continue
            each = each if stream.seekable() else stream
        elif models and is_path(each):
            models.append(Saved.load(each))
            continue
        others.append(each)
    if models and others:
        raise UsageError(
            f"{models[0].name} is a saved model and {source_name(others[0])} is not; give only "
            "models, or only data"
        )
    return models, others
