"""Parameter names such as `p[red]` and `coef[y,x]`, and the order of labels."""

import json
import re
from collections.abc import Sequence

_NEEDS_QUOTES = re.compile(r'[,\]"]')
_INDEX = re.compile(r'("(?:[^"\\]|\\.)*"|[^,\]]*)(,|$)', re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def indexed(stem: str, *indices: str) -> str:
    if not indices:
        return stem
    return f"{stem}[{','.join(map(_written, indices))}]"


def split_name(name: str) -> tuple[str, tuple[str, ...]]:
    """The inverse of `indexed`. Raises ValueError if the brackets or quotes are broken."""
    stem, bracket, rest = name.partition("[")
    if not bracket:
        return name, ()
    indices: list[str] = []
    position = 0
    while rest.endswith("]") and (found := _INDEX.match(rest, position, len(rest) - 1)):
        text, position = found[1], found.end()
        indices.append(json.loads(text, strict=False) if text.startswith('"') else text)
        if not found[2]:
            return stem, tuple(indices)
    raise ValueError(name)


def label_order(labels: Sequence[str]) -> list[int]:
    """The indices that sort `labels`: as numbers where all are, and otherwise as text."""
    order = sorted(range(len(labels)), key=labels.__getitem__)
    if all(map(_NUMBER.fullmatch, labels)):
        order.sort(key=lambda index: float(labels[index]))
    return order


def _written(index: str) -> str:
    return json.dumps(index, ensure_ascii=False) if _NEEDS_QUOTES.search(index) else index
