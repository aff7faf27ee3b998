"""Option values, which come as text from the command line or as objects from Python."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias

from mlfit import limits
from mlfit.core.models.distribution_fit import Density
from mlfit.core.models.estimator import require_option
from mlfit.core.models.registry import build, option_names
from mlfit.core.results.parameter_names import indexed, split_name
from mlfit.errors import UsageError, quoted, suggestion
from mlfit.reading.cells.kinds import normal_label

Specs: TypeAlias = str | int | Sequence[str | int] | None
Numbers: TypeAlias = str | float | Sequence[str | float] | None
Assignments: TypeAlias = str | Sequence[str] | Mapping[str, float] | None

NAME = r'[^=,\[]+(?:\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\])?'
_ASSIGNMENT = re.compile(rf"({NAME})\s*=([^,]*)(?:,|$)")
# What other tools call a model, where the nearest spelling would suggest the wrong one.
_OTHER_NAMES = {"normal": "gaussian", "norm": "gaussian", "t": "student-t", "logistic": "softmax"}
_OTHER_NAMES |= {"bernoulli": "binomial", "multinomial": "categorical"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def texts(value: Any) -> tuple[str, ...]:
    """A repeatable option's values."""
    if value is None:
        return ()
    many = isinstance(value, Iterable) and not isinstance(value, str)
    # Under an ASCII locale, Python hands over UTF-8 arguments as escaped bytes.
    typed = (str(each).encode(errors="surrogateescape") for each in (value if many else [value]))
    return tuple(each.decode(errors="replace") for each in typed)


def comma_separated(value: Any) -> list[str]:
    return [part.strip() for each in texts(value) for part in each.split(",")]


def finite(value: Any, option: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"{option} takes a finite number, not {quoted(str(value))}")


def whole(value: Any, option: str, least: int, most: float = math.inf) -> int:
    """A whole number, which may be written 1e6."""
    exact = isinstance(value, Integral) or re.fullmatch(r"\d{1,400}", str(value), re.ASCII)
    number = int(value) if exact else finite(value, option)
    if number != int(number) or number < least:
        raise UsageError(
            f"{option} takes a whole number, {least} or more, not {quoted(str(value))}"
        )
    if number > most:
        raise UsageError(f"{option} {value} is past the limit of {most:,}")
    return int(number)


def share(value: Any, option: str) -> float:
    """A probability strictly between 0 and 1."""
    if not 0 < (number := finite(value, option)) < 1:
        raise UsageError(f"{option} must lie between 0 and 1, not {value}")
    return number


def tolerance_share(value: float | str) -> float:
    text = str(value).strip()
    amount = finite(text.removesuffix("%"), "--tolerance")
    require_option(amount >= 0, "--tolerance must be 0 or more")
    require_option(
        text.endswith("%") or amount < 1,
        f"--tolerance {text} is ambiguous: write {text}%, or a share below 1",
    )
    return amount / 100 if text.endswith("%") else amount


def assignments(value: Assignments, option: str) -> dict[str, float]:
    """`NAME=NUMBER` pairs, repeated or comma-separated."""
    pairs: list[tuple[str, Any]] = list(value.items()) if isinstance(value, Mapping) else []
    for text in () if isinstance(value, Mapping) else texts(value):
        found = list(_ASSIGNMENT.finditer(text))
        if not found or sum(len(each[0]) for each in found) != len(text):
            raise UsageError(f"{option} takes NAME=NUMBER, not {quoted(text)}")
        pairs += [(each[1], each[2]) for each in found]
    assigned = {}
    for typed, number in pairs:
        if (name := parameter_name(str(typed), option)) in assigned:
            raise UsageError(f"{option} gives {quoted(name)} twice")
        assigned[name] = finite(number, f"{option} {name}")
    return assigned


def parameter_names(value: Specs, option: str) -> list[str]:
    """Repeated or comma-separated, though a comma may also stand inside brackets."""
    return [
        parameter_name(name, option) for text in texts(value) for name in re.findall(NAME, text)
    ]


def parameter_name(typed: str, option: str) -> str:
    try:
        stem, indices = split_name(typed.strip())
    except ValueError:
        raise UsageError(f"{option}: {quoted(typed)} is not a parameter's name") from None
    return indexed(stem, *map(normal_label, indices))


def choice(value: Any, known: Collection[str], option: str) -> str:
    name = str(value).strip().lower().replace("_", "-")
    if name not in known:
        hint = suggestion(_OTHER_NAMES.get(name, name), known)
        raise UsageError(f"{option}: there is no {quoted(str(value))}.{hint}")
    return name


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, which are the ones a document records."""
    return {name: value for name, value in options.items() if value}


def require_taken(options: Iterable[str], models: Collection[str]) -> None:
    """An option that would be ignored is a mistake."""
    for option in options:
        if not any(option in option_names(model) for model in models):
            raise UsageError(f"{flag(option)} does not apply to the {' or '.join(models)} model")


def threads(jobs: int | None) -> int:
    if jobs is not None:
        return min(whole(jobs, "--jobs", 1), 256)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)  # beyond this, the one thread that reads is the limit


def seed_or_fresh(seed: int | None) -> int:
    """A fresh seed stays below 2⁵³, so that any JSON reader keeps it exactly."""
    return int.from_bytes(os.urandom(7), "big") >> 3 if seed is None else whole(seed, "--seed", 0)


def mixture_options(components: int | None, seed: int | None) -> dict[str, Any]:
    return given(
        components=components is not None and whole(components, "-k", 1, limits.COMPONENTS),
        seed=seed is not None and whole(seed, "--seed", 0),
    )


def distribution_fit(name: str, options: Mapping[str, Any]) -> Density[Any]:
    estimator = build(name, options)
    assert isinstance(estimator, Density)
    return estimator


def parsed_shares(quantiles: Numbers) -> list[float]:
    shares = list(dict.fromkeys(finite(each, "--quantiles") for each in comma_separated(quantiles)))
    require_option(
        all(0 <= each <= 1 for each in shares),
        "--quantiles takes shares from 0 to 1, such as 0.5,0.95",
    )
    return shares
