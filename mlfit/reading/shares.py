"""A dataset cut into shares, which other machines read in any order.

A share is a file, or a range of a large one. Its reader sends back an `Account`, and the accounts
are settled in order. A range is read on a guess at its seam, and read again if that was wrong or
a message needs its line numbers.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np

from mlfit.core.data.variables import MISSING, Labels
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, quoted
from mlfit.reading.columns.convert import Decoder
from mlfit.reading.columns.label_codes import Dictionary
from mlfit.reading.columns.row_counts import Ledger
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.dataset import Dataset, table_of
from mlfit.reading.options import Hints
from mlfit.reading.source_reader import Request, Rows, SourceReader
from mlfit.reading.sources import Source
from mlfit.reading.text.byte_ranges import ByteRange, Seam, Seams
from mlfit.reading.text.lines import SPAN_BYTES
from mlfit.reading.text.pipes import decompressed
from mlfit.reading.text.streams import Files, blaming, file_size, is_path
from mlfit.reading.text.urls import is_url
from mlfit.records import dataclass

# A range's size depends on the input alone, so that the number of workers changes no digit.
_FEWEST_SPANS, _MOST_SPANS, _RANGES_WANTED = 8, 64, 16
_CHUNKS_IN_SHARE = 1 << 24


def require_shareable(data: Any) -> None:
    """Before anything is read, as a pipe may never end."""
    for item in data if isinstance(data, list | tuple) else [data]:
        if not is_path(item):
            what = "an open file or a table in memory"
        elif item == "-":
            what = "standard input"
        elif os.path.exists(item) and not (os.path.isfile(item) or os.path.isdir(item)):
            what = f"{quoted(str(item))}, a pipe or device"
        else:
            continue
        raise UsageError(f"--dask cannot share out {what}; name files that the workers can read")


@dataclass(frozen=True)
class Share:
    index: int
    position: int  # of its source
    source: Source
    offsets: range
    size: int  # of the whole source
    seam: Seam | None  # None is to be guessed
    earlier: Ledger | None = None  # of the source's ranges before it, where they are known


@dataclass
class Account:
    """What a share's reader met, besides rows. Labels and groups are those that were new to it."""

    reader: SourceReader | None = None
    seams: Seams | None = None
    notices: list[Notice] = field(default_factory=list)
    labels: list[tuple[int, list[str], str | None]] = field(default_factory=list)
    groups: tuple[int, Array] | None = None
    fault: InputError | None = None


@dataclass(frozen=True)
class Settled:
    """From a share's own numbering to the dataset's."""

    groups: Array
    labels: Mapping[Labels, Array]  # each ends with MISSING, which is then its own index
    lines: int  # to add


@dataclass(frozen=True)
class ShareReader:
    """It pickles. Each copy reads one share, as reading adds to the request's dictionaries."""

    request: Request
    first: Decoder
    where: Sequence[Condition]
    hints: tuple[Hints, Hints]  # for the first source, and for the others

    def rows(self, share: Share, account: Account) -> Iterator[Rows]:
        """Fills in the `account` as it goes."""
        dictionaries, groups = _dictionaries(self.request), self.request.groups
        known, known_groups = [len(each.labels) for each in dictionaries], len(groups)
        turn = Event()
        turn.set()
        with Files() as files:
            with blaming(share.source.name):
                part = self._range(share, files)
                if share.offsets.start and not part:
                    return
                if not (reader := self._reader(share, files, account)):
                    return
                if part and not reader.plan.decoder.table.narrow(part) and share.offsets.start:
                    return
            for index, chunk in enumerate(reader.chunks(), share.index * _CHUNKS_IN_SHARE):
                yield reader.rows(chunk, index, turn, turn)
        account.reader, account.seams = reader, part.seams() if part else None
        account.labels = list(map(Dictionary.since, dictionaries, known))
        account.groups = known_groups, groups.since(known_groups)

    def _range(self, share: Share, files: Files) -> ByteRange | None:
        """None where the source is read whole, by its first share."""
        data = share.source.data
        if not (is_url(data) or os.path.exists(data)):
            raise InputError(
                f"a worker cannot see this file as {quoted(str(data), 200)}; "
                "--dask needs it at the same path on every worker"
            )
        if len(share.offsets) == share.size:
            return None
        stream = files.open(data)
        plain, magic = decompressed(stream)
        if plain is not stream or magic.startswith(b"PK\x03\x04"):
            return None
        return ByteRange(stream, share.offsets, share.size, share.seam, self.first.options.encoding)

    def _reader(self, share: Share, files: Files, account: Account) -> SourceReader | None:
        source, hints, options = share.source, self.hints[share.position > 0], self.first.options
        if not (table := table_of(source, options, hints, files, account.notices)):
            return None
        decoder = Decoder(table, options, self.where)
        if not share.position:
            decoder.resume(self.first)
        first = self.first if share.position else decoder
        reader = SourceReader(source.name, decoder, first, self.request)
        if share.earlier:
            reader.ledger.resume(share.earlier)
        return reader


