"""Which measurements are of one benchmark, and the shortest names that keep the others apart."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mlfit.core.results.result import Notice
from mlfit.errors import listed, quoted

PARAMETER = "parameter_"
# These say when a file was written, so files that differ in them are runs of one benchmark.
_STAMP = (
    r"(?:.*[-_.])?(?:commit|sha|hash|rev|revision|ref|branch|tag|build|job|run|round|iteration"
    r"|seed|date|time|timestamp|runstamp|upload)(?:[-_.].*|id)?"
)


class Benchmark(NamedTuple):
    name: str
    full_name: str = ""  # with its package or module, where the export has one
    origin: str = ""  # that of the full name which two checkouts of a project share
    settings: tuple[tuple[str, str], ...] = ()  # its parameters, machine and toolchain
    place: int = 1  # among those of one call of the tool that are otherwise alike
    is_varied: bool = False  # whether its parameters are in its name even where they never differ


class Found(NamedTuple):
    """A benchmark in one file."""

    benchmark: Benchmark
    file: int
    side: int
    scope: tuple[str, ...]  # its labels under --by and --run


def names_of(
    every: Iterable[Found], is_set_apart: Callable[[str], bool]
) -> tuple[dict[Found, str], list[Notice]]:
    """Settings part what one side would pool. The sides may differ in them, as that is the test."""
    namesakes: dict[str, list[Found]] = defaultdict(list)
    for each in every:
        namesakes[each.benchmark.name].append(each)
    kin: dict[str, list[Found]] = defaultdict(list)
    for name, found in namesakes.items():
        is_shared = _is_shared(found)
        for each in found:
            kin[(is_shared and each.benchmark.full_name) or name].append(each)
    names, parting, across = {}, set(), dict[str, str]()
    for name, found in kin.items():
        settings = {each: dict(each.benchmark.settings) for each in found}
        keys = [key for key in _keys(settings.values()) if key != "pkg" and not is_set_apart(key)]
        varying = {key for key in keys if _varies(key, settings)}
        parting |= varying
        if found[0].benchmark.is_varied or any(key.startswith(PARAMETER) for key in varying):
            varying |= {key for key in keys if key.startswith(PARAMETER)}
        across |= dict(_between_sides([key for key in keys if key not in varying], settings))
        is_repeated = any(each.benchmark.place > 1 for each in found)
        for each, own in settings.items():
            shown = [f"{k.removeprefix(PARAMETER)} = {v}" for k, v in own.items() if k in varying]
            place = f" #{each.benchmark.place}" * is_repeated
            names[each] = name + f" ({', '.join(shown)})" * bool(shown) + place
    return names, list(_notes(parting, across))


def _is_shared(found: Sequence[Found]) -> bool:
    known = [(each.side, each.benchmark) for each in found if each.benchmark.full_name]
    on_sides = {(side, benchmark.full_name) for side, benchmark in known}
    origins = {benchmark.origin or benchmark.full_name for _, benchmark in known}
    return len(origins) > 1 or len(on_sides) > len(dict(on_sides))


def _keys(settings: Iterable[Mapping[str, str]]) -> list[str]:
    return list(dict.fromkeys(key for each in settings for key in each))


def _varies(key: str, settings: Mapping[Found, Mapping[str, str]]) -> bool:
    """A file that does not give a setting may have had any."""
    seen: dict[object, str | None] = {}
    is_stamp = re.fullmatch(_STAMP, key)
    for each, own in settings.items():
        value = own.get(key)
        pools = [each.file, None] if value is not None and not is_stamp else [each.file]
        if any(seen.setdefault((each.side, each.scope, pool), value) != value for pool in pools):
            return True
    return False


def _between_sides(
    keys: Iterable[str], settings: Mapping[Found, Mapping[str, str]]
) -> Iterator[tuple[str, str]]:
    for key in (each for each in keys if not re.fullmatch(_STAMP, each)):
        old, new = (
            {own[key] for each, own in settings.items() if each.side == side and key in own}
            for side in (0, 1)
        )
        if old and new and old.isdisjoint(new):
            yield (
                key,
                f"the sides differ in {quoted(key)}: {quoted(min(old))}, then {quoted(min(new))}",
            )


def _notes(parting: set[str], across: Mapping[str, str]) -> Iterator[Notice]:
    if keys := sorted(key for key in parting if not key.startswith(PARAMETER)):
        message = (
            f"benchmarks of one name were kept apart by {listed(keys)}. mlfit diff compares them"
            " with --by COL, or takes them as runs with --run COL or --run @file"
        )
        yield Notice("benchmarks-apart", message, is_note=True)
    for message in across.values():
        yield Notice("settings-differ", message, is_note=True)
