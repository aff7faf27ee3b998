"""Shell completion of a file's column names."""

from __future__ import annotations

import os

import click

from mlfit.errors import MlfitError

_LAYOUT = ("delimiter", "header", "skip_rows", "encoding", "sheet", "input_format")


def complete_columns(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """Only regular files are opened: reading a pipe would hang the shell or eat its data."""
    # While an option lacks its value, click leaves the arguments unassigned.
    files = [
        each
        for each in (*(context.params.get("files") or ()), *context.args)
        if os.path.isfile(each)
    ]
    if not files:
        return []
    from mlfit.pipeline.choose_columns import Input
    from mlfit.pipeline.data_options import Reading

    layout = {
        name: context.params[name] for name in _LAYOUT if context.params.get(name) is not None
    }
    try:
        with Input(Reading.of(layout), files[-1:], (), several=True) as source:
            names = [column.name for column in source.dataset.columns]
    except MlfitError:
        return []
    earlier, comma, start = typed.rpartition(",")
    offered = (
        name for name in names if name.isprintable() and name.lower().startswith(start.lower())
    )
    return [earlier + comma + name for name in offered]