class Shares:
    """Cuts a dataset up, and settles the accounts of its shares."""

    def __init__(self, dataset: Dataset, request: Request) -> None:
        request = replace(request, tests=dataset.tests)
        self._dataset, self._request = dataset, request
        sources, first, where, hints = dataset.opening(request)
        with blaming(dataset.source):
            self._readers = {0: SourceReader(dataset.source, first, first, request)}
        self.reader = ShareReader(request, first, where, hints)
        self.every = _shares(sources)
        self._seam = Seam()

    def informed(self, share: Share) -> Share:
        """The next share to be settled, with all that those before it have shown."""
        if not share.offsets.start:
            return share
        return replace(share, seam=self._seam, earlier=self._readers[share.position].ledger)

    def settle(self, share: Share, account: Account) -> Settled | None:
        """None if the share must be read again, `informed`."""
        reader, seams, true = account.reader, account.seams, share.seam or self._seam
        earlier = self._readers.get(share.position)
        if share.seam is None and (account.fault or self._is_misled(account, earlier)):
            return None
        if account.fault:
            raise account.fault
        self._dataset.notices += account.notices
        if reader is None:
            return Settled(np.zeros(0, np.intp), {}, 0)
        with blaming(share.source.name):
            if (settled := self._numbering(account)) is None:
                return None
            if earlier:
                earlier.absorb(reader)
            self._readers.setdefault(share.position, reader)
            self._readers[0].plan.decoder.note_met(reader.plan.decoder)
        if seams is None:
            return settled
        self._seam = seams.following(true)
        return replace(settled, lines=true.line - seams.start.line)

    def conclude(self) -> None:
        self._dataset.conclude(self._request, list(self._readers.values()))

    def _is_misled(self, account: Account, earlier: SourceReader | None) -> bool:
        if not (account.seams and account.reader and earlier):
            return False
        has_news = not account.reader.ledger.placed() <= earlier.ledger.placed()
        return has_news or not account.seams.agree_with(self._seam)

    def _numbering(self, account: Account) -> Settled | None:
        """None if two of the share's labels have proved to be spellings of one."""
        labels, groups = {}, self._request.groups
        for each, new in zip(_dictionaries(self._request), account.labels, strict=True):
            codes = each.adopt(*new)
            if not each.given_up and np.bincount(codes).max(initial=0) > 1:
                return None
            labels[each.labels] = appended(codes, MISSING)
        assert account.groups
        known, keys = account.groups
        members = [labels[each.labels][keys[:, at]] for at, each in enumerate(groups.dictionaries)]
        return Settled(appended(np.arange(known), groups.numbered(members)), labels, 0)


def _dictionaries(request: Request) -> list[Dictionary]:
    return [*request.labels.values(), *request.groups.dictionaries]


def _shares(sources: Sequence[Source]) -> list[Share]:
    sizes, shares = [file_size(source.data) for source in sources], list[Share]()
    spans = min(max(sum(sizes) // SPAN_BYTES // _RANGES_WANTED, _FEWEST_SPANS), _MOST_SPANS)
    for position, (source, size) in enumerate(zip(sources, sizes, strict=True)):
        if not is_url(source.data):  # workers have their own working directories
            with blaming(source.name):
                os.stat(source.data)  # a file that is not here either is no fault of theirs
            source = replace(source, data=os.path.join(os.getcwd(), source.data))
        whole = size // SPAN_BYTES
        count = max(whole // spans, 1)
        starts = [whole * at // count * SPAN_BYTES for at in range(count)]
        for start, stop in pairwise([*starts, size]):
            seam = None if start else Seam()
            shares.append(Share(len(shares), position, source, range(start, stop), size, seam))
    return shares
