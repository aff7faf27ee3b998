"""A function for each kind of option. Values come as text from a shell, or as Python objects."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from mlfit.catalogue import UNIVARIATE
from mlfit.core.results.parameter_names import indexed, split_name
from mlfit.core.spec.random_terms import outside, parsed, spelt
from mlfit.core.spec.spec import EVERY_COEFFICIENT
from mlfit.errors import UsageError, quoted, require_option, suggestion
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.units import checked_units
from mlfit.reading.columns.row_filter import Condition
from mlfit.regex import regex

_NAME = r'[^=,\[]+(?:\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\])?'
_ASSIGNMENT = regex(rf"({_NAME})\s*=([^,]*)(?:,|$)")
_NAMED = regex(rf"\s*({_NAME})\s*=(?!=)(.+)", re.DOTALL)
_PRIOR = regex(r"\s*([\w-]+)\s*\((.*)\)\s*", re.DOTALL)
_BOUNDS = regex(r"\s*(`[^`]*`|.*?)\s*\.\.\s*(.*?)\s*", re.DOTALL)
# What other tools call a model, where the nearest spelling would suggest the wrong one.
_OTHER_NAMES = {"normal": "gaussian", "norm": "gaussian", "t": "student-t", "logistic": "softmax"}
_OTHER_NAMES |= {"bernoulli": "binomial", "multinomial": "categorical"}


def texts(value: Any) -> tuple[str, ...]:
    """A repeatable option's values."""
    if value is None:
        return ()
    many = isinstance(value, Iterable) and not isinstance(value, str)
    # Under an ASCII locale, Python hands over UTF-8 arguments as escaped bytes.
    typed = (str(each).encode(errors="surrogateescape") for each in (value if many else [value]))
    return tuple(each.decode(errors="replace") for each in typed)


def anything(value: Any, option: str) -> Any:
    return value


def switch(value: Any, option: str) -> bool:
    return bool(value)


def text(value: Any, option: str) -> str:
    require_option(isinstance(value, str), f"{option} takes text, not {quoted(str(value))}")
    return str(value)


def one(value: Any, option: str) -> str:
    require_option(len(values := texts(value)) == 1, f"{option} takes one value")
    return values[0]


def several(value: Any, option: str) -> tuple[str, ...]:
    return texts(value)


def words(value: Any, option: str) -> list[str]:
    """Repeated, or with commas between."""
    return [part.strip() for each in texts(value) for part in each.split(",")]


def random_terms(value: Any, option: str) -> list[str]:
    return spelt(parsed(texts(value)))


def labels(value: Any, option: str) -> tuple[str, ...]:
    return tuple(sorted({normal_label(each) for each in texts(value)}))


def units(value: Any, option: str) -> tuple[str, ...]:
    return checked_units(texts(value))


def choice(value: Any, option: str, *known: str) -> str:
    name = str(value).strip().lower().replace("_", "-")
    if name not in known:
        hint = suggestion(_OTHER_NAMES.get(name, name), known)
        raise UsageError(f"{option}: there is no {quoted(str(value))}.{hint}")
    return name


def finite(value: Any, option: str) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"{option} takes a finite number, not {quoted(str(value))}")


def amount(value: Any, option: str, most: float = math.inf) -> float:
    allowed = "0 or more" if most == math.inf else f"from 0 to {most}"
    require_option(0 <= (number := finite(value, option)) <= most, f"{option} must be {allowed}")
    return number


def whole(value: Any, option: str, least: int, most: float = math.inf) -> int:
    """A whole number, which may be written 1e6."""
    exact = isinstance(value, Integral) or re.fullmatch(r"\d{1,400}", str(value), re.ASCII)
    number = int(value) if exact else finite(value, option)
    if number != int(number) or number < least:
        raise UsageError(
            f"{option} takes a whole number, {least} or more, not {quoted(str(value))}"
        )
    require_option(number <= most, f"{option} {value} is past the limit of {most:,}")
    return int(number)


def share(value: Any, option: str) -> float:
    """A probability strictly between 0 and 1."""
    number = finite(value, option)
    require_option(0 < number < 1, f"{option} must lie between 0 and 1, not {value}")
    return number


def shares(value: Any, option: str) -> list[float]:
    found = list(dict.fromkeys(finite(each, option) for each in words(value, option)))
    require_option(
        all(0 <= each <= 1 for each in found),
        f"{option} takes shares from 0 to 1, such as 0.5,0.95",
    )
    return found


def tolerance(value: Any, option: str) -> float:
    typed = str(value).strip()
    number = amount(typed.removesuffix("%"), option)
    require_option(
        typed.endswith("%") or number < 1,
        f"{option} {typed} is ambiguous: write {typed}%, or a share below 1",
    )
    return number / 100 if typed.endswith("%") else number


def assignments(value: Any, option: str) -> dict[str, float]:
    """`NAME=NUMBER` pairs, repeated or with commas between."""
    pairs: list[tuple[str, Any]] = list(value.items()) if isinstance(value, Mapping) else []
    for typed in () if isinstance(value, Mapping) else texts(value):
        found = list(_ASSIGNMENT.finditer(typed))
        if not found or sum(len(each[0]) for each in found) != len(typed):
            raise UsageError(f"{option} takes NAME=NUMBER, not {quoted(typed)}")
        pairs += [(each[1], each[2]) for each in found]
    return {name: finite(each, f"{option} {name}") for name, each in _named(pairs, option).items()}


