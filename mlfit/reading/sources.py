"""What was given as data, expanded to its sources: folders, patterns and partitions."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field, replace
from pathlib import PurePath
from typing import Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, listed
from mlfit.reading.text.streams import blaming, is_open_file, is_path, source_name
from mlfit.reading.text.urls import Url, find, is_url, without_file_scheme
from mlfit.records import dataclass
from mlfit.regex import regex

# Hidden files, Excel's locks, and markers such as Spark's _SUCCESS and _temporary.
_BOOKKEEPING = regex(r"\..*|~\$.*|_[^.=]*|Thumbs\.db|desktop\.ini")
_NOT_DATA = (
    r"_.*|(readme|licen[cs]e|copying|notice|changelog|makefile)(\.txt)?|.*~|.*\."
    r"(md|rst|html?|pdf|docx?|png|jpe?g|gif|svg|py|r|sh|sql|ipynb|ya?ml|toml|crc|md5|sha\d+|bak|tmp)"
)
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Source:
    data: Any  # a path, a Url, "-", an open file, or a table in memory
    name: str
    partitions: Mapping[str, str] = field(default_factory=dict)  # from folders named key=value
    was_found: bool = False  # in a folder or by a pattern, and not named itself
    opened: Any = None  # if it was read ahead: its table, or the error that says it is empty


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
        if isinstance(item, Source):
            sources.append(item)
            continue
        name = source_name(item := without_file_scheme(item))
        if not is_path(item):
            sources.append(Source(item, name))
            continue
        with blaming(name):
            found = _remote_files(item) if is_url(item) else _local_files(item, name)
            if not isinstance(found, list):
                sources.append(Source(found, name, _partitions(name)))
                continue
            paths, others = _data_files(found)
        sources += [Source(path, str(path), _partitions(path), was_found=True) for path in paths]
        if others:
            message = f"passed over {listed(others)}; name a file to read it as data"
            notices.append(Notice("file-left-out", message, name, is_note=True))
    return list(_named_apart(sources)), notices


def is_remote(item: Any) -> bool:
    return is_url(without_file_scheme(item))


def _named_apart(sources: Iterable[Source]) -> Iterator[Source]:
    """URLs that differ only in what a name leaves out must still be two labels of `@file`."""
    urls_by_name: dict[str, dict[str, int]] = {}
    for source in sources:
        if isinstance(source.data, Url) and not (source.was_found or source.opened):
            numbers = urls_by_name.setdefault(source.name, {})
            if (number := numbers.setdefault(source.data.typed, len(numbers) + 1)) > 1:
                source = replace(source, name=f"{source.name} ({number})")
        yield source


def _is_source(item: Any) -> bool:
    """Whether a list's item is a file or a frame, and not a value. Labels come in a Series."""
    return (
        isinstance(item, Source) or is_path(item) or is_open_file(item) or hasattr(item, "columns")
    )


def _is_pattern(name: str) -> bool:
    return glob.escape(name) != name and not os.path.lexists(name)


def _local_files(item: Any, name: str) -> Any:
    """A list of the files of a folder or pattern, or else the item itself."""
    if item == "-" or not (os.path.isdir(name) or _is_pattern(name)):
        _refuse_tables(_really([name] * name.endswith(".parquet")), os.path.isdir)
        return item
    matches = [name] if os.path.isdir(name) else glob.glob(name, recursive=True)
    if not matches:
        raise InputError("no file has this name or matches it as a pattern")
    typed = set(_parts(name))
    shown = (each for each in matches if not _is_hidden(each, typed))
    files = [path for match in shown for path in _files_under(match)]
    _refuse_tables(_really(files), os.path.isdir)
    return files


def _really(paths: list[str]) -> list[str]:
    return [*map(os.path.abspath, paths), *map(os.path.realpath, paths)]


def _remote_files(url: str) -> Url | list[Url]:
    path, found = find(url)
    if isinstance(found, Url):
        _refuse_tables([path] * path.endswith(".parquet"), found.store_has)
        return found
    if not found:
        raise InputError("no file has this name or matches it as a pattern")
    typed = set(_parts(path))
    paths = [each.path for each in found]
    _refuse_tables(paths, {folder for each in paths for folder in _folders(each)}.__contains__)
    # Each question is a request. Logs within a folder were listed, and a partition has none.
    others = [] if paths[0].startswith(path) else [each.partition("=")[0] for each in paths]
    _refuse_tables([paths[0] if others else path, *others], found[0].store_has)
    return [each for each in found if not _is_hidden(each.path, typed)]


def _is_hidden(path: str, typed: set[str]) -> bool:
    return any(map(_BOOKKEEPING.fullmatch, set(_parts(path)) - typed))


def _folders(path: str) -> list[str]:
    return [folder.as_posix() for folder in PurePath(path).parents if folder.name]


def _refuse_tables(paths: list[str], exists: Callable[[str], bool]) -> None:
    """Their log may be in any folder above a file."""
    folders = {folder for path in paths for folder in _folders(path)}
    if any(exists(f"{folder}/{log}") for folder in folders for log in ("_delta_log", ".hoodie")):
        raise InputError(
            "this is all or part of a Delta or Hudi table, whose files also hold deleted rows; "
            "export it as Parquet"
        )


def _data_files(files: Iterable[str]) -> tuple[list[str], list[str]]:
    """Those that hold data, in order, and the others."""
    found = {_parts(path): path for path in files}  # `**` matches a folder and also what it holds
    paths = _criterion_samples([found[each] for each in sorted(found)])
    others = {path for path in paths if re.fullmatch(_NOT_DATA, _parts(path)[-1].lower())}
    if len(others) == len(paths):
        raise InputError("there are no data files here")
    return [path for path in paths if path not in others], sorted(others)


def _criterion_samples(paths: list[str]) -> list[str]:
    """Of the files in criterion's own folder, the latest samples. Elsewhere, all the files."""
    every, samples = set(paths), [each for each in paths if each.endswith("/sample.json")]
    if not any(each.removesuffix("sample.json") + "estimates.json" in every for each in samples):
        return paths
    return [each for each in samples if each.endswith("/new/sample.json")] or samples


def _files_under(path: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in above:  # a link may lead back up
        for name in os.listdir(path):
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
