"""From a command's arguments to its task, with the files that it reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from mlfit.cli.file_checks import sources
from mlfit.cli.require import Gate
from mlfit.cli.run_and_write import Delivery
from mlfit.core.results.report import Report
from mlfit.errors import UsageError, counted, require_option
from mlfit.pipeline.arguments import Reading
from mlfit.pipeline.run_settings import Settings
from mlfit.report.atomic_files import locked

_ONCE = "standard input can be read only once"


def run(name: str, given: dict[str, Any]) -> int:
    delivery, module = Delivery.taken_from(given), import_module(f"mlfit.tasks.{name}")
    files: Sequence[str] = given.pop("files", ())
    models = [*given.pop("models", ()), *([given.pop("saved")] if "saved" in given else ())]
    others = [given["from_"]] if given.get("from_") else []

    def task(*arguments: Any) -> Callable[[Settings], Any]:
        function = getattr(module, "plan" if name == "simulate" else name)
        return lambda settings: function(settings, *arguments, **given)

    match name:
        case "show" | "merge":
            with locked(delivery.save if name == "merge" else None):
                return delivery.report(task(*models), [], replaceable=models)
        case "sample":
            return delivery.stream(task(*models), models, Reading.of(given).threads)
        case "simulate" if [*others, *files].count("-") > 1:
            raise UsageError(_ONCE)
        case "simulate" if delivery.each:
            return delivery.stream(
                lambda settings: module.each_dataset(task(list(files) or None)(settings)),
                [*others, *files],
                Reading.of(given).threads,
                given["seed"] is not None,
            )
        case "simulate":
            return delivery.report(
                lambda settings: module.measure(task(list(files) or None)(settings)),
                [*others, *files],
            )
        case "diff":
            return _diff(
                delivery, task, files, given["by"] or given["along"], module.failing_untested
            )
    require_option([*models, *others].count("-") < 2, _ONCE)
    data = list(files) if others else sources(files, models)
    leading, reads = [given.pop("kind")] if "kind" in given else models, [*models, *data, *others]
    if name == "predict":
        return delivery.stream(
            task(*leading, data), reads, Reading.of({"jobs": given["jobs"]}).threads
        )
    return delivery.report(
        task(*leading, data or None), reads, is_gate=name in ("check", "compare")
    )


def _diff(
    delivery: Delivery,
    task: Callable[..., Callable[[Settings], Report]],
    files: Sequence[str],
    by: str | None,
    failing_untested: Callable[[Report], Report],
) -> int:
    data = sources(files)
    require_option(data.count("-") < 2, _ONCE)
    if by is None and len(files) != 2:
        remedy = (
            "Give a side of several files as a folder or a quoted pattern, such as 'old*.json'"
            if files[2:]
            else "To compare the labels of a column, add --by COL; for a history, --along COL"
        )
        raise UsageError(f"diff takes OLD and NEW, not {counted(len(files), 'file')}. {remedy}")
    compared = task(*data) if by is None else task(data)
    if any(Gate.parse(text).path.stem in ("change", "new") for text in delivery.require):
        return delivery.report(compared, data, is_gate=True)
    return delivery.report(
        lambda settings: failing_untested(compared(settings)), data, is_gate=True
    )