def formulas(value: Any, option: str) -> dict[str, str]:
    if isinstance(value, Mapping):
        value = [f"{name}={formula}" for name, formula in value.items()]
    pairs = []
    for typed in texts(value):
        if not (parts := _NAMED.fullmatch(typed)):
            raise UsageError(f"{option} takes NAME=FORMULA, not {quoted(typed)}")
        pairs.append((parts[1], parts[2].strip()))
    return _named(pairs, option)


def ranges(value: Any, option: str) -> dict[str, list[Any]]:
    typed = _named(value.items(), option) if isinstance(value, Mapping) else {}
    for each in () if typed else texts(value):
        require_option(
            bool(_NAMED.fullmatch(each)), f"{option} takes NAME=LOW..HIGH, not {quoted(each)}"
        )
    found = {
        name: bounds(each, f"{option} {name}")
        for name, each in (typed or formulas(value, option)).items()
    }
    for name, ends in found.items():
        require_option(not any(isinstance(e, str) for e in ends), f"{option} {name} takes numbers")
    return {name: ends for name, ends in found.items() if ends}


def cells(value: Any, option: str) -> dict[str, str]:
    """`COL=VALUE` pairs, repeated or with commas between."""
    pairs = list(value.items()) if isinstance(value, Mapping) else []
    for typed in () if isinstance(value, Mapping) else texts(value):
        for part in outside(typed, ",") if all("=" in e for e in outside(typed, ",")) else [typed]:
            column, *rest = outside(part, "=")
            require_option(bool(column and rest), f"{option} takes COL=VALUE, not {quoted(typed)}")
            pairs.append((column.strip("`"), "=".join(rest)))
    require_option(len(dict(pairs)) == len(pairs), f"{option} gives a column twice")
    return {str(column): normal_label(str(each)) for column, each in pairs}


def priors(value: Any, option: str) -> dict[str, list[Any]]:
    if not isinstance(value, Mapping) and "jeffreys" in (
        each.strip().lower() for each in texts(value)
    ):
        require_option(len(texts(value)) == 1, f"{option} jeffreys cannot go with another {option}")
        return {EVERY_COEFFICIENT: ["jeffreys", {}]}
    found = {}
    for name, typed in formulas(value, option).items():
        if not (parts := _PRIOR.fullmatch(typed)):
            example = f"'{name}=gaussian(mean=0,variance=1)'"
            raise UsageError(f"{option} takes a form like {example}, not {quoted(typed)}")
        own = f"{option} {name}"
        found[name] = [
            choice(parts[1], own, *UNIVARIATE),
            assignments(parts[2].strip() or None, own),
        ]
    return found


def parameter_names(value: Any, option: str) -> list[str]:
    """Repeated or with commas between, though a comma may also stand inside brackets."""
    return [_parameter(name, option) for each in texts(value) for name in re.findall(_NAME, each)]


def conditions(value: Any, option: str) -> list[str]:
    require_option(
        getattr(value, "dtype", None) not in ("bool", "boolean"),
        f"{option} takes a condition such as 'status=0', so put the flags in a column of the data",
    )
    if isinstance(value, Mapping):
        return [f"`{column}`={wanted}" for column, wanted in value.items()]
    return list(texts(value))


def censoring(value: Any, option: str) -> list[str]:
    return [str(Condition.parse(each, option)) for each in conditions(value, option) if each]


def bounds(value: Any, option: str) -> list[float | str | None]:
    """Each end is a number, a column's name, or None where it is open."""
    parts = _BOUNDS.fullmatch(value or "..") if isinstance(value, str) else None
    ends = parts.groups() if parts else value
    if isinstance(ends, str) or not isinstance(ends, Sequence) or len(ends) != 2:
        raise UsageError(
            f"{option} takes LOW..HIGH, such as 10.. or entry.., not {quoted(str(value))}"
        )

    def end(typed: Any) -> float | str | None:
        try:
            return (
                None if typed in (None, "") or math.isinf(float(typed)) else finite(typed, option)
            )
        except ValueError:
            return str(typed).strip("`")

    low, high = map(end, ends)
    if isinstance(low, float) and isinstance(high, float):
        require_option(low < high, f"{option} {low:g}..{high:g}: the lower bound must come first")
    return [] if low is None and high is None else [low, high]


def _named(pairs: Iterable[tuple[Any, Any]], option: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for typed, value in pairs:
        name = _parameter(str(typed), option)
        require_option(name not in found, f"{option} gives {quoted(name)} twice")
        found[name] = value
    return found


def _parameter(typed: str, option: str) -> str:
    try:
        stem, indices = split_name(typed.strip())
    except ValueError:
        raise UsageError(f"{option}: {quoted(typed)} is not a parameter's name") from None
    return indexed(stem, *map(normal_label, indices))
