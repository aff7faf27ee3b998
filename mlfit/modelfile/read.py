"""The JSON document, to and from results. For a fit, it is also the model file."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Mapping
from typing import IO, Any

from mlfit.catalogue import ESTIMATORS
from mlfit.core.results.result import Notice, Report, Result
from mlfit.errors import InputError, quoted

FORMAT_VERSION = 1
MODEL_COMMANDS = ("fit", "compare", "regress", "classify", "merge")

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
# JSON lets these through, but a terminal would obey them.
_UNSAFE = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def dumps(report: Report) -> bytes:
    """A line for each parameter and statistic, so that a baseline in git has a readable diff."""
    head = {
        "format_version": FORMAT_VERSION,
        "command": report.command,
        "level": report.level,
        "options": report.options,
    }
    members = _members(head)
    members.append(
        '"warnings": ' + _block("[]", [_encode(_notice(each)) for each in report.warnings], 1)
    )
    members.append(
        '"results": ' + _block("[]", [_result(each, report) for each in report.results], 1)
    )
    return safe_json(_block("{}", members, 0) + "\n")


def safe_json(text: str) -> bytes:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def load(stream: IO[bytes]) -> Report:
    """A saved model, checked. The messages leave the file's name to the caller."""
    start = stream.read(256)
    if not start.lstrip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe").startswith(
        b"{"
    ):  # so as not to load a huge CSV
        raise InputError("this is not an mlfit model file. Make one with --save or -f json")
    try:
        document = json.loads(start + stream.read(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"this is not a whole mlfit model file ({error}). Make one with --save or -f json"
        ) from None
    version = document.get("format_version")
    if not _is_amount(version) or version < 1:
        raise InputError("this is not an mlfit model file: it has no format_version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"format_version {version} is from a later release; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade mlfit"
        )
    _require(document, _DOCUMENT, "the model file")
    require_model(document["command"])
    options = document["options"]
    _require(
        options,
        {name: ROW_OPTIONS[name] for name in ROW_OPTIONS.keys() & options.keys()},
        "options",
    )
    return Report(
        command=document["command"],
        level=document["level"],
        options=options,
        warnings=[Notice(each["code"], each["message"]) for each in document["warnings"]],
        results=[
            _loaded(each, place, options) for place, each in enumerate(document["results"], 1)
        ],
    )


def require_model(command: str) -> None:
    if command not in MODEL_COMMANDS:
        raise InputError(
            f"this is the output of {quoted(command)}, not a model. Models come from"
            f" {', '.join(MODEL_COMMANDS)}"
        )


def _result(result: Result, report: Report) -> str:
    members = _members(
        {
            "model": result.model,
            "columns": list(result.columns),
            "targets": list(result.targets),
            "group": result.group,
            "n": result.n,
            "missing": result.missing,
            "error": result.error and _notice(result.error),
        }
    )
    members.append('"parameters": ' + _block("{}", _members(result.parameters), 3))
    members.append('"statistics": ' + _block("{}", _members(result.statistics), 3))
    state = dict(result.state)
    if report.command in MODEL_COMMANDS:
        state["checksum"] = _checksum(result, report.options)
    return _block("{}", members + _members({"state": state}), 2)


def _loaded(fields: Any, place: int, options: Mapping[str, Any]) -> Result:
    _require(fields, _RESULT, f"result {place}")
    state, error = dict(fields["state"]), fields["error"]
    checksum = state.pop("checksum", None)
    result = Result(
        **{name: fields[name] for name in _RESULT.keys() - {"state", "error"}},
        state=state,
        error=error and Notice(error["code"], error["message"]),
    )
    if result.model not in ESTIMATORS:
        raise InputError(f"result {place} is of an unknown kind of model, {quoted(result.model)}")
    if sorted(result.group) != sorted(options.get("group_by", [])):
        raise InputError(f"the group of result {place} does not match the model's group_by")
    if checksum != _checksum(result, options):
        raise InputError(
            f"result {place} ({result.subject}) was changed after it was saved, "
            "so its numbers cannot be trusted. Fit it again"
        )
    return result


def _checksum(result: Result, options: Mapping[str, Any]) -> str:
    """Covers all that a model's numbers depend on, and survives a JSON tool's reformatting."""
    defining = {name: value for name, value in options.items() if name not in ROW_OPTIONS}
    content = [result.model, defining, result.columns, result.targets, result.n, result.missing]
    content += [result.error is None, result.parameters, result.statistics, result.state]
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return f"{zlib.crc32(canonical.encode()):08x}"


def _notice(notice: Notice) -> dict[str, str]:
    return {"code": notice.code, "message": notice.message}


def _members(mapping: Mapping[str, Any]) -> list[str]:
    return [f"{_encode(name)}: {_encode(value)}" for name, value in mapping.items()]


def _block(brackets: str, members: list[str], depth: int) -> str:
    if not members:
        return brackets
    indent = "\n" + "  " * depth
    return brackets[0] + f"{indent}  " + f",{indent}  ".join(members) + indent + brackets[1]


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _is_amount(value: Any) -> Any:
    return type(value) in (int, float) and value >= 0


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_mapping(value: Any) -> bool:
    return isinstance(value, dict)


def _is_notice(value: Any) -> bool:
    return _is_mapping(value) and _is_text(value.get("code")) and _is_text(value.get("message"))


def _list_of(holds: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(holds, value))


def _require(fields: Any, rules: Mapping[str, Callable[[Any], bool]], where: str) -> None:
    for name, holds in rules.items():
        if not _is_mapping(fields) or name not in fields or not holds(fields[name]):
            raise InputError(f"{where} has no valid {quoted(name)}, so the file is damaged")


_DOCUMENT = {
    "command": _is_text,
    "level": lambda value: _is_amount(value) and 0 < value < 1,
    "options": _is_mapping,
    "warnings": _list_of(_is_notice),
    "results": lambda value: isinstance(value, list) and bool(value),
}
# The options that choose rows. The rest define the model, and the checksum covers those.
ROW_OPTIONS: dict[str, Callable[[Any], bool]] = {
    "group_by": _list_of(_is_text),
    "weights": _is_text,
    "where": _list_of(_is_text),
    "na": _list_of(_is_text),
}
_RESULT: dict[str, Callable[[Any], bool]] = {
    "model": _is_text,
    "columns": _list_of(_is_text),
    "targets": _list_of(_is_text),
    "group": lambda value: (
        _is_mapping(value) and all(x is None or _is_text(x) for x in value.values())
    ),
    "n": _is_amount,
    "missing": _is_amount,
    "error": lambda value: value is None or _is_notice(value),
    "parameters": _is_mapping,
    "statistics": _is_mapping,
    "state": _is_mapping,
}
