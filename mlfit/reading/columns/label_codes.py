"""Turning each chunk's labels and groups into codes that hold for the whole input."""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import compress, count, repeat
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.variables import MISSING, Labels, label_order, numbered
from mlfit.core.numerics.arrays import Array, appended, objects
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, listed, quoted
from mlfit.reading.cells.kinds import (
    MISSING_WORDS,
    column_kind,
    is_missing_number,
    normal_labels,
    tally,
)
from mlfit.reading.cells.label_values import Spellings, typed_value
from mlfit.records import dataclass
from mlfit.regex import regex

_LABELS_JUDGED = 1_000
_UNSEEN = -2
TYPED = "typed numbers in "  # opens an origin
_INVISIBLE = regex("[\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


@dataclass(frozen=True)
class LocalLabels:
    """One chunk's cells, as `indices` into its own distinct `texts`."""

    texts: list[str]
    indices: Array
    origin: str = ""  # the kind of file, since each spells booleans and timestamps its own way

    def where(self, keep: Array) -> LocalLabels:
        """Labels that only dropped rows had must not reach the dictionary."""
        used, indices = compacted(self.indices[keep], len(self.texts))
        return LocalLabels([self.texts[index] for index in used.tolist()], indices, self.origin)


class Dictionary:
    """One column's labels. An `optional` column gives up, not fails, when it has too many."""

    def __init__(
        self, name: str, labels: Labels, numeric: bool, na: Collection[str], optional: bool = False
    ) -> None:
        self.name, self.labels, self.optional = name, labels, optional
        self._numeric, self._na = numeric, na
        self._codes: dict[str, int] = {}  # by the text as typed
        self._inherited = 0
        self._origin: str | None = None
        self._spellings, self._has_typed = Spellings(), False
        self._spelt = 0  # how many of the labels the spellings have seen

    def inherit(self) -> None:
        """Take the labels so far as a saved model's: they, not the new rows, say what `NA` is."""
        if names := self.labels.names:
            self._inherited = len(names)
            kind = column_kind(tally(names[:_LABELS_JUDGED], self._na))
            self._numeric = kind in ("number", "units") and not _missing_words(names)

    @property
    def given_up(self) -> bool:
        return self.optional and len(self.labels) > limits.UNASKED_LABELS

    def codes(self, texts: list[str], origin: str = "") -> Array:
        if origin != self._origin:
            if origin.startswith(TYPED) and not self._has_typed:
                self._spellings, self._has_typed, self._spelt = Spellings((), typed_value), True, 0
            self._spellings.next_source(self.labels.names[self._spelt :])
            self._origin, self._spelt = origin, len(self.labels)
            self._codes.clear()  # so that the spellings see all that this source has
        if self.given_up:
            return np.full(len(texts), MISSING)
        codes = np.fromiter(map(self._codes.get, texts, repeat(_UNSEEN)), np.int32, len(texts))
        unseen = codes == _UNSEEN
        codes[unseen] = self._add(list(compress(texts, unseen.tolist())))
        if len(self.labels) > limits.LABELS:
            raise InputError(
                f"column {quoted(self.name)} is past the limit of {limits.LABELS:,} labels"
            )
        return codes

    def since(self, known: int) -> tuple[int, list[str], str | None]:
        """What a copy has added to its first `known` labels, for the original to `adopt`."""
        return known, self.labels.names[known:], self._origin

    def adopt(self, known: int, names: list[str], origin: str | None) -> Array:
        """The code here of each of a copy's labels. Once given up, any code will do."""
        added = np.zeros(0, np.intp) if origin is None else self.codes(names, origin)
        return appended(np.arange(known), np.maximum(added, 0))

    def doubts(self) -> Iterator[Notice]:
        """Warnings about labels that may not be what they seem."""
        names, column = self.labels.names, f"column {quoted(self.name)}"
        if words := _missing_words(names[self._inherited :]):
            options = " ".join(f"--na {shlex.quote(word)}" for word in words)
            message = f"{column}: {listed(words)} counted as a label; {options} makes it missing"
            yield Notice("na-label", message)
        if self.name in names[self._inherited :] and not self.name.isdigit():
            message = f"{column} has its own name as a label. Is a header repeated among the rows?"
            yield Notice("header-label", message)
        skeletons = _skeletons(names)
        if skeletons == names or len(set(skeletons)) == len(names):
            return
        first_spelling: dict[str, str] = {}
        pairs = [
            (first, name)
            for code, (name, skeleton) in enumerate(zip(names, skeletons, strict=True))
            if (first := first_spelling.setdefault(skeleton, name)) != name
            and code >= self._inherited
        ]
        if pairs:
            shown = "; ".join(f"{quoted(a)} and {quoted(b)}" for a, b in pairs[:3])
            more = f", with {len(pairs) - 3:,} more pairs" if pairs[3:] else ""
            yield Notice(
                "similar-labels", f"{column}: {shown} are kept apart though nearly alike{more}"
            )

    def _add(self, texts: list[str]) -> Array:
        labels, blank = normal_labels(texts), {"", *self._na}
        is_missing = (
            partial(is_missing_number, na=self._na) if self._numeric else blank.__contains__
        )
        present = ~np.fromiter(map(is_missing, labels), bool, len(labels))
        codes = np.full(len(labels), MISSING)
        codes[present] = self.labels.codes(
            self._spellings.respelt(list(compress(labels, present.tolist())))
        )
        self._codes.update(zip(texts, codes.tolist(), strict=True))
        return codes


class Groups:
    """The combinations of labels in the group columns, numbered as they first appear."""

    def __init__(self, dictionaries: Sequence[Dictionary]) -> None:
        self.dictionaries = dictionaries
        self._ids: dict[Any, int] = {} if dictionaries else {(): 0}  # see _keys
        self._id_by_code = np.zeros(0, np.int32)  # of a lone column; see _lone_ids

    def __len__(self) -> int:
        return len(self._ids)

    def id_of(self, labels: Sequence[str | None]) -> int:
        pairs = zip(self.dictionaries, labels, strict=True)
        codes = [[MISSING if label is None else each.labels.code(label)] for each, label in pairs]
        return self._ids.setdefault(next(self._keys(codes), ()), len(self._ids))

    def ids(self, columns: Sequence[LocalLabels]) -> Array:
        """Each row's group."""
        if len(columns) == 1:
            return self._lone_ids(columns[0])
        combined, members = columns[0].indices, [np.arange(len(columns[0].texts))]
        for column in columns[1:]:
            width = len(column.texts)
            used, combined = compacted(
                combined * np.int64(width) + column.indices, len(members[0]) * width
            )
            members = [*(each[used // width] for each in members), used % width]
        codes = [
            dictionary.codes(column.texts, column.origin)[each]
            for dictionary, column, each in zip(self.dictionaries, columns, members, strict=True)
        ]
        return self.numbered(codes).take(combined)

    def labels(self) -> Array:
        """(groups, columns), with None for no label."""
        codes = self.since(0)
        labels = np.empty(codes.shape, object)
        for place, each in enumerate(self.dictionaries):
            labels[:, place] = objects([*each.labels.names, None])[codes[:, place]]
        return labels

    def since(self, known: int) -> Array:
        """(groups, columns): the codes of all but the first `known` groups."""
        added = list(self._ids)[known:]
        return np.array(added, np.int32).reshape(len(added), len(self.dictionaries))

    def _lone_ids(self, column: LocalLabels) -> Array:
        """With one column, an array remembers each code's group far more cheaply than a dict."""
        slots = self.dictionaries[0].codes(column.texts, column.origin) - MISSING
        lacking = max(slots.max(initial=0) + 1 - len(self._id_by_code), 0)
        ids = self._id_by_code = np.pad(self._id_by_code, (0, lacking), constant_values=_UNSEEN)
        unseen = slots[ids[slots] == _UNSEEN]
        ids[unseen] = self.numbered([unseen + MISSING])
        return ids.take(slots).take(column.indices)

    def numbered(self, codes: Sequence[Array]) -> Array:
        ids = numbered(self._ids, self._keys([each.tolist() for each in codes]))
        if len(self) > limits.GROUPS:
            raise InputError(f"-g makes more groups than the limit of {limits.GROUPS:,}")
        return ids.astype(np.int32)

    @staticmethod
    def _keys(codes: Sequence[list[int]]) -> Iterator[Any]:
        """A lone code stands for itself, which is quicker to look up than a tuple."""
        return iter(codes[0]) if len(codes) == 1 else zip(*codes, strict=True)


def group_order(groups: Array) -> Array:
    """The indices that sort (groups, columns) of labels by each in turn, with no label last."""
    if groups.shape[1] == 1 and all(column := groups[:, 0].tolist()):
        return np.array(label_order(column), np.intp)
    ranks = [np.arange(len(groups))]
    for column in groups.T[::-1].tolist():
        labels = [label for label in dict.fromkeys(column) if label is not None]
        order = label_order(labels)
        rank = dict(zip(map(labels.__getitem__, order), count(), strict=False))
        ranks.append(np.array([rank.get(label, len(rank)) for label in column], np.intp))
    return np.asarray(np.lexsort(ranks))


def compacted(values: Array, bound: int) -> tuple[Array, Array]:
    """The distinct `values`, all below `bound`, and each value's place among them."""
    if bound > 4 * len(values):
        distinct, inverse = np.unique(values, return_inverse=True)
        return distinct, inverse
    present = np.bincount(values, minlength=bound) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[values]


def _missing_words(labels: Sequence[str]) -> list[str]:
    return [label for label in labels if len(label) < 5 and label.lower() in MISSING_WORDS]


def _skeletons(labels: list[str]) -> list[str]:
    """What is left when case, width, control codes and a final full stop are ignored."""
    if not ((text := "".join(labels)).isascii() and text.isprintable()):
        labels = [_INVISIBLE.sub("", unicodedata.normalize("NFKC", each)) for each in labels]
    lines = "\n".join([*labels, ""]).casefold()
    return lines.replace(".\n", "\n").replace("。\n", "\n").split("\n")[:-1]
