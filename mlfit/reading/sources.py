"""What was given as data, expanded to its sources: folders, patterns and partitions."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, listed
from mlfit.reading.text.streams import blaming, is_open_file, is_path, source_name

# Hidden files, Excel's locks, and markers such as Spark's _SUCCESS and _temporary.
_BOOKKEEPING = re.compile(r"\..*|~\$.*|_[^.=]*|Thumbs\.db|desktop\.ini")
_NOT_DATA = (
    r"_.*|(readme|licen[cs]e|copying|notice|changelog|makefile)(\.txt)?|.*~|.*\."
    r"(md|rst|html?|pdf|docx?|png|jpe?g|gif|svg|py|r|sh|sql|ipynb|ya?ml|toml|crc|md5|sha\d+|bak|tmp)"
)
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Source:
    data: Any  # a path, "-", an open file, or a table in memory
    name: str
    partitions: Mapping[str, str] = field(default_factory=dict)  # from folders named key=value
    was_found: bool = False  # in a folder or by a pattern, and not named itself


def expand(data: Any) -> tuple[list[Source], list[Notice]]:
    """The sources in order, and notes on the files that were passed over."""
    if isinstance(data, Iterator) and not is_open_file(data):
        data = list(data)
    many = isinstance(data, list | tuple) and len(data) > 0 and all(map(_is_source, data))
    items = data if many else [data]
    if sum(isinstance(item, str) and item == "-" for item in items) > 1:
        raise UsageError("standard input can be read only once")
    sources, notices = [], []
    for item in items:
        name = source_name(item)
        if not is_path(item):
            sources.append(Source(item, name))
        elif item != "-" and (os.path.isdir(name) or _is_pattern(name)):
            with blaming(name):
                paths, others = _data_files(name)
            sources += [Source(path, path, _partitions(path), was_found=True) for path in paths]
            if others:
                message = f"passed over {listed(others)}; name a file to read it as data"
                notices.append(Notice("file-left-out", message, name, is_note=True))
        else:
            sources.append(Source(item, name, _partitions(name)))
    return sources, notices


def _is_source(item: Any) -> bool:
    """Whether a list's item is a file or a frame, and not a value. Labels come in a Series."""
    return is_path(item) or is_open_file(item) or hasattr(item, "columns")


def _is_pattern(name: str) -> bool:
    return glob.escape(name) != name and not os.path.lexists(name)


def _data_files(name: str) -> tuple[list[str], list[str]]:
    """The data files of a folder or pattern, and its other files."""
    matches = [name] if os.path.isdir(name) else glob.glob(name, recursive=True)
    if not matches:
        raise InputError("no file has this name or matches it as a pattern")
    typed = set(_parts(name))
    matches = [
        each for each in matches if not any(map(_BOOKKEEPING.fullmatch, set(_parts(each)) - typed))
    ]
    # `**` matches a folder and also what it holds.
    found = {_parts(path): path for match in matches for path in _files_under(match)}
    paths = [found[each] for each in sorted(found)]
    others = {path for path in paths if re.fullmatch(_NOT_DATA, _parts(path)[-1].lower())}
    if len(others) == len(paths):
        raise InputError("there are no data files here")
    return [path for path in paths if path not in others], sorted(others)


def _files_under(path: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in above:  # a link may lead back up
        names = os.listdir(path)
        if {"_delta_log", ".hoodie"}.intersection(names):
            raise InputError(
                "this is a Delta or Hudi table, whose files also hold deleted rows; "
                "export it as Parquet"
            )
        for name in names:
            if not _BOOKKEEPING.fullmatch(name):
                yield from _files_under(os.path.join(path, name), (*above, real))


def _parts(path: str) -> tuple[str, ...]:
    return tuple(os.path.normpath(path).split(os.sep))


def _partitions(path: str) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in _parts(path)[:-1] if folder.find("=") > 0)
    return {_unescaped(key): _unescaped(value) for key, value in pairs}


def _unescaped(text: str) -> str:
    from urllib.parse import unquote

    return "" if text == _NULL_PARTITION else unquote(text)
