"""Shell completion of a file's column names."""

from __future__ import annotations

import os

import click

from mlfit.core.spec.option import declared
from mlfit.errors import MlfitError
from mlfit.options import Layout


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
    from mlfit.pipeline.arguments import Reading
    from mlfit.pipeline.choose_columns import Input

    layout = {name: context.params.get(name) for name in declared(Layout)}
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
