"""Results to the document's bytes."""

from collections.abc import Iterator

from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result
from mlfit.modelfile.checksum import MODEL_COMMANDS, block, checksum, defining, encode, spell
from mlfit.regex import regex

FORMAT_VERSION = 1
# JSON lets these through, but a terminal would obey them.
_UNSAFE = regex("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def document(report: Report) -> Iterator[bytes]:
    """A piece for each result, and a line for each parameter and statistic, for readable diffs."""
    warnings, notes = (
        block("[]", [_notice(each) for each in report.warnings if each.is_note == kind], 1)
        for kind in (False, True)
    )
    notes = f'  "notes": {notes},\n' * (notes != "[]")
    yield safe_json(
        f'{{\n  "format_version": {FORMAT_VERSION},\n  "command": {encode(report.command)},\n'
        f'  "level": {encode(report.level)},\n  "options": {encode(report.options)},\n'
        f'  "warnings": {warnings},\n{notes}  "results": ['
    )
    options = defining(report.options) if report.command in MODEL_COMMANDS else None
    for place, result in enumerate(report.results):
        yield safe_json((",\n    " if place else "\n    ") + _result(result, options))
    yield b"\n  ]\n}\n"


def safe_json(text: str) -> bytes:
    if text.isascii() and "\x7f" not in text:  # far quicker than the search
        return text.encode()
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode()


def _result(result: Result, options: str | None) -> str:
    spelt = spell(result.parameters, 3), spell(result.statistics, 3), spell(dict(result.state))
    (parameters, statistics, state), canonical = zip(*spelt, strict=True)
    intervals = f'\n      "intervals": {spell(result.intervals, 3)[0]},' if result.intervals else ""
    if options is not None:
        member = f'"checksum": "{checksum(result, options, canonical)}"'
        state = block("{}", [state[1:-1], member] if result.state else [member])
    return f"""{{
      "model": {encode(result.model)},
      "columns": {spell(result.columns)[0]},
      "targets": {spell(result.targets)[0]},
      "group": {encode(result.group)},
      "n": {spell(result.n)[0]},
      "missing": {spell(result.missing)[0]},
      "error": {_notice(result.error) if result.error else "null"},
      "parameters": {parameters},
      "statistics": {statistics},{intervals}
      "state": {state}
    }}"""


def _notice(notice: Notice) -> str:
    return encode({"code": notice.code, "message": notice.message})
