"""A saved model's bytes to results, checked against the packaged schema and the checksums."""

import json
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from mlfit.catalogue import INTERVAL_METHODS, MODELS
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result
from mlfit.errors import InputError, quoted
from mlfit.modelfile.checksum import MODEL_COMMANDS, checksum, defining, spell
from mlfit.modelfile.write import FORMAT_VERSION

_REMEDY = "Make one with --save or -f json"
_NUMBERS = ("parameters", "statistics", "state")
_FACTS = ("model", "columns", "targets", "group", "n", "missing")


def load(stream: IO[bytes]) -> Report:
    """A saved model, checked. The messages leave the file's name to the caller."""
    start = stream.read(256)
    # So as not to load a huge CSV.
    if not start.lstrip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe").startswith(b"{"):
        raise InputError(f"this is not an mlfit model file. {_REMEDY}")
    try:
        document = json.loads(start + stream.read(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not a whole mlfit model file ({error}). {_REMEDY}") from None
    version = document.get("format_version")
    if type(version) not in (int, float) or version < 1:
        raise InputError("this is not an mlfit model file: it has no format_version")
    if version > FORMAT_VERSION:
        limit = f"this one reads up to {FORMAT_VERSION}. Upgrade mlfit"
        raise InputError(f"format_version {version} is from a later release; {limit}")
    _require_schema(document)
    require_model(document["command"])
    options, saved = document["options"], enumerate(document["results"], 1)
    covered, group_by = defining(options), sorted(options.get("group_by", []))
    if options.get("interval", "auto") not in INTERVAL_METHODS:
        raise InputError("the model file has no valid 'options.interval', so it is damaged")
    return Report(
        command=document["command"],
        level=document["level"],
        options=options,
        warnings=[
            Notice(each["code"], each["message"], is_note=kind == "notes")
            for kind in ("warnings", "notes")
            for each in document.get(kind, ())
        ],
        results=[_result(each, place, covered, group_by) for place, each in saved],
    )


def require_model(command: str) -> None:
    if command not in MODEL_COMMANDS:
        makers = f"Models come from {', '.join(MODEL_COMMANDS)}"
        raise InputError(f"this is the output of {quoted(command)}, not a model. {makers}")


def _require_schema(document: Any) -> None:
    from jsonschema_rs import ValidationError, validate

    schema = json.loads((Path(__file__).parents[1] / "document.schema.json").read_bytes())
    # Inside the numbers the checksum is the judge, as it accepts whatever a release wrote.
    schema["$defs"]["result"]["properties"] |= {
        name: {"type": "object"} for name in (*_NUMBERS, "intervals")
    }
    del schema["allOf"]
    try:
        validate(schema, document, offline=True)
    except UnicodeEncodeError:  # a name may hold a lone surrogate, which the validator cannot
        text = json.dumps(document, ensure_ascii=False)
        _require_schema(json.loads(text.encode(errors="replace")))
    except ValidationError as error:
        path = [*error.instance_path, getattr(error.kind, "property", "")]
        name = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in path).strip(".")
        raise InputError(f"the model file has no valid {quoted(name)}, so it is damaged") from None
    except ValueError:
        raise InputError("the model file is nested too deeply, so it is damaged") from None


def _result(fields: Any, place: int, options: str, group_by: list[str]) -> Result:
    saved = fields["state"].pop("checksum", None)
    error = fields["error"] and Notice(fields["error"]["code"], fields["error"]["message"])
    result = Result(
        **{name: fields[name] for name in _FACTS + _NUMBERS},
        intervals=fields.get("intervals", {}),
        error=error,
    )
    if result.model not in MODELS:
        raise InputError(f"result {place} is of an unknown kind of model, {quoted(result.model)}")
    if sorted(result.group) != group_by:
        raise InputError(f"the group of result {place} does not match the model's group_by")
    with suppress(ValueError, RecursionError):  # no release wrote 1e999, or nested so deep
        if saved == checksum(result, options, [spell(fields[name])[1] for name in _NUMBERS]):
            return result
    changed = f"result {place} ({result.subject}) was changed after it was saved"
    raise InputError(f"{changed}, so its numbers cannot be trusted. Fit it again")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
