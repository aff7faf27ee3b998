"""Messages reworded for Python, where a flag is a keyword."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from mlfit.catalogue import INTERVAL_METHODS, MODELS
from mlfit.core.spec.option import FLAG, declared, flag
from mlfit.errors import MlfitError
from mlfit.options import HOLDERS
from mlfit.regex import regex
from mlfit.report.secrets import hidden

P = ParamSpec("P")
R = TypeVar("R")

_OPTIONS = [each for holder in HOLDERS for each in declared(holder).items()]
_SHORT = {each.spelling[1]: name for name, each in _OPTIONS if re.match(r"-\w", each.spelling)}
_WHOLE = {flag(name): f"{name}=True" for name, each in _OPTIONS if each.kind == FLAG} | {
    "--header": "header=True", "--no-header": "header=False", "--from": "from_=",
    "--save": ".save()", "--get": ".get()", "--plot": ".plot()",
}  # fmt: skip
_WORDS = "|".join(
    sorted([*MODELS, *INTERVAL_METHODS, "csv", "space", "tab"], key=len, reverse=True)
)
_QUOTED = r"'(?:'\\''|[^'])*'"
_NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"
# What is quoted is matched first, so that a flag inside a user's text is left alone.
_FLAG = regex(
    rf"(?<!\w){_QUOTED}|`[^`]*`"
    rf"|(?<![^\s(])(?P<flag>--[a-z][a-z-]*[a-z]|-[{''.join(_SHORT)}])(?![\w-])"
    rf"(?: (?:(?P<quoted>{_QUOTED})|(?P<number>{_NUMBER})(?![\w.]\S)"
    rf"|(?P<word>(?:{_WORDS})\b|\w+=[^\s:;]*[^\s:;,.]|[.,;|](?= |$))))?"
)


def as_keywords(message: str) -> str:
    return _FLAG.sub(_keyword, message)


def naming_keywords(function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def reworded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except MlfitError as error:
            error.args = (*error.args[:-1], as_keywords(hidden(str(error), [args, kwargs])))
            raise

    return reworded


def _keyword(found: re.Match[str]) -> str:
    if (typed := found["flag"]) is None:
        return found[0]
    if typed in _WHOLE:
        return _WHOLE[typed] + found[0].removeprefix(typed)
    text = found["quoted"][1:-1].replace("'\\''", "'") if found["quoted"] else found["word"]
    value = found["number"] or ("" if text is None else repr(text))
    return f"{_SHORT.get(typed[1:]) or typed[2:].replace('-', '_')}={value}"
