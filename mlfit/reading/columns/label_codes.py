"""Turning each chunk's labels and groups into codes that hold for the whole input."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mlfit import limits
from mlfit.core.data.variables import MISSING, Labels, label_order
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, listed, quoted
from mlfit.reading.cells.kinds import (
    MISSING_WORDS,
    column_kind,
    is_missing_number,
    normal_label,
    tally,
)

_LABELS_JUDGED = 1_000
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


@dataclass(frozen=True)
class LocalLabels:
    """One chunk's cells, as `indices` into its own distinct `texts`."""

    texts: list[str]
    indices: Array

    def where(self, keep: Array) -> LocalLabels:
        """Labels that only dropped rows had must not reach the dictionary."""
        used, indices = compacted(self.indices[keep], len(self.texts))
        return LocalLabels([self.texts[index] for index in used.tolist()], indices)


class Dictionary:
    """One column's labels. An `optional` column gives up, not fails, when it has too many."""

    def __init__(
        self, name: str, labels: Labels, numeric: bool, na: Collection[str], optional: bool = False
    ) -> None:
        self.name, self.labels, self.optional = name, labels, optional
        self._numeric, self._na = numeric, na
        self._codes: dict[str, int] = {}  # by the text as typed
        self._inherited = 0

    def inherit(self) -> None:
        """Take the labels so far as a saved model's: they, not the new rows, say what `NA` is."""
        if names := self.labels.names:
            self._inherited = len(names)
            kind = column_kind(tally(names[:_LABELS_JUDGED], self._na))
            self._numeric = kind in ("number", "units") and not _missing_words(names)

    @property
    def given_up(self) -> bool:
        return self.optional and len(self.labels) > limits.UNASKED_LABELS

    def codes(self, texts: list[str]) -> Array:
        if self.given_up:
            return np.full(len(texts), MISSING)
        known = self._codes
        codes = np.array(
            [known[text] if text in known else self._add(text) for text in texts], np.int32
        )
        if len(self.labels) > limits.LABELS:
            raise InputError(
                f"column {quoted(self.name)} is past the limit of {limits.LABELS:,} labels"
            )
        return codes

    def doubts(self) -> Iterator[Notice]:
        """Warnings about labels that may not be what they seem."""
        names, column = self.labels.names, f"column {quoted(self.name)}"
        if words := _missing_words(names[self._inherited :]):
            message = (
                f"{column}: {listed(words)} counted as a label; --na {words[0]} makes it missing"
            )
            yield Notice("na-label", message)
        if self.name in names[self._inherited :] and not self.name.isdigit():
            message = f"{column} has its own name as a label. Is a header repeated among the rows?"
            yield Notice("header-label", message)
        first_spelling: dict[str, str] = {}
        pairs = [
            (first, name)
            for code, name in enumerate(names)
            if (first := first_spelling.setdefault(_skeleton(name), name)) != name
            and code >= self._inherited
        ]
        if pairs:
            shown = "; ".join(f"{quoted(a)} and {quoted(b)}" for a, b in pairs[:3])
            more = f", with {len(pairs) - 3:,} more pairs" if pairs[3:] else ""
            yield Notice(
                "similar-labels", f"{column}: {shown} are kept apart though nearly alike{more}"
            )

    def _add(self, text: str) -> int:
        label = normal_label(text)
        missing = (
            is_missing_number(label, self._na) if self._numeric else not label or label in self._na
        )
        code = self._codes[text] = MISSING if missing else self.labels.code(label)
        return code


class Groups:
    """The combinations of labels in the group columns, numbered as they first appear."""

    def __init__(self, dictionaries: Sequence[Dictionary]) -> None:
        self.dictionaries = dictionaries
        self._ids: dict[tuple[int, ...], int] = {} if dictionaries else {(): 0}

    def __len__(self) -> int:
        return len(self._ids)

    def id_of(self, labels: Sequence[str | None]) -> int:
        codes = zip(self.dictionaries, labels, strict=True)
        key = tuple(MISSING if label is None else each.labels.code(label) for each, label in codes)
        return self._ids.setdefault(key, len(self._ids))

    def ids(self, columns: Sequence[LocalLabels]) -> Array:
        """Each row's group."""
        combined, members = columns[0].indices, [np.arange(len(columns[0].texts))]
        for column in columns[1:]:
            width = len(column.texts)
            used, combined = compacted(
                combined * np.int64(width) + column.indices, len(members[0]) * width
            )
            members = [*(each[used // width] for each in members), used % width]
        codes = [
            dictionary.codes(column.texts)[each].tolist()
            for dictionary, column, each in zip(self.dictionaries, columns, members, strict=True)
        ]
        known = self._ids
        ids = [known.setdefault(key, len(known)) for key in zip(*codes, strict=True)]
        if len(known) > limits.GROUPS:
            raise InputError(f"-g makes more groups than the limit of {limits.GROUPS:,}")
        return np.array(ids, np.int32).take(combined)

    def labels(self) -> list[tuple[str | None, ...]]:
        names = [[*each.labels.names, None] for each in self.dictionaries]
        return [
            tuple(each[code] for each, code in zip(names, key, strict=True)) for key in self._ids
        ]


def group_order(groups: Sequence[Sequence[str | None]]) -> list[int]:
    """The indices that sort groups by each label in turn, with no label last."""
    ranks = []
    for column in zip(*groups, strict=True):
        labels = [label for label in dict.fromkeys(column) if label is not None]
        rank: dict[str | None, int] = {
            labels[at]: place for place, at in enumerate(label_order(labels))
        }
        ranks.append([rank.get(label, len(rank)) for label in column])
    return list(np.lexsort(ranks[::-1]).tolist()) if ranks else list(range(len(groups)))


def compacted(values: Array, bound: int) -> tuple[Array, Array]:
    """The distinct `values`, all below `bound`, and each value's place among them."""
    if bound > 4 * len(values):
        distinct, inverse = np.unique(values, return_inverse=True)
        return distinct, inverse
    present = np.bincount(values, minlength=bound) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[values]


def _missing_words(labels: Sequence[str]) -> list[str]:
    return [label for label in labels if len(label) < 5 and label.lower() in MISSING_WORDS]


def _skeleton(label: str) -> str:
    """What is left when case, width, control codes and a final full stop are ignored."""
    if not (label.isascii() and label.isprintable()):
        label = _INVISIBLE.sub("", unicodedata.normalize("NFKC", label))
    return label.casefold().removesuffix(".").removesuffix("。")
