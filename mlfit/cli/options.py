"""The options that commands share. Each has one meaning wherever it appears.

Values are checked by the tasks, so that Python callers get the same checks.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

from mlfit.catalogue import VIEWS
from mlfit.cli.completion import complete_columns
from mlfit.cli.help import CONTEXT, INTERVALS, LAYOUT, OTHER, OUTPUT, ROWS, Command, Option

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]

FORMATS = ("table", "json", "csv", "tsv", "markdown")


def command(name: str, examples: str) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, epilog=examples, context_settings=CONTEXT)


def option(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, cls=Option, **settings)


def columns_option(*names: str, help: str, **settings: Any) -> Decorator:
    return option(
        *names,
        multiple=True,
        metavar="COLS",
        shell_complete=complete_columns,
        help=help,
        **settings,
    )


def model_option(known: tuple[str, ...], metavar: str, help: str, **settings: Any) -> Decorator:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        return [name for name in known if name.startswith(typed)]

    text = f"{help}: {', '.join(known)}."
    return option("-m", "--model", metavar=metavar, shell_complete=complete, help=text, **settings)


def together(*decorators: Decorator) -> Decorator:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _path(*names: str, help: str) -> Decorator:
    return option(
        *names, type=click.Path(readable=False), metavar="FILE", section=OUTPUT, help=help
    )


def from_model(help: str) -> Decorator:
    return option("--from", "from_", type=click.Path(readable=False), metavar="MODEL", help=help)


files = click.argument("files", nargs=-1, type=click.Path(readable=False), metavar="[FILE]...")
saved_model = click.argument("saved", type=click.Path(readable=False), metavar="MODEL")

columns = columns_option(
    "-c", "--columns", help="Names, numbers or ranges (2-5), with commas between. [default: all]"
)
level = option(
    "--level",
    type=float,
    metavar="P",
    section=INTERVALS,
    help="Confidence level of the intervals. [default: 0.95]",
)
seed = option("--seed", type=int, metavar="N", help="Seed of the random numbers.")
search_seed = option(
    "--seed",
    type=int,
    metavar="N",
    help="Seed of a mixture's starts, and of resampling. [default: 0]",
)
saved_level = option(
    "--level",
    type=float,
    metavar="P",
    help="Confidence level of the intervals. [default: the model's]",
)
components = option(
    "-k", "--components", type=int, metavar="K", help="Gaussians in a mixture. [default: 2]"
)
quantiles = option(
    "--quantiles",
    multiple=True,
    metavar="P,...",
    help="Add these quantiles, of the data and of the model.",
)
inputs = columns_option(
    "-x", "--inputs", help="What to predict from. [default: every other column]"
)
ridge = option(
    "--ridge", type=float, default=0.0, metavar="L", help="Penalise the coefficients' squares by L."
)
jobs = option(
    "-j",
    "--jobs",
    type=int,
    metavar="N",
    section=OTHER,
    help="Threads to use. Never changes a result.",
)
dask = option(
    "--dask",
    metavar="ADDRESS",
    section=OTHER,
    help="Run on this Dask scheduler's workers; local starts some.",
)

group_by = columns_option("-g", "--group-by", section=ROWS, help="A result for each group of rows.")
cell_rules = together(
    option(
        "--na",
        multiple=True,
        metavar="TEXT",
        section=ROWS,
        help="One more spelling of missing. Repeatable.",
    ),
    option(
        "--unit",
        multiple=True,
        metavar="UNIT",
        section=ROWS,
        help="Cells may carry this unit. Times and sizes are converted to it. Repeatable.",
    ),
    option(
        "--skip-bad", is_flag=True, section=ROWS, help="Count unreadable cells and rows as missing."
    ),
)
layout = together(
    option("-d", "--delimiter", metavar="CHAR", section=LAYOUT, help="A character, tab or space."),
    option(
        "--header/--no-header",
        default=None,
        section=LAYOUT,
        help="Whether the first row holds names.",
    ),
    option(
        "--skip-rows", type=int, metavar="N", section=LAYOUT, help="Lines to drop at the start."
    ),
    option(
        "--skip-footer", type=int, metavar="N", section=LAYOUT, help="Lines to drop at the end."
    ),
    option("--decimal", metavar="MARK", section=LAYOUT, help="The decimal mark: . or ,"),
    option("--thousands", metavar="MARK", section=LAYOUT, help="The mark between thousands."),
    option("--encoding", metavar="NAME", section=LAYOUT, help="Such as utf-8 or shift-jis."),
    option(
        "--sheet", metavar="NAME", section=LAYOUT, help="A workbook's sheet, by name or number."
    ),
    option(
        "--input-format",
        metavar="NAME",
        section=LAYOUT,
        help="csv, tsv, jsonl, json, parquet, feather or xlsx.",
    ),
)
data = together(
    group_by,
    option(
        "-w",
        "--weights",
        metavar="COL",
        section=ROWS,
        shell_complete=complete_columns,
        help="A column of counts: each row counts that many times.",
    ),
    option(
        "--where",
        multiple=True,
        metavar="COL=VALUE",
        section=ROWS,
        help="Keep only these rows; also !=, <, <=, >, >=. Repeatable.",
    ),
    cell_rules,
    layout,
    jobs,
)

_delivery = together(
    _path("-o", "--output", help="Write here instead of standard output."),
    option(
        "--raw", is_flag=True, section=OUTPUT, help="In CSV and TSV, do not guard text like =1+1."
    ),
    option("--strict", is_flag=True, section=OTHER, help="Exit 3 on any warning."),
    option("-q", "--quiet", is_flag=True, section=OTHER, help="Show no warnings and no progress."),
)


def _format(known: tuple[str, ...], default: str | None) -> Decorator:
    return option(
        "-f",
        "--format",
        type=click.Choice(known, case_sensitive=False),
        default=default,
        metavar="NAME",
        section=OUTPUT,
        help=f"{', '.join(known)}. [default: {known[0]}]",
    )


row_output = together(_format(("csv", "tsv"), "csv"), _delivery)
report_output = together(
    _format(FORMATS, None),
    option(
        "--get",
        multiple=True,
        metavar="PATH",
        section=OUTPUT,
        help="Print just this value, such as variance.unbiased. Repeatable.",
    ),
    option(
        "--require",
        multiple=True,
        metavar="TEST",
        section=OUTPUT,
        help="Exit 1 unless this holds, such as 'mean.upper<200'. Repeatable.",
    ),
    option(
        "--digits",
        type=click.IntRange(1, 17),
        default=6,
        metavar="N",
        section=OUTPUT,
        help="Significant digits in tables. [default: 6]",
    ),
    _path("--save", help="Also write the JSON document."),
    _delivery,
)
plot = _path("--plot", help="Draw a .png, .svg or .pdf picture; - draws in the terminal.")


view = option(
    "--view",
    type=click.Choice(VIEWS, case_sensitive=False),
    metavar="NAME",
    section=OUTPUT,
    help="What --plot draws: fit, qq or likelihood. [default: fit]",
)
