"""From the options that a task is given to checked values, by way of their declarations."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from mlfit.core.models.registry import taken_by
from mlfit.core.spec.option import declared, flag
from mlfit.core.spec.spec import SPEC_PARTS
from mlfit.errors import require_option
from mlfit.options import Layout, Rows, Running
from mlfit.pipeline import parsers
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.options import ReadOptions
from mlfit.records import dataclass

T = TypeVar("T")


def checked(given: Mapping[str, Any], *holders: Any) -> dict[str, Any]:
    """Those of the holders' options that are set, as a document records them."""
    found = {}
    for name, option in declared(*holders).items():
        if not _is_nothing(value := given.get(name)):
            parser = getattr(parsers, option.kind.parser)
            value = parser(value, option.flags(name)[-1], *option.kind.limits)
            if not _is_nothing(value) and value != option.kind.default:
                found[name] = value
    return found


def values(holder: type[T], given: Mapping[str, Any]) -> T:
    return holder(**checked(given, holder))


def spec_options(given: Mapping[str, Any], is_seeded: bool = False) -> dict[str, Any]:
    """A seed that nothing needs is simply left out. `is_seeded` is whether the model does."""
    found = checked(given, *SPEC_PARTS)
    found = {name: each for name, each in found.items() if each or name in ("formula", "counts")}
    require_option(
        "counts" not in found or "density" in found,
        "--counts and --no-counts are for a --density; a family sums or integrates by its nature",
    )
    is_resampled = found.get("interval") == "bootstrap"
    require_option(is_resampled or "trials" not in found, "--trials needs --interval bootstrap")
    require_option(
        "sequence" not in found or "serial" in found or str(given.get("model")).lower() == "markov",
        "--sequence needs --serial, or fit -m markov",
    )
    return found if is_seeded or is_resampled else without(found, "seed")


def without(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def if_set(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def require_taken(options: Mapping[str, Any], models: Collection[str]) -> None:
    """An option that would be ignored is a mistake."""
    taken, whose = [taken_by(each, options) for each in models], f"the {' or '.join(models)} model"
    for name in options:
        require_option(
            any(name in each for each in taken), f"{flag(name)} does not apply to {whose}"
        )
    for name in options.get("derive", ()):
        require_option(
            any(name in each["derive"] for each in taken),
            f"--derive {name}: {whose} has no such parameters",
        )


def seed_or_fresh(seed: int | None) -> int:
    """A fresh seed stays below 2⁵³, so that any JSON reader keeps it exactly."""
    return int.from_bytes(os.urandom(7), "big") >> 3 if seed is None else seed


@dataclass(frozen=True)
class Reading:
    """What every task that reads data is told, checked before anything is opened."""

    options: ReadOptions
    group_by: tuple[str, ...]
    weights: tuple[str, ...]
    where: tuple[Condition, ...]
    level: float
    threads: int
    dask: Any = None

    @staticmethod
    def of(given: Mapping[str, Any]) -> Reading:
        rows, running = values(Rows, given), values(Running, given)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return Reading(
            ReadOptions(**checked(given, Layout), ranges=bool(given.get("ranges"))),
            tuple(rows.group_by),
            parsers.texts(rows.weights),
            tuple(map(Condition.parse, rows.where)),
            running.level or 0.95,
            # Beyond 8, the one thread that reads is the limit.
            min(running.jobs, 256) if running.jobs else min(cores or 1, 8),
            running.dask,
        )


def _is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, list | tuple | dict) and not value)
